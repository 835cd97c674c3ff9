"""A stored debate's way from `running` to `failed`, `waiting` or `decided`, as the runner writes it."""

from datetime import UTC, datetime
from typing import NamedTuple

from ..debate.budget import HeldBack
from ..debate.record import Record
from . import proposals
from .protocols import Origin, Status
from .store import Store


class Stored(NamedTuple):
    id: str
    status: Status
    """As it was written: an interrupted debate is still `running`."""
    fingerprint: str

    @property
    def is_finished(self) -> bool:
        return self.status in ("waiting", "decided")


def latest(store: Store, fingerprint: str) -> Stored | None:
    """The newest debate with this fingerprint, or an unfinished one that differs only in its limits."""
    unlimited = fingerprint.partition("-")[0]
    query = """
        SELECT id, status, fingerprint FROM debates
        WHERE fingerprint > ? AND fingerprint < ? AND (fingerprint = ? OR verdict IS NULL) ORDER BY rowid DESC
    """
    with store.database.reading() as connection:
        found = connection.execute(query, (unlimited, unlimited + "~", fingerprint)).fetchone()
    return found and Stored(*found)


def begin(store: Store, debate_id: str, fingerprint: str, proposal: str, title: str) -> None:
    query = """
        INSERT INTO debates (id, fingerprint, proposal, title, created_at, status) VALUES (?, ?, ?, ?, ?, 'running')
        ON CONFLICT (id) DO UPDATE
        SET status = 'running', error = NULL, fingerprint = excluded.fingerprint, proposal = excluded.proposal
    """
    now = datetime.now(UTC).isoformat(timespec="seconds")
    with store.database.writing() as connection:
        connection.execute(query, (debate_id, fingerprint, proposal, title, now))


def fail(store: Store, debate_id: str, error: Exception) -> None:
    """Mark the debate as failed. One that failed before its first call has nothing worth keeping, and is removed."""
    has_calls = bool(store.journal.calls(debate_id))
    if has_calls and isinstance(error, HeldBack):
        return  # One that a batch's cap stopped is only interrupted.
    with store.database.writing() as connection:
        connection.execute("UPDATE debates SET status = 'failed', error = ? WHERE id = ?", (str(error), debate_id))
    if not has_calls:
        store.delete(debate_id)


def finish(store: Store, record: Record, proposal: str, origin: Origin | None) -> None:
    query = "UPDATE debates SET status = ?, verdict = ?, needs_human = ?, record = ? WHERE id = ?"
    with store.database.writing() as connection:
        status = "waiting" if record.waiting and not proposals.decisions_on(connection, proposal) else "decided"
        row = (status, record.final_verdict, record.decision.needs_human, record.model_dump_json(), record.id)
        connection.execute(query, row)
        proposals.make_current(connection, proposal, record, origin)
    # The record holds all that a paused debate needs, so its pause outlives any change to the graph.
    store.journal.forget(record.id)


def answer(store: Store, debate_id: str, proposal: str, origin: Origin | None) -> Record:
    """The record of a finished debate that was asked for again, and so stands for its proposal again."""
    record = Record.model_validate(store.get(debate_id))
    with store.database.writing() as connection:
        proposals.make_current(connection, proposal, record, origin)
    return record
