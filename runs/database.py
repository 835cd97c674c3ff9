"""The store's SQLite file: opening it, migrating it, and explaining its failures."""

import sqlite3
import threading
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ..debate.errors import StoreError
from .search import alphabetical
from .upgrade import upgrade_records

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
    """
    ALTER TABLE debates ADD COLUMN proposal TEXT;
    CREATE INDEX debates_by_proposal ON debates (proposal);
    -- Holds all that a listing shows, so that listing never reads the records.
    CREATE INDEX debates_listed ON debates
        (id, status, title, created_at, verdict, needs_human, error, fingerprint, proposal);
    CREATE TABLE proposals (
        id TEXT PRIMARY KEY,
        debate TEXT NOT NULL,
        revises TEXT,
        job TEXT NOT NULL,
        confidence INTEGER NOT NULL,
        language TEXT,
        reasons TEXT NOT NULL,
        headline TEXT NOT NULL,
        source_id TEXT,
        columns TEXT NOT NULL
    );
    CREATE INDEX proposals_by_revises ON proposals (revises);
    CREATE TABLE texts (proposal TEXT PRIMARY KEY, words TEXT NOT NULL, text TEXT NOT NULL);
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY,
        proposal TEXT NOT NULL,
        verdict TEXT NOT NULL,
        note TEXT,
        by TEXT,
        at TEXT NOT NULL
    );
    CREATE INDEX decisions_by_proposal ON decisions (proposal);
    """,
    # `upgrade_records` completes this one.
    """
    ALTER TABLE decisions ADD COLUMN saw TEXT;
    ALTER TABLE debates ADD COLUMN reopens INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE debates DROP COLUMN human_verdict;
    DROP INDEX debates_listed;
    CREATE INDEX debates_listed ON debates
        (id, status, title, created_at, verdict, needs_human, error, fingerprint, proposal, reopens);
    CREATE TABLE memos (debate TEXT NOT NULL, key TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (debate, key));
    CREATE TABLE commitments (debate TEXT PRIMARY KEY, until TEXT, is_checked INTEGER NOT NULL, review TEXT NOT NULL);
    CREATE TRIGGER commitments_go AFTER DELETE ON debates BEGIN DELETE FROM commitments WHERE debate = old.id; END;
    ALTER TABLE decisions ADD COLUMN conditions TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE debates ADD COLUMN revises TEXT;
    CREATE INDEX next_versions_under_way ON debates (revises) WHERE status = 'running';
    CREATE TABLE authors (proposal TEXT PRIMARY KEY, name TEXT NOT NULL);
    CREATE INDEX authors_by_name ON authors (name);
    CREATE TABLE conditions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        proposal TEXT NOT NULL,
        text TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'open',
        owner TEXT,
        due TEXT,
        by TEXT,
        at TEXT,
        proof TEXT,
        UNIQUE (proposal, text)
    );
    CREATE TABLE notes (proposal TEXT PRIMARY KEY, text TEXT NOT NULL, standing TEXT NOT NULL, by TEXT, at TEXT);
    CREATE TABLE proofs (
        id INTEGER PRIMARY KEY,
        proposal TEXT NOT NULL,
        text TEXT NOT NULL,
        by TEXT,
        at TEXT NOT NULL,
        file_name TEXT,
        file BLOB
    );
    CREATE INDEX proofs_by_proposal ON proofs (proposal);
    DROP TABLE IF EXISTS checkpoints;
    DROP TABLE IF EXISTS writes;
    """,
)
_RECORDS_UPGRADED_IN = 3

_BUSY_SECONDS = 30
_MIGRATION_SECONDS = 300


@contextmanager
def explained(path: Path) -> Generator[None]:
    """Turn a failure of the file or the disk into a `StoreError` that states the fix."""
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


class Database:
    """One connection to the file, which any thread may use."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, threading.Lock()
        with explained(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
            try:
                self.connection.create_function("alphabetical", 1, alphabetical, deterministic=True)
                self.connection.execute("PRAGMA secure_delete = ON")
                # Switching to WAL does not wait its turn as other writes do.
                with FileLock(path.with_suffix(".lock"), timeout=_MIGRATION_SECONDS):
                    self.connection.execute("PRAGMA journal_mode = WAL")
                    _migrate(self.connection, path)
                self.connection.execute("PRAGMA synchronous = NORMAL")
            except BaseException:
                self.connection.close()
                raise

    @contextmanager
    def reading(self) -> Generator[sqlite3.Connection]:
        """A transaction that sees the file as it was at one moment."""
        with explained(self.path), self.lock, self.connection:
            self.connection.execute("BEGIN")
            yield self.connection

    @contextmanager
    def writing(self) -> Generator[sqlite3.Connection]:
        """A transaction during which no other process writes."""
        with explained(self.path), self.lock, self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.connection

    def close(self) -> None:
        with self.lock:
            self.connection.close()


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise StoreError(f"The store {path} was written by a newer Counterpoint. Upgrade this one.")
    if version < len(MIGRATIONS):
        with connection:  # All of it or nothing.
            scripts = "".join(MIGRATIONS[version:])
            connection.executescript(f"BEGIN IMMEDIATE; {scripts} PRAGMA user_version = {len(MIGRATIONS)};")
            if version < _RECORDS_UPGRADED_IN:
                upgrade_records(connection)
