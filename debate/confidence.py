"""How sure a decision is: the judges' odds."""

from collections.abc import Iterable, Mapping

from .jobs import Job
from .record import Outcome, Verdict
from .replies import Judgement
from .rulings import mean_odds
from .state import Debate

Odds = Mapping[str, float]


def odds_of(judgements: Iterable[Judgement]) -> dict[str, float]:
    """The judges' mean odds, as the record keeps them."""
    return {answer: round(share, 2) for answer, share in mean_odds(judgements).items()}


def confidence_in(job: Job, answer: Verdict | Outcome, odds: Odds) -> int:
    """The odds on the answer's side: for a verdict, its side of approve-or-not."""
    return round(sum(odds[alike] for alike in job.same_side(answer)))


def is_close(debate: Debate, answer: Verdict | Outcome) -> bool:
    odds = odds_of(debate.judgements.values())
    return confidence_in(debate.job, answer, odds) < debate.settings.close_call or odds[answer] < max(odds.values())
