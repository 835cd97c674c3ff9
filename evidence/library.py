"""Opening a library, and searching it."""

import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..debate.errors import InputError
from ..debate.notices import Notice
from ..debate.provenance import text_id
from ..debate.settings import Settings
from ..debate.subject import DebateInput
from ..documents.files import AnyPath
from .contents import Found
from .editions import without_copies
from .embedder import Embedder
from .files import LibraryFile, digest_of, list_library, roots_of
from .index import Indexed, Progress, index_files, index_meaning, index_path
from .precedents import FROM_THE_STORE
from .ranking import RANKING_DEPTH, Meaning, Wording, fuse
from .tables import Table

T = TypeVar("T")

MOST_ROWS_SHOWN = 200
"""A longer table is left to `query`, even where a library is given whole."""

_MOST_OPEN = 4
_CAUSES_IN_AN_ERROR = 3


@dataclass
class _Shelf:
    """Every listed file in memory, shared by all debates until one of the files changes."""

    files: list[Indexed]
    wording: Wording
    meanings: dict[str, Meaning | None] = field(default_factory=dict[str, Meaning | None])
    """By the embedder's name."""
    embedding: threading.Lock = field(default_factory=threading.Lock)


class Library:
    """A library as one debate sees it. Get it from `open_library`. Any thread may search it."""

    def __init__(self, shelf: _Shelf, embedder: Embedder | None, under_review: Collection[str]) -> None:
        self._shelf, self._embedder = shelf, embedder
        reviewed = {*under_review}
        is_kept = [reviewed.isdisjoint([one.file.digest, *one.contents.text_ids]) for one in shelf.files]
        sizes = [len(one.contents.pieces) for one in shelf.files]
        self._allowed, self._starts = np.repeat(np.array(is_kept, bool), sizes), np.cumsum([0, *sizes])
        self._files = [one for one, kept in zip(shelf.files, is_kept, strict=True) if kept]
        self.gaps = {one.file.name: one.contents.gap for one in self._files if one.contents.gap}
        """By file, why it or a part of it is missing."""
        self.titles = {one.file.name: one.contents.title for one in self._files if one.contents.pieces}
        """By file, of those that could be read."""
        self.pictures = {one.file.path: one.contents.pictures for one in self._files if one.contents.pictures}
        """By file, the keys of the pictures that no model has read."""

    @property
    def digest(self) -> str:
        """Of all that a debate depends on: the files' names and contents, and what is missing."""
        # What is unread follows from the bytes, and a debate that goes on to read a scan is still the same debate.
        gaps = {name: gap.kind == "unavailable" for name, gap in self.gaps.items() if gap.kind != "secret"}
        files = (one.file for one in self._files if one.file.name in self.titles or one.file.name in gaps)
        return digest_of(sorted((file.name, file.digest, gaps.get(file.name, False)) for file in files))

    def notices(self, expected: Iterable[str] = ()) -> list[Notice]:
        """One notice for each kind of gap. `expected` are files that were read earlier, and should still be there."""

        def having(kind: str) -> list[str]:
            names = (name for name, gap in self.gaps.items() if gap.kind == kind)
            return [f"{name} (in part)" if name in self.titles else name for name in names]

        away = [name for name in expected if name not in self.titles and name not in self.gaps] + having("unavailable")
        notices: list[Notice] = []
        if unread := having("unread"):
            fix = "`counterpoint search` says why, and `library_exclude` leaves files out."
            notices.append(Notice(text=f"Not read in the library: {', '.join(unread)}. {fix}", kind="unread"))
        if away:
            notices.append(Notice(text=f"Could not be opened in the library: {', '.join(away)}.", kind="unavailable"))
        if secret := having("secret"):
            notices.append(Notice(text=f"Left out of the library as keys or passwords: {', '.join(secret)}."))
        return notices

    def search(self, query: str, top: int = 5) -> list[Found]:
        """The passages nearest in wording and meaning, best first. Blocks. Raises `ModelError` if the embedder does."""
        if not query.strip():
            return []
        depth = max(top, RANKING_DEPTH)
        rankings = [self._shelf.wording.rank(query, depth, self._allowed)]
        if self._embedder and (meaning := self._shelf.meanings[self._embedder.name]):
            rankings.append(meaning.rank(self._embedder.embed([query])[0], depth, self._allowed))
        return without_copies(map(self._found, fuse(rankings, 2 * depth)))[:top]

    def whole(self, most_bytes: int, with_long_tables: bool = False) -> list[Found] | None:
        """Every passage in order, or None if their text is larger than this."""
        found: list[Found] = []
        for one in self._files:
            long = (table for table in one.contents.tables if len(table.rows) > MOST_ROWS_SHOWN)
            left_out = set[int]() if with_long_tables else {position for table in long for position in table.pieces}
            for position in (at for at in range(len(one.contents.pieces)) if at not in left_out):
                found.append(one.contents.found(one.file.name, position))
                if (most_bytes := most_bytes - len(found[-1].text.encode())) < 0:
                    return None
        return found

    def passages(self, file: str | None = None) -> list[Found]:
        """Every passage in order, or those of one file."""
        own = (one for one in self._files if file in (None, one.file.name))
        return [one.contents.found(one.file.name, at) for one in own for at in range(len(one.contents.pieces))]

    @property
    def tables(self) -> list[tuple[str, Table]]:
        """Each table, after its file's name."""
        return [(one.file.name, table) for one in self._files for table in one.contents.tables]

    def _found(self, passage: int) -> Found:
        position = int(np.searchsorted(self._starts, passage, side="right")) - 1
        one = self._shelf.files[position]
        return one.contents.found(one.file.name, passage - int(self._starts[position]))


def open_library(
    paths: Sequence[AnyPath],
    embedder: Embedder | None = None,
    progress: Progress = lambda message: None,
    *,
    exclude: Sequence[str] = (),
    under_review: Collection[str] = (),
) -> Library:
    """Build or update the index of these folders and files. Blocks. With no embedder, search goes by wording.

    `exclude` has patterns and paths, and `under_review` is from `identities_under_review`. Call it again to follow
    changes. Raises `InputError` if a path is missing or nothing can be read, and `ModelError` if the embedder fails.
    """
    roots = roots_of(paths)
    path, files = index_path(roots), list_library(roots, exclude)
    shelf = _mending(path, lambda: _shelf(path, files, progress))
    is_readable = any(one.contents.pieces or one.contents.pictures for one in shelf.files)
    if not is_readable and (gaps := Library(shelf, None, ()).gaps):
        causes = [f"{name}: {gap.cause}" for name, gap in gaps.items()][:_CAUSES_IN_AN_ERROR]
        raise InputError(" ".join(["The library has no file that can be read. Check its path.", *causes]))
    if embedder:
        with shelf.embedding:
            if embedder.name not in shelf.meanings:
                meaning = _mending(path, lambda: index_meaning(path, shelf.files, embedder, progress))
                shelf.meanings[embedder.name] = meaning
    return Library(shelf, embedder, under_review)


def exclusions(settings: Settings, settings_file: Path | None) -> list[str]:
    """What these settings leave out: `library_exclude`, also from the file's own folder, and the past decisions."""
    patterns = [str(pattern) for pattern in settings.library_exclude]
    beside = [str(settings_file.absolute().parent / pattern) for pattern in patterns] if settings_file else []
    if settings.precedents and settings.precedents != FROM_THE_STORE:
        patterns.append(str(Path(settings.precedents).expanduser().absolute()))
    return patterns + beside


def library_digest(paths: Sequence[AnyPath], exclude: Sequence[str] = ()) -> str:
    """A digest of the files' names and bytes, with none of them indexed. A debate goes by `Library.digest`."""
    return digest_of(sorted((file.name, file.digest) for file in list_library(roots_of(paths), exclude) if file.digest))


def identities_under_review(given: DebateInput) -> list[str]:
    """The digests of the proposal's files, and the identities of its text and of the version that it revises."""
    identities = list(given.provenance.file_digests) if given.provenance else []
    earlier = given.earlier()
    for subject in [given.subject(None), *([earlier.subject] if earlier else [])]:
        lines, starts = subject.text.split("\n"), [line for line, _ in subject.provenance.file_starts]
        files = ["\n".join(lines[start + 1 : end]) for start, end in zip(starts, [*starts[1:], None], strict=False)]
        identities += [*map(text_id, [subject.text, *files]), *filter(None, [subject.provenance.whole_text_id])]
    return identities


_shelves: dict[Path, _Shelf] = {}
_loading: dict[Path, threading.Lock] = {}


def _shelf(path: Path, files: list[LibraryFile], progress: Progress) -> _Shelf:
    with _loading.setdefault(path, threading.Lock()):
        shelf = _shelves.pop(path, None)
        if not shelf or [one.file for one in shelf.files] != files or any(map(_needs_reading, shelf.files)):
            indexed = index_files(path, files, progress)
            counts = [count for one in indexed for count in one.term_counts]
            shelf = _Shelf(indexed, Wording([one.terms for one in indexed], counts))
        _shelves[path] = shelf
        for oldest in list(_shelves)[:-_MOST_OPEN]:
            _shelves.pop(oldest, None)
        return shelf


def _needs_reading(one: Indexed) -> bool:
    has_failed = bool(not one.file.gap and one.contents.gap and one.contents.gap.kind == "unavailable")
    return has_failed or one.contents.is_outdated


def _mending(path: Path, work: Callable[[], T]) -> T:
    """Do work on the index, which is built again if it proves damaged."""
    try:
        try:
            return work()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
        for part in path.parent.glob(f"{path.name}*"):
            part.unlink(missing_ok=True)
        return work()
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"The library's index cannot be used: {cause}. Set COUNTERPOINT_CACHE to a local folder that can be "
            "written and has room."
        ) from None
