"""The one queue of debates, behind a batch and behind the desk."""

import asyncio
import logging
import traceback
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from typing import Any

from ..debate.errors import CounterpointError, InputError
from ..debate.state import Json
from ..models.budget import Budget
from .protocols import OnEvent, Origin, Runner

log = logging.getLogger("counterpoint")

_MARGIN = 1.25
"""A debate may cost this many times as much as the dearest so far, and still finish beside the others."""


class Crash(CounterpointError):
    """A bug stopped one debate."""


@contextmanager
def crash_contained() -> Generator[None]:
    """Turn an unexpected error into a `Crash`. Its own text has not been checked for keys, so it is shown nowhere."""
    try:
        yield
    except CounterpointError:
        raise
    except Exception as error:
        kind = type(error).__name__
        log.error("A debate stopped on %s, at:\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
        raise Crash(f"An unexpected error ({kind}). --log FILE records where.") from error


class DebateQueue:
    """Holds debates in the order that they were asked for, a few at a time. For one event loop.

    `budget` gives what the calls of a debate that starts now reserve against, if anything.
    """

    def __init__(self, runner: Runner, concurrency: int | None, budget: Callable[[], Budget | None]) -> None:
        if concurrency is not None and concurrency < 1:
            raise InputError("The concurrency must be 1 or more.")
        self.runner, self._budget = runner, budget
        self._places, self._ended = asyncio.Semaphore(concurrency or runner.concurrency), asyncio.Event()
        self._dearest, self._admitting = 0.0, asyncio.Lock()
        self._to_come: dict[object, float] = {}
        """What each debate under way is still likely to spend."""

    async def hold(self, given: Mapping[str, Any], origin: Origin | None, on_event: OnEvent) -> Json:
        """Wait for a place, and return the record. Whatever goes wrong is a `CounterpointError`."""
        async with self._places:
            with crash_contained():
                on_event({"event": "begun"})
                if budget := self._budget():
                    return await self._hold_under(budget, given, origin, on_event)
                return await self.runner.run(given, on_event, origin)

    async def _hold_under(
        self, budget: Budget, given: Mapping[str, Any], origin: Origin | None, on_event: OnEvent
    ) -> Json:
        """The budget itself keeps the cap. Waiting here only spares it from being spent on many half debates."""
        ticket = object()

        def count(event: dict[str, Any]) -> None:
            if ticket in self._to_come:
                self._to_come[ticket] = max(self._to_come[ticket] - (event.get("cost") or 0), 0)
            on_event(event)

        async with self._admitting:
            likely = 0 if self._dearest else (await self.runner.estimate(given)).likely_cost or 0
            share = _MARGIN * (self._dearest or likely)
            while self._to_come and budget.left.cost - sum(self._to_come.values()) < share:
                self._ended.clear()
                await self._ended.wait()
            self._to_come[ticket] = share
        try:
            with budget.applied():
                record = await self.runner.run(given, count, origin)
            self._dearest = max(self._dearest, record["usage"]["cost"] or 0)
            return record
        finally:
            del self._to_come[ticket]
            self._ended.set()
