"""The one view of a record that the terminal, the HTML and the Markdown all show."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from ..debate.errors import InputError
from ..debate.ledger import GRAVITY, Point, Ruled
from ..debate.passages import Source
from ..debate.record import Record
from ..debate.revisions import FROM_PERSON
from .brief import brief_of
from .lines import Line, lines_of
from .marked import Stretch, marked_text
from .threads import Thread, answer_of, conditions_of, needs_person, passages_cited, passages_used, threads_of
from .words import Words

_APPROVALS = ("APPROVED", "APPROVED_WITH_CONDITIONS")
_GRAVEST_ALLOWED = {"APPROVED": GRAVITY["note"], "APPROVED_WITH_CONDITIONS": GRAVITY["condition"]}


class Report:
    """A record, ready to show. Its labels are in `language`, by default the debate's own."""

    def __init__(self, given: Record | Mapping[str, Any], language: str | None = None) -> None:
        record = self.record = _validated(given)
        self.language = language or record.subject.language
        self.words = Words(self.language)
        self.points = {point.id: point for point in record.points}
        self.lines = lines_of(record.passages, self.words)

        self.own_answer = answer_of(record)
        self.answer: str = record.final_verdict
        self.person = record.human_decisions[-1] if record.human_decisions else None
        self.earlier_persons = record.human_decisions[-2::-1]
        self.needs_person = needs_person(record) and not self.person

        self.conditions = conditions_of(record)
        self.recommendations = [one for one in record.decision.recommendations if one not in self.conditions]
        self.brief = brief_of(record, self.lines, list(self.conditions))

        threads = threads_of(record, self.lines)
        self.objections = [thread for thread in threads if thread.point.kind != "strength"]
        self.strengths = [thread for thread in threads if thread.point.kind == "strength"]

    @property
    def overruled(self) -> bool:
        return self.answer != self.own_answer

    @property
    def confidence_kind(self) -> str:
        """Which sentence of words.toml's `confidence` table explains the figure."""
        decision = self.record.decision
        if decision.calibrated:
            return "calibrated"
        if not decision.odds:
            return "ranking"
        if not decision.verdict:
            return "outcome"
        return "approve" if decision.verdict in _APPROVALS else "refuse"

    @property
    def odds(self) -> dict[str, int]:
        """In whole percent, likeliest first, without those that round to nothing."""
        odds = self.record.decision.odds or {}
        total = sum(odds.values()) or 1
        shares = {answer: round(100 * odds[answer] / total) for answer in sorted(odds, key=lambda one: -odds[one])}
        return {answer: share for answer, share in shares.items() if share}

    @cached_property
    def cited_by(self) -> dict[int, list[Point]]:
        """Every passage that was cited, with the points that it was cited on, gravest first."""
        resolutions = self.record.revision.resolutions if self.record.revision else []
        cited = {number: list[Point]() for one in (*self.record.criteria, *resolutions) for number in one.passages}
        for point in sorted(self.record.points, key=lambda point: -point.gravity):
            for number in passages_used(point):
                cited.setdefault(number, []).append(point)
        return cited

    def ruled(self, point: Point) -> str:
        """The code of a point's ruling, if any. An earlier objection that this version answers reads `resolved`."""
        resolutions = self.record.revision.resolutions if self.record.revision else []
        if any(one.resolved and one.point == point.id for one in resolutions):
            return "resolved"
        return point.ruling.ruling if point.ruling else ""

    def dissented(self, point: Point, ruled: Ruled) -> str:
        """The code of a dissenting ruling, in the same terms."""
        return "resolved" if point.carried_from and GRAVITY[ruled] <= GRAVITY["note"] else ruled

    def status(self, point: Point) -> str:
        """Where the debaters left a point. Empty where that would seem to contradict its ruling."""
        return "" if self.ruled(point) == "resolved" or (point.ruling and point.status == "open") else point.status

    def author(self, point: Point) -> str:
        """Who raised a point. A critic defends a person's reason, but is not its author."""
        is_persons = point.carried_from == FROM_PERSON
        return self.words["say"]["persons_reason"] if is_persons else self.words.name(point.author)

    def disputes(self, line: Line) -> list[Point]:
        """The objections that rest on a passage, gravest first."""
        number = line.passage.number
        return [p for p in self.cited_by.get(number, []) if p.kind != "strength" and number in passages_cited(p)]

    def cited(self, source: Source) -> list[Line]:
        """What was cited of the library, or of the past decisions. What was only found is left out."""
        return [line for n, line in self.lines.items() if line.passage.source == source and n in self.cited_by]

    def evidence_in(self, numbers: list[int], thread: Thread) -> list[Line]:
        """The evidence among a move's passages that its point does not quote already."""
        lines = (self.lines[number] for number in dict.fromkeys(numbers))
        return [line for line in lines if line.is_evidence and line not in thread.quotes]

    @cached_property
    def text(self) -> dict[Source, list[Stretch]]:
        return marked_text(self.lines.values(), self.cited_by)

    @property
    def standing(self) -> list[Thread]:
        """The objections that the author must act on: none that was dismissed, or that a person overruled."""
        gravest = _GRAVEST_ALLOWED.get(self.answer, GRAVITY["fatal"])
        return [thread for thread in self.objections if GRAVITY["note"] < thread.gravity <= gravest]


def _validated(given: Record | Mapping[str, Any]) -> Record:
    try:
        return Record.model_validate(given)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "the whole"
        raise InputError(
            f"This is not a debate's record ({where}: {error.errors()[0]['msg']}). Pass the graph's whole result."
        ) from None
