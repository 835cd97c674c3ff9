"""What passes between deciders and a proposal's author: the note that is released, and the proofs that come back."""

from typing import NamedTuple

from ..debate.human import now
from . import proposals
from .protocols import Entry
from .store import Store


class Note(NamedTuple):
    text: str
    by: str | None
    at: str
    is_current: bool
    """False once the decision that it tells of has been changed, or sent back to a person."""


class Proof(NamedTuple):
    id: int
    text: str
    by: str | None
    at: str
    file_name: str | None


def senders(store: Store, debate_id: str) -> list[str]:
    """Who handed in this debate's version of the proposal and those before it, newest first."""
    with store.database.reading() as connection:
        versions = proposals.earlier_versions(connection, proposals.proposal_of(connection, debate_id))
        query = "SELECT name FROM authors WHERE proposal = ?"
        return [name for version in versions for (name,) in connection.execute(query, (version,))]


def standing(entry: Entry) -> str:
    """The decision that a note tells of. runs/listing.py has the same in SQL."""
    return f"{entry.final_verdict} {entry.decided_at or ''}"


def release(store: Store, entry: Entry, text: str, by: str | None) -> None:
    query = "INSERT OR REPLACE INTO notes SELECT proposal, ?, ?, ?, ? FROM debates WHERE id = ?"
    with store.database.writing() as connection:
        connection.execute(query, (text, standing(entry), by, now(), entry.id))


def note_on(store: Store, entry: Entry) -> Note | None:
    """The note that was last released on this debate's proposal."""
    query = "SELECT text, by, at, standing FROM notes JOIN debates USING (proposal) WHERE id = ?"
    with store.database.reading() as connection:
        found = connection.execute(query, (entry.id,)).fetchone()
    return found and Note(*found[:3], is_current=found[3] == standing(entry) and not entry.pending)


def add_proof(store: Store, debate_id: str, text: str, by: str | None, file: tuple[str, bytes] | None) -> None:
    """Keep words, or a file with its name, for a decider to read. No model sees them, and they close nothing."""
    query = "INSERT INTO proofs SELECT NULL, proposal, ?, ?, ?, ?, ? FROM debates WHERE id = ?"
    with store.database.writing() as connection:
        connection.execute(query, (text, by, now(), *(file or (None, None)), debate_id))


def proofs_on(store: Store, debate_id: str) -> list[Proof]:
    query = "SELECT f.id, text, by, at, file_name FROM proofs f JOIN debates d USING (proposal) WHERE d.id = ?"
    with store.database.reading() as connection:
        return sorted(Proof(*row) for row in connection.execute(query, (debate_id,)))


def proof_file(store: Store, number: int) -> tuple[str, bytes] | None:
    query = "SELECT file_name, file FROM proofs WHERE id = ? AND file NOT NULL"
    with store.database.reading() as connection:
        return connection.execute(query, (number,)).fetchone()
