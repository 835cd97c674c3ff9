"""People's decisions in a store, as the past decisions of `precedents = "store"`."""

import json
from collections.abc import Collection

from ..debate.passages import Precedent
from ..debate.record import VERDICTS
from ..documents.rows import normalise_header
from .store import Store


def past_decisions(store: Store, kept_back: Collection[str] = ()) -> list[Precedent]:
    """The last word on each proposal that a person has decided, oldest first. The arbitrator's never counts."""
    headers = set(map(normalise_header, kept_back))
    query = f"""
        SELECT p.id, p.debate, t.text, p.columns, h.verdict, h.note, h.at
        FROM decisions h JOIN proposals p ON p.id = h.proposal JOIN texts t ON t.proposal = h.proposal
        WHERE h.verdict IN {VERDICTS} AND h.id IN (SELECT max(id) FROM decisions GROUP BY proposal) ORDER BY h.id
    """
    with store.database.reading() as connection:
        rows = connection.execute(query).fetchall()
    return [
        Precedent(
            id=debate,
            proposal_id=proposal,
            proposal=_without(headers, text, columns),
            verdict=verdict,
            note=note,
            date=at,
        )
        for proposal, debate, text, columns, verdict, note, at in rows
    ]


def _without(headers: set[str], text: str, columns: str) -> str:
    """A stored text without these columns, which may have been kept from the provider only since."""
    if not headers:
        return text
    cells = {normalise_header(header): cell for header, cell in json.loads(columns).items()}
    lines, kept = iter(text.split("\n")), list[str]()
    for line in lines:
        if (header := normalise_header(line.partition(": ")[0])) not in headers:
            kept.append(line)
        else:  # A cell may have several lines.
            for _ in cells.get(header, "").splitlines()[1:]:
                next(lines, None)
    return "\n".join(kept)
