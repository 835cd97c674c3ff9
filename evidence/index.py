"""The cache on disk of what is slow to work out for a library: each file's passages and terms, and their vectors."""

import json
import math
import sqlite3
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from ..debate.errors import InputError
from ..models.config.folders import cache_folder
from .contents import Contents, read_contents
from .embedder import Embedder
from .files import LibraryFile, digest_of
from .ranking import Meaning, Terms, language_of, term_numbers

Progress = Callable[[str], None]

MAX_LIBRARY_BYTES = 200_000_000
"""Of text. Search holds every passage and vector in memory, which at this size is about 3 GB."""

SMALL_LIBRARY_BYTES = 1_000_000
"""Of files. So few are read in a moment, and get an index on disk only for their vectors."""

_FORMAT = 5  # Raise it when the schema changes, so that indexes are built again.
_READING = 2  # Raise it when the terms or the passages change, so that files are read again. Vectors are kept.
_PASSAGES_PER_COMMIT = 128
_SECONDS_BETWEEN_REPORTS = 5
_BUSY_SECONDS = 600  # Another process may be writing a very large file's passages.
# Vectors are kept by what was embedded, so an edit costs only the passages that it changes.
_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (key TEXT PRIMARY KEY, contents TEXT, terms BLOB);
CREATE TABLE IF NOT EXISTS vectors (key TEXT, embedder TEXT, language TEXT, vector BLOB, PRIMARY KEY (key, embedder));
"""
_DESCRIBED = TypeAdapter(tuple[Contents, list[int]])


class Indexed(NamedTuple):
    """A file of the library, ready to be searched."""

    file: LibraryFile
    contents: Contents
    term_counts: list[int]
    """For each piece, how many of `terms` are its own."""
    terms: Terms


def index_path(roots: list[Path]) -> Path:
    name = digest_of([_FORMAT, version("counterpoint"), *map(str, roots)])
    return cache_folder() / "libraries" / f"{name}.sqlite"


def index_files(path: Path, files: Sequence[LibraryFile], progress: Progress) -> list[Indexed]:
    """Every file, from the index or else read now. Files that are gone or changed are dropped from it."""
    keys = {digest_of([_READING, file.name, file.digest]): file for file in files}
    indexed: list[Indexed] = []
    size, report = 0, _now_and_then(progress)
    is_small = (
        sum(file.path.stat().st_size for file in files if file.digest and file.path.exists()) <= SMALL_LIBRARY_BYTES
    )
    with _in_memory() if is_small else _opened(path, "files", progress) as db:
        for count, (key, file) in enumerate(keys.items(), 1):
            row = db.execute("SELECT contents, terms FROM files WHERE key = ?", [key]).fetchone()
            if row and not (stored := _stored(file, *row)).contents.is_outdated:
                indexed.append(stored)
            else:
                if not (file.gap or is_small):
                    report(f"Reading the library: file {count:,} of {len(keys):,}, {file.name}")
                indexed.append(_add(db, key, file))
            size += sum(len(piece.text.encode()) for piece in indexed[-1].contents.pieces)
            if size > MAX_LIBRARY_BYTES:
                raise InputError(
                    f"The library has over {MAX_LIBRARY_BYTES // 10**6} MB of text. Name fewer folders, or search it "
                    "through a retriever: `build_graph(sources=[...])`."
                )
        with db:
            db.execute("DELETE FROM files WHERE key NOT IN (SELECT value FROM json_each(?))", [json.dumps(list(keys))])
    return indexed


def _add(db: sqlite3.Connection, key: str, file: LibraryFile) -> Indexed:
    contents = Contents(gap=file.gap) if file.gap else read_contents(file)
    terms = [
        term_numbers(f"{Path(file.name).with_suffix('')}\n{contents.in_context(piece)}") for piece in contents.pieces
    ]
    indexed = Indexed(file, contents, [*map(len, terms)], np.concatenate([np.empty(0, np.uint32), *terms]))
    # Only what a reader made of the bytes is kept. Any other gap may have closed by the next time.
    if not file.gap and not (contents.gap and contents.gap.kind == "unavailable"):
        described = json.dumps(_DESCRIBED.dump_python((contents, indexed.term_counts), exclude_defaults=True))
        with db:
            db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [key, described, indexed.terms.tobytes()])
    return indexed


def _stored(file: LibraryFile, described: str, terms: bytes) -> Indexed:
    return Indexed(file, *_DESCRIBED.validate_python(json.loads(described)), np.frombuffer(terms, np.uint32))


def index_meaning(path: Path, files: Sequence[Indexed], embedder: Embedder, progress: Progress) -> Meaning | None:
    """The vectors of the files' passages. The embedder is not loaded if the index has them all."""
    texts = [text for one in files for text in one.contents.to_embed()]
    keys = [text and digest_of(text) for text in texts]
    # A lock of its own, so that a search by wording need not wait for another run's embedding.
    with _opened(path, "vectors", progress) as db:
        stored = {key for (key,) in db.execute("SELECT key FROM vectors WHERE embedder = ?", [embedder.name])}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key and text and key not in stored}
        _embed(db, missing, embedder, progress)
        if missing:  # Not sooner, so that files that were only away for a while keep their vectors.
            with db:
                db.executemany("DELETE FROM vectors WHERE key = ?", [[key] for key in stored.difference(keys)])
        rows: dict[str, int] = {}
        languages: list[str] = []
        vectors = bytearray()
        query = "SELECT key, language, vector FROM vectors WHERE embedder = ?"
        for key, language, vector in db.execute(query, [embedder.name]):
            rows[key] = len(rows)
            languages.append(language)
            vectors += vector
    if not (places := {place: rows[key] for place, key in enumerate(keys) if key}):
        return None
    return Meaning(np.frombuffer(vectors, np.float32).reshape(len(rows), -1), languages, places)


def _embed(db: sqlite3.Connection, texts: Mapping[str, str], embedder: Embedder, progress: Progress) -> None:
    # A model pads texts to the longest in their batch, so those of one length go together.
    keys = sorted(texts, key=lambda key: -len(texts[key]))
    sizes = [0, *accumulate(len(texts[key]) for key in keys)]
    if keys:
        progress(f"Embedding the library: {len(keys):,} passages. This is done once, and resumes if interrupted.")
    report, first_done = _now_and_then(progress), 0.0
    for start in range(0, len(keys), _PASSAGES_PER_COMMIT):
        batch = keys[start : start + _PASSAGES_PER_COMMIT]
        vectors = embedder.embed([texts[key] for key in batch], passages=True).astype(np.float32)
        rows = [(k, embedder.name, language_of(texts[k]), v.tobytes()) for k, v in zip(batch, vectors, strict=True)]
        with db:
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)
        done = start + len(batch)
        if not start:  # The first batch waits for the model to load, so it says nothing of the pace.
            first_done = time.monotonic()
        elif done < len(keys):
            pace = (time.monotonic() - first_done) / (sizes[done] - sizes[_PASSAGES_PER_COMMIT])
            minutes = math.ceil(pace * (sizes[-1] - sizes[done]) / 60)
            report(f"Embedding the library: {done:,} of {len(keys):,} passages, about {minutes} min left.")


@contextmanager
def _opened(path: Path, stage: str, progress: Progress) -> Generator[sqlite3.Connection]:
    """One process or thread does a stage, and the others find it done. The lock ends with its process."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # The index holds the documents' text.
    lock = FileLock(path.with_suffix(f".{stage}.lock"))
    try:
        held = lock.acquire(timeout=_SECONDS_BETWEEN_REPORTS)
    except Timeout:
        progress("Waiting for another run that is indexing this library.")
        held = lock.acquire()
    with held, closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as db:
        db.executescript(_SCHEMA)
        yield db


def _in_memory() -> AbstractContextManager[sqlite3.Connection]:
    db = sqlite3.connect(":memory:")
    db.executescript(_SCHEMA)
    return closing(db)


def _now_and_then(progress: Progress) -> Progress:
    """Pass on the first message, and then one every few seconds."""
    last = -math.inf

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_REPORTS:
            last = time.monotonic()
            progress(message)

    return report
