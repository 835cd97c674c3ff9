"""A stored debate's way from `running` to `failed`, `waiting` or `decided`, as the runner writes it."""

from typing import NamedTuple

from ..debate.errors import HeldBack, InputError, StoreError
from ..debate.human import now
from ..debate.record import Record
from ..models.config.calibrations import recalibrated
from . import proposals, together
from .protocols import NotTheLatest, Origin, Status
from .records import is_worth_repeating, readable_record
from .store import Store


class Stored(NamedTuple):
    id: str
    status: Status
    """As it was written: an interrupted debate is still `running`."""

    @property
    def is_finished(self) -> bool:
        return self.status in ("waiting", "decided")


def latest(store: Store, fingerprint: str) -> Stored | None:
    """The newest debate with this fingerprint, or an unfinished one that differs only in its limits."""
    unlimited = fingerprint.partition("-")[0]
    query = """
        SELECT id, status FROM debates
        WHERE fingerprint > ? AND fingerprint < ? AND (fingerprint = ? OR verdict IS NULL) ORDER BY rowid DESC
    """
    with store.database.reading() as connection:
        found = connection.execute(query, (unlimited, unlimited + "~", fingerprint)).fetchone()
        record = found and readable_record(connection, found[0])
    return Stored(*found) if found and not (record and is_worth_repeating(record)) else None


def check_next_version(store: Store, earlier_debate: str | None, proposal: str) -> str | None:
    """The proposal that this one would newly revise, if any. Raises `InputError` unless its versions stay one line."""
    with store.database.reading() as connection:
        earlier = proposals.proposal_of(connection, earlier_debate or "")
        own_line, known = (
            proposals.earlier_versions(connection, proposal),
            proposals.standing_debate(connection, proposal),
        )
    if not (earlier_debate and earlier) or earlier in own_line:  # It is only being debated again.
        return None
    if known:
        raise InputError(
            f"This text has been reviewed already, in debate {known}, so it cannot become the next version of "
            f"{earlier_debate}. Give the revised text, or delete that debate first."
        )
    newer = store.newer_version(earlier_debate)
    if newer and newer.id not in (entry.id for entry in store.debates_of(proposal)):
        raise NotTheLatest(earlier_debate, newer.id)
    return earlier


def begin(
    store: Store, debate_id: str, fingerprint: str, proposal: str, title: str, revises: str | None = None
) -> None:
    """`revises` is the id of a debate on the version before, which nobody can decide while this one runs."""
    query = """
        INSERT INTO debates (id, fingerprint, proposal, title, created_at, revises, status)
        VALUES (?, ?, ?, ?, ?, ?, 'running')
        ON CONFLICT (id) DO UPDATE SET status = 'running', error = NULL,
        fingerprint = excluded.fingerprint, proposal = excluded.proposal, revises = excluded.revises
    """
    earlier = check_next_version(store, revises, proposal)
    with store.database.writing() as connection:
        connection.execute(query, (debate_id, fingerprint, proposal, title, now(), earlier))


def fail(store: Store, debate_id: str, error: Exception) -> None:
    """Mark the debate as failed. One that failed before its first call has nothing worth keeping, and is removed."""
    has_calls = bool(store.journal.calls(debate_id))
    if has_calls and isinstance(error, HeldBack):
        return  # One that a batch's cap stopped is only interrupted.
    with store.database.writing() as connection:
        connection.execute("UPDATE debates SET status = 'failed', error = ? WHERE id = ?", (str(error), debate_id))
    if not has_calls:
        store.delete(debate_id)


def finish(store: Store, record: Record, origin: Origin | None, seen_by: str | None) -> None:
    """`seen_by` is the judge's provider, or None if the debate commits nobody."""
    with store.database.writing() as connection:
        proposals.save(connection, record := proposals.weighed(connection, record), origin)
        if seen_by:
            together.enter(connection, record, seen_by)
    # The record holds all that a paused debate needs, so its pause outlives any change to the graph.
    store.journal.forget(record.id)


def answer(store: Store, debate_id: str, origin: Origin | None, seen_by: str | None) -> Record:
    """The record of a finished debate that was asked for again.

    It stands for its proposal again, and is stored under today's calibration, so that every list agrees with it.
    """
    with store.database.writing() as connection:
        stored = proposals.whole_record(connection, debate_id)
        if not stored:
            raise StoreError(f"{debate_id} was deleted a moment ago. Run the same command again.")
        record = Record.model_validate(recalibrated(stored.model_dump(mode="json")))
        proposals.save(connection, record, origin)
        return together.enter(connection, record, seen_by) if seen_by else record
