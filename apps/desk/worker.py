"""Holds the debates that wait in the inbox, whether or not anybody is watching."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import nullcontext
from datetime import date
from typing import Any

from ...debate.budget import BatchCap, HeldBack
from ...debate.errors import AccessError, CounterpointError, InputError, StoreError
from ...debate.provenance import DocumentText
from ...debate.state import Json
from ...runs.protocols import Runner
from ...runs.store import Store
from .inbox import Content, Failure, Inbox, Submission
from .progress import Progress

log = logging.getLogger("counterpoint.desk")


class _DailyCap(BatchCap):
    def exhausted(self, cause: str) -> CounterpointError:
        return HeldBack("The day's cap has run out. A higher --daily-cost lets this debate resume today.")


_FAILURES: dict[type[Exception], Failure] = {
    HeldBack: "cap",
    AccessError: "access",
    StoreError: "store",
    InputError: "input",
    CounterpointError: "model",
}


class Worker:
    def __init__(
        self,
        store: Store,
        inbox: Inbox,
        new_runner: Callable[[], Runner],
        background: str | None,
        concurrency: int,
        daily_cost: float | None,
    ) -> None:
        self.progress: dict[int, Progress] = {}
        """For each submission that is being debated now."""
        self._store, self._inbox, self._new_runner = store, inbox, new_runner
        self._background, self._daily_cost = background, daily_cost
        self._runner, self._retried = new_runner(), set[int]()
        self._places = asyncio.Semaphore(concurrency)
        self._caps: dict[date, _DailyCap] = {}
        self._started: dict[int, Future[None]] = {}
        self._starting = threading.Lock()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="counterpoint-desk", daemon=True).start()

    def start_due(self) -> None:
        """Take up whatever waits in the inbox. A debate that was interrupted resumes."""
        with self._starting:
            self._started = {number: work for number, work in self._started.items() if not work.done()}
            for one in self._inbox.unfinished():
                if one.is_due and one.id not in self._started:
                    self._started[one.id] = asyncio.run_coroutine_threadsafe(self._hold(one.id), self._loop)

    def retry(self, submissions: Iterable[Submission]) -> None:
        for one in submissions:
            if one.can_retry:
                with self._starting:
                    self._started.pop(one.id, None)
                    self._retried.add(one.id)
                    self._inbox.set_failure(one.id, None)
        self.start_due()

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

    async def _hold(self, submission: int) -> None:
        async with self._places:
            try:
                # Only a retry reads the settings again, so a file that is being edited never fails the whole queue.
                if submission in self._retried:
                    self._retried.remove(submission)
                    self._runner = await asyncio.to_thread(self._new_runner)
                content = await asyncio.to_thread(self._inbox.content, submission)
                record = await self._debate(content, self.progress.setdefault(submission, Progress()))
                await asyncio.to_thread(self._inbox.finish, submission, record["id"])
            except CounterpointError as error:
                kind = next(kind for kind in _FAILURES if isinstance(error, kind))
                await asyncio.to_thread(self._inbox.set_failure, submission, _FAILURES[kind], str(error))
            except Exception:
                # Unlike our own errors, its text has not been checked for keys, so no page shows it.
                log.exception("A debate stopped on an unexpected error.")
                await asyncio.to_thread(self._inbox.set_failure, submission, "crash")
            finally:
                self.progress.pop(submission, None)

    async def _debate(self, content: Content, progress: Progress) -> Json:
        given: Json = {
            "proposal": DocumentText(content.text, content.notices),
            "background": self._background,
            "revises": content.revises and await asyncio.to_thread(self._store.get, content.revises),
            "reply": content.reply,
        }
        def on_event(event: dict[str, Any]) -> None:
            if event.get("cost"):
                self._inbox.spend(event["cost"])
            progress.note(event)

        with self._todays_cap(self._daily_cost).applied() if self._daily_cost else nullcontext():
            return await self._runner.run(given, on_event, content.origin)

    def _todays_cap(self, dollars: float) -> _DailyCap:
        """What every call that starts today reserves against, less what was spent before a restart."""
        if (today := date.today()) not in self._caps:
            self._caps = {today: _DailyCap(max(dollars - self._inbox.spent_today(), 0))}
        return self._caps[today]
