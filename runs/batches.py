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
from ..debate.funding import Allocation, read_budget
from ..debate.record import APPROVALS, Record
from ..debate.subject import DebateInput
from ..documents import Proposal
from ..documents.proposals import Proposals
from ..documents.rows import normalise_header
from ..graph.bindings import Models
from ..models.budget import Budget
from ..models.loop import in_thread, wait_for
from .batch_folder import BatchFolder, outputs_in
from .debate_queue import DebateQueue
from .fresh_debates import FreshDebates
from .protocols import Context, OnEvent, Origin, Runner, UnreadableRecord, Withheld
from .runner import LocalRunner, Sources
from .store import Store
from .together import check_for_clashes, share_budget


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
    """Of those, the ones where a model or its provider failed, and one more if it left the batch `unfinished`."""
    cost: float | None = 0
    """US dollars spent by this run, on failed debates too. None when a price is unknown."""
    not_started: int = 0
    """Proposals that the cap held back. The next run takes them up."""
    unfinished: str | None = None
    """Why the check for clashes, or the sharing of the budget, did not finish."""
    allocation: Allocation | None = None
    """How the budget was shared, if there is one."""


@dataclass(frozen=True)
class Funding:
    """A budget, and by source id what each proposal asks of it, all as people typed them."""

    budget: str
    amounts: dict[str, str]

    @classmethod
    def of(cls, proposals: Sequence[Proposal], budget: object, column: str | None) -> "Funding | None":
        """Checked before any debate is paid for."""
        if budget is None and column is None:
            return None
        if budget is None or column is None:
            raise InputError("--budget and --amount-column go together. Give both.")
        read_budget(str(budget))
        header, headers = normalise_header(column), dict.fromkeys(name for one in proposals for name in one.fields)
        if header not in headers:
            raise InputError(
                f'There is no column "{column}" of amounts. The columns are: {", ".join(headers) or "none"}.'
            )
        if any(header in one.kept_back for one in proposals):
            raise InputError(f'Ranking shows "{column}" to the model. Leave it out of --exclude.')
        return cls(str(budget), {one.source_id: one.fields.get(header, "") for one in proposals})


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
        self.totals, self._cap = BatchTotals(), Budget(cost=max_cost, held_back=stopped) if max_cost else None
        self._queue, self._folder = DebateQueue(runner, concurrency, lambda: self._cap), folder
        self._on_result, self._on_event, self._begun = on_result, on_event, begun
        runner.kept, runner.checks_each = begun.ids, False
        self._approved: dict[str, tuple[Proposal, str, bool]] = {}
        """By source id, those that wait for the check for clashes, each with its debate's id and `from_store`."""
        self._delivering = asyncio.Lock()
        # One thread, because the allocator keeps room for the growing results for each thread that has written them.
        self._writer = ThreadPoolExecutor(1, "counterpoint-results")

    async def run(
        self,
        proposals: Sequence[Proposal],
        background: str | None = None,
        as_of: str | None = None,
        funding: Funding | None = None,
    ) -> BatchTotals:
        DebateInput(as_of=as_of)  # A bad date would fail every row.
        unfinished = {proposal.source_id: proposal for proposal in proposals}

        async def work(proposal: Proposal) -> None:
            result = await self._decide(proposal, {"background": background, "as_of": as_of})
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
            await self._together(as_of, funding)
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

    async def _together(self, as_of: str | None, funding: Funding | None) -> None:
        """Check the approvals for clashes, deliver them as that leaves them, and share the budget."""
        approvals, approved = self._queue.runner.approvals, sorted(self._approved.items())
        with self._cap.applied() if self._cap else nullcontext():
            error = await check_for_clashes(approvals, as_of, self._count)
            if self._folder:
                await self._write(self._folder.withdraw, self._approved)
            for source_id, (proposal, debate_id, from_store) in approved:
                record = await approvals.record(debate_id) | {"from_store": from_store}
                if self._folder:
                    await self._write(self._folder.add, proposal, record, "")
                await self._tell(BatchResult(source_id, record, None))
            if funding and not error:
                # Rows with the same words are one proposal, which is funded once.
                sources = {debate_id: source_id for source_id, (_, debate_id, _) in reversed(approved)}
                amounts = {debate_id: funding.amounts[source_id] for debate_id, source_id in sources.items()}
                try:
                    self.totals.allocation = await share_budget(approvals, funding.budget, amounts, as_of, self._count)
                except CounterpointError as raised:
                    error = raised
                if self._folder:
                    self._folder.allocation = self.totals.allocation
        self.totals.unfinished = error and str(error)
        self.totals.model_failures += isinstance(error, ModelError)

    def _count(self, event: dict[str, Any]) -> None:
        if self._queue.runner.fresh and event.get("debate"):
            self._begun.add(event["debate"])
        if "cost" in event and self.totals.cost is not None:
            self.totals.cost = None if event["cost"] is None else self.totals.cost + event["cost"]
        if self._on_event:
            self._on_event(event)

    async def _decide(self, proposal: Proposal, shared: dict[str, Any]) -> BatchResult:
        given, origin = {"proposal": proposal.text, **shared}, Origin(proposal.source_id, proposal.columns)
        try:
            if proposal.error:
                raise InputError(proposal.error)
            return BatchResult(proposal.source_id, await self._queue.hold(given, origin, self._count), None)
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
            await self._write(self._folder.add, proposal, result.record, str(result.error), is_held_back)
        if result.record and not result.error and Record.model_validate(result.record).final_verdict in APPROVALS:
            self._approved[proposal.source_id] = (proposal, result.record["id"], result.record["from_store"])
            if self._on_event:
                self._on_event({"event": "approved", "source_id": proposal.source_id})
        else:
            await self._tell(result)

    async def _write(self, write: Callable[..., None], *values: object) -> None:
        # Shielded, so that a batch that stops still writes what has finished.
        await asyncio.shield(asyncio.wrap_future(self._writer.submit(write, *values)))

    async def _tell(self, result: BatchResult) -> None:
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
    as_of: str | None = None,
    budget: str | float | None = None,
    amount_column: str | None = None,
) -> BatchTotals:
    """Reviews each proposal, stored as by `run`, and calls `on_result` with each: approvals last, once checked.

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
    funding = Funding.of(listed, budget, amount_column)
    with Store(home) as store:
        runner = LocalRunner(store, context, models, fresh, sources=sources, embedder=embedder, withheld=withheld)
        with BatchFolder(out, listed) if out else nullcontext() as folder:
            begun = FreshDebates(folder.fresh_debates if folder else store.database.path.with_name(_file_name(listed)))
            work = Batch(runner, begun, folder, concurrency, max_cost, on_result)
            return wait_for(work.run(listed, background, as_of, funding))


def _file_name(proposals: Sequence[Proposal]) -> str:
    """A name for the `FreshDebates` of a batch that has no folder."""
    texts = "\0".join(proposal.text for proposal in proposals).encode(errors="replace")
    return f"fresh-debates-{hashlib.sha256(texts).hexdigest()[:16]}"
