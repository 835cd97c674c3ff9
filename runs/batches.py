"""Many proposals in one go."""

import asyncio
import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings

from ..debate.errors import AccessError, CounterpointError, HeldBack, InputError, ModelError, StoreError
from ..documents import Proposal
from ..documents.proposals import Proposals
from ..graph.bindings import Models
from ..models.budget import Budget
from ..models.loop import in_thread, wait_for
from .batch_folder import BatchFolder, outputs_in
from .debate_queue import DebateQueue
from .fresh_debates import FreshDebates
from .protocols import Context, OnEvent, Origin, Runner, UnreadableRecord, Withheld
from .runner import LocalRunner, Sources
from .store import Store


@dataclass(frozen=True)
class BatchResult:
    source_id: str
    """The proposal's id in its file."""
    record: dict[str, Any] | None
    """None if it failed."""
    error: CounterpointError | None
    """Why it failed, or why the cap held it back."""


@dataclass
class BatchTotals:
    decided: int = 0
    """Proposals with a decision, those from the store included."""
    from_store: int = 0
    """Of those, the ones that needed no call."""
    failed: int = 0
    """Proposals with an error."""
    model_failures: int = 0
    """Of those, the ones where a model or its provider failed."""
    cost: float | None = 0
    """US dollars spent by this run, on failed debates too. None when a price is unknown."""
    not_started: int = 0
    """Proposals that the cap held back. The next run takes them up."""


def _stops_the_batch(error: CounterpointError) -> bool:
    """Whether every other proposal would fail in the same way."""
    return isinstance(error, AccessError | StoreError) and not isinstance(error, UnreadableRecord)


class Batch:
    """One run over many proposals, a few at a time."""

    def __init__(
        self,
        runner: Runner,
        begun: FreshDebates,
        folder: BatchFolder | None = None,
        concurrency: int | None = None,
        max_cost: float | None = None,
        on_result: Callable[[BatchResult], object] | None = None,
        on_event: OnEvent | None = None,
    ) -> None:
        if max_cost is not None and not max_cost > 0:
            raise InputError("A batch's cost cap must be above 0.")
        stopped = f"The batch's cap of ${max_cost or 0:g} stopped this debate. Run the batch again to resume it."
        self.totals, budget = BatchTotals(), Budget(cost=max_cost, held_back=stopped) if max_cost else None
        self._queue, self._folder = DebateQueue(runner, concurrency, lambda: budget), folder
        self._on_result, self._on_event, self._begun = on_result, on_event, begun
        runner.kept = begun.ids
        self._delivering = asyncio.Lock()
        # One thread, because the allocator keeps room for the growing results for each thread that has written them.
        self._writer = ThreadPoolExecutor(1, "counterpoint-results")

    async def run(self, proposals: Sequence[Proposal], background: str | None = None) -> BatchTotals:
        unfinished = {proposal.source_id: proposal for proposal in proposals}

        async def work(proposal: Proposal) -> None:
            result = await self._decide(proposal, background)
            del unfinished[proposal.source_id]
            if stop := result.error if result.error and _stops_the_batch(result.error) else None:
                # Before anything is awaited, so that the place which this one has left starts no other.
                for source_id in unfinished:
                    workers[source_id].cancel()
            await self._deliver(proposal, result)
            if stop:
                raise stop

        workers = {proposal.source_id: asyncio.create_task(work(proposal)) for proposal in proposals}
        try:
            if workers:
                ended, _ = await asyncio.wait(workers.values(), return_when=asyncio.FIRST_EXCEPTION)
                for worker in (worker for worker in ended if not worker.cancelled()):
                    worker.result()
        finally:
            for worker in workers.values():
                worker.cancel()
            await asyncio.gather(*workers.values(), return_exceptions=True)
            self._writer.shutdown()
            if self._folder:
                for proposal in unfinished.values():
                    self._folder.add(
                        proposal, None, "Not reached: the batch stopped first. Run it again.", not_started=True
                    )
                self._folder.write_overview()
        self._begun.forget()
        return self.totals

    async def _decide(self, proposal: Proposal, background: str | None) -> BatchResult:
        given = {"proposal": proposal.text, "background": background}
        origin = Origin(proposal.source_id, proposal.columns)

        def on_event(event: dict[str, Any]) -> None:
            if self._queue.runner.fresh and event.get("debate"):
                self._begun.add(event["debate"])
            if "cost" in event and self.totals.cost is not None:
                self.totals.cost = None if event["cost"] is None else self.totals.cost + event["cost"]
            if self._on_event:
                self._on_event(event)

        try:
            if proposal.error:
                raise InputError(proposal.error)
            return BatchResult(proposal.source_id, await self._queue.hold(given, origin, on_event), None)
        except CounterpointError as error:
            return BatchResult(proposal.source_id, error.record if isinstance(error, StoreError) else None, error)

    async def _deliver(self, proposal: Proposal, result: BatchResult) -> None:
        is_held_back = isinstance(result.error, HeldBack)
        if result.record:
            self.totals.decided += 1
            self.totals.from_store += result.record["from_store"]
        elif is_held_back:
            self.totals.not_started += 1
        else:
            self.totals.failed += 1
            self.totals.model_failures += isinstance(result.error, ModelError)
        if self._folder:
            writing = self._writer.submit(self._folder.add, proposal, result.record, str(result.error), is_held_back)
            await asyncio.shield(asyncio.wrap_future(writing))  # A batch that stops still writes what has finished.
        if self._on_result:
            async with self._delivering:
                await in_thread(self._on_result, result)


def batch(
    proposals: Iterable[Proposal | str],
    *,
    out: str | os.PathLike[str] | None = None,
    context: Context = None,
    models: Models = None,
    background: str | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    fresh: bool = False,
    home: str | os.PathLike[str] | None = None,
    on_result: Callable[[BatchResult], object] | None = None,
    sources: Sources = (),
    embedder: Embeddings | None = None,
) -> BatchTotals:
    """Reviews each proposal, stored as by `run`, and calls `on_result` as each one finishes.

    With `out`, the results and reports are written to that folder. `max_cost` caps the whole batch. One proposal fails
    alone, but an `AccessError` or a `StoreError` stops the batch and is raised.
    """
    if isinstance(proposals, str):
        raise InputError("`batch` takes a list of proposals. For a file or a folder, pass `read_proposals(path)`.")
    read = proposals if isinstance(proposals, Proposals) else Proposals()
    listed = Proposals(
        (one if isinstance(one, Proposal) else Proposal(str(n), one[:80], one) for n, one in enumerate(proposals, 1)),
        read.notices,
    )
    if len({proposal.source_id for proposal in listed}) < len(listed):
        raise InputError("Two proposals share a `source_id`. Give each its own.")
    files = [*filter(None, [read.path]), *(outputs_in(Path(out)) if out else [])]
    withheld = Withheld(files, {header for one in listed for header in one.kept_back})
    with Store(home) as store:
        runner = LocalRunner(store, context, models, fresh, sources=sources, embedder=embedder, withheld=withheld)
        with BatchFolder(out, listed) if out else nullcontext() as folder:
            begun = FreshDebates(folder.fresh_debates if folder else store.database.path.with_name(_file_name(listed)))
            return wait_for(Batch(runner, begun, folder, concurrency, max_cost, on_result).run(listed, background))


def _file_name(proposals: Sequence[Proposal]) -> str:
    """A name for the `FreshDebates` of a batch that has no folder."""
    texts = "\0".join(proposal.text for proposal in proposals).encode(errors="replace")
    return f"fresh-debates-{hashlib.sha256(texts).hexdigest()[:16]}"
