"""A person's last word, and when a later debate sends it back to them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from .record import APPROVALS, Decision, HumanDecision, Outcome, Reason, Record, Subject, Verdict
from .verdict_words import read_verdict

_CONTRADICTS = Reason(
    code="contradicts_person",
    text="A person decided this proposal on an earlier debate, and this one contradicts both.",
)


def human_decision(
    subject: Subject, saw: Verdict | Outcome, verdict: str, note: str | None, by: str | None
) -> HumanDecision:
    """The decision that a person makes now, on a debate whose own answer is `saw`."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    code = read_verdict(verdict, subject.job, subject.language, shown=saw)
    return HumanDecision(verdict=code, note=note or None, by=by, at=now, saw=saw)


def contradicts(verdict: Verdict | None, decisions: Sequence[HumanDecision]) -> bool:
    """Whether a verdict is on the other side of approve-or-not from the last word, and from the debate that it saw."""
    if not (verdict and decisions):
        return False
    known = filter(None, [decisions[-1].verdict, decisions[-1].saw])
    return all((one in APPROVALS) != (verdict in APPROVALS) for one in known)


def reopening(decision: Decision) -> Decision:
    """The decision, asking for the person whom it contradicts."""
    reasons = [_CONTRADICTS, *(reason for reason in decision.needs_human_reasons if reason != _CONTRADICTS)]
    return decision.model_copy(update={"needs_human": True, "needs_human_reasons": reasons})


def after_decisions(record: Record, decisions: Sequence[HumanDecision]) -> Record:
    """The record of a debate that has just ended, with the decisions that people had made on its proposal by then."""
    record = record.model_copy(update={"human_decisions": list(decisions)})
    if contradicts(record.decision.verdict, decisions):
        return record.model_copy(update={"reopens": len(decisions), "decision": reopening(record.decision)})
    return record.model_copy(update={"waiting": record.waiting and not decisions})
