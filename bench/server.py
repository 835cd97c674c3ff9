"""The OpenAI-compatible server that every contender talks to. Prints its port, and ends when stdin closes.

PUT /plans/MODEL says how that model behaves and empties its cache and log. GET /calls/MODEL returns the log.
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

from huggingface_hub import hf_hub_download
from replies import asked_in, reply
from tokenizers import Tokenizer

TOKENIZER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
FIRST_TOKEN_SECONDS, TOKENS_A_SECOND = 0.4, 60
CACHE_BLOCK = 16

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
    calls: list[Json] = field(default_factory=list[Json])
    cache: set[int] = field(default_factory=set[int])

    async def complete(self, body: Json) -> tuple[int, Json]:
        arrived, prompt = time.time(), "\n\n".join(message["content"] for message in body["messages"])
        asked, sent = asked_in(prompt), tokens_of(_as_the_model_reads(body))
        needed = len(sent) + (body.get("max_tokens") or body.get("max_completion_tokens") or 0)
        call = {**vars(asked), "arrived": arrived, "needed": needed, "refused": needed > self.window}
        self.calls.append(call)
        if call["refused"]:
            why = f"This model's maximum context length is {self.window} tokens. However, you requested {needed} tokens"
            return 400, {"error": {"message": why, "code": "context_length_exceeded"}}

        prefixes = [0]
        for end in range(CACHE_BLOCK, len(sent) + 1, CACHE_BLOCK):
            prefixes.append(hash((prefixes[-1], *sent[end - CACHE_BLOCK : end])))
        cached = CACHE_BLOCK * sum(prefix in self.cache for prefix in prefixes[1:])
        length = self.reply_tokens * (self.judges_factor if asked.role == "judge" else 1)
        text = reply(prompt, asked, self.scenario, length, lambda text: len(tokens_of(text)))
        # A critic with nothing to say is still timed and billed for a whole turn.
        written = max(len(tokens_of(text)), length)
        seconds = self.time_scale * (FIRST_TOKEN_SECONDS + written / TOKENS_A_SECOND)
        call |= {"prompt_tokens": len(sent), "cached": cached, "written": written, "seconds": seconds}
        call |= {"prompt": prompt, "reply": text} if self.keep_text else {}
        await asyncio.sleep(arrived + seconds - time.time())
        self.cache.update(prefixes)

        usage = {"prompt_tokens": len(sent), "completion_tokens": written, "total_tokens": len(sent) + written}
        return 200, {
            "id": "bench",
            "object": "chat.completion",
            "created": int(arrived),
            "model": body["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}],
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
        }


def _as_the_model_reads(body: Json) -> str:
    """Tools and the schema come first, so a change in them misses the cache."""
    parts = [json.dumps(body[key], separators=(",", ":")) for key in ("tools", "response_format") if body.get(key)]
    return "\n".join(parts + [f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>" for m in body["messages"]])


_models: dict[str, Model] = {}


async def _route(path: str, body: Json) -> tuple[int, Any]:
    match path.strip("/").split("/"):
        case ["v1", "chat", "completions"]:
            return await _models[body["model"]].complete(body)
        case ["v1", "models"]:
            return 200, {"data": [{"id": name, "max_model_len": model.window} for name, model in _models.items()]}
        case ["plans", name]:
            _models[name] = Model(**body)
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
