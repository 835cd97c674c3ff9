"""Hosted providers as their documentation describes them, to set as a Loopback's `intercept`."""

import json
import threading
import time

from loopback import Response, completion, error


class Thinker:
    """A model that thinks inside the reply's limit, and is cut off when that is too small. It keeps the true bill."""

    def __init__(self, server, thinking=3000):
        self.server, self.thinking = server, thinking
        self.billed = []
        """Each call's model, prompt tokens and completion tokens."""
        server.paths += ["/v1/messages", "/v1/responses", "/openai/v1/chat/completions"]

    def __call__(self, received):
        text = self.server.script.reply_to(received.prompt)
        wanted = self.thinking + len(text) // 4
        written = min(wanted, received.limit or wanted)
        self.billed.append((received.body["model"], received.tokens, written))
        apis = {"messages": _anthropic, "responses": _responses, "completions": _chat}
        api = apis[received.handler.path.partition("?")[0].rpartition("/")[2]]
        return api(received, text if written == wanted else None, written, min(self.thinking, written))


def _chat(received, text, written, thought):
    response = completion(received, text, "stop" if text else "length")
    usage = {"prompt_tokens": received.tokens, "completion_tokens": written, "total_tokens": received.tokens + written}
    response.body["usage"] = usage | {"completion_tokens_details": {"reasoning_tokens": thought}}
    return response


def _anthropic(received, text, written, thought):
    blocks = [{"type": "thinking", "thinking": 'A draft: {"points": []}', "signature": "s"}]
    return Response(
        {
            "id": "msg",
            "type": "message",
            "role": "assistant",
            "model": received.body["model"],
            "content": blocks + ([{"type": "text", "text": text}] if text else []),
            "stop_reason": "end_turn" if text else "max_tokens",
            "usage": {"input_tokens": received.tokens, "output_tokens": written},
        }
    )


def _responses(received, text, written, thought):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"id": "msg", "type": "message", "role": "assistant", "status": "completed", "content": content}
    usage = {"input_tokens": received.tokens, "output_tokens": written, "total_tokens": received.tokens + written}
    return Response(
        {
            "id": "resp",
            "object": "response",
            "created_at": 0,
            "model": received.body["model"],
            "status": "completed" if text else "incomplete",
            "incomplete_details": None if text else {"reason": "max_output_tokens"},
            "output": [{"id": "rs", "type": "reasoning", "summary": []}, *([message] if text else [])],
            "usage": usage | {"output_tokens_details": {"reasoning_tokens": thought}},
        }
    )


class Bucket:
    """OpenAI's limit on tokens a minute, on a faster clock. A request counts as the larger of its prompt and limit."""

    def __init__(self, tokens, minute, states_wait=True):
        self.size, self.rate, self.states_wait = tokens, tokens / minute, states_wait
        self._level, self._filled, self._lock = tokens, time.monotonic(), threading.Lock()

    def __call__(self, received):
        wanted = max(received.tokens, received.limit)
        limit = f"on tokens per min (TPM): Limit {self.size}, Requested {wanted}."
        if wanted > self.size:
            return error(429, f"Request too large for m {limit} The input or output tokens must be reduced.")
        with self._lock:
            now = time.monotonic()
            self._level, self._filled = min(self._level + (now - self._filled) * self.rate, self.size), now
            if (missing := wanted - self._level) > 0:
                wait = f" Please try again in {missing / self.rate:.3f}s." if self.states_wait else ""
                return error(429, f"Rate limit reached for m {limit}{wait}", code="rate_limit_exceeded")
            self._level -= wanted
        return None


class MarkedCache:
    """A cache of marked prefixes, which begin with the schema. Each call's report is kept under its role."""

    def __init__(self, server):
        self.server, self.kept, self.reports = server, set(), []

    def __call__(self, received):
        prefix, marked = json.dumps(received.body.get("response_format")), []
        for block in (block for blocks in received.messages for block in blocks):
            prefix += block["text"]
            marked += [prefix] if "prompt_cache_breakpoint" in block else []
        read = max((len(one) // 4 for one in marked if one in self.kept), default=0)
        written = max((len(one) // 4 for one in marked), default=0) - read
        self.kept.update(marked)
        self.reports.append((received.role, read, written))
        reply = json.loads(self.server.script.reply_to(received.prompt))
        response = completion(received, json.dumps({"reply": reply} if 'under "reply"' in received.task else reply))
        response.body["usage"]["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
        return response
