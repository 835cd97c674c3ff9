"""One file of a library, as passages with a title."""

from dataclasses import dataclass
from functools import cached_property

from ..debate.errors import InputError
from ..debate.notices import Notice
from ..documents.evidence import Excerpt, read_passages
from ..documents.files import shown_name
from .files import LibraryFile, digest_of

MOST_ROWS_EMBEDDED = 2_000
"""A longer table is an export of names and numbers. Wording finds those, and embedding them could take an hour."""

_TITLE_CHARACTERS = 120


@dataclass(frozen=True)
class Contents:
    """A file that could not be read has no passages, and a notice that says why."""

    passages: list[Excerpt]
    notices: list[Notice]

    @cached_property
    def size(self) -> int:
        return sum(len(passage.text.encode()) for passage in self.passages)

    @cached_property
    def title(self) -> str:
        """The first heading or line, or a table's columns."""
        if not self.passages:
            return ""
        first = self.passages[0]
        title = first.title or first.heading or first.text
        if first.row is not None:
            title = "a table of " + ", ".join(cell.partition(": ")[0] for cell in first.text.split("; "))
        title = " ".join(title.split())
        return title if len(title) <= _TITLE_CHARACTERS else f"{title[: _TITLE_CHARACTERS - 1]}…"

    def in_context(self, passage: Excerpt) -> str:
        return in_context(self.title, passage.heading, passage.text, passage.row)

    def vector_key(self, passage: Excerpt) -> str | None:
        """What its vector is stored under. None if it is searched by wording alone."""
        if passage.row is not None and len(self.passages) > MOST_ROWS_EMBEDDED:
            return None
        return digest_of(self.in_context(passage))


def in_context(title: str, heading: str | None, text: str, row: int | None) -> str:
    """A passage as it is searched: a clause seldom names its own contract. A row has its columns already."""
    parts = (title if row is None else None, heading, text)
    return "\n".join(dict.fromkeys(filter(None, parts)))


def read_contents(file: LibraryFile) -> Contents:
    try:
        passages, notices = read_passages(file.path)
    except InputError as error:
        passages, notices = [], [Notice(text=str(error))]
    if not passages and not notices:
        notices = [Notice(text=f"{file.name} has no text.")]
    return Contents(passages, [_by_name(notice, file) for notice in notices])


def _by_name(notice: Notice, file: LibraryFile) -> Notice:
    """Notices reach reports, where the operator's folders must not show."""
    text = notice.text.replace(str(file.path), file.name).replace(shown_name(file.path), file.name)
    return notice.model_copy(update={"text": text if file.name in text else f"{file.name}: {text}"})
