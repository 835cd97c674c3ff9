"""The review of a proposal."""

from collections.abc import Sequence

from ..ledger import GRAVITY, REMEDIES, Point
from ..record import APPROVALS, REFUSALS, VERDICTS, Outcome, Verdict
from .job import Job, standing, winner


class Review(Job):
    """A proposal gets one of four verdicts, from the gravest ruling on an objection."""

    name, subject, brief_setting = "review", "proposal", "{role}_prompt"
    remedies, rulings, answers = REMEDIES, ("dismissed", *REMEDIES), VERDICTS
    repeatable_moves = ("maintain",)
    may_end_mid_round, has_verdict, scores_sides = True, True, False

    def rules_on(self, point: Point) -> bool:
        return point.kind == "objection"

    def is_left_to_judge(self, point: Point) -> bool:
        return bool(point.offer)  # a critic nearly always accepts an offer, and it binds no judge either way

    def settled_gravity(self, points: Sequence[Point]) -> int:
        settled = [p for p in points if p.kind == "objection" and (p.offer or p.status in ("conceded", "agreed"))]
        # An offer is a condition, whatever the objection first called for.
        gravities = [GRAVITY["condition"] if p.offer else p.asked_gravity for p in settled]
        return max([GRAVITY["note"], *gravities])

    def verdict_for(self, gravity: int) -> Verdict:
        return VERDICTS[max(gravity - GRAVITY["note"], 0)]

    def outcome(self, ruled: Sequence[Point], score_lead: int, consensus: bool) -> Outcome:
        if consensus and all(point.status in ("conceded", "agreed") for point in standing(ruled)):
            return "CONSENSUS"
        verdict = self.verdict(ruled)
        return winner((verdict == "APPROVED") - (verdict in REFUSALS)) or "DRAW"

    def same_side(self, answer: Verdict | Outcome) -> Sequence[Verdict | Outcome]:
        return APPROVALS if answer in APPROVALS else REFUSALS
