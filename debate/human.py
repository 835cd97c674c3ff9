"""A person's last word, and when a later debate sends it back to them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from .errors import InputError
from .record import APPROVALS, Decision, HumanDecision, Reason, Record, Verdict
from .verdict_words import read_verdict

_CONTRADICTS = Reason(
    code="contradicts_person",
    text="A person decided this proposal on an earlier debate, and this one contradicts both.",
)


def now() -> str:
    """The time of a person's act, as ISO 8601."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def human_decision(
    record: Record, verdict: str, note: str | None, by: str | None, conditions: Sequence[str] = ()
) -> HumanDecision:
    """The decision that a person makes now on this debate. Their `conditions` are added to those that it has."""
    code = read_verdict(verdict, record.subject.job, record.subject.language, shown=record.answer)
    terms = [one.strip() for one in conditions if one.strip()]
    if code == "APPROVED_WITH_CONDITIONS":
        # With no other condition, the reason must be one: a sheet has nowhere else to put it.
        terms = list(dict.fromkeys([*conditions_so_far(record), *terms])) or ([note] if note and note.strip() else [])
        if not terms:
            raise InputError(
                "Approving with conditions needs at least one, and this debate has none. Give it as your note (--note)."
            )
    elif terms:
        raise InputError("Only an approval with conditions can have any. Change the verdict, or leave them out.")
    return HumanDecision(verdict=code, note=note or None, by=by, at=now(), saw=record.answer, conditions=terms)


def conditions_so_far(record: Record) -> list[str]:
    """What a person who approves with conditions takes on: those in force, and this debate's."""
    return list(dict.fromkeys([*record.conditions, *record.decision.conditions]))


def contradicts(verdict: Verdict | None, decisions: Sequence[HumanDecision]) -> bool:
    """Whether a verdict is on the other side of approve-or-not from the last word, and from the debate that it saw."""
    if not (verdict and decisions):
        return False
    known = filter(None, [decisions[-1].verdict, decisions[-1].saw])
    return all((one in APPROVALS) != (verdict in APPROVALS) for one in known)


def reopening(decision: Decision) -> Decision:
    """The decision, asking for the person whom it contradicts."""
    reasons = [_CONTRADICTS, *(reason for reason in decision.needs_human_reasons if reason != _CONTRADICTS)]
    return decision.with_reasons(reasons)


def after_decisions(record: Record, decisions: Sequence[HumanDecision]) -> Record:
    """The record of a debate that has just ended, with the decisions that people had made on its proposal by then."""
    record = record.model_copy(update={"human_decisions": list(decisions)})
    if contradicts(record.decision.verdict, decisions):
        return record.model_copy(update={"reopens": len(decisions), "decision": reopening(record.decision)})
    return record.model_copy(update={"waiting": record.waiting and not decisions})
