"""The connection to a LangGraph server."""
# pyright: reportUnknownMemberType=false

import os
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

import httpx
from langgraph_sdk.client import LangGraphClient

from ...debate.errors import AccessError, InputError

_TIMEOUT = httpx.Timeout(60, connect=10)


class Server:
    """The SDK's client for one address, with its failures explained."""

    def __init__(self, url: str) -> None:
        self.token = os.environ.get("COUNTERPOINT_TOKEN", "").strip()
        if not (self.token.isascii() and self.token.isprintable()):
            raise InputError("COUNTERPOINT_TOKEN holds characters that no token has. Copy it again.")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise InputError("--server takes an address like http://127.0.0.1:2026. Put a token in COUNTERPOINT_TOKEN.")
        self.url = url.rstrip("/")
        # Not the SDK's own client, which sends a LangSmith key to any server and follows at most 100 runs at a time.
        # No connection is kept, so there is none to close, and none that a dead worker has left stale.
        transport = httpx.AsyncHTTPTransport(limits=httpx.Limits(max_connections=None, max_keepalive_connections=0))
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        http = httpx.AsyncClient(base_url=self.url, headers=headers, transport=transport, timeout=_TIMEOUT)
        self.client: Any = LangGraphClient(http)

    @contextmanager
    def explained(self) -> Generator[None]:
        try:
            yield
        except httpx.HTTPStatusError as error:
            status, said = error.response.status_code, str(error)[:300]
            if status in (401, 403):
                problem = "refused the token" if self.token else "needs a token"
                raise AccessError(f"{self.url} {problem}. Set COUNTERPOINT_TOKEN to one from its operator.") from None
            if status in (400, 413, 422):
                raise InputError(f"{self.url} refused the request with {status}: {said}") from None
            raise AccessError(
                f"{self.url} answered {status} ({said}). Check the address, and the server's log."
            ) from None
        except httpx.HTTPError as error:
            raise AccessError(
                f"Cannot reach {self.url} ({str(error) or type(error).__name__}). Check the address and that the "
                "server is up. The same command then picks up whatever it had submitted."
            ) from None


def is_transient(error: httpx.HTTPError) -> bool:
    """Whether trying again may help, as when the worker that was answering has died."""
    return not isinstance(error, httpx.HTTPStatusError) or error.response.status_code in (429, 500, 502, 503, 504)
