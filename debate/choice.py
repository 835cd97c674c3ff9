"""A choice among options: one table on common terms, and a pick."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from pydantic import BaseModel

from .errors import InputError
from .figures.arithmetic import parse_arithmetic
from .funding import Money
from .record import APPROVALS, Record
from .replies import InvalidReply


class Cost(BaseModel):
    what: str
    expression: str
    """A model's arithmetic."""
    amount: Money
    """What code made of it."""


class Column(BaseModel):
    name: str
    """The option's name."""
    values: list[str]
    """One for each of the table's terms."""
    costs: list[Cost]
    total: Money | None
    """None if the option states no sums."""


class Table(BaseModel):
    terms: list[str]
    total: str
    """What the totals are, with their currency."""
    columns: list[Column]


class Choice(BaseModel):
    choice: str | None
    """The name of the pick, or None when none will do."""
    runner_up: str | None
    reason: str
    would_change: str
    """What would change the pick."""
    confidence: int
    """Of 100 careful decision-makers, how many would choose the same."""
    needs_human: bool
    needs_human_reasons: list[str]
    """`close_call`, or `doubted` if the pick's own review does not clear it, or part of any option went unread."""
    table: Table
    """With the likeliest option first."""
    reviews: dict[str, Record] = {}
    """Each option's own review, by its name."""
    warnings: list[str] = []


def column_of(name: str, values: Sequence[str], costs: Sequence[tuple[str, str]]) -> Column:
    """With each cost, given as what it is and an expression, worked out and added up."""
    worked: list[Cost] = []
    for what, expression in costs:
        try:
            arithmetic = parse_arithmetic(expression, "en")
            amount = arithmetic.evaluate([number.values[-1] for number in arithmetic.numbers])
        except InputError as error:
            raise InvalidReply(f"The expression {expression!r} cannot be worked out: {error}.") from None
        worked.append(Cost(what=what, expression=expression, amount=amount))
    total = sum((cost.amount for cost in worked), Decimal()) if worked else None
    return Column(name=name, values=list(values), costs=worked, total=total)


def choose(
    odds: Mapping[str | None, float],
    reason: str,
    would_change: str,
    table: Table,
    reviews: Mapping[str, Record],
    close_call: int,
) -> Choice:
    """The likeliest answer, where None stands for taking no option."""
    pick, *others = sorted(odds, key=lambda name: -odds[name])
    confidence = round(100 * odds[pick] / sum(odds.values()))
    is_doubted = pick is not None and (reviews[pick].pending or reviews[pick].final_verdict not in APPROVALS)
    grounds = {
        "close_call": confidence < close_call or odds[pick] == odds[others[0]],
        "doubted": is_doubted or any(map(_rests_on_less, reviews.values())),
    }
    return Choice(
        choice=pick,
        runner_up=next(filter(None, others), None) if pick else None,
        reason=reason,
        would_change=would_change,
        confidence=confidence,
        needs_human=any(grounds.values()),
        needs_human_reasons=[code for code, holds in grounds.items() if holds],
        table=table.model_copy(update={"columns": sorted(table.columns, key=lambda column: -odds[column.name])}),
        reviews=dict(reviews),
    )


def _rests_on_less(review: Record) -> bool:
    codes = {reason.code for reason in review.decision.needs_human_reasons}
    return bool(codes & {"unread", "unavailable", "degraded", "embedded_model"})
