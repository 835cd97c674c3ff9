"""People's decisions in a store, as the past decisions of `precedents = "store"`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..debate.errors import ModelError
from ..debate.passages import Precedent
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..documents.rows import normalise_header
from ..evidence.embedder import Embedder
from ..evidence.precedents import nearest_precedents
from .proposals import proposal_id
from .protocols import Origin
from .store import Store


def past_decisions(store: Store, given: Mapping[str, Any], origin: Origin | None = None) -> list[Precedent]:
    """The last word on each proposal that a person has decided, oldest first. The arbitrator's never counts."""
    subject = DebateInput(**given).subject(None)
    # Its own stored text may have other columns. Under this one, it is known as its own and left out.
    query = """
        SELECT p.debate, iif(p.id = ?, ?, t.text), h.verdict, h.note, h.at
        FROM decisions h JOIN proposals p ON p.id = h.proposal JOIN texts t ON t.proposal = h.proposal
        WHERE p.job = 'review' AND h.id IN (SELECT max(id) FROM decisions GROUP BY proposal) ORDER BY h.id
    """
    with store.database.reading() as connection:
        rows = connection.execute(query, (proposal_id(subject, origin), subject.text)).fetchall()
    return [
        Precedent(id=debate, proposal=text, verdict=verdict, note=note, date=at)
        for debate, text, verdict, note, at in rows
    ]


def with_precedents(
    given: Mapping[str, Any], candidates: Sequence[Precedent], embedder: Embedder | None, origin: Origin | None = None
) -> Json:
    """The input with the nearest of these decisions, unless it brings its own or is a motion. Blocks."""
    checked = DebateInput(**given)
    if checked.precedents is not None or checked.job != "review":
        return dict(given)
    text, notices = checked.subject(None).text, list(given.get("notices") or [])
    try:
        chosen = nearest_precedents(candidates, text, checked.as_of, embedder)
    except ModelError:
        chosen = nearest_precedents(candidates, text, checked.as_of, None)
        notices.append({"text": "The embedder failed, so past decisions were picked by their wording alone."})
    kept_back = origin.kept_back if origin else ()
    shown = [one.model_dump() | {"proposal": _without_columns(one.proposal, kept_back)} for one in chosen]
    return {**given, "precedents": shown, "notices": notices}


def _without_columns(text: str, headers: tuple[str, ...]) -> str:
    """The text without these columns' lines. It may have been stored before they were kept from the provider."""
    return "\n".join(line for line in text.split("\n") if normalise_header(line.partition(": ")[0]) not in headers)
