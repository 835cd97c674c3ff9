"""The debate of a motion."""

from collections.abc import Sequence
from typing import get_args

from ..ledger import GRAVITY, Point
from ..record import Outcome, Verdict
from .job import Job, standing, winner


class Motion(Job):
    """A statement is debated on its merits. Both sides' points are ruled on, and the answer is who won."""

    name, subject, brief_setting = "motion", "motion", "motion_{role}_prompt"
    remedies, rulings, answers = (), ("upheld", "dismissed"), get_args(Outcome)
    repeatable_moves = ("maintain", "rebut")
    may_end_mid_round, has_verdict, scores_sides = False, False, True

    def rules_on(self, point: Point) -> bool:
        return True

    def is_left_to_judge(self, point: Point) -> bool:
        return False

    def settled_gravity(self, points: Sequence[Point]) -> int:
        return GRAVITY["note"]  # every upheld point counts, so no concession makes another one moot

    def verdict_for(self, gravity: int) -> None:
        return None

    def outcome(self, ruled: Sequence[Point], score_lead: int, consensus: bool) -> Outcome:
        margin = sum(1 if point.kind == "strength" else -1 for point in standing(ruled))
        ruling_lead = (margin > 0) - (margin < 0)
        return winner(ruling_lead + score_lead) or ("CONSENSUS" if consensus else "DRAW")

    def same_side(self, answer: Verdict | Outcome) -> Sequence[Verdict | Outcome]:
        return [answer]
