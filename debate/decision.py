"""The decision: its verdict, how far to trust it, and whether a person must look."""

from collections.abc import Sequence
from statistics import fmean

from .ledger import GRAVITY, Point
from .record import Criterion, Decision, Reason, ReasonCode, Scorecard, StopReason
from .replies import Conclusion
from .rulings import BY_AGREEMENT, verdict_of
from .state import Debate

TRIAL_WARNING = (
    "The embedded model is for trying Counterpoint out: it is too small to judge a proposal. Choose a capable model "
    "with --model NAME (or `model` in the context), such as gpt-6.2-sol or ollama:qwen3:8b."
)

_ENDINGS: dict[StopReason, float] = {"consensus": 1, "stalled": 0.9, "max_rounds": 0.85, "budget": 0.7, "deadline": 0.7}
_LONE_JUDGE_AGREEMENT = 0.8
_GRAVE = GRAVITY["rework"]


def deciding_points(ruled: Sequence[Point]) -> list[Point]:
    standing = [point for point in ruled if point.ruling and point.gravity > GRAVITY["note"]]
    gravest = max((point.gravity for point in standing), default=0)
    return [point for point in standing if point.gravity == gravest]


def decide(
    debate: Debate, ruled: list[Point], criteria: list[Criterion], scorecard: Scorecard, prose: Conclusion
) -> Decision:
    verdict = None if debate.is_motion else verdict_of(ruled)
    agreeing = [own == (verdict or scorecard.outcome) for own in scorecard.judges.values()]
    reasons = _reasons(debate, ruled, criteria, split=not all(agreeing))
    return Decision(
        verdict=verdict,
        deciding_points=[point.id for point in deciding_points(ruled)],
        confidence=_confidence(debate, ruled, agreeing),
        needs_human=bool(reasons),
        needs_human_reasons=reasons,
        strengths=[point.claim for point in ruled if _stands_as_strength(point)],
        conditions=list(dict.fromkeys(condition for point in ruled for condition in _conditions(point))),
        **prose.model_dump(),
    )


def _stands_as_strength(point: Point) -> bool:
    if point.kind != "strength" or (point.figure and point.figure.holds is False):
        return False
    return point.ruling.ruling == "upheld" if point.ruling else point.status in ("open", "conceded")


def _conditions(point: Point) -> list[str]:
    agreed = [point.offer] if point.status == "agreed" and point.offer else []
    ruling = point.ruling
    return agreed + (
        [ruling.reason] if ruling and ruling.ruling == "condition" and ruling.judge != BY_AGREEMENT else []
    )


def _confidence(debate: Debate, ruled: list[Point], agreeing: list[bool]) -> int:
    assert debate.stop_reason
    agreement = fmean(agreeing) if len(agreeing) > 1 else _LONE_JUDGE_AGREEMENT
    # An approval has no deciding objection: it rests on the strengths.
    support = deciding_points(ruled) or [point for point in ruled if point.kind == "strength"]
    grounding = 1 if debate.is_motion else fmean([_grounding(point) for point in support] or [0])
    return round(100 * agreement * (0.6 + 0.4 * grounding) * _ENDINGS[debate.stop_reason])


def _grounding(point: Point) -> float:
    if not point.quotes and not (point.ruling and point.ruling.passages):
        return 0
    unsure = point.figure and (point.figure.problem or any(one.status != "stated" for one in point.figure.inputs))
    return 0.5 if unsure else 1


def _supports(other: Point, finding: Point) -> bool:
    """Another judge's finding about the same passages, or like it about something missing."""
    theirs, own = ({quote.passage for quote in point.quotes} for point in (other, finding))
    return other.author != finding.author and (theirs == own or bool(theirs & own))


def _reasons(debate: Debate, ruled: list[Point], criteria: list[Criterion], split: bool) -> list[Reason]:
    grave_findings = [point for point in ruled if point.id.startswith("F") and point.gravity >= _GRAVE]
    lone = [point for point in grave_findings if not any(_supports(other, point) for other in grave_findings)]
    objections = [point for point in ruled if point.kind == "objection"]
    # The new version is itself the answer to an objection that was carried over.
    unanswered = [
        point
        for point in objections
        if max(point.gravity, GRAVITY[point.remedy or "note"]) >= _GRAVE and not (point.answers or point.carried_from)
    ]
    overruled = [
        point
        for point in objections
        if point.status == "conceded" and point.gravity < min(GRAVITY[point.remedy or "note"], GRAVITY["condition"])
    ]
    checks: list[tuple[ReasonCode, str, bool | list[Point]]] = [
        (
            "embedded_model",
            "The embedded model is too small to rely on.",
            any(speaker.embedded for speaker in debate.seats),
        ),
        ("degraded", "The run was degraded: see the warnings.", bool(set(debate.warnings) - {TRIAL_WARNING})),
        ("judges_split", "The judges split on the verdict.", split),
        ("lone_finding", "A grave finding comes from one judge alone.", lone),
        ("unanswered", "A grave objection was never answered.", unanswered),
        ("conceded_dismissed", "An objection that the advocate conceded was dismissed.", overruled),
        ("criterion_not_stated", "The text is silent on a criterion.", any(c.status == "not_stated" for c in criteria)),
    ]
    return [
        Reason(code=code, text=text, points=[] if found is True else [point.id for point in found])
        for code, text, found in checks
        if found
    ]
