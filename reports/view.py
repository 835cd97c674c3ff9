"""The one view of a record that the terminal, the HTML and the Markdown all show."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from ..debate.errors import InputError
from ..debate.jobs import JOBS
from ..debate.ledger import GRAVITY, Point, Ruled
from ..debate.passages import Source
from ..debate.record import APPROVALS, REFUSALS, VERDICTS, Check, Record
from ..debate.revisions import FROM_PERSON
from .lines import Line, lines_of
from .marked import Stretch, marked_text
from .threads import Thread, passages_cited, passages_used, threads_of
from .words import Words

_WINNERS_POINTS = {"PROPONENT_WINS": "strength", "OPPONENT_WINS": "objection"}


class Report:
    """A record, ready to show. Its labels are in `language`, by default the debate's own."""

    def __init__(self, given: Record | Mapping[str, Any], language: str | None = None) -> None:
        record = self.record = _validated(given)
        self.language = language or record.subject.language
        self.job = JOBS[record.subject.job]
        self.words = Words(self.language)
        self.points = {point.id: point for point in record.points}
        self.lines = lines_of(record.passages, self.words)

        self.own_answer: str = record.answer
        self.answer: str = record.final_verdict
        self.overruled = self.answer != self.own_answer
        self.is_solo = record.stop_reason == "solo"
        # While a later review contradicts it, a person's word is on record, but is not the last one.
        decisions = record.human_decisions[::-1]
        self.person = decisions.pop(0) if decisions and not record.is_reopened else None
        self.earlier_persons = decisions

        threads = threads_of(record, self.lines)
        self.objections = [thread for thread in threads if thread.point.kind != "strength"]
        self.strengths = [thread for thread in threads if thread.point.kind == "strength"]

    @cached_property
    def grounds(self) -> list[Thread]:
        """The rulings that explain the answer, without repeats. For a motion, the winner's, if there is one."""
        ids, won = self.record.decision.deciding_points, _WINNERS_POINTS.get(self.own_answer)
        threads = [one for thread in (*self.objections, *self.strengths) for one in thread.with_repeats]
        deciding = [one for one in threads if one.point.id in ids and one.point.repeats not in ids]
        if self.overruled and self.person:
            return []
        return [one for one in deciding if self.job.has_verdict or one.point.kind == won]

    @property
    def leads_with_summary(self) -> bool:
        """Whether the summary must give the reasons, for want of a headline or of a deciding ruling."""
        return not self.record.decision.headline or not (self.grounds or self.overruled)

    @property
    def conditions(self) -> list[str]:
        return conditions_of(self.record)

    @property
    def actions(self) -> list[str]:
        """What to do next: what each standing ruling above a condition asks for, then the judge's recommendations."""
        rulings = [one.point.ruling for thread in self.standing for one in thread.with_repeats]
        asked = [one.action for one in rulings if one and one.action and GRAVITY[one.ruling] > GRAVITY["condition"]]
        advised = [] if self.overruled else self.record.decision.recommendations
        return [one for one in dict.fromkeys([*asked, *advised]) if one not in self.conditions]

    @property
    def confidence_kind(self) -> str:
        """Which sentence of words.toml's `confidence` table explains the figure."""
        if self.record.decision.calibrated:
            return "calibrated"
        if not self.record.decision.odds:
            return "ranking"
        return "approve" if self.own_answer in APPROVALS else "refuse" if self.own_answer in REFUSALS else "outcome"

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
        listed = (*self.record.checks, *self.record.criteria, *resolutions)
        cited = {number: list[Point]() for one in listed for number in one.passages}
        for point in sorted(self.record.points, key=lambda point: -point.gravity):
            for number in passages_used(point):
                cited.setdefault(number, []).append(point)
        return cited

    @property
    def checks(self) -> list[Check]:
        """Those that are not met come first, and then the unsettled ones."""
        return sorted(self.record.checks, key=lambda check: (check.status == "met", check.status))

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
        overruled = VERDICTS[VERDICTS.index(self.answer) + 1 :] if self.answer in VERDICTS else ()
        grave = (thread for thread in self.objections if thread.gravity > GRAVITY["note"])
        return [thread for thread in grave if self.job.verdict_for(thread.gravity) not in overruled]


def conditions_of(record: Record) -> list[str]:
    """None once the last word is a plain yes or no, since nothing then depends on them."""
    return [] if record.final_verdict in ("APPROVED", "REJECTED") else record.conditions or record.decision.conditions


def _validated(given: Record | Mapping[str, Any]) -> Record:
    try:
        return Record.model_validate(given)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "the whole"
        raise InputError(
            f"This is not a debate's record ({where}: {error.errors()[0]['msg']}). Pass the graph's whole result."
        ) from None
