"""Opening a library, and searching it."""

import sqlite3
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..debate.errors import InputError
from ..documents.files import AnyPath
from .embedder import Embedder
from .files import Listing, list_library, roots_of
from .found import Found
from .index import Index, connect
from .indexing import Progress, index_path, locked, update_vectors, update_wording
from .retrieval import RANKING_DEPTH, fuse

_MOST_OPEN = 4
_NOTICES_IN_AN_ERROR = 3


class Library:
    """An indexed library. Get it from `open_library`. Any thread may search it."""

    def __init__(self, path: Path, index: Index, listing: Listing, embedder: Embedder | None) -> None:
        titles = index.titles()
        self.titles = [f"{file.name}: {titles[file.name]}" for file in listing.files if file.name in titles]
        """For each file that could be read, "its name: its title"."""
        self.digest = listing.digest
        """Of the files' names and contents."""
        self.notices = listing.notices + index.notices()
        """Which files could not be read, and what the readers left out of the others."""
        self._path, self._embedder = path, embedder
        self._ids, self._meaning = index.meaning(embedder.name) if embedder else ([], None)

    def search(self, query: str, top: int = 5) -> list[Found]:
        """The passages nearest in wording and meaning, best first. Blocks. Raises `ModelError` if the embedder does."""
        if not query.strip():
            return []
        depth = max(top, RANKING_DEPTH)
        by_meaning: list[int] = []
        if self._embedder and self._meaning:
            by_meaning = [self._ids[row] for row in self._meaning.rank(self._embedder.embed([query])[0], depth)]
        with _faults_explained(), connect(self._path) as index:
            return list(index.found(fuse([index.by_wording(query, depth), by_meaning], top)))


_open: dict[tuple[Path, int], tuple[object, Library]] = {}
"""By index and embedder: the state that a library was opened in, and the library."""


def open_library(
    paths: Sequence[AnyPath], embedder: Embedder | None = None, progress: Progress = lambda message: None
) -> Library:
    """Build or update the index of these folders and files. Blocks. With no embedder, search goes by wording.

    An unchanged library is the same object each time, so call this again to follow changes.
    Raises `InputError` if a path is missing or nothing can be read, and `ModelError` if the embedder fails.
    """
    roots = roots_of(paths)
    path, listing = index_path(roots), list_library(roots)
    with _faults_explained():
        try:
            return _update(path, listing, embedder, progress)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
        progress("The library's index is damaged, and is built again.")
        for part in path.parent.glob(f"{path.name}*"):
            part.unlink(missing_ok=True)
        return _update(path, listing, embedder, progress)


def _update(path: Path, listing: Listing, embedder: Embedder | None, progress: Progress) -> Library:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # The index holds the documents' text.
    with connect(path) as index:
        with locked(path, "wording", progress):
            update_wording(index, listing, progress)
        if not index.titles():
            causes = [notice.text for notice in listing.notices + index.notices()][:_NOTICES_IN_AN_ERROR]
            raise InputError(" ".join(["The library has no file that can be read. Check its path.", *causes]))
        # A lock of its own, so that a search by wording need not wait for another run's embedding.
        with locked(path, "vectors" if embedder else "wording", progress):
            state, known = (listing, index.last_passage()), _open.get((path, id(embedder)))
            if known and known[0] == state:
                return known[1]
            if embedder:
                update_vectors(index, embedder, progress)
            library = Library(path, index, listing, embedder)
            _open[path, id(embedder)] = (state, library)
    for key in list(_open)[:-_MOST_OPEN]:
        _open.pop(key, None)
    return library


@contextmanager
def _faults_explained() -> Generator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"The library's index cannot be used: {cause}. Set COUNTERPOINT_CACHE to a local folder that can be "
            "written and has room."
        ) from None
