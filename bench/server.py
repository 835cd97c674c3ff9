"""The OpenAI-compatible server that every contender talks to. Prints its port, and ends when stdin closes.

PUT /plans/MODEL says how that model behaves and empties its log. GET /calls/MODEL returns the log.
"""

import asyncio
import json
import re
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from cache import Cache, Prefix
from huggingface_hub import hf_hub_download
from replies import asked_in, has_shared_schema, reply
from tokenizers import Tokenizer

TOKENIZER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
FIRST_TOKEN_SECONDS, TOKENS_A_SECOND = 0.4, 60

Json = dict[str, Any]

_tokenizer = Tokenizer.from_file(hf_hub_download(TOKENIZER, "tokenizer.json"))


@lru_cache(maxsize=100_000)
def _encode(piece: str) -> list[int]:
    return _tokenizer.encode(piece, add_special_tokens=False).ids


def tokens_of(text: str) -> list[int]:
    """Word by word, which is where this tokenizer splits anyway, so that the server takes little of the CPU."""
    return [token for piece in re.findall(r"\s*\S+|\s+", text) for token in _encode(piece)]


@dataclass
class Model:
    scenario: str = "three rounds"
    reply_tokens: int = 288
    """With the first token's delay, 5.2 s: a turn of some 200 words."""
    judges_factor: int = 1
    time_scale: float = 1
    window: int = 128_000
    keep_text: bool = False
    tokens_a_minute: int | None = None
    takes_shared_schema: bool = True
    mark_after: str | None = None
    """Text after which a cache mark is put on the caller's behalf, for frameworks that cannot send one."""
    calls: list[Json] = field(default_factory=list[Json])
    cache: Cache = field(default_factory=Cache)
    """With what earlier debates left in it."""
    cold_cache: Cache = field(default_factory=Cache)
    """Empty when the plan was made."""
    _paid_off: float = 0
    """When the account's bucket of tokens will be full again."""

    async def complete(self, body: Json) -> tuple[int, Json]:
        arrived = time.time()
        prompt = "\n\n".join("".join(block["text"] for block in _blocks(message)) for message in body["messages"])
        asked, prefixes = asked_in(prompt), _prefixes(body, self.mark_after)
        sent, limit = prefixes[-1].tokens, body.get("max_tokens") or body.get("max_completion_tokens") or 0
        call = {**vars(asked), "arrived": arrived, "needed": sent + limit, "counted": max(sent, limit)}
        self.calls.append(call)
        refusal = self._refusal(call, prompt)
        call["refused"] = bool(refusal)
        if refusal:
            return refusal

        length = self.reply_tokens * (self.judges_factor if asked.role == "judge" else 1)
        text = reply(prompt, asked, self.scenario, length, lambda text: len(tokens_of(text)))
        # A critic with nothing to say is still timed and billed for a whole turn.
        written = max(len(tokens_of(text)), length)
        seconds = self.time_scale * (FIRST_TOKEN_SECONDS + written / TOKENS_A_SECOND)
        call |= {"prompt_tokens": sent, "written": written, "seconds": seconds}
        call["cached"], call["cache_writes"] = self.cache.look_up(prefixes)
        call["cold_cached"], call["cold_cache_writes"] = self.cold_cache.look_up(prefixes)
        call |= {"prompt": prompt, "reply": text} if self.keep_text else {}
        await asyncio.sleep(arrived + seconds - time.time())
        self.cache.keep(prefixes)
        self.cold_cache.keep(prefixes)

        usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
        details = {"cached_tokens": call["cached"], "cache_write_tokens": call["cache_writes"]}
        return 200, {
            "id": "bench",
            "object": "chat.completion",
            "created": int(arrived),
            "model": body["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}],
            "usage": usage | {"prompt_tokens_details": details},
        }

    def _refusal(self, call: Json, prompt: str) -> tuple[int, Json] | None:
        if has_shared_schema(prompt) and not self.takes_shared_schema:
            return 400, {"error": {"message": "The schema is too complex."}}
        if call["needed"] > self.window:
            why = f"This model's maximum context length is {self.window} tokens. You requested {call['needed']} tokens"
            return 400, {"error": {"message": why, "code": "context_length_exceeded"}}
        if self.tokens_a_minute:
            minute = 60 * self.time_scale
            paid_off = max(self._paid_off, call["arrived"]) + minute * call["counted"] / self.tokens_a_minute
            if (wait := paid_off - call["arrived"] - minute) > 0:
                why = f"Rate limit reached on tokens per min (TPM). Please try again in {wait:.3f}s."
                return 429, {"error": {"message": why, "code": "rate_limit_exceeded"}}
            self._paid_off = paid_off
        return None


def _blocks(message: Json) -> list[Json]:
    return [{"text": message["content"]}] if isinstance(message["content"], str) else message["content"]


def _prefixes(body: Json, mark_after: str | None) -> list[Prefix]:
    """The prompt up to the end of each block. Tools and the schema come first, so a change in them misses the cache."""
    parts = [(json.dumps(body[k], separators=(",", ":")), False) for k in ("tools", "response_format") if body.get(k)]
    for message in body["messages"]:
        parts.append((f"<|im_start|>{message['role']}\n", False))
        for block in _blocks(message):
            before, found, after = block["text"].partition(mark_after) if mark_after else ("", "", "")
            own = [(block["text"], "prompt_cache_breakpoint" in block)]
            parts += [(before + found, True), (after, own[0][1])] if found else own
        parts.append(("<|im_end|>\n", False))
    if body.get("prompt_cache_options", {}).get("mode") != "explicit":
        parts[-1] = (parts[-1][0], True)  # the implicit mark, at the end of the latest message
    prefixes = [Prefix(0, 0, False)]
    for text, is_marked in parts:
        last = prefixes[-1]
        prefixes.append(Prefix(hash((last.key, text)), last.tokens + len(tokens_of(text)), is_marked))
    return prefixes


_models: dict[str, Model] = {}


async def _route(path: str, body: Json) -> tuple[int, Any]:
    match path.strip("/").split("/", 1):
        case ["v1", "chat/completions"]:
            return await _models[body["model"]].complete(body)
        case ["v1", "models"]:
            return 200, {"data": [{"id": name, "max_model_len": model.window} for name, model in _models.items()]}
        case ["plans", name]:
            _models[name] = Model(**body, cache=_models.get(name, Model()).cache)
            return 200, {}
        case ["calls", name]:
            return 200, _models[name].calls
        case _:
            return 404, {"error": {"message": f"There is no {path}."}}


async def _converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Keeps the connection alive. asyncio sets TCP_NODELAY on it."""
    try:
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                length = re.search(r"^content-length: *(\d+)", head, re.I | re.M)
                data = await reader.readexactly(int(length[1]) if length else 0)
                status, answer = await _route(head.split()[1], json.loads(data or b"{}"))
                data = json.dumps(answer).encode()
                head = f"HTTP/1.1 {status} \r\nContent-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
                writer.write(head.encode() + data)
                await writer.drain()
    finally:
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(_converse, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main())
