"""What every job must say for itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from ..ledger import GRAVITY, MoveName, Point, Remedy, Ruled
from ..passages import Source
from ..record import JobName, Outcome, Verdict


def standing(ruled: Sequence[Point]) -> list[Point]:
    """The points that were ruled graver than a note."""
    return [point for point in ruled if point.ruling and point.gravity > GRAVITY["note"]]


def winner(lead: int) -> Outcome | None:
    """The side that a lead, for the advocate if it is positive, gives the debate to."""
    if not lead:
        return None
    return "PROPONENT_WINS" if lead > 0 else "OPPONENT_WINS"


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
    has_verdict: bool
    """Whether it decides something. Only then can it be revised, follow precedents or be left to one reviewer."""
    scores_sides: bool
    """Whether its judges score each side out of 10."""

    @abstractmethod
    def rules_on(self, point: Point) -> bool: ...

    @abstractmethod
    def is_left_to_judge(self, point: Point) -> bool:
        """Whether a contested point is worth no further turn."""

    @abstractmethod
    def settled_gravity(self, points: Sequence[Point]) -> int:
        """The gravity up to which a contested objection could not change the answer."""

    @abstractmethod
    def verdict_for(self, gravity: int) -> Verdict | None:
        """The verdict that a ruling of this gravity leads to."""

    def verdict(self, ruled: Sequence[Point]) -> Verdict | None:
        return self.verdict_for(max((point.gravity for point in standing(ruled)), default=0))

    @abstractmethod
    def outcome(self, ruled: Sequence[Point], score_lead: int, consensus: bool) -> Outcome:
        """Who won. `score_lead` is 1 if the judges scored the advocate clearly higher, -1 if the critic, else 0."""

    @abstractmethod
    def same_side(self, answer: Verdict | Outcome) -> Sequence[Verdict | Outcome]:
        """The answers whose odds add up to the confidence in this one."""
