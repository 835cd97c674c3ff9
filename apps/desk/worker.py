"""Holds the debates that wait in the inbox, whether or not anybody is watching."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Collection, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from functools import partial
from typing import Any

from ...debate.errors import AccessError, CounterpointError, HeldBack, InputError, StoreError
from ...debate.state import Json
from ...models.budget import Budget
from ...models.loop import in_thread
from ...runs.authors import senders
from ...runs.debate_queue import Crash, DebateQueue, crash_contained
from ...runs.protocols import OnEvent, Runner
from ...runs.recheck import send_back_if_lost
from ...runs.store import Store
from ...runs.together import check_for_clashes
from .inbox import Content, Failure, Inbox, Submission
from .matching import mended_failures
from .progress import Progress

_OUT_OF_MONEY = "The day's cap has run out. A higher --daily-cost lets this debate resume today."


class _Taken(InputError):
    """An author sent in the words of somebody else's proposal."""


_FAILURES: dict[type[Exception], Failure] = {
    _Taken: "taken",
    HeldBack: "cap",
    AccessError: "access",
    StoreError: "store",
    InputError: "input",
    Crash: "crash",
    CounterpointError: "model",
}


def failure_of(error: CounterpointError) -> Failure:
    return next(failure for kind, failure in _FAILURES.items() if isinstance(error, kind))


class Worker:
    def __init__(
        self,
        store: Store,
        inbox: Inbox,
        new_runner: Callable[[], Runner],
        choose: Callable[..., Awaitable[Json]],
        background: str | None,
        concurrency: int | None,
        daily_cost: float | None,
    ) -> None:
        self.progress: dict[int, Progress] = {}
        """For each submission that is being debated now."""
        self._store, self._inbox, self._new_runner, self._choose = store, inbox, new_runner, choose
        self._background, self._daily_cost = background, daily_cost
        self._queue = DebateQueue(new_runner(), concurrency, self._todays_budget)
        self._caps: dict[str, Budget] = {}
        self._started: dict[int, Future[None]] = {}
        self._tasks: dict[int, asyncio.Task[Any] | None] = {}
        self._starting, self._reading, self._capping = threading.Lock(), asyncio.Lock(), threading.Lock()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="counterpoint-desk", daemon=True).start()

    def start(self, upload: str) -> None:
        """Let a held upload go ahead, in place of the failures that it mends."""
        for mended in mended_failures(self._store, self._inbox, upload):
            self._inbox.remove(mended)
        self._inbox.let_go(upload)
        self.start_due()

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
        """Stop and forget those that have no decision yet, with what the store had of them."""
        with self._starting:
            numbers = [one.id for one in submissions if not one.debate]
            asyncio.run_coroutine_threadsafe(self._cancel(numbers), self._loop).result()
            for one in (one for one in self._inbox.unfinished() if one.id in numbers):
                debates = self._inbox.content(one.id).debates(self._store)
                self._inbox.remove(one.id)
                self._store.delete(*(entry.id for entry in debates if entry.status in ("interrupted", "failed")))

    async def _cancel(self, submissions: list[int]) -> None:
        await asyncio.sleep(0)  # Those that were only just started have their tasks after this.
        tasks = [task for number in submissions if (task := self._tasks.get(number)) and task.cancel()]
        await asyncio.gather(*tasks, return_exceptions=True)

    def check_approvals(self) -> None:
        """Begin to check for clashes whatever is live and unchecked, such as an approval against the debate."""

        async def check() -> None:
            with self.under_the_cap():
                await check_for_clashes(self._queue.runner.approvals)

        asyncio.run_coroutine_threadsafe(check(), self._loop)

    def under_the_cap(self) -> AbstractContextManager[None]:
        """Calls that are made inside it count against the day's cap."""
        return budget.applied() if (budget := self._todays_budget()) else nullcontext()

    def stop(self) -> None:
        """Cancel every debate. They stay in the inbox, for the next start."""
        with self._starting:
            for work in self._started.values():
                work.cancel()

    async def _hold(self, submission: int, is_retry: bool) -> None:
        def on_event(event: dict[str, Any]) -> None:
            self.progress.setdefault(submission, Progress()).note(event)

        self._tasks[submission] = asyncio.current_task()
        try:
            with crash_contained():
                async with self._reading:  # One at a time, so that they join the queue in their order.
                    content, given = await in_thread(self._read, submission, is_retry)
                if content.options:
                    await in_thread(self._inbox.keep_choice, submission, await self._choice(content, on_event))
                else:
                    record = await self._queue.hold(given, content.origin, on_event)
                    await in_thread(self._finish, submission, content, record)
        except CounterpointError as error:
            await in_thread(self._inbox.set_failure, submission, failure_of(error), str(error))
        finally:
            self.progress.pop(submission, None)
            self._tasks.pop(submission, None)

    async def _choice(self, content: Content, on_event: OnEvent) -> Json:
        options = {name: option.document for name, option in content.options.items()}
        brief = "\n\n".join(filter(None, [content.text, self._background]))
        with self.under_the_cap():
            return await self._choose(options, brief=brief or None, on_event=on_event)

    def _read(self, submission: int, is_retry: bool) -> tuple[Content, Json]:
        # Only a retry reads the settings again, so a file that is being edited never fails the whole queue.
        if is_retry:
            self._queue.runner = self._new_runner()
        content = self._inbox.content(submission)
        self._refuse_anothers(content)
        return content, content.given(self._store) | ({"background": self._background} if self._background else {})

    def _finish(self, submission: int, content: Content, record: Json) -> None:
        self._refuse_anothers(content)  # Again, since two may have sent the same words at once.
        if content.again:
            send_back_if_lost(self._store, content.again, record)
        self._inbox.finish(submission, record["id"])

    def _refuse_anothers(self, content: Content) -> None:
        finished = [entry for entry in content.debates(self._store) if entry.verdict] if content.author else []
        if finished and content.author not in senders(self._store, finished[0].id):
            raise _Taken("Somebody else had handed in the same words.")

    def _todays_budget(self) -> Budget | None:
        """What the calls that start today reserve against, less what was spent before a restart."""
        today = str(date.today())
        with self._capping:
            if self._daily_cost and today not in self._caps:
                left = max(self._daily_cost - self._inbox.spent_on(today), 0)
                on_charge = partial(self._inbox.spend, today)
                self._caps = {today: Budget(cost=left, held_back=_OUT_OF_MONEY, on_charge=on_charge)}
            return self._caps.get(today)
