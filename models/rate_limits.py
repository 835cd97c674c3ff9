"""Keeping to a provider's limits, for every debate in the process. All waiting is done on the shared loop."""

import asyncio
import bisect
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

from .config.providers import Provider
from .loop import shared

FIRST_GAP = 1.0
"""Seconds between the first two calls after a 429: long enough for the first to be refused, if it will be."""
_GAP_DECAY = 0.8
"""Each call that goes out shortens the gap, so that one stray 429 slows a large account for a few seconds only."""


class RateLimiter:
    """The operator's `concurrency` and `requests_per_minute` for one provider."""

    def __init__(self, provider: Provider) -> None:
        self.slots = asyncio.Semaphore(provider.concurrency)
        self._gap = 60 / provider.requests_per_minute if provider.requests_per_minute else 0
        self._pacing = asyncio.Lock()
        self._opens = 0.0

    async def pace(self) -> None:
        async with self._pacing:
            while (wait := self._opens - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._opens = time.monotonic() + self._gap


class Queue:
    """The calls to one model that wait out a 429. They leave one at a time, the oldest request first."""

    def __init__(self) -> None:
        self._waiting: list[tuple[float, asyncio.Event]] = []
        self._opens = self._gap = self._last_refusal = 0.0
        self._refusing_since: float | None = None

    def note_refusal(self, forget_after: float) -> float:
        """Returns the seconds for which the model has refused every call."""
        now = time.monotonic()
        if self._refusing_since is None or now - max(self._last_refusal, self._opens) > forget_after:
            self._refusing_since = now
        self._last_refusal = now
        return now - self._refusing_since

    def hold(self, seconds: float) -> None:
        self._opens, self._gap = max(self._opens, time.monotonic() + seconds), FIRST_GAP

    @asynccontextmanager
    async def turn(self, first_asked: float) -> AsyncGenerator[None]:
        if self._waiting or self._opens > time.monotonic():
            await shared(self._wait(first_asked))
        self._opens = max(self._opens, time.monotonic() + self._gap)
        self._gap *= _GAP_DECAY
        yield
        self._refusing_since = None  # reached only if the call was answered

    async def _wait(self, first_asked: float) -> None:
        # By age, or small requests would take every token that a large one is waiting for.
        is_first = asyncio.Event()
        bisect.insort(self._waiting, (first_asked, is_first), key=lambda waiter: waiter[0])
        try:
            while True:
                if self._waiting[0][1] is not is_first:
                    is_first.clear()
                    await is_first.wait()
                elif (wait := self._opens - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                else:
                    return
        finally:
            self._waiting.remove((first_asked, is_first))
            if self._waiting:
                self._waiting[0][1].set()
