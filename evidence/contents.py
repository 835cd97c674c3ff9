"""One file of a library as passages, and a passage as a search finds it."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from pickle import UnpicklingError

from ..debate.errors import InputError
from ..debate.notices import Notice
from ..debate.pictures import is_only_pictures, key_of
from ..debate.provenance import text_id
from ..documents import read_proposals
from ..documents.evidence import read_passages
from ..documents.excerpts import HEADING_SEPARATOR, Excerpt
from ..documents.files import PICTURE_SUFFIXES, SUFFIXES, shown_name
from ..documents.omissions import UNCHECKED
from .file_kinds import holds_secret, is_record, is_results_row
from .files import Gap, LibraryFile
from .readings import kept, readings_for
from .tables import Table, tables_in

MOST_ROWS_EMBEDDED = 2_000
"""A longer table is an export of names and numbers. Wording finds those, and embedding them could take an hour."""

_TITLE_CHARACTERS = 120
# A fault of the disk or of the reader's process says nothing about the file.
_PASSING_FAULTS = (OSError, EOFError, UnpicklingError, MemoryError)
# A file that took this long to fail is not tried again at every search.
_SLOW_SECONDS, _REST_SECONDS = 10, 600
_resting_until: dict[str, float] = {}
_FAILED = Gap("unavailable", "Reading it failed, or it changed meanwhile.")
_HAS_KEY = Gap("unread", "It holds a private key or a token, so it is left out. Take that out of it.")


@dataclass(frozen=True)
class Found:
    """One passage that a search found, and where it stands."""

    source: str
    """The file's name inside the library, or what another source calls it. Never an absolute path."""
    text: str
    heading: str | None = None
    page: int | None = None
    row: int | None = None
    before: str | None = None
    """The passage before it in the same file. One from another section starts with that section's name in brackets."""
    after: str | None = None
    """The passage after it, likewise."""
    line: int | None = None
    url: str | None = None
    query: str | None = None
    """The query whose result it is."""
    model_read: bool | None = None


@dataclass(frozen=True)
class Contents:
    """What was read of a file. Counterpoint's own output has no pieces and no gap."""

    title: str = ""
    pieces: list[Excerpt] = field(default_factory=list[Excerpt])
    text_ids: list[str] = field(default_factory=list[str])
    """The identity of each proposal that the file could be handed in as: its text, or a table's rows."""
    gap: Gap | None = None
    tables: list[Table] = field(default_factory=list[Table])
    pictures: list[str] = field(default_factory=list[str])
    """The keys of its pictures that no model had read."""

    @property
    def is_outdated(self) -> bool:
        """Whether a model has read one of them since. Blocks."""
        return any(map(kept, self.pictures))

    def in_context(self, piece: Excerpt) -> str:
        """A passage as it is searched: a clause seldom names its own contract. A row has its columns already."""
        has_title = piece.row is not None or (piece.heading or "").startswith(self.title.removesuffix("…"))
        return "\n".join(dict.fromkeys(filter(None, [None if has_title else self.title, piece.heading, piece.text])))

    def to_embed(self) -> list[str | None]:
        """Each passage in its context, or None for one that is searched by wording alone."""
        is_long = len(self.pieces) > MOST_ROWS_EMBEDDED
        return [None if is_long and piece.row is not None else self.in_context(piece) for piece in self.pieces]

    def found(self, name: str, position: int) -> Found:
        piece = self.pieces[position]

        def neighbour(at: int) -> str | None:
            if not 0 <= at < len(self.pieces):
                return None
            other = self.pieces[at]
            section = (other.heading or name).rpartition(HEADING_SEPARATOR)[2]
            return other.text if other.heading == piece.heading else f"({section}) {other.text}"

        place = piece.heading, piece.page, piece.row
        around = neighbour(position - 1), neighbour(position + 1)
        return Found(name, piece.text, *place, *around, line=piece.line, model_read=piece.model_read)


def read_contents(file: LibraryFile) -> Contents:
    """Never raises: whatever could not be read is in `gap`."""
    started = time.monotonic()
    if started < _resting_until.get(file.digest, 0):
        return Contents(gap=_FAILED)
    with suppress(*_PASSING_FAULTS):
        data = file.path.read_bytes()
        contents = _read(file.path, data)
        # Checked before and after, so that nothing else is ever stored under this digest.
        if data == file.path.read_bytes() and hashlib.sha256(data).hexdigest() == file.digest:
            return contents
    if time.monotonic() - started > _SLOW_SECONDS:
        _resting_until[file.digest] = time.monotonic() + _REST_SECONDS
    return Contents(gap=_FAILED)


def _read(path: Path, data: bytes) -> Contents:
    if is_record(data):
        return Contents()
    try:
        excerpts, notices = read_passages(path, recall=readings_for)
    except InputError as error:
        # A format's library raises these for a damaged file too, and is then given as the cause.
        if isinstance(error.__context__, _PASSING_FAULTS) and not error.__cause__:
            raise error.__context__ from None
        return Contents(gap=_unread(str(error), path))
    missing = " ".join(notice.text for notice in notices if _is_missing_evidence(notice, path, data))
    gap = _unread(missing, path) if missing else None
    pictures = [key_of(picture) for notice in notices for picture in notice.pictures]
    if not excerpts and (pictures or path.suffix.lower() in PICTURE_SUFFIXES):  # An icon has no gap.
        return Contents(gap=gap, pictures=pictures)
    if not excerpts:  # A page may be only front matter, which sends its readers to another.
        return Contents(gap=gap if data.startswith((b"---", b"+++")) else gap or Gap("unread", "It has no text."))
    if is_results_row(excerpts[0].text):
        return Contents()
    if holds_secret("\n".join(excerpt.text for excerpt in excerpts)):
        return Contents(gap=_HAS_KEY)
    pieces = [replace(one, cells=()) for one in excerpts]  # The tables hold the cells.
    return Contents(_title(excerpts[0]), pieces, _text_ids(path, data), gap, tables_in(excerpts), pictures)


def _is_missing_evidence(notice: Notice, path: Path, data: bytes) -> bool:
    """A page only links to its pictures. One in the library is judged as a file, and any other is no part of it."""
    if UNCHECKED in notice.text:  # Hidden text that is read takes nothing away.
        return False
    only_links = SUFFIXES.get(path.suffix.lower()) in ("text", "html") and b"data:image" not in data
    return notice.needs_human and not (only_links and "has pictures that were not read" in notice.text)


def _unread(cause: str, path: Path) -> Gap:
    """The operator's folders must not show."""
    return Gap("unread", cause.replace(str(path), path.name).replace(shown_name(path), path.name))


def _title(first: Excerpt) -> str:
    """The first heading or line, or a table's columns."""
    title = (first.heading or first.text).partition(HEADING_SEPARATOR)[0]
    if first.row is not None:
        title = "a table of " + ", ".join(cell.partition(": ")[0] for cell in first.text.split("; "))
    title = " ".join(title.split())
    return title if len(title) <= _TITLE_CHARACTERS else f"{title[: _TITLE_CHARACTERS - 1]}…"


def _text_ids(path: Path, data: bytes) -> list[str]:
    texts: list[str] = []
    with suppress(UnicodeDecodeError):
        texts.append(data.decode("utf-8-sig"))
    with suppress(InputError):  # It is too long for a proposal, or is a table of something else.
        texts += [proposal.text for proposal in read_proposals(path) if proposal.text]
    # All scans of one length have the same words.
    return [text_id(text) for text in texts if not is_only_pictures(text.splitlines())]
