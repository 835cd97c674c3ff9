"""The ledger in the order that a reader wants it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from ..debate.errors import InputError
from ..debate.figures import Figure
from ..debate.ledger import Point
from ..debate.passages import Passage
from ..debate.record import Record


@dataclass
class Thread:
    point: Point
    passages: list[Passage]
    repeats: list["Thread"] = field(default_factory=list["Thread"])

    @property
    def gravity(self) -> int:
        """A repeat keeps its own ruling, which may be the graver one."""
        return max(thread.point.gravity for thread in (self, *self.repeats))


def passages_cited(point: Point) -> list[int]:
    """Those that the point cites, then those that only its ruling cites."""
    cited = [quote.passage for quote in point.quotes] + (point.ruling.passages if point.ruling else [])
    return list(dict.fromkeys(cited))


def figure_status(figure: Figure) -> str:
    return "unverified" if figure.problem else {True: "holds", False: "fails", None: "computed"}[figure.holds]


def threads_of(record: Record) -> list[Thread]:
    """Every point once, gravest first, with each repeat under its original."""
    passages = {passage.number: passage for passage in record.passages}
    threads = {p.id: Thread(p, [passages[number] for number in passages_cited(p)]) for p in record.points}
    originals: list[Thread] = []
    for thread in threads.values():
        original = threads.get(thread.point.repeats or "")
        (original.repeats if original and not original.point.repeats else originals).append(thread)
    return sorted(originals, key=lambda thread: -thread.gravity)


def answer_of(record: Record) -> str:
    """A proposal's verdict, or a motion's outcome."""
    return record.decision.verdict or record.scorecard.outcome


def needs_person(record: Record) -> bool:
    """`human_review = "always"` pauses a debate even when its decision gives no reason to."""
    return record.decision.needs_human or record.waiting


def report_values(given: Record | Mapping[str, Any]) -> dict[str, Any]:
    """What the HTML and the Markdown templates both show."""
    try:
        record = Record.model_validate(given)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "the whole"
        raise InputError(
            f"This is not a debate's record ({where}: {error.errors()[0]['msg']}). Pass the graph's whole result."
        ) from None
    threads, decision, decided = threads_of(record), record.decision, bool(record.human_decisions)
    points = {point.id: point for point in record.points}
    return {
        "language": record.subject.language,
        "record": record,
        "decision": decision,
        "answer_label": "own_verdict" if decided else "verdict" if decision.verdict else "outcome",
        "person_label": "no_human" if not needs_person(record) else "was_flagged" if decided else "needs_human",
        "card": record.scorecard,
        "answer": answer_of(record),
        "points": points,
        "grounds": [one for one in decision.deciding_points if points[one].repeats not in decision.deciding_points],
        "objections": [thread for thread in threads if thread.point.kind != "strength"],
        "strengths": [thread for thread in threads if thread.point.kind == "strength"],
        "figure_status": figure_status,
    }
