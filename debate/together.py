"""What only several reviews show together: the state of that graph, and the rules of a clash."""

from collections.abc import Collection
from datetime import date
from decimal import Decimal
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, field_validator

from .choice import Choice, Table
from .funding import Allocation, Worth
from .passages import Passage
from .record import APPROVALS, Clash, Commitment, Party, Reason, Record
from .usage import Call

NOT_COMPARED = Reason(code="not_compared", text="It has not been checked against the other approvals yet.")


class Review(BaseModel):
    """As much of a record as is needed to set it against others."""

    id: str
    key: str
    """Its proposal's identity. Prompts are in this order, so the order of arrival decides nothing."""
    title: str
    language: str | None = None
    commitments: list[Commitment]
    passages: list[Passage] = []
    """The evidence that the commitments cite."""
    seen_by: str | None = None
    """The provider of its judge, or only the model's name. None lets any provider see it."""
    is_approved: bool = True
    is_signed: bool = False
    is_new: bool = True
    """It has not been checked for clashes yet."""
    clashes: list[Clash] = []
    case: str = ""
    """For ranking: the judge's conclusion, and then the proposal."""

    @classmethod
    def of(cls, record: Record, **known: Any) -> Self:
        decision, subject = record.decision, record.subject
        cited = {number for commitment in decision.commitments for number in commitment.passages}
        return cls(
            id=record.id,
            key=subject.proposal_id,
            title=subject.title,
            language=subject.language,
            commitments=decision.commitments or [Commitment(kind="promises", text=decision.headline or subject.title)],
            passages=[
                one for one in record.passages if one.number in cited and one.source in ("library", "background")
            ],
            is_approved=record.final_verdict in APPROVALS,
            is_signed=bool(record.human_decisions) and not record.is_reopened,
            clashes=decision.clashes,
            case=f"{decision.headline} {decision.summary}\n\n{subject.text}",
            **known,
        )

    @property
    def until(self) -> str | None:
        """The last day of its last commitment, or None if one has no end."""
        ends = [commitment.end for commitment in self.commitments]
        return max(filter(None, ends)) if all(ends) else None

    def on(self, day: str) -> Self:
        """Without the commitments that ended before that day."""
        return self.model_copy(update={"commitments": [one for one in self.commitments if (one.end or day) >= day]})


class Question(BaseModel):
    """Give `reviews` to check for clashes, with `budget` and `amounts` to fund them too. Or give `options`."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    reviews: list[Review] = []
    """The records of reviews. Only the approved ones count."""
    budget: str | None = None
    """The money to share, as people type it."""
    amounts: dict[str, str] = {}
    """By debate id, what each asks for, as people type it. An approval without one goes ahead on other money."""
    options: dict[str, Record] = {}
    """By its name, the review of each option."""
    brief: str | None = None
    """What the options are for."""
    as_of: date | None = None
    """The day to judge on. By default, today."""
    spent: list[Call] = []
    """Earlier calls that count against the same caps."""

    @field_validator("reviews", mode="before")
    @classmethod
    def _from_records(cls, given: list[Any]) -> list[Any]:
        listed = [dict(one) for one in given]
        return [Review.of(Record.model_validate(one)) if "decision" in one else one for one in listed]

    @property
    def day(self) -> str:
        return str(self.as_of or date.today())

    @property
    def approvals(self) -> list[Review]:
        return sorted((one for one in self.reviews if one.is_approved), key=lambda one: (one.key, one.id))


class Findings(BaseModel):
    """What the graph returns."""

    checked: list[str] = []
    """The ids of the new approvals that were checked."""
    clashes: list[Clash] = []
    allocation: Allocation | None = None
    choice: Choice | None = None
    warnings: list[str] = []
    calls: list[Call] = []


class Together(Question, Findings):
    """The graph's state."""

    worth: dict[str, Worth] = {}
    table: Table | None = None


def summed(clash: Clash) -> Clash | None:
    """The clash with code's own sum, or None if its amounts stay within its limit after all."""
    amounts = [Decimal(str(one.amount)) for one in clash.members if one.amount is not None]
    if clash.kind not in ("limit", "split") or clash.limit is None or len(amounts) < len(clash.members):
        return clash.model_copy(update={"limit": None})
    total, limit = sum(amounts, Decimal()), Decimal(str(clash.limit))
    # A threshold may apply from its own amount on, while a limit may be used in full.
    if total < limit or (total == limit and clash.kind == "limit"):
        return None
    *parts, shown_total, shown_limit = (f"{number.normalize():f}" for number in (*amounts, total, limit))
    sign = ">" if total > limit else "≥"
    return clash.model_copy(update={"sum": f"{' + '.join(parts)} = {shown_total} {sign} {shown_limit}"})


def asked_about(clash: Clash, new: Collection[str]) -> list[Party]:
    """Who goes to a person: the new approvals, or if people signed all of those, the earlier ones that nobody did."""
    unsigned = [one for one in clash.members if not one.is_signed]
    return [one for one in unsigned if one.id in new] or unsigned


def not_compared(record: Record) -> Record:
    """An approval that nobody has signed asks for a person until it has been checked."""
    reasons = record.decision.needs_human_reasons
    if record.answer not in APPROVALS or record.human_decisions or NOT_COMPARED in reasons:
        return record
    return record.model_copy(update={"decision": record.decision.with_reasons([*reasons, NOT_COMPARED])})


def after_check(record: Record, found: Findings) -> Record:
    """The record with what a check found about it, as one that was checked or as an earlier member of a clash."""
    reasons, clashes = list(record.decision.needs_human_reasons), list(record.decision.clashes)
    for clash in found.clashes:
        ids = {one.id for one in clash.members}
        if record.id in ids:
            clashes = [*(old for old in clashes if {one.id for one in old.members} != ids), clash]
        if any(one.id == record.id for one in asked_about(clash, found.checked)):
            others = "; ".join(f"{one.title} ({one.id})" for one in clash.members if one.id != record.id)
            reasons.append(Reason(code="clash", text=f"It clashes with: {others}."))
    if record.id in found.checked:
        reasons = [reason for reason in reasons if reason != NOT_COMPARED]
        record = record.model_copy(update={"warnings": list(dict.fromkeys([*record.warnings, *found.warnings]))})
    decision = record.decision.with_reasons(list({reason.text: reason for reason in reasons}.values()))
    return record.model_copy(update={"decision": decision.model_copy(update={"clashes": clashes})})
