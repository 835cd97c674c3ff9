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
        return max(thread.point.gravity for thread in self.with_repeats)

    @property
    def with_repeats(self) -> list["Thread"]:
        return [self, *self.repeats]


def passages_cited(point: Point) -> list[int]:
    """Those that the point cites, then those that only its ruling cites."""
    cited = [quote.passage for quote in point.quotes] + (point.ruling.passages if point.ruling else [])
    return list(dict.fromkeys(cited))


def quotes_of(point: Point, lines: Mapping[int, Line]) -> list[Line]:
    """What to quote under a point, starting with the clause that decided it.

    That is evidence that the judge cited, if there is any, and among equals the nearest in wording to the ruling.
    """
    ruled = point.ruling.passages if point.ruling else []
    said = _trigrams(point.ruling.reason if point.ruling else point.claim)

    def weight(line: Line) -> tuple[bool, bool, float]:
        own = _trigrams(line.text)
        nearness = len(said & own) / (len(said | own) or 1)
        return line.shape != "heading", line.is_evidence and line.passage.number in ruled, nearness

    return sorted((lines[number] for number in passages_cited(point)), key=weight, reverse=True)


def _trigrams(text: str) -> set[str]:
    """Letters, not words, since Thai has no spaces."""
    return {text[start : start + 3].lower() for start in range(len(text) - 2)}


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
    for thread in threads.values():  # A text of one passage, such as a motion, is the page's title already.
        thread.quotes = [line for line in thread.quotes if line.text != record.subject.title]
    originals: list[Thread] = []
    for thread in threads.values():
        original = threads.get(thread.point.repeats or "")
        (original.repeats if original and not original.point.repeats else originals).append(thread)
    return sorted(originals, key=lambda thread: -thread.gravity)
