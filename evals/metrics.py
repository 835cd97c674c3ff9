"""From scored cases to the figures of a report. A figure that no case measures is None."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from ..debate.calibration import Match
from ..debate.record import APPROVALS, VERDICTS
from .experiment import Result
from .intervals import Difference, Share, difference, share

_ANSWERS = (*VERDICTS, "FAILED")
_COMPARED = {
    "verdict_agreement": "verdict_agrees",
    "approval_agreement": "approval_agrees",
    "false_approvals": "false_approval",
    "flaw_cited": "flaw_cited",
}
"""The figures that every system has, each with the score that it is the mean of."""


class Band(BaseModel):
    confidence: float
    """The mean of a band 10 points wide, from 0 to 1."""
    agreement: Share


class Reliability(BaseModel):
    """How well confidence predicts agreement, over the decided cases."""

    calibrated: bool
    brier: float
    expected_error: float
    """The gap between confidence and agreement, averaged over the bands by their size."""
    bands: list[Band]


class Covered(BaseModel):
    """The decisions at or above one uncalibrated confidence."""

    threshold: int
    coverage: float
    """Their share of all the cases."""
    agreement: Share


class Means(BaseModel):
    """For one case, failed ones included."""

    rounds: float | None
    calls: float
    tokens: float
    cost: float | None
    seconds: float


class Measured(BaseModel):
    """One system's figures."""

    experiment: str | None
    """Its name in LangSmith, if it was uploaded."""
    failed: int
    verdict_agreement: Share | None
    approval_agreement: Share | None
    false_approvals: Share | None
    flaw_cited: Share | None
    order_flips: Share | None
    approved_unreviewed: Share | None
    """Approvals with no reason to ask a person, among all the cases."""
    unreviewed_false_approvals: Share | None
    """Among those approvals, the ones that people did not approve."""
    unreviewed_agreement: Share | None
    """Agreement among the decisions with no reason to ask a person."""
    verdicts: dict[str, int]
    confusion: dict[str, dict[str, int]]
    """By label, then by verdict."""
    calibration: Reliability | None
    coverage: list[Covered]
    means: Means
    cases: list[Result]


def measure(results: list[Result], experiment: str | None, match: Match) -> Measured:
    pairs = Counter((result.label, result.verdict or "FAILED") for result in results)
    debated = [result for result in results if result.confidence is not None]
    unreviewed = [result for result in debated if not result.needs_human_reasons]
    approved = [result for result in unreviewed if result.verdict in APPROVALS]
    costs = [result.cost for result in results if result.cost is not None]
    return Measured(
        experiment=experiment,
        failed=sum(not result.verdict for result in results),
        **{figure: share(result.scores[key] for result in results) for figure, key in _COMPARED.items()},
        order_flips=share(result.scores["order_flip"] for result in results),
        approved_unreviewed=share(number < len(approved) for number in range(len(results))) if debated else None,
        unreviewed_false_approvals=share(result.label not in APPROVALS for result in approved),
        unreviewed_agreement=share(result.agrees(match) for result in unreviewed),
        verdicts={answer: sum(pairs[label, answer] for label in VERDICTS) for answer in _ANSWERS},
        confusion={label: {answer: pairs[label, answer] for answer in _ANSWERS} for label in VERDICTS},
        calibration=_reliability(debated, match) if debated else None,
        coverage=_coverage(debated, len(results), match),
        means=Means(
            rounds=round(fmean(result.rounds or 0 for result in debated), 2) if debated else None,
            calls=round(fmean(result.calls for result in results), 2),
            tokens=round(fmean(result.tokens for result in results), 1),
            cost=round(fmean(costs), 8) if len(costs) == len(results) else None,
            seconds=round(fmean(result.seconds for result in results), 3),
        ),
        cases=results,
    )


def _reliability(debated: Sequence[Result], match: Match) -> Reliability:
    points = [(result.confidence or 0, result.agrees(match)) for result in debated]
    groups = ([point for point in points if min(point[0] // 10, 9) == band] for band in range(10))
    bands = [
        Band(confidence=round(fmean(confidence for confidence, _ in group) / 100, 4), agreement=agreement)
        for group in groups
        if (agreement := share(agrees for _, agrees in group))
    ]
    gaps = sum(band.agreement.total * abs(band.confidence - band.agreement.value) for band in bands)
    return Reliability(
        calibrated=all(result.calibrated for result in debated),
        brier=round(fmean((confidence / 100 - agrees) ** 2 for confidence, agrees in points), 4),
        expected_error=round(gaps / len(points), 4),
        bands=bands,
    )


def _coverage(debated: Sequence[Result], cases: int, match: Match) -> list[Covered]:
    points = [(result.uncalibrated_confidence or 0, result.agrees(match)) for result in debated]
    return [
        Covered(threshold=threshold, coverage=round(agreement.total / cases, 4), agreement=agreement)
        for threshold in sorted({confidence for confidence, _ in points}, reverse=True)
        if (agreement := share(agrees for confidence, agrees in points if confidence >= threshold))
    ]


def compare(debate: Sequence[Result], baseline: Sequence[Result]) -> dict[str, Difference | None]:
    """Over the cases that both decided, so that neither gets the credit for the other's failed calls."""
    paired = [(ours, theirs) for ours, theirs in zip(debate, baseline, strict=True) if ours.verdict and theirs.verdict]
    return {
        figure: difference((ours.scores[key], theirs.scores[key]) for ours, theirs in paired)
        for figure, key in _COMPARED.items()
    }
