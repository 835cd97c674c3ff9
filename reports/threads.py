"""The ledger in the order that a reader wants it."""

from dataclasses import dataclass, field

from ..debate.ledger import Point
from ..debate.passages import Passage
from ..debate.record import Record


@dataclass
class Thread:
    point: Point
    passages: list[Passage]
    """Those that the point cites, then those that only its ruling cites."""
    repeats: list["Thread"] = field(default_factory=list["Thread"])

    @property
    def gravity(self) -> int:
        """A repeat keeps its own ruling, which may be the graver one."""
        return max(thread.point.gravity for thread in (self, *self.repeats))


def threads_of(record: Record) -> list[Thread]:
    """Every point once, gravest first, with each repeat under its original."""
    passages = {passage.number: passage for passage in record.passages}
    threads: dict[str, Thread] = {}
    for point in record.points:
        cited = [quote.passage for quote in point.quotes] + (point.ruling.passages if point.ruling else [])
        threads[point.id] = Thread(point, [passages[number] for number in dict.fromkeys(cited)])
    originals: list[Thread] = []
    for thread in threads.values():
        original = threads.get(thread.point.repeats or "")
        (original.repeats if original and not original.point.repeats else originals).append(thread)
    return sorted(originals, key=lambda thread: -thread.gravity)


def answer_of(record: Record) -> str:
    """A proposal's verdict, or a motion's outcome."""
    return record.decision.verdict or record.scorecard.outcome
