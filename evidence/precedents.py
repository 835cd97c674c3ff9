"""Past decisions: reading them from a table, and choosing those that a debate may see."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..debate.errors import InputError
from ..debate.passages import Precedent
from ..documents.files import AnyPath
from .dates import moment
from .decided import read_decided
from .embedder import Embedder
from .retrieval import nearest

PRECEDENTS_SHOWN = 6
FROM_THE_STORE = "store"
"""The value of the setting `precedents` that names no file."""

_COLUMN_LINE = re.compile(r"[^:\n]{1,60}: ")
_MAX_TITLE_CHARS = 200
_CACHED_TEXTS = 25_000  # More than a store's past decisions, which every debate goes through again.
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def read_precedents(path: AnyPath) -> list[Precedent]:
    """The decisions in a table, with their notes and dates. The file is read again only when it has changed."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f'There is no file {path}. `precedents` takes a table of past decisions, or "store".')
    state = file.stat()
    return list(_read_table(file.absolute(), (state.st_mtime_ns, state.st_size)))


@lru_cache(maxsize=4)
def _read_table(file: Path, _state: tuple[int, int]) -> list[Precedent]:
    precedents: list[Precedent] = []
    for row in read_decided(file, skip_undecided=True):
        if row.proposal.error:
            raise InputError(row.proposal.error)
        try:
            if row.date:
                moment(row.date)
        except InputError as error:
            raise InputError(f"{file}, {row.proposal.source_id}: {error}") from None
        source_id, text = row.proposal.source_id, row.proposal.text
        precedents.append(Precedent(id=source_id, proposal=text, verdict=row.verdict, note=row.note, date=row.date))
    return precedents


def nearest_precedents(
    candidates: Sequence[Precedent], proposal: str, as_of: str | None, embedder: Embedder | None
) -> list[Precedent]:
    """The nearest few, best first. Never the proposal's own decision, nor one after that or after `as_of`.

    `candidates` are in their table's order, which settles what their dates do not. Blocks, and raises `ModelError` if
    the embedder fails.
    """
    times = _times(candidates)
    own = [time for time, candidate in zip(times, candidates, strict=True) if _is_same(candidate.proposal, proposal)]
    end = min([*own, (moment(as_of) if as_of else datetime.max.replace(tzinfo=UTC), len(candidates))])
    earlier = [candidate for time, candidate in zip(times, candidates, strict=True) if time < end]
    ranking = nearest([candidate.proposal for candidate in earlier], proposal, embedder, PRECEDENTS_SHOWN)
    # By wording alone, few may match. A person's reason can apply all the same, so the latest fill the places left.
    chosen = list(dict.fromkeys([*ranking, *reversed(range(len(earlier)))]))[:PRECEDENTS_SHOWN]
    return [earlier[index] for index in chosen]


def _times(candidates: Sequence[Precedent]) -> list[tuple[datetime, int]]:
    """Each one's date and position. One with no date follows the row above it."""
    times: list[tuple[datetime, int]] = []
    date = _LONG_AGO
    for position, candidate in enumerate(candidates):
        date = moment(candidate.date) if candidate.date else date
        times.append((date, position))
    return times


class _Digests(NamedTuple):
    whole: set[bytes]
    """Of a text, with its title and without."""
    starts: set[bytes]
    """The same, and of the text up to each "Column: cell" line."""


def _is_same(one: str, other: str) -> bool:
    """Whether two texts differ only in spacing, case, a title, or columns that follow one of them."""
    first, second = _digests(one), _digests(other)
    return bool(first.whole & second.starts or second.whole & first.starts)


@lru_cache(maxsize=_CACHED_TEXTS)
def _digests(text: str) -> _Digests:
    lines = unicodedata.normalize("NFC", text).casefold().strip().splitlines() or [""]
    title, body = lines[0], lines[1:]
    has_title = title.startswith("#") or len(title) < min(_MAX_TITLE_CHARS, sum(map(len, body)))
    digests = _Digests(set(), set())
    for version in [lines, body] if has_title and body else [lines]:
        digest = hashlib.sha256()
        for line in version:
            if _COLUMN_LINE.match(line):
                digests.starts.add(digest.digest())
            digest.update("".join(line.lstrip("# ").split()).encode(errors="replace"))
        digests.whole.add(digest.digest())
    digests.starts.update(digests.whole)
    return digests
