"""The two jobs that a debate can have, and every rule in which they differ."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import get_args

from .ledger import GRAVITY, REMEDIES, MoveName, Point, Remedy, Ruled
from .passages import Source
from .record import APPROVALS, REFUSALS, VERDICTS, JobName, Outcome, Verdict


def verdict_for(gravity: int) -> Verdict:
    """The verdict that a ruling of this gravity leads to."""
    return VERDICTS[max(gravity - GRAVITY["note"], 0)]


def standing(ruled: Sequence[Point]) -> list[Point]:
    """The points that were ruled graver than a note."""
    return [point for point in ruled if point.ruling and point.gravity > GRAVITY["note"]]


class Job(ABC):
    name: JobName
    """Also the folder of its texts in `prompts/`."""
    subject: Source
    """What is debated: the input's key, and the source of its passages."""
    brief_setting: str
    """The name of the setting that replaces a role's brief."""
    remedies: tuple[Remedy, ...]
    """What an objection may call for. Without remedies, judges add no findings either."""
    rulings: tuple[Ruled, ...]
    answers: tuple[Verdict | Outcome, ...]
    """What a judge gives odds for."""
    repeatable_moves: tuple[MoveName, ...]
    """A critic's moves whose words are checked for repetition."""
    may_end_mid_round: bool
    """Whether the advocate's turn can bring consensus, with no reply from the critic."""

    @abstractmethod
    def rules_on(self, point: Point) -> bool: ...

    @abstractmethod
    def settled_gravity(self, points: Sequence[Point]) -> int:
        """The gravity up to which a contested objection could not change the answer."""

    @abstractmethod
    def verdict(self, ruled: Sequence[Point]) -> Verdict | None: ...

    @abstractmethod
    def outcome(self, ruled: Sequence[Point], score_lead: int, consensus: bool) -> Outcome:
        """Who won. `score_lead` is 1 if the judges scored the advocate clearly higher, -1 if the critic, else 0."""

    @abstractmethod
    def same_side(self, answer: Verdict | Outcome) -> Sequence[Verdict | Outcome]:
        """The answers whose odds add up to the confidence in this one."""


class Review(Job):
    """A proposal gets one of four verdicts, from the gravest ruling on an objection."""

    name, subject, brief_setting = "review", "proposal", "{role}_prompt"
    remedies, rulings, answers = REMEDIES, ("dismissed", *REMEDIES), VERDICTS
    repeatable_moves = ("maintain",)
    may_end_mid_round = True

    def rules_on(self, point: Point) -> bool:
        return point.kind == "objection"

    def settled_gravity(self, points: Sequence[Point]) -> int:
        settled = [p for p in points if p.kind == "objection" and p.status in ("conceded", "agreed")]
        # An accepted offer is a condition, whatever the objection first called for.
        gravities = [GRAVITY["condition"] if p.status == "agreed" and p.offer else p.asked_gravity for p in settled]
        return max([GRAVITY["note"], *gravities])

    def verdict(self, ruled: Sequence[Point]) -> Verdict:
        return verdict_for(max((point.gravity for point in standing(ruled)), default=0))

    def outcome(self, ruled: Sequence[Point], score_lead: int, consensus: bool) -> Outcome:
        if consensus and all(point.status in ("conceded", "agreed") for point in standing(ruled)):
            return "CONSENSUS"
        ruling_lead = {"APPROVED": 1, "APPROVED_WITH_CONDITIONS": 0}.get(self.verdict(ruled), -1)
        return _winner(ruling_lead + score_lead) or "DRAW"

    def same_side(self, answer: Verdict | Outcome) -> Sequence[Verdict | Outcome]:
        return APPROVALS if answer in APPROVALS else REFUSALS


class Motion(Job):
    """A statement is debated on its merits. Both sides' points are ruled on, and the answer is who won."""

    name, subject, brief_setting = "motion", "motion", "motion_{role}_prompt"
    remedies, rulings, answers = (), ("upheld", "dismissed"), get_args(Outcome)
    repeatable_moves = ("maintain", "rebut")
    may_end_mid_round = False

    def rules_on(self, point: Point) -> bool:
        return True

    def settled_gravity(self, points: Sequence[Point]) -> int:
        return GRAVITY["note"]  # every upheld point counts, so no concession makes another one moot

    def verdict(self, ruled: Sequence[Point]) -> None:
        return None

    def outcome(self, ruled: Sequence[Point], score_lead: int, consensus: bool) -> Outcome:
        margin = sum(1 if point.kind == "strength" else -1 for point in standing(ruled))
        ruling_lead = (margin > 0) - (margin < 0)
        return _winner(ruling_lead + score_lead) or ("CONSENSUS" if consensus else "DRAW")

    def same_side(self, answer: Verdict | Outcome) -> Sequence[Verdict | Outcome]:
        return [answer]


def _winner(lead: int) -> Outcome | None:
    if not lead:
        return None
    return "PROPONENT_WINS" if lead > 0 else "OPPONENT_WINS"


JOBS: dict[JobName, Job] = {"review": Review(), "motion": Motion()}
