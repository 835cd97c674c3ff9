"""What was handed in at the desk, the day's spending and who is signed in, kept so that they outlast the process."""

import json
import secrets
import sqlite3
from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from ...debate.errors import InputError
from ...debate.human import now
from ...debate.notices import Notice
from ...debate.provenance import DocumentText, Provenance, proposal_id, text_id
from ...debate.state import Json
from ...debate.subject import DebateInput
from ...runs.database import explained
from ...runs.protocols import Entry, Origin
from ...runs.recheck import input_again
from ...runs.store import Store

Failure = Literal["unreadable", "input", "access", "model", "cap", "store", "crash", "taken"]
"""Who must act. Each has its advice in words.toml."""

_BUSY_SECONDS = 30
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS uploads (id TEXT PRIMARY KEY, name TEXT NOT NULL, remarks TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS submissions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        upload TEXT NOT NULL,
        title TEXT NOT NULL,
        debate TEXT,
        failure TEXT,
        error TEXT,
        content TEXT
    );
    CREATE INDEX IF NOT EXISTS submissions_by_upload ON submissions (upload);
    CREATE INDEX IF NOT EXISTS unfinished_submissions ON submissions (id) WHERE debate IS NULL;
    CREATE TABLE IF NOT EXISTS spending (day TEXT PRIMARY KEY, dollars REAL NOT NULL);
"""
_SINCE_THE_RELEASE = """
    ALTER TABLE uploads ADD COLUMN sender TEXT;
    ALTER TABLE uploads ADD COLUMN is_held INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE sessions (key TEXT PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE choices (upload TEXT PRIMARY KEY, at TEXT NOT NULL, choice TEXT NOT NULL);
    PRAGMA user_version = 1;
"""


class Content(BaseModel):
    """One proposal as it was read, or why it could not be."""

    title: str
    text: str = ""
    notices: list[Notice] = []
    provenance: Provenance = Provenance()
    origin: Origin | None = None
    revises: str | None = None
    """The id of the debate on its earlier version."""
    reply: str | None = None
    again: str | None = None
    """In place of a text: the id of an approval to debate again."""
    options: "dict[str, Content]" = {}
    """For a choice, whose brief is `text`: the bids, by their files' names."""
    author: str | None = None
    """Its sender, if that is an author, who must not come by another's proposal by sending the same words."""
    is_row: bool = False
    error: str | None = None

    @property
    def document(self) -> DocumentText:
        return DocumentText(self.text, self.notices, self.provenance)

    @property
    def essence(self) -> object:
        """The same for the same thing handed in twice, even if its sheet's other rows have changed."""
        identity = proposal_id(self.text, self.provenance, reply=self.reply)
        return identity, self.revises, self.again, [option.essence for option in self.options.values()]

    def given(self, store: Store) -> Json:
        """The debate's input, but for the desk's background."""
        if self.again:
            return input_again(store, self.again)
        return {"proposal": self.document, "revises": self.revises and store.get(self.revises), "reply": self.reply}

    def debates(self, store: Store) -> list[Entry]:
        """The stored debates of this very proposal."""
        with suppress(InputError):  # It cannot be debated, so it has none.
            return store.debates_of(DebateInput(**self.given(store)).subject("en").proposal_id)
        return []


class Submission(NamedTuple):
    id: int
    upload: str
    """Proposals that came in together share it."""
    title: str
    debate: str | None
    """Set once it has a decision."""
    failure: Failure | None
    error: str | None
    sender: str | None
    is_held: bool
    """Its sender has yet to confirm how the upload was read."""

    @property
    def is_due(self) -> bool:
        return not (self.debate or self.failure or self.is_held)

    @property
    def can_retry(self) -> bool:
        return self.failure not in (None, "unreadable", "taken")


class Inbox:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._transaction() as connection:
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                connection.executescript(f"BEGIN; {_SCHEMA} {_SINCE_THE_RELEASE}")

    def add(self, name: str, contents: Sequence[Content], remarks: Sequence[str], sender: str | None) -> str:
        """Keep an upload's proposals, held until `let_go`, and return the upload's id."""
        upload = secrets.token_hex(6)
        rows = [(upload, one.title, one.error and "unreadable", one.error, one.model_dump_json()) for one in contents]
        with self._transaction() as connection:
            connection.execute("INSERT INTO uploads VALUES (?, ?, ?, ?, 1)", (upload, name, "\n".join(remarks), sender))
            connection.executemany(
                "INSERT INTO submissions (upload, title, failure, error, content) VALUES (?, ?, ?, ?, ?)", rows
            )
        return upload

    def let_go(self, upload: str) -> None:
        self._run("UPDATE uploads SET is_held = 0 WHERE id = ?", upload)

    def unlink(self, submission: int) -> None:
        """Make it a proposal of its own, and no next version."""
        self._run("UPDATE submissions SET content = json_remove(content, '$.revises') WHERE id = ?", submission)

    def waiting_on(self, link: Literal["revises", "again"]) -> dict[str, str]:
        """The debates that a submission under way revises, or debates again, each with that one's upload."""
        query = """
            SELECT json_extract(content, ?) AS linked, upload FROM submissions JOIN uploads ON uploads.id = upload
            WHERE debate IS NULL AND failure IS NULL AND NOT is_held AND linked NOT NULL
        """
        return dict(self._run(query, f"$.{link}"))

    def describe(self, upload: str) -> tuple[str, list[str]]:
        """An upload's file names, and what the readers said about it as a whole."""
        [(name, remarks)] = self._run("SELECT name, remarks FROM uploads WHERE id = ?", upload)
        return name, remarks.splitlines()

    def of_upload(self, upload: str) -> list[Submission]:
        return self._submissions("upload = ?", upload)

    def unfinished(self) -> list[Submission]:
        """Those that wait, run or have failed, oldest first."""
        return self._submissions("debate IS NULL")

    def content(self, submission: int) -> Content:
        [(stored,)] = self._run("SELECT content FROM submissions WHERE id = ?", submission)
        values = json.loads(stored)
        return Content.model_validate({"provenance": _provenance_of_older(values, submission), **values})

    def finish(self, submission: int, debate: str) -> None:
        """The store has the text now, so it goes from here: deleting the debate must leave no copy."""
        self._run("UPDATE submissions SET debate = ?, title = '', content = NULL WHERE id = ?", debate, submission)

    def keep_choice(self, submission: int, choice: Json) -> None:
        """A choice is no debate of the store's, so it is kept here."""
        keep = "INSERT OR REPLACE INTO choices SELECT upload, ?, ? FROM submissions WHERE id = ?"
        self._run(keep, now(), json.dumps(choice), submission)
        self.finish(submission, "choice")

    def choice(self, upload: str) -> Json | None:
        return next(
            (json.loads(one) for (one,) in self._run("SELECT choice FROM choices WHERE upload = ?", upload)), None
        )

    def choices(self) -> list[tuple[str, str, str]]:
        """Each one's upload, file names and time, newest first."""
        return self._run("SELECT upload, name, at FROM choices JOIN uploads ON id = upload ORDER BY at DESC")

    def remove_choice(self, upload: str) -> None:
        with self._transaction() as connection:
            connection.execute("DELETE FROM choices WHERE upload = ?", [upload])
            connection.execute("DELETE FROM submissions WHERE upload = ?", [upload])
            connection.execute("DELETE FROM uploads WHERE id = ?", [upload])

    def set_failure(self, submission: int, failure: Failure | None, error: str | None = None) -> None:
        self._run("UPDATE submissions SET failure = ?, error = ? WHERE id = ?", failure, error, submission)

    def remove(self, submission: int) -> None:
        self._run("DELETE FROM submissions WHERE id = ?", submission)

    def spent_on(self, day: str) -> float:
        return sum(dollars for (dollars,) in self._run("SELECT dollars FROM spending WHERE day = ?", day))

    def spend(self, day: str, dollars: float) -> None:
        add = "INSERT INTO spending VALUES (?, ?) ON CONFLICT DO UPDATE SET dollars = dollars + excluded.dollars"
        self._run(add, day, dollars)

    def sign_in(self, key: str, name: str) -> None:
        self._run("INSERT INTO sessions VALUES (?, ?)", key, name)

    def signed_in(self, key: str) -> str | None:
        return next((name for (name,) in self._run("SELECT name FROM sessions WHERE key = ?", key)), None)

    def sign_out(self, key: str) -> None:
        self._run("DELETE FROM sessions WHERE key = ?", key)

    def _submissions(self, where: str, *values: object) -> list[Submission]:
        query = f"""
            SELECT s.{", ".join(Submission._fields)} FROM submissions s JOIN uploads ON uploads.id = upload
            WHERE {where} ORDER BY s.id
        """
        return [Submission(*row) for row in self._run(query, *values)]

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._transaction() as connection:
            return connection.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Generator[sqlite3.Connection]:
        with explained(self._path), closing(sqlite3.connect(self._path, _BUSY_SECONDS)) as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")
            yield connection


def _provenance_of_older(content: dict[str, Any], submission: int) -> Provenance:
    """For what the last release left waiting. The bytes that it did not read are gone, so they match no others."""
    origin: dict[str, Any] = content["origin"] or {}
    has_unread = any(notice.get("needs_human") for notice in content["notices"])
    return Provenance(
        unread_digests=[f"submission {submission}"] if has_unread else [],
        whole_text_id=origin.get("whole_text") and text_id(origin["whole_text"]),
    )
