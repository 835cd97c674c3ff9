"""The HTTP client under every model that the settings name."""

import atexit
import os
from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import quote

import openai

from .loop import wait_for

SHORTEST_SECRET = 8
"""Placeholders such as "none" or "ollama" are no secret, and hiding them would mangle ordinary words."""
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            for spelling in (secret, secret.replace("/", r"\/"), quote(secret, safe="")):
                text = text.replace(spelling, "[key]")
    return text


def async_client(proxy: str | None = None) -> Any:
    """For the shared loop alone, since a pool of connections belongs to one loop."""
    return _kept(_Client, proxy, os.getpid())


@cache
def embedded_client() -> Any:
    """Uses no proxy, and hangs up at the exit: llama.cpp would wait for ever for a client that is still connected."""
    client = _Client(trust_env=False)
    atexit.register(lambda: wait_for(client.aclose()))
    return client


def sync_client(proxy: str | None = None) -> Any:
    return _kept(openai.DefaultHttpxClient, proxy, os.getpid())


@cache
def _kept(kind: type, proxy: str | None, process: int) -> Any:
    # Each new client loads the system's certificates again.
    return kind(proxy=proxy)


class _Client(openai.DefaultAsyncHttpxClient):
    """Takes an echoed key out of a response before anything reads it, so that it cannot reach a trace either."""

    async def send(self, request: Any, **options: Any) -> Any:
        response = await super().send(request, **options)
        keys = [request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS]
        await response.aread()
        text = redact(response.text, keys)
        # The body is decoded by now, and goes on as UTF-8.
        stale = ("content-encoding", "content-length", "transfer-encoding")
        headers = {name: redact(value, keys) for name, value in response.headers.items() if name not in stale}
        headers["content-type"] = headers.get("content-type", "").partition(";")[0]
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        return type(response)(response.status_code, headers=encoded, content=text.encode(), request=request)
