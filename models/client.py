"""The HTTP client under every OpenAI-compatible model."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote

import openai

SHORTEST_SECRET = 8
"""Placeholders such as "none" or "ollama" are no secret, and hiding them would mangle ordinary words."""


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            for spelling in (secret, secret.replace("/", r"\/"), quote(secret, safe="")):
                text = text.replace(spelling, "[key]")
    return text


def async_client(proxied: bool = True) -> Any:
    """For the shared loop alone. LangChain's default one is cached across loops, and fails on the second."""
    return _kept(_Client, proxied, os.getpid())


def sync_client() -> Any:
    return _kept(openai.DefaultHttpxClient, True, os.getpid())


@cache
def _kept(kind: type, proxied: bool, process: int) -> Any:
    # Each new client loads the system's certificates again.
    return kind(trust_env=proxied)


class _Client(openai.DefaultAsyncHttpxClient):
    """Takes an echoed key out of a response before anything reads it, so that it cannot reach a trace either."""

    async def send(self, request: Any, **options: Any) -> Any:
        response = await super().send(request, **options)
        keys = [request.headers.get(name, "").rpartition(" ")[2] for name in ("authorization", "api-key")]
        await response.aread()
        text = redact(response.text, keys)
        body = _with_messages(text) if response.status_code == 200 else text
        # The body is decoded by now, and goes on as UTF-8.
        stale = ("content-encoding", "content-length", "transfer-encoding")
        headers = {name: redact(value, keys) for name, value in response.headers.items() if name not in stale}
        headers["content-type"] = headers.get("content-type", "").partition(";")[0]
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        return type(response)(response.status_code, headers=encoded, content=body.encode(), request=request)


def _with_messages(text: str) -> str:
    """A filtered choice may have no message, or one with no role. LangChain would lose its reason and its usage."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        reply = json.loads(text)
        for choice in reply["choices"]:
            choice["message"] = {**(choice.get("message") or {}), "role": "assistant"}
        return json.dumps(reply)
    return text
