"""A stored debate's way from `running` to `failed`, `waiting` or `decided`, as the runner writes it."""

from datetime import UTC, datetime
from typing import NamedTuple

from ..debate.errors import HeldBack, StoreError
from ..debate.record import Record
from ..models.config.calibrations import recalibrated
from . import proposals
from .protocols import Origin, Status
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


def finish(store: Store, record: Record, origin: Origin | None) -> None:
    with store.database.writing() as connection:
        proposals.save(connection, proposals.weighed(connection, record), origin)
    # The record holds all that a paused debate needs, so its pause outlives any change to the graph.
    store.journal.forget(record.id)


def answer(store: Store, debate_id: str, origin: Origin | None) -> Record:
    """The record of a finished debate that was asked for again.

    It stands for its proposal again, and is stored under today's calibration, so that every list agrees with it.
    """
    with store.database.writing() as connection:
        stored = proposals.whole_record(connection, debate_id)
        if not stored:
            raise StoreError(f"{debate_id} was deleted a moment ago. Run the same command again.")
        record = Record.model_validate(recalibrated(stored.model_dump(mode="json")))
        proposals.save(connection, record, origin)
    return record
