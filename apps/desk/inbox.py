"""What was handed in at the desk, kept on disk so that it outlasts the tab and the process."""

import json
import secrets
import sqlite3
from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from ...debate.notices import Notice
from ...debate.provenance import DocumentText, Provenance, text_id
from ...runs.database import explained
from ...runs.protocols import Origin

Failure = Literal["unreadable", "input", "access", "model", "cap", "store", "crash"]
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
# A failure is of the same proposal if it has the same content, or was unreadable under the same title and file name.
_FORGET_FAILURE = """
    DELETE FROM submissions WHERE debate IS NULL AND failure NOT NULL AND (
        json_remove(content, '$.provenance.file_digests') = json_remove(?, '$.provenance.file_digests')
        OR failure = 'unreadable' AND title = ? AND upload IN (SELECT id FROM uploads WHERE name = ?)
    )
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
    error: str | None = None

    @property
    def document(self) -> DocumentText:
        return DocumentText(self.text, self.notices, self.provenance)


class Submission(NamedTuple):
    id: int
    upload: str
    """Proposals that came in together share it."""
    title: str
    debate: str | None
    """Set once it has a decision."""
    failure: Failure | None
    error: str | None

    @property
    def is_due(self) -> bool:
        return not (self.debate or self.failure)

    @property
    def can_retry(self) -> bool:
        return self.failure not in (None, "unreadable")


class Inbox:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._transaction() as connection:
            connection.executescript(_SCHEMA)

    def add(self, name: str, contents: Sequence[Content], remarks: Sequence[str]) -> str:
        """Keep an upload's proposals in place of their earlier failures, and return the upload's id."""
        upload = secrets.token_hex(6)
        rows = [(upload, one.title, one.error and "unreadable", one.error, one.model_dump_json()) for one in contents]
        with self._transaction() as connection:
            connection.executemany(_FORGET_FAILURE, [(content, title, name) for _, title, *_, content in rows])
            connection.execute("INSERT INTO uploads VALUES (?, ?, ?)", (upload, name, "\n".join(remarks)))
            connection.executemany(
                "INSERT INTO submissions (upload, title, failure, error, content) VALUES (?, ?, ?, ?, ?)", rows
            )
        return upload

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

    def set_failure(self, submission: int, failure: Failure | None, error: str | None = None) -> None:
        self._run("UPDATE submissions SET failure = ?, error = ? WHERE id = ?", failure, error, submission)

    def remove(self, submission: int) -> None:
        self._run("DELETE FROM submissions WHERE id = ?", submission)

    def spent_on(self, day: str) -> float:
        return sum(dollars for (dollars,) in self._run("SELECT dollars FROM spending WHERE day = ?", day))

    def spend(self, day: str, dollars: float) -> None:
        add = "INSERT INTO spending VALUES (?, ?) ON CONFLICT DO UPDATE SET dollars = dollars + excluded.dollars"
        self._run(add, day, dollars)

    def _submissions(self, where: str, *values: object) -> list[Submission]:
        query = f"SELECT {', '.join(Submission._fields)} FROM submissions WHERE {where} ORDER BY id"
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
