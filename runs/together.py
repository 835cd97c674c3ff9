"""A store's live approvals, and the checks that set them against each other."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from sqlite3 import Connection
from typing import Any

from ..debate.errors import CounterpointError
from ..debate.funding import Allocation
from ..debate.record import APPROVALS, Record
from ..debate.state import Json
from ..debate.together import Findings, Question, Review, after_check, not_compared
from ..debate.usage import Call
from ..graph.together import TogetherGraph, compile_together
from ..models.loop import in_thread
from ..nodes.run import Bindings
from . import listing, proposals
from .locks import Lock
from .protocols import Approvals, Entry, OnEvent
from .records import readable_record
from .store import Store

_CHECK = "check for clashes"
"""What the journal knows an unfinished check or ranking by."""


def is_live(entry: Entry) -> bool:
    """Whether its approval stands, be it a person's or the debate's alone, and even while it waits for a person."""
    return entry.final_verdict in APPROVALS and not entry.replaced_by


def live_approvals(connection: Connection, day: str) -> list[Entry]:
    """Those whose commitments had not all ended before that day."""
    where = "p.debate = d.id AND d.id NOT IN (SELECT debate FROM commitments WHERE until < ?)"
    return [entry for _, entry in listing.entries(connection, where, [day]) if is_live(entry)]


def enter(connection: Connection, record: Record, seen_by: str) -> Record:
    """Keep the commitments of a record that was just saved. If it is live and unchecked, it now asks for a person."""
    if record.decision.verdict:
        _insert(connection, record, seen_by, is_checked=False)
        unchecked = "d.id = ? AND NOT (SELECT is_checked FROM commitments WHERE debate = d.id)"
        if any(is_live(entry) for _, entry in listing.entries(connection, unchecked, [record.id])):
            proposals.save(connection, record := not_compared(record))
    return record


def judge_of(record: Record) -> str:
    """The model that wrote its commitments. Where no address is known, only a model of that name may see them."""
    return next((one.model for one in record.participants if one.role == "arbitrator" and one.model), "")


def _insert(connection: Connection, record: Record, seen_by: str, is_checked: bool) -> None:
    review = Review.of(record, seen_by=seen_by)
    row = (record.id, review.until, is_checked, review.model_dump_json(exclude={"case", "clashes", "is_approved"}))
    connection.execute("INSERT OR IGNORE INTO commitments VALUES (?, ?, ?, ?)", row)


async def check_for_clashes(
    approvals: Approvals, as_of: str | None = None, on_event: OnEvent | None = None, spent: Sequence[Call] = ()
) -> CounterpointError | None:
    """Returns the error, if it fails. The approvals then go on asking for a person, until a later check."""
    emit: OnEvent = on_event or (lambda _: None)
    try:
        await approvals.check(_day(as_of), spent, emit)
    except CounterpointError as error:
        emit({"event": "warning", "text": f"The check for clashes did not finish, so approvals need a person. {error}"})
        return error
    return None


async def with_check(approvals: Approvals, record: Json, as_of: str | None, on_event: OnEvent | None) -> Json:
    """The record of a debate that has just been asked for. If it approves, it is checked within the debate's caps."""
    held = Record.model_validate(record)
    if held.final_verdict not in APPROVALS:
        return record
    await check_for_clashes(approvals, as_of, on_event, [] if held.from_store else held.calls)
    return await approvals.record(held.id) | {"from_store": held.from_store}


async def share_budget(
    approvals: Approvals, budget: str, amounts: Mapping[str, str], as_of: str | None, on_event: OnEvent
) -> Allocation:
    """Rank and fund the debates that `amounts` names, once they have been checked."""
    reviews = {one.id: one.model_copy(update={"is_new": False}) for one in await approvals.live(_day(as_of))}
    for debate_id in amounts:
        reviews[debate_id] = Review.of(Record.model_validate(await approvals.record(debate_id)), is_new=False)
    given = {"reviews": reviews.values(), "budget": budget, "amounts": amounts, "as_of": _day(as_of)}
    found = await approvals.ask(Question.model_validate(given), on_event)
    assert found.allocation
    return found.allocation


def _day(as_of: str | None) -> str:
    return str(datetime.fromisoformat(str(as_of)).date() if as_of else date.today())


async def findings(graph: TogetherGraph, question: Question, run_id: str, on_event: OnEvent) -> Findings:
    """Run the graph. The journal knows its calls by `run_id`, and answers those that an earlier run had made."""
    state: Json = {}
    config: Any = {"configurable": {"debate_id": run_id}}
    stream: Any = graph.astream(dict(question), config, stream_mode=["custom", "values"])  # pyright: ignore[reportUnknownMemberType]
    async for mode, chunk in stream:
        if mode == "values":
            state = chunk
        else:
            on_event(chunk)
    return Findings.model_validate(state)


class StoredApprovals:
    """The `Approvals` of a store."""

    def __init__(self, store: Store, bindings: Bindings) -> None:
        self._store, self._graph = store, compile_together(bindings)

    async def record(self, debate_id: str) -> Json:
        return await in_thread(self._store.get, debate_id)

    async def live(self, day: str) -> list[Review]:
        return await in_thread(self._live, day)

    async def ask(self, question: Question, on_event: OnEvent) -> Findings:
        found = await findings(self._graph, question, _CHECK, on_event)
        await in_thread(self._store.journal.forget, _CHECK)
        return found

    async def check(self, day: str, spent: Sequence[Call], on_event: OnEvent) -> None:
        # One at a time, in any process. So of two that arrive together, the later check sees both.
        async with Lock(self._store.database.path.with_name("locks") / "clashes").held():
            reviews = await self.live(day)
            if any(one.is_new for one in reviews):
                question = Question.model_validate({"reviews": reviews, "as_of": day, "spent": spent})
                await in_thread(self._keep, await self.ask(question, on_event))

    def _live(self, day: str) -> list[Review]:
        with self._store.database.writing() as connection:
            entries = {entry.id: entry for entry in live_approvals(connection, "")}
            known = dict(connection.execute("SELECT debate, is_checked FROM commitments").fetchall())
            for debate_id in entries.keys() - known.keys():  # An earlier release's approvals are live, but not new.
                if record := readable_record(connection, debate_id):
                    _insert(connection, record, judge_of(record), is_checked=True)
            # One that is approved again later has missed whatever came in between.
            lapsed = [(name,) for name, is_checked in known.items() if is_checked and name not in entries]
            connection.executemany("UPDATE commitments SET is_checked = 0 WHERE debate = ?", lapsed)
            query = """
                SELECT is_checked, review FROM commitments
                WHERE debate = ? AND (NOT is_checked OR until IS NULL OR until >= ?)
            """
            return [
                Review.model_validate_json(review).model_copy(
                    update={"is_new": not is_checked, "is_signed": bool(entry.human_verdict) and not entry.is_reopened}
                )
                for entry in entries.values()
                for is_checked, review in connection.execute(query, (entry.id, day))
            ]

    def _keep(self, found: Findings) -> None:
        with self._store.database.writing() as connection:
            for debate_id in {*found.checked, *(one.id for clash in found.clashes for one in clash.members)}:
                # Meanwhile, it may have been deleted or debated again.
                stands = (
                    proposals.standing_debate(connection, proposals.proposal_of(connection, debate_id)) == debate_id
                )
                if stands and (record := proposals.whole_record(connection, debate_id)):
                    proposals.save(connection, after_check(record, found))
                    if debate_id in found.checked:
                        connection.execute("UPDATE commitments SET is_checked = 1 WHERE debate = ?", (debate_id,))
