"""Holds the debates that wait in the inbox, whether or not anybody is watching."""

import asyncio
import threading
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future
from datetime import date
from functools import partial
from typing import Any

from ...debate.errors import AccessError, CounterpointError, HeldBack, InputError, StoreError
from ...debate.state import Json
from ...models.budget import Budget
from ...models.loop import in_thread
from ...runs.debate_queue import Crash, DebateQueue, crash_contained
from ...runs.protocols import Origin, Runner
from ...runs.store import Store
from .inbox import Failure, Inbox, Submission
from .progress import Progress

_OUT_OF_MONEY = "The day's cap has run out. A higher --daily-cost lets this debate resume today."

_FAILURES: dict[type[Exception], Failure] = {
    HeldBack: "cap",
    AccessError: "access",
    StoreError: "store",
    InputError: "input",
    Crash: "crash",
    CounterpointError: "model",
}


class Worker:
    def __init__(
        self,
        store: Store,
        inbox: Inbox,
        new_runner: Callable[[], Runner],
        background: str | None,
        concurrency: int | None,
        daily_cost: float | None,
    ) -> None:
        self.progress: dict[int, Progress] = {}
        """For each submission that is being debated now."""
        self._store, self._inbox, self._new_runner = store, inbox, new_runner
        self._background, self._daily_cost = background, daily_cost
        self._queue = DebateQueue(new_runner(), concurrency, self._todays_budget)
        self._caps: dict[str, Budget] = {}
        self._started: dict[int, Future[None]] = {}
        self._starting, self._reading = threading.Lock(), asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="counterpoint-desk", daemon=True).start()

    def start_due(self, retried: Collection[int] = ()) -> None:
        """Take up whatever waits in the inbox. A debate that was interrupted resumes."""
        with self._starting:
            self._started = {number: work for number, work in self._started.items() if not work.done()}
            for one in self._inbox.unfinished():
                if is_retry := one.can_retry and one.id in retried:
                    self._inbox.set_failure(one.id, None)
                if is_retry or (one.is_due and one.id not in self._started):
                    self._started[one.id] = asyncio.run_coroutine_threadsafe(self._hold(one.id, is_retry), self._loop)

    def remove(self, submissions: Iterable[Submission]) -> None:
        """Stop and forget those that have no decision yet."""
        with self._starting:
            for one in submissions:
                if not one.debate:
                    if work := self._started.get(one.id):
                        work.cancel()
                    self._inbox.remove(one.id)

    def stop(self) -> None:
        """Cancel every debate. They stay in the inbox, for the next start."""
        with self._starting:
            for work in self._started.values():
                work.cancel()

    async def _hold(self, submission: int, is_retry: bool) -> None:
        def on_event(event: dict[str, Any]) -> None:
            self.progress.setdefault(submission, Progress()).note(event)

        try:
            with crash_contained():
                async with self._reading:  # One at a time, so that they join the queue in their order.
                    given, origin = await in_thread(self._input_of, submission, is_retry)
            record = await self._queue.hold(given, origin, on_event)
            await in_thread(self._inbox.finish, submission, record["id"])
        except CounterpointError as error:
            kind = next(kind for kind in _FAILURES if isinstance(error, kind))
            await in_thread(self._inbox.set_failure, submission, _FAILURES[kind], str(error))
        finally:
            self.progress.pop(submission, None)

    def _input_of(self, submission: int, is_retry: bool) -> tuple[Json, Origin | None]:
        # Only a retry reads the settings again, so a file that is being edited never fails the whole queue.
        if is_retry:
            self._queue.runner = self._new_runner()
        content = self._inbox.content(submission)
        earlier = content.revises and self._store.get(content.revises)
        given = {
            "proposal": content.document,
            "background": self._background,
            "revises": earlier,
            "reply": content.reply,
        }
        return given, content.origin

    def _todays_budget(self) -> Budget | None:
        """What the debates that start today reserve against, less what was spent before a restart."""
        today = str(date.today())
        if self._daily_cost and today not in self._caps:
            left = max(self._daily_cost - self._inbox.spent_on(today), 0)
            on_charge = partial(self._inbox.spend, today)
            self._caps = {today: Budget(cost=left, held_back=_OUT_OF_MONEY, on_charge=on_charge)}
        return self._caps.get(today)
