"""The ledger in the order that a reader wants it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..debate.figures import Figure
from ..debate.ledger import Point
from ..debate.record import Record
from .lines import Line


@dataclass
class Thread:
    point: Point
    quotes: list[Line]
    repeats: list["Thread"] = field(default_factory=list["Thread"])

    @property
    def gravity(self) -> int:
        """A repeat keeps its own ruling, which may be the graver one."""
        return max(thread.point.gravity for thread in (self, *self.repeats))


def passages_cited(point: Point) -> list[int]:
    """Those that the point cites, then those that only its ruling cites."""
    cited = [quote.passage for quote in point.quotes] + (point.ruling.passages if point.ruling else [])
    return list(dict.fromkeys(cited))


def quotes_of(point: Point, lines: Mapping[int, Line]) -> list[Line]:
    """What to quote under a point: evidence first, since the reader has not seen it, then what the judge relied on.

    A motion is left out, because it is the page's title.
    """
    ruled = point.ruling.passages if point.ruling else []
    cited = [lines[number] for number in passages_cited(point) if lines[number].passage.source != "motion"]
    return sorted(cited, key=lambda line: (not line.is_evidence, line.passage.number not in ruled))


def passages_used(point: Point) -> set[int]:
    """Every passage that anybody cited on this point, or that holds one of its figures."""
    used: set[int | None] = set(passages_cited(point))
    for said in (*point.moves, *(point.ruling.dissent if point.ruling else [])):
        used.update(said.passages)
    if point.figure:
        used.update([point.figure.claimed_passage], (one.passage for one in point.figure.inputs))
    return {number for number in used if number}


def figure_status(figure: Figure) -> str:
    return "unverified" if figure.problem else {True: "holds", False: "fails", None: "computed"}[figure.holds]


def threads_of(record: Record, lines: Mapping[int, Line]) -> list[Thread]:
    """Every point once, gravest first, with each repeat under its original."""
    threads = {p.id: Thread(p, quotes_of(p, lines)) for p in record.points}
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


def conditions_of(record: Record) -> dict[str, Point | None]:
    """Each condition once, with its point. Older records list both the sides' wording and the judge's."""
    conditions: dict[str, Point | None] = dict.fromkeys(record.decision.conditions)
    for point in record.points:
        wordings = [point.ruling.action, point.ruling.reason, point.offer] if point.ruling else []
        listed = [wording for wording in dict.fromkeys(wordings) if wording and wording in conditions]
        for repeated in listed[1:]:
            del conditions[repeated]
        if listed:
            conditions[listed[0]] = conditions[listed[0]] or point
    return conditions
