"""Past decisions: reading them from a table, and choosing those that a debate may see."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from ..debate.errors import InputError
from ..debate.passages import Precedent
from ..debate.provenance import text_id
from ..debate.record import Subject
from ..documents.files import AnyPath
from .dates import moment
from .decided import read_decided
from .embedder import Embedder
from .ranking import nearest

PRECEDENTS_SHOWN = 6
FROM_THE_STORE = "store"
"""The value of the setting `precedents` that names no file."""

_COLUMN = re.compile(r"\n[^:\n]+: ")
_CACHED_TEXTS = 25_000  # More than a store's past decisions, which every debate goes through again.
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_text_id = lru_cache(maxsize=_CACHED_TEXTS)(text_id)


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
        source_id, text = row.proposal.source_id, str(row.proposal.text)
        precedents.append(Precedent(id=source_id, proposal=text, verdict=row.verdict, note=row.note, date=row.date))
    return precedents


def pick_precedents(
    candidates: Sequence[Precedent], subject: Subject, as_of: str | None, embedder: Embedder | None
) -> list[Precedent]:
    """The nearest few, best first. Never the proposal's own decision, nor one after that or after `as_of`.

    `candidates` are in their table's order, which settles what their dates do not. Blocks, and raises `ModelError` if
    the embedder fails.
    """
    times, identity = _times(candidates), subject.proposal_id
    own = [time for time, candidate in zip(times, candidates, strict=True) if _is_own(candidate, subject, identity)]
    end = min([*own, (moment(as_of) if as_of else datetime.max.replace(tzinfo=UTC), len(candidates))])
    earlier = [candidate for time, candidate in zip(times, candidates, strict=True) if time < end]
    ranking = nearest([one.proposal for one in earlier], subject.text_as_read, embedder, PRECEDENTS_SHOWN)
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


def _is_own(candidate: Precedent, subject: Subject, identity: str) -> bool:
    if identity in (candidate.proposal_id, _text_id(candidate.proposal)):
        return True
    # An evaluation's case is known by its title and proposal alone. Its row may be on record with columns below those.
    if subject.provenance.whole_text_id and candidate.proposal.startswith(subject.text.partition("\n")[0]):
        above_each_column = (candidate.proposal[: column.start()] for column in _COLUMN.finditer(candidate.proposal))
        return identity in map(text_id, above_each_column)
    return False
