"""How sure a decision is: the judges' odds, or for judges who gave none, a formula over what was observed."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from .jobs import Job
from .ledger import Point
from .record import Outcome, Scorecard, StopReason, Verdict
from .replies import Judgement
from .rulings import deciding_points, mean_odds
from .scorecard import answer_of
from .state import Debate

Odds = Mapping[str, float]

_ENDINGS: dict[StopReason, float] = {"consensus": 1, "stalled": 0.9, "max_rounds": 0.85, "budget": 0.7, "deadline": 0.7}
_LONE_JUDGE_AGREEMENT = 0.8
_GROUNDING_WEIGHT = 0.4
_UNSURE_FIGURE = 0.5


def odds_of(judgements: Iterable[Judgement]) -> dict[str, float] | None:
    """The judges' mean odds, as the record keeps them."""
    odds = mean_odds(judgements)
    return odds and {answer: round(share, 2) for answer, share in odds.items()}


def odds_for(job: Job, answer: Verdict | Outcome, odds: Odds) -> int:
    """The odds on the answer's side: for a verdict, its side of approve-or-not."""
    return round(sum(odds[alike] for alike in job.same_side(answer)))


def is_close(debate: Debate, answer: Verdict | Outcome, odds: Odds) -> bool:
    return odds_for(debate.job, answer, odds) < debate.settings.close_call or odds[answer] < max(odds.values())


def is_in_doubt(debate: Debate) -> bool:
    """Whether the judges so far gave no odds, or close ones."""
    odds = odds_of(debate.judgements.values())
    return not odds or is_close(debate, answer_of(debate, debate.judgements), odds)


def confidence_of(job: Job, ruled: Sequence[Point], scorecard: Scorecard, ending: StopReason, odds: Odds | None) -> int:
    verdict = job.verdict(ruled)
    answer = verdict or scorecard.outcome
    if odds:
        return odds_for(job, answer, odds)
    agreeing = [own == answer for own in scorecard.judges.values()]
    agreement = fmean(agreeing) if len(agreeing) > 1 else _LONE_JUDGE_AGREEMENT
    # An approval has no deciding objection: it rests on the strengths.
    support = deciding_points(ruled) or [point for point in ruled if point.kind == "strength"]
    grounding = fmean([_grounding(point) for point in support] or [0]) if verdict else 1
    return round(100 * agreement * (1 - _GROUNDING_WEIGHT * (1 - grounding)) * _ENDINGS[ending])


def _grounding(point: Point) -> float:
    if not point.quotes and not (point.ruling and point.ruling.passages):
        return 0
    unsure = point.figure and (point.figure.problem or any(one.status != "stated" for one in point.figure.inputs))
    return _UNSURE_FIGURE if unsure else 1
