"""The record store: every debate, finished or not."""

import getpass
import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ..config.folders import data_folder
from ..debate.errors import InputError, StoreError
from ..debate.human import human_decision
from ..debate.record import FORMAT_VERSION, Record
from ..debate.state import Json
from .database import connect, explained
from .recovery import Recovery

Status = Literal["running", "interrupted", "failed", "waiting", "decided"]


class Entry(BaseModel):
    id: str
    """The debate's id."""
    status: Status
    """`waiting` is paused for a person. `interrupted` and `failed` resume when they are run again."""
    title: str
    """The first line of the proposal or the motion."""
    created_at: str
    """When it began, as ISO 8601."""
    verdict: str | None
    """The arbitrator's verdict, or a motion's outcome."""
    human_verdict: str | None
    """A person's last word."""
    needs_human: bool | None
    """None until there is a decision."""
    error: str | None
    """Why it failed."""

    @property
    def pending(self) -> bool:
        """Paused for a person, or decided with a request for one that nobody has answered."""
        return self.status == "waiting" or bool(self.needs_human and not self.human_verdict)


class Store:
    """The debates under `home`: by default COUNTERPOINT_HOME, or the platform's data folder."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._path = Path(home or data_folder()) / "debates.sqlite"
        self._recovery = Recovery(connect(self._path), self._path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._recovery.lock:
            self._recovery.conn.close()

    def list(self, *, pending: bool = False) -> "list[Entry]":
        """Newest first."""
        return [entry for entry in self._entries("1") if entry.pending or not pending]

    def entry(self, debate_id: str) -> Entry:
        """The start of an id is enough, if only one debate has it."""
        wanted = debate_id.strip().lower()
        found = self._entries("id >= ? AND id < ?", wanted, wanted + "~") if wanted else []
        if len(found) != 1:
            problem = f"{len(found)} debates have ids that start with" if found else "No debate has the id"
            raise InputError(f"{problem} {debate_id!r}. `counterpoint list` shows them all.")
        return found[0]

    def get(self, debate_id: str) -> dict[str, Any]:
        """The record."""
        entry = self.entry(debate_id)
        with self._recovery.transaction() as connection:
            return self._read(connection, entry)

    def decide(self, debate_id: str, verdict: str, *, note: str | None = None, by: str | None = None) -> dict[str, Any]:
        """Adds a person's decision to a paused or finished debate, and returns the record."""
        entry = self.entry(debate_id)
        with self._recovery.transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            record = self._read(connection, entry)
            decision = human_decision(record["subject"]["job"], verdict, note, by or current_user(), datetime.now(UTC))
            record["human_decisions"].append(decision.model_dump(mode="json"))
            record["waiting"] = False
            update = "UPDATE debates SET status = 'decided', human_verdict = ?, record = ? WHERE id = ?"
            connection.execute(update, (decision.verdict, json.dumps(record, ensure_ascii=False), entry.id))
        return record

    def delete(self, debate_id: str) -> None:
        """Removes the debate, with its checkpoints and journal."""
        entry = self.entry(debate_id)
        if entry.status == "running":
            raise InputError(f"{entry.id} is running. Stop it before deleting it.")
        self._recovery.forget(entry.id)
        with self._recovery.transaction() as connection:
            connection.execute("DELETE FROM debates WHERE id = ?", (entry.id,))

    def _read(self, connection: Any, entry: Entry) -> Json:
        (stored,) = connection.execute("SELECT record FROM debates WHERE id = ?", (entry.id,)).fetchone()
        if stored is None:
            why = f" ({entry.error})" if entry.error else ""
            raise InputError(
                f"{entry.id} has no decision yet: its status is {entry.status}{why}. The command that began it "
                f"resumes it, and `counterpoint show {entry.id} --trace` shows its calls."
            )
        try:
            record = json.loads(stored)
            if record["format_version"] > FORMAT_VERSION:
                raise StoreError(f"{entry.id} was written by a newer Counterpoint. Upgrade this one.")
            return Record.model_validate(record).model_dump(mode="json")
        except (ValueError, ValidationError, KeyError, TypeError):
            raise StoreError(f"The record of {entry.id} is damaged. Delete it, or debate again with --fresh.") from None

    def _entries(self, where: str, *values: str) -> "list[Entry]":
        query = f"SELECT fingerprint, {', '.join(Entry.model_fields)} FROM debates WHERE {where} ORDER BY rowid DESC"
        with self._recovery.transaction() as connection:
            rows = connection.execute(query, values).fetchall()
        entries = [(row[0], Entry(**dict(zip(Entry.model_fields, row[1:], strict=True)))) for row in rows]
        for fingerprint, entry in entries:
            if entry.status == "running":
                with suppress(Timeout), self._lock(fingerprint).acquire(blocking=False):
                    entry.status = "interrupted"
        return [entry for _, entry in entries]

    def _lock(self, fingerprint: str) -> FileLock:
        """Held while the debate runs. The system frees it when a process dies."""
        with explained(self._path):
            (folder := self._path.with_name("locks")).mkdir(exist_ok=True)
        return FileLock(folder / fingerprint.partition("-")[0], thread_local=False)

    def _begin(self, debate_id: str, fingerprint: str, title: str) -> None:
        with self._recovery.transaction() as connection:
            connection.execute(
                "INSERT INTO debates (id, fingerprint, status, title, created_at) VALUES (?, ?, 'running', ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET status = 'running', error = NULL, fingerprint = excluded.fingerprint",
                (debate_id, fingerprint, title, datetime.now(UTC).isoformat(timespec="seconds")),
            )

    def _fail(self, debate_id: str, error: str) -> None:
        """A debate that failed before its first call has nothing worth keeping."""
        if not self._recovery.calls(debate_id):
            self._recovery.forget(debate_id)
            with self._recovery.transaction() as connection:
                connection.execute("DELETE FROM debates WHERE id = ?", (debate_id,))
        with self._recovery.transaction() as connection:
            connection.execute("UPDATE debates SET status = 'failed', error = ? WHERE id = ?", (error, debate_id))

    def _finish(self, record: Json) -> None:
        decision, status = record["decision"], "waiting" if record["waiting"] else "decided"
        verdict = decision["verdict"] or record["scorecard"]["outcome"]
        with self._recovery.transaction() as connection:
            connection.execute(
                "UPDATE debates SET status = ?, verdict = ?, needs_human = ?, record = ? WHERE id = ?",
                (status, verdict, decision["needs_human"], json.dumps(record, ensure_ascii=False), record["id"]),
            )
        # The record holds all that a paused debate needs, so its pause outlives any change to the graph.
        self._recovery.forget(record["id"])


def current_user() -> str | None:
    with suppress(OSError, KeyError, ImportError):
        return getpass.getuser()
    return None
