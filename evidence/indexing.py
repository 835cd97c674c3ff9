"""Bringing a library's index up to date: first the wording of every file, then the vectors."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from ..debate.errors import InputError
from ..models.config.folders import cache_folder
from .embedder import Embedder
from .files import Listing, digest_of
from .index import Index
from .reading import read_contents

Progress = Callable[[str], None]

MAX_LIBRARY_BYTES = 200_000_000
"""Of text. Search holds every vector in memory, which at this size is up to 2 GB."""

_FORMAT = 3  # Raise it when the schema, the terms or the passages change, so that indexes are built again.
_PASSAGES_PER_COMMIT = 128
_SECONDS_BETWEEN_REPORTS = 5


def index_path(roots: list[Path]) -> Path:
    name = digest_of([_FORMAT, version("counterpoint"), *map(str, roots)])
    return cache_folder() / "libraries" / f"{name}.sqlite"


@contextmanager
def locked(path: Path, stage: str, progress: Progress) -> Generator[None]:
    """One process or thread does a stage, and the others find it done. The lock ends with its process."""
    lock = FileLock(path.with_suffix(f".{stage}.lock"))
    try:
        lock.acquire(timeout=_SECONDS_BETWEEN_REPORTS)
    except Timeout:
        progress("Waiting for another run that is indexing this library.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def update_wording(index: Index, listing: Listing, progress: Progress) -> None:
    """Drop the files that are gone or changed, and read those that are new or changed."""
    index.create()
    current, stored = {file.name: file.digest for file in listing.files}, index.digests()
    for name, _ in stored.items() - current.items():
        index.remove(name)
    new = [file for file in listing.files if stored.get(file.name) != file.digest]
    size, report = sum(index.sizes().values()), _now_and_then(progress)
    for count, file in enumerate(new, 1):
        report(f"Reading the library: file {count:,} of {len(new):,}, {file.name}")
        contents = read_contents(file)
        size += contents.size
        if size > MAX_LIBRARY_BYTES:
            raise InputError(
                f"The library has over {MAX_LIBRARY_BYTES // 10**6} MB of text. Name fewer folders, or search it "
                "through a retriever: `build_graph(sources=[...])`."
            )
        index.add(file, contents)
    if stored != current:
        index.drop_unused_vectors()


def update_vectors(index: Index, embedder: Embedder, progress: Progress) -> None:
    """Embed the passages that have no vector. With none, the embedder is not loaded."""
    texts = index.without_vectors(embedder.name)
    keys = sorted(texts)  # Keys are digests, so this mixes short and long passages, and the pace is steady.
    if keys:
        progress(f"Embedding the library: {len(keys):,} passages. This is done once, and resumes if interrupted.")
    report, first_done = _now_and_then(progress), 0.0
    for start in range(0, len(keys), _PASSAGES_PER_COMMIT):
        batch = {key: texts[key] for key in keys[start : start + _PASSAGES_PER_COMMIT]}
        index.add_vectors(embedder.name, batch, embedder.embed(list(batch.values()), passages=True))
        done = start + len(batch)
        if not start:  # The first batch waits for the model to load, so it says nothing of the pace.
            first_done = time.monotonic()
        elif done < len(keys):
            minutes = math.ceil((time.monotonic() - first_done) / start * (len(keys) - done) / 60)
            report(f"Embedding the library: {done:,} of {len(keys):,} passages, about {minutes} min left.")


def _now_and_then(progress: Progress) -> Progress:
    """Pass on the first message, and then one every few seconds."""
    last = -math.inf

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_REPORTS:
            last = time.monotonic()
            progress(message)

    return report
