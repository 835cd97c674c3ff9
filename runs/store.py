"""The local store: every debate, finished or not, and what people decided."""

import getpass
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

from ..debate.errors import InputError
from ..debate.human import human_decision
from ..debate.record import HumanDecision, Record
from ..evidence.readings import forget
from ..models.config.folders import data_folder
from ..reports.trace import Trace, trace_of
from . import listing, proposals
from .database import Database, explained
from .journal import Journal
from .listing import QueuePage, QueueQuery, QueueRow
from .locks import debate_lock
from .protocols import DecisionConflict, Entry, NotTheLatest
from .records import readable_record


class Store:
    """The debates under `home`: by default COUNTERPOINT_HOME, or the platform's data folder.

    Threads may share one. Every method takes the start of an id, if only one debate has it.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.database = Database(Path(home or data_folder()) / "debates.sqlite")
        self.journal = Journal(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def list(self, *, pending: bool = False) -> "list[Entry]":
        """The debates, newest first."""
        return [entry for entry in self._entries("1") if entry.pending or not pending]

    def queue(self, **query: Any) -> QueuePage:
        """A page of finished proposals, each once and in its latest version. It takes the fields of `QueueQuery`."""
        with self.database.reading() as connection:
            return listing.queue_page(connection, QueueQuery(**query))

    def entry(self, debate_id: str) -> Entry:
        wanted = debate_id.strip().lower()
        found = self._entries("d.id >= ? AND d.id < ?", wanted, wanted + "~") if wanted else []
        if len(found) != 1:
            problem = f"{len(found)} debates have ids that start with" if found else "No debate has the id"
            raise InputError(f"{problem} {debate_id!r}. `counterpoint list` shows them all.")
        return found[0]

    def get(self, debate_id: str) -> dict[str, Any]:
        """The record, with every decision that people have made on its proposal."""
        entry = self.entry(debate_id)
        with self.database.reading() as connection:
            return _record(connection, entry).model_dump(mode="json")

    def row(self, debate_id: str) -> QueueRow | None:
        """The queue's row for this debate's proposal, or None if no debate of it has finished."""
        entry = self.entry(debate_id)
        with self.database.reading() as connection:
            return listing.queue_row(connection, proposals.proposal_of(connection, entry.id))

    def versions(self, debate_id: str) -> "list[QueueRow]":
        """Every version of this debate's proposal, earlier and later ones too, oldest first."""
        entry = self.entry(debate_id)
        with self.database.reading() as connection:
            versions = proposals.all_versions(connection, proposals.proposal_of(connection, entry.id))
            return [row for version in versions if (row := listing.queue_row(connection, version))]

    def newer_version(self, debate_id: str) -> Entry | None:
        """The debate on the latest version after this debate's, finished or running now. It takes a whole id."""
        with self.database.reading() as connection:
            proposal = proposals.proposal_of(connection, debate_id)
            latest = proposal and proposals.all_versions(connection, proposal)[-1]
            finished = proposals.standing_debate(connection, latest) if latest != proposal else None
        under_way = self._entries("d.id IN (SELECT id FROM debates WHERE status = 'running' AND revises = ?)", latest)
        running = [entry for entry in under_way if entry.status == "running"]
        return running[-1] if running else self.entry(finished) if finished else None

    def trace(self, debate_id: str) -> Trace:
        """The timeline of calls, also of a debate that failed or is running."""
        entry = self.entry(debate_id)
        if entry.verdict:
            record = Record.model_validate(self.get(entry.id))
            return trace_of(record.calls, record.transcript, record.participants, time.time())
        return trace_of(self.journal.calls(entry.id), self.journal.turns(entry.id), [], time.time())

    def decide(
        self,
        debate_id: str,
        verdict: str,
        *,
        note: str | None = None,
        by: str | None = None,
        seen: int | None = None,
        conditions: Sequence[str] = (),
    ) -> dict[str, Any]:
        """Add a person's decision on this debate's proposal, and return the record.

        `by` is the login name if None, and nobody if empty. `seen` is how many decisions the person had before them:
        if there are more by now, `DecisionConflict` is raised and nothing is recorded. `conditions` are the person's
        own, beside the judge's. Only the latest version can be decided.
        """
        entry = self.entry(debate_id)
        if newer := self.newer_version(entry.id):
            raise NotTheLatest(entry.id, newer.id)
        with self.database.writing() as connection:
            record = _record(connection, entry)
            decision = next_decision(record, verdict, note, by, seen, conditions)
            proposals.add_decision(connection, proposal := proposals.proposal_of(connection, entry.id), decision)
            standing = proposals.standing_debate(connection, proposal) or entry.id
            if current := readable_record(connection, standing):
                proposals.refresh(connection, proposal, current)
                if standing != entry.id:
                    proposals.reopen_if_contradicted(connection, current.model_copy(update={"waiting": False}))
            return _record(connection, entry).model_dump(mode="json")

    def delete(self, *debate_ids: str) -> None:
        """Remove debates. People's decisions stay for as long as their proposal has another debate."""
        for entry in list(map(self.entry, debate_ids)):
            if entry.status == "running":
                raise InputError(f"{entry.id} is running. Stop it before deleting it.")
            self.journal.forget(entry.id)
            with self.database.writing() as connection:
                proposal = proposals.proposal_of(connection, entry.id)
                if record := readable_record(connection, entry.id):
                    forget(record.subject.provenance.readings)
                connection.execute("DELETE FROM debates WHERE id = ?", (entry.id,))
                proposals.after_deletion(connection, proposal, entry.id)

    def debates_of(self, proposal_id: str) -> "list[Entry]":
        """Every debate of the proposal with this `Subject.proposal_id`, newest first."""
        return self._entries("d.id IN (SELECT id FROM debates WHERE proposal = ?)", proposal_id)

    def _entries(self, where: str, *values: str | None) -> "list[Entry]":
        with self.database.reading() as connection:
            found = listing.entries(connection, where, values)
        for fingerprint, entry in found:
            if entry.status == "running":
                lock = debate_lock(self.database.path, fingerprint)
                with explained(self.database.path):
                    entry.status = "interrupted" if lock.take() else "running"
                    lock.release()
        return [entry for _, entry in found]


def _record(connection: Connection, entry: Entry) -> Record:
    if not (record := proposals.whole_record(connection, entry.id)):
        why = f" ({entry.error})" if entry.error else ""
        raise InputError(
            f"{entry.id} has no decision yet: its status is {entry.status}{why}. The command that began it "
            f"resumes it, and `counterpoint show {entry.id} --trace` shows its calls."
        )
    return record


def next_decision(
    record: Record, verdict: str, note: str | None, by: str | None, seen: int | None, conditions: Sequence[str]
) -> HumanDecision:
    """The decision that a store's `decide` adds to this record, once it has been checked."""
    if seen is not None and len(record.human_decisions) > seen and record.human_decisions:
        last = record.human_decisions[-1]
        raise DecisionConflict(
            f"{last.by or 'Somebody'} decided {last.verdict} in the meantime, so yours was not recorded. "
            "Read their decision, and decide again if you differ."
        )
    signature = current_user() if by is None else by.strip() or None
    return human_decision(record, verdict, note, signature, conditions)


def current_user() -> str | None:
    with suppress(OSError, KeyError, ImportError):
        return getpass.getuser()
    return None
