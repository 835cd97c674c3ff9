"""The decision: its verdict, its conditions, and whether a person must look."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from .confidence import confidence_in, is_close, odds_of
from .evidence import was_consulted
from .ledger import GRAVITY, Point
from .record import APPROVALS, Commitment, Criterion, Decision, Reason, ReasonCode, Scorecard
from .rulings import checks_of, deciding_points
from .state import Debate

_GRAVE = GRAVITY["rework"]
_ALIKE = 0.6
"""The share of their characters that two wordings of one condition have in common."""


def decide(debate: Debate, ruled: list[Point], criteria: list[Criterion], scorecard: Scorecard) -> Decision:
    prose, odds = debate.conclusion, odds_of(debate.judgements.values())
    assert prose and debate.stop_reason, "the debate has stopped, and a judge or the synthesizer has concluded"
    verdict = debate.job.verdict(ruled)
    reasons, conditions = _reasons(debate, ruled, criteria, scorecard), _conditions(ruled)
    return Decision(
        verdict=verdict,
        deciding_points=[point.id for point in deciding_points(ruled)],
        confidence=confidence_in(debate.job, verdict or scorecard.outcome, odds),
        odds=odds,
        needs_human=bool(reasons),
        needs_human_reasons=reasons,
        strengths=[point.claim for point in ruled if _stands_as_strength(point)],
        conditions=conditions,
        commitments=[Commitment(**dict(one)) for one in debate.bench[0].commitments],
        recommendations=_each_once([*conditions, *prose.recommendations])[len(conditions) :],
        **prose.model_dump(exclude={"recommendations"}),
    )


def _stands_as_strength(point: Point) -> bool:
    if point.kind != "strength" or (point.figure and point.figure.holds is False):
        return False
    return point.ruling.ruling == "upheld" if point.ruling else point.status in ("open", "conceded")


def _conditions(ruled: Sequence[Point]) -> list[str]:
    """One action for each `condition` ruling. A finding that two judges made is one condition."""
    conditions = {point.id: point for point in ruled if point.ruling and point.ruling.ruling == "condition"}
    return _each_once(
        [_action(point) for point in conditions.values() if not _restates(point, conditions.get(point.repeats or ""))]
    )


def _action(point: Point) -> str:
    assert point.ruling
    return point.ruling.action or point.ruling.reason


def _restates(finding: Point, first: Point | None) -> bool:
    """Whether a finding is worded like the one that it repeats. Two judges may ask different things of one passage."""
    if finding.kind != "finding" or not first:
        return False
    pairs = ((finding.claim, first.claim), (_action(finding), _action(first)))
    return any(SequenceMatcher(None, *pair, autojunk=False).ratio() >= _ALIKE for pair in pairs)


def _each_once(lines: Sequence[str]) -> list[str]:
    """Without the lines that differ from an earlier one only in case, spacing or the final full stop."""
    first: dict[str, str] = {}
    for line in lines:
        first.setdefault(re.sub(r"\s+|\.$", "", line.casefold()), line)
    return list(first.values())


def _supports(other: Point, finding: Point) -> bool:
    """Whether `other` is another judge's finding about the same passages, or like it about something missing."""
    theirs, own = ({quote.passage for quote in point.quotes} for point in (other, finding))
    return other.author != finding.author and (theirs == own or bool(theirs & own))


def _is_overruled(objection: Point) -> bool:
    """Whether both sides held it grave, and the judges made it a note or less, or a condition though it was fatal."""
    is_granted = objection.status == "conceded" or (objection.status == "agreed" and not objection.offer)
    least = _GRAVE if objection.remedy == "fatal" else GRAVITY["condition"]
    return is_granted and objection.remedy not in (None, "note") and objection.gravity < least


def _reasons(debate: Debate, ruled: list[Point], criteria: list[Criterion], scorecard: Scorecard) -> list[Reason]:
    """Why a person must look. Whatever the decision rests on less than it should is a notice, and is weighed here."""
    answer = debate.job.verdict(ruled) or scorecard.outcome
    from_criteria = {criterion.finding for criterion in criteria}
    findings = [p for p in ruled if p.kind == "finding" and p.id not in from_criteria and p.gravity >= _GRAVE]
    lone = [finding for finding in findings if not any(_supports(other, finding) for other in findings)]
    objections = [point for point in ruled if point.kind == "objection"]
    # The new version is itself the answer to an objection that was carried over.
    unanswered = [
        point
        for point in objections
        if max(point.gravity, point.asked_gravity) >= _GRAVE and not (point.answers or point.carried_from)
    ]
    overruled = [point for point in objections if _is_overruled(point)]
    kinds = {notice.kind for notice in debate.notices}
    checks, approves = checks_of(debate.bench), debate.is_checked and answer in APPROVALS
    # No condition can cover a rule that is broken, if the approval has none.
    open_checks = [
        c for c in checks if c.status != "met" and (c.material or (c.status, answer) == ("not_met", "APPROVED"))
    ]
    grounds: list[tuple[ReasonCode, str, bool | list[Point]]] = [
        ("embedded_model", "The embedded model is too small to rely on.", "embedded_model" in kinds),
        ("unread", "Part of a file was left unread: see the warnings.", "unread" in kinds),
        ("unavailable", "Part of the evidence could not be read this time: see the warnings.", "unavailable" in kinds),
        ("degraded", "The run was degraded: see the warnings.", "degraded" in kinds),
        ("unchecked", "Nothing was checked against the library.", approves and not (checks and was_consulted(debate))),
        ("unsettled", "A check that could change the decision is not settled.", approves and bool(open_checks)),
        ("close_call", "The judges' odds make this a close call.", is_close(debate, answer)),
        ("judges_split", "The judges split on the verdict.", set(scorecard.judges.values()) != {answer}),
        ("lone_finding", "A grave finding comes from one judge alone.", not debate.settings.is_solo and lone),
        ("unanswered", "A grave objection was never answered.", unanswered),
        ("conceded_dismissed", "An objection that the advocate conceded was dismissed.", overruled),
        ("criterion_not_stated", "The text is silent on a criterion.", any(c.status == "not_stated" for c in criteria)),
    ]
    return [
        Reason(code=code, text=text, points=[] if found is True else [point.id for point in found])
        for code, text, found in grounds
        if found
    ]
