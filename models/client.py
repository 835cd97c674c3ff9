"""The HTTP client under every model that the settings name."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, cast
from urllib.parse import quote

import openai

SHORTEST_SECRET = 8
"""Placeholders such as "none" or "ollama" are no secret, and hiding them would mangle ordinary words."""
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_LARGEST_COUNT = 10**8


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            for spelling in (secret, secret.replace("/", r"\/"), quote(secret, safe="")):
                text = text.replace(spelling, "[key]")
    return text


def has_sound_counts(usage: object) -> bool:
    """Whether each count of tokens in a reply's `usage` is a whole number that a call could have used."""
    if not isinstance(usage, Mapping):
        return usage is None
    for name, value in cast(Mapping[str, Any], usage).items():
        if name.endswith("_details") and not has_sound_counts(value):
            return False
        if name.endswith(("_tokens", "cache_read", "cache_creation", "reasoning")) and not _is_count(value):
            return False
    return True


def _is_count(value: Any) -> bool:
    return value is None or (type(value) in (int, float) and 0 <= value < _LARGEST_COUNT and value % 1 == 0)


def async_client(proxy: str | None = None, trust_env: bool = True) -> Any:
    """For the shared loop alone, since a pool of connections belongs to one loop."""
    return _kept(_Client, proxy, trust_env, os.getpid())


def sync_client(proxy: str | None = None) -> Any:
    return _kept(openai.DefaultHttpxClient, proxy, True, os.getpid())


@cache
def _kept(kind: type, proxy: str | None, trust_env: bool, process: int) -> Any:
    # Each new client loads the system's certificates again.
    return kind(proxy=proxy, trust_env=trust_env)


class _Client(openai.DefaultAsyncHttpxClient):
    """Takes an echoed key out of a response before anything reads it, so that it cannot reach a trace either."""

    async def send(self, request: Any, **options: Any) -> Any:
        response = await super().send(request, **options)
        keys = [request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS]
        await response.aread()
        text = redact(response.text, keys)
        body = _made_readable(text) if response.status_code == 200 else text
        # The body is decoded by now, and goes on as UTF-8.
        stale = ("content-encoding", "content-length", "transfer-encoding")
        headers = {name: redact(value, keys) for name, value in response.headers.items() if name not in stale}
        headers["content-type"] = headers.get("content-type", "").partition(";")[0]
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        return type(response)(response.status_code, headers=encoded, content=body.encode(), request=request)


def _made_readable(text: str) -> str:
    """Mends what LangChain would fail on, losing a paid reply: odd counts, and a filtered choice with no message."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        reply = json.loads(text)
        if not has_sound_counts(reply.get("usage")):
            reply["usage"] = {}
        choices: list[dict[str, Any]] = reply.get("choices") or []
        for choice in choices:
            choice["message"] = {**(choice.get("message") or {}), "role": "assistant"}
        return json.dumps(reply)
    return text
