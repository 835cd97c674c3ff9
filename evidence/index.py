"""A library's passages in SQLite: their text, their terms in FTS5, and their vectors."""

import json
import sqlite3
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ..debate.notices import Notice
from .embedder import Vectors
from .files import LibraryFile
from .found import Found
from .reading import Contents, in_context
from .retrieval import Meaning, language_of
from .terms import terms_of

_BUSY_SECONDS = 600  # Another process may be writing a very large file's passages.
_MOST_QUERY_TERMS = 200
_MOST_MATCHES = 40_000  # Scoring a match is what a search costs, and the commonest terms say the least.
# Passage ids are never used again, so a search that overlaps an update cannot take one passage for another.
# Vectors are kept by what was embedded, so an edit costs only the passages that it changes.
_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, digest TEXT, title TEXT, bytes INTEGER, notices TEXT);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, text TEXT, heading TEXT, page INTEGER, row INTEGER, key TEXT
);
CREATE INDEX IF NOT EXISTS passages_by_file ON passages (file);
CREATE INDEX IF NOT EXISTS passages_by_key ON passages (key);
CREATE VIRTUAL TABLE IF NOT EXISTS wording USING fts5(terms, tokenize = "ascii tokenchars '_'");
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(wording, row);
CREATE TABLE IF NOT EXISTS vectors (key TEXT, embedder TEXT, language TEXT, vector BLOB, PRIMARY KEY (key, embedder));
"""


class Index:
    """One connection, for one thread. Every change is a transaction, so an interruption loses only the last."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def create(self) -> None:
        self._db.executescript(_SCHEMA)

    def digests(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT name, digest FROM files"))

    def titles(self) -> dict[str, str]:
        """Of the files that could be read."""
        return dict(self._db.execute("SELECT name, title FROM files WHERE bytes > 0"))

    def notices(self) -> list[Notice]:
        rows = self._db.execute("SELECT notices FROM files ORDER BY name")
        return [Notice.model_validate(notice) for (notices,) in rows for notice in json.loads(notices)]

    def sizes(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT name, bytes FROM files"))

    def last_passage(self) -> int:
        """It rises whenever a file is read, by any process."""
        return self._db.execute("SELECT max(id) FROM passages").fetchone()[0]

    def remove(self, name: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM wording WHERE rowid IN (SELECT id FROM passages WHERE file = ?)", [name])
            self._db.execute("DELETE FROM passages WHERE file = ?", [name])
            self._db.execute("DELETE FROM files WHERE name = ?", [name])

    def add(self, file: LibraryFile, contents: Contents) -> None:
        notices = json.dumps([notice.model_dump() for notice in contents.notices])
        with self._db:
            described = [file.name, file.digest, contents.title, contents.size, notices]
            self._db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", described)
            for passage in contents.passages:
                key = contents.vector_key(passage)
                row = [file.name, passage.text, passage.heading, passage.page, passage.row, key]
                added = self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
                terms = " ".join(terms_of(f"{Path(file.name).stem}\n{contents.in_context(passage)}"))
                self._db.execute("INSERT INTO wording (rowid, terms) VALUES (?, ?)", [added, terms])

    def drop_unused_vectors(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM passages WHERE key IS NOT NULL)")

    def without_vectors(self, embedder: str) -> dict[str, str]:
        """What is yet to be embedded, by its key."""
        sql = """SELECT key, title, heading, text, row FROM passages JOIN files ON name = file
            WHERE key IN (SELECT key FROM passages EXCEPT SELECT key FROM vectors WHERE embedder = ? ORDER BY 1)"""
        return {key: in_context(*parts) for key, *parts in self._db.execute(sql, [embedder])}

    def add_vectors(self, embedder: str, texts: Mapping[str, str], vectors: Vectors) -> None:
        """`texts` are by key, in the order of the rows."""
        pairs = zip(texts.items(), vectors.astype(np.float32), strict=True)
        rows = [(key, embedder, language_of(text), row.tobytes()) for (key, text), row in pairs]
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def meaning(self, embedder: str) -> tuple[list[int], Meaning | None]:
        """The ids of the passages that have vectors, and those vectors in the same order."""
        ids: list[int] = []
        languages: list[str] = []
        rows = bytearray()
        # CROSS JOIN makes SQLite read the vectors in the order they lie on disk.
        query = "SELECT id, language, vector FROM vectors CROSS JOIN passages USING (key) WHERE embedder = ?"
        for passage, language, vector in self._db.execute(query, [embedder]):
            ids.append(passage)
            languages.append(language)
            rows += vector
        return ids, Meaning(np.frombuffer(rows, np.float32).reshape(len(ids), -1), languages) if ids else None

    def by_wording(self, query: str, depth: int) -> list[int]:
        """Passage ids by BM25, best first. Terms are letters and digits only, so no query is taken for syntax."""
        if not (terms := self._rarest_terms(query)):
            return []
        match = " OR ".join(f'"{term}"' for term in terms)
        sql = "SELECT rowid FROM wording WHERE wording MATCH ? ORDER BY bm25(wording), rowid LIMIT ?"
        return [passage for (passage,) in self._db.execute(sql, [match, depth])]

    def _rarest_terms(self, query: str) -> list[str]:
        """The query's terms that some passage has. In a large library, the commonest are left out."""
        asked = list(dict.fromkeys(terms_of(query)))[:_MOST_QUERY_TERMS]
        sql = "SELECT doc, term FROM vocabulary WHERE term = ?"
        terms: list[str] = []
        matches = 0
        for passages, term in sorted(row for each in asked for row in self._db.execute(sql, [each])):
            matches += passages
            if not terms or matches <= _MOST_MATCHES:
                terms.append(term)
        return terms

    def found(self, ids: Sequence[int]) -> Iterator[Found]:
        # A neighbour from another section names it, or it would be read as a part of this one.
        neighbour = """SELECT CASE WHEN heading IS p.heading THEN text
            ELSE '(' || coalesce(heading, file) || ') ' || text END FROM passages WHERE file = p.file AND id = p.id"""
        sql = f"""SELECT file, text, heading, page, row, ({neighbour} - 1), ({neighbour} + 1)
            FROM passages p WHERE id = ?"""
        return (Found(*row) for passage in ids for row in self._db.execute(sql, [passage]))


@contextmanager
def connect(path: Path) -> Generator[Index]:
    with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as connection:
        connection.execute("PRAGMA synchronous = NORMAL")
        yield Index(connection)
