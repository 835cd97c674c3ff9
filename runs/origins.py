"""Where a proposal came from: its row's own columns, and those that are kept from the provider."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from ..debate.errors import InputError
from ..documents import Proposal, read_proposals
from ..documents.files import AnyPath
from ..documents.proposals import Proposals
from ..documents.rows import normalise_header


@dataclass(frozen=True, kw_only=True)
class _Trimmed(Proposal):
    """A row whose text lacks some of its columns."""

    whole_text: str
    kept_back: tuple[str, ...]


@dataclass(frozen=True)
class Origin:
    """What is stored beside a debate about its proposal's source. No model sees it."""

    source_id: str
    """The proposal's id in its file."""
    columns: dict[str, str] = field(default_factory=dict[str, str])
    """Its row's filled cells by header, without the id, the title and the proposal."""
    whole_text: str | None = None
    """Its text with no column kept back. This identifies the proposal, whichever columns a run leaves out."""
    kept_back: tuple[str, ...] = ()
    """The normalised headers of those columns."""

    @classmethod
    def of(cls, proposal: Proposal) -> Self:
        if isinstance(proposal, _Trimmed):
            columns = _columns(proposal, proposal.whole_text)
            return cls(proposal.source_id, columns, proposal.whole_text, proposal.kept_back)
        return cls(proposal.source_id, _columns(proposal, proposal.text))


def _columns(proposal: Proposal, text: str) -> dict[str, str]:
    """The cells that the text has as "Header: cell" lines, which is where the headers stand as they were typed."""
    headers = (line.partition(": ")[0] for line in text.split("\n") if ": " in line) if proposal.fields else ()
    return {header: cell for header in headers if (cell := proposal.fields.get(normalise_header(header)))}


def unreadable_rows_columns(proposals: Sequence[Proposal]) -> dict[str, dict[str, str]]:
    """The own columns of each row that has an error, by its id. It has no text, so the others give the headers."""
    typed: dict[str, str] = {}
    filled: set[str] = set()
    for proposal in proposals:
        if not proposal.error:
            typed |= {normalise_header(header): header for header in Origin.of(proposal).columns}
            filled.update(key for key, cell in proposal.fields.items() if cell)
    not_own = filled - typed.keys()  # the id, the title and the proposal
    return {
        one.source_id: {typed.get(key, key): cell for key, cell in one.fields.items() if cell and key not in not_own}
        for one in proposals
        if one.error
    }


def read_keeping_back(path: AnyPath, exclude: Sequence[str], **options: Any) -> Proposals:
    """`read_proposals`, where each row's `Origin` still has the excluded columns."""
    proposals = read_proposals(path, exclude=exclude, **options)
    if not exclude:
        return proposals
    try:
        wholes = read_proposals(path, **options)
    except InputError:
        wholes = proposals  # Only the exclusion tells which column is the proposal.
    if len(wholes) != len(proposals):
        wholes = proposals
    kept_back = tuple(map(normalise_header, exclude))
    trimmed = (
        _Trimmed(**vars(one), whole_text=str(whole.text or one.text), kept_back=kept_back)
        for one, whole in zip(proposals, wholes, strict=True)
    )
    return Proposals(trimmed, proposals.notices)
