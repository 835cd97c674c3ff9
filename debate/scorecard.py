"""Votes, influence and the outcome: all derived from the ledger and the judges' scores."""

from collections.abc import Sequence
from statistics import fmean

from .ledger import Point
from .record import Influence, Outcome, Scorecard, Scores, Verdict
from .replies import Judgement, SideScores
from .rulings import Judgements, mean_scores, rule
from .state import Debate
from .stop import has_consensus

CLEAR_LEAD = 0.5
"""In mean score, out of 10."""


def influence_of(points: Sequence[Point]) -> list[Influence]:
    influence: list[Influence] = []
    for point in points:
        for move in point.moves:
            if move.move == "concede":
                movers = [point.author]
            elif move.move == "withdraw" and point.status == "withdrawn":
                movers = [answer.by for answer in point.answers if answer.step == point.answers[-1].step]
            else:
                continue
            influence += [
                Influence(mover=m, moved=move.by, point=point.id, move=move.move, round=move.round) for m in movers
            ]
    return sorted(influence, key=lambda one: one.round)


def _scores(sides: Sequence[SideScores | None]) -> Scores | None:
    if not (mean := mean_scores(sides)):
        return None
    means = mean.model_dump()
    return Scores(**{name: round(mean, 1) for name, mean in means.items()}, overall=round(fmean(means.values()), 1))


def outcome_of(debate: Debate, ruled: Sequence[Point], judgements: Sequence[Judgement]) -> Outcome:
    """The rulings and the scores each lean one way or neither. Opposite leanings make a draw."""
    advocate, critic = _scores([j.advocate for j in judgements]), _scores([j.critic for j in judgements])
    lead = round(advocate.overall - critic.overall, 1) if advocate and critic else 0
    return debate.job.outcome(ruled, (lead >= CLEAR_LEAD) - (lead <= -CLEAR_LEAD), has_consensus(debate))


def answer_of(debate: Debate, judgements: Judgements) -> Verdict | Outcome:
    """What these judges decide: a proposal's verdict, or a motion's outcome."""
    ruled, _ = rule(debate, judgements)
    return debate.job.verdict(ruled) or outcome_of(debate, ruled, list(judgements.values()))


def scorecard_of(debate: Debate, ruled: Sequence[Point]) -> Scorecard:
    judgements, influence = list(debate.judgements.values()), influence_of(ruled)
    votes = {
        speaker.name: sum(one.mover == speaker.name for one in influence)
        for speaker in debate.in_role("advocate", "critic")
    }
    leaders = [name for name, count in votes.items() if count == max(votes.values())]
    objections = [point for point in ruled if point.kind == "objection" and point.remedy != "note"]
    return Scorecard(
        outcome=outcome_of(debate, ruled, judgements),
        proponent=_scores([judgement.advocate for judgement in judgements]),
        opponent=_scores([judgement.critic for judgement in judgements]),
        consensus=has_consensus(debate),
        consensus_score=round(10 * fmean([not point.contested for point in objections] or [1]), 1),
        winner=leaders[0] if len(leaders) == 1 else None,
        votes=votes,
        influence=influence,
        judges={judge: answer_of(debate, {judge: own}) for judge, own in debate.judgements.items()},
    )
