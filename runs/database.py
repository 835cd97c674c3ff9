"""The store's SQLite file: opening it, migrating it, and explaining its failures."""

import sqlite3
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ..debate.errors import StoreError

# Migration N takes a file from version N-1 to N. Released ones are never edited.
MIGRATIONS = (
    """
    CREATE TABLE debates (
        id TEXT PRIMARY KEY,
        fingerprint TEXT NOT NULL,
        status TEXT NOT NULL,
        title TEXT NOT NULL,
        created_at TEXT NOT NULL,
        verdict TEXT,
        human_verdict TEXT,
        needs_human INTEGER,
        error TEXT,
        record TEXT
    );
    CREATE INDEX debates_by_fingerprint ON debates (fingerprint);
    CREATE TABLE attempts (
        debate TEXT NOT NULL,
        request TEXT NOT NULL,
        attempt INTEGER NOT NULL,
        call TEXT NOT NULL,
        reply TEXT,
        PRIMARY KEY (debate, request, attempt)
    );
    """,
)

_BUSY_SECONDS = 30


@contextmanager
def explained(path: Path) -> Generator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        said = str(error).lower()
        if any(word in said for word in ("full", "space", "i/o", "too large")):
            fix = "Free some disk space"
        elif any(word in said for word in ("malformed", "not a database", "no such", "utf-8")):
            fix = "It is damaged: move it aside to start a new one (`sqlite3 FILE .recover` may rescue its debates)"
        elif "locked" in said:
            fix = "Wait for the program that holds it"
        else:
            fix = "Check that folder's permissions"
        raise StoreError(
            f"The store {path} failed: {error}. {fix}, or set COUNTERPOINT_HOME to another folder."
        ) from None


def connect(path: Path) -> sqlite3.Connection:
    with explained(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
        try:
            # Switching to WAL does not wait its turn as other writes do.
            with FileLock(path.with_suffix(".lock"), timeout=_BUSY_SECONDS):
                connection.execute("PRAGMA journal_mode = WAL")
                _migrate(connection, path)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise StoreError(f"The store {path} was written by a newer Counterpoint. Upgrade this one.")
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {number}; COMMIT;")
