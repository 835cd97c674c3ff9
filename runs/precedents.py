"""People's decisions in a store, as the past decisions of `precedents = "store"`."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..debate.errors import ModelError
from ..debate.passages import Precedent
from ..debate.record import VERDICTS
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..documents.rows import normalise_header
from ..evidence.embedder import Embedder
from ..evidence.precedents import nearest_precedents
from .protocols import Origin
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


def with_precedents(
    given: Mapping[str, Any], candidates: Sequence[Precedent], embedder: Embedder | None, origin: Origin | None = None
) -> Json:
    """The input with the nearest of these decisions, unless it brings its own or is a motion. Blocks."""
    checked = DebateInput(**given)
    if checked.precedents is not None or not checked.job.has_verdict:
        return dict(given)
    text, notices = checked.subject(None).text, list(given.get("notices") or [])
    try:
        chosen = nearest_precedents(candidates, text, checked.as_of, embedder)
    except ModelError:
        chosen = nearest_precedents(candidates, text, checked.as_of, None)
        notices.append({"text": "The embedder failed, so past decisions were picked by their wording alone."})
    return {**given, "precedents": [one.model_dump() for one in chosen], "notices": notices}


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
