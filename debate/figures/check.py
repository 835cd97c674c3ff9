"""A point's calculation, worked out and compared with the figure that the proposal states."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal

from ..errors import InputError
from .arithmetic import Arithmetic, parse_arithmetic
from .figure import Figure
from .inputs import StatedNumbers
from .numbers import read_numbers
from .units import currencies_in, periods_in

_MAX_ROUNDING = Decimal("0.1")
_PRECISION = Decimal("1e-12")
# The same amount as a loss, in per cent or cents, in thousands, in millions and so on.
_OTHER_UNITS = [Decimal(-1), *(Decimal(10) ** (sign * power) for power in (2, 3, 6, 9, 12) for sign in (1, -1))]


def check_figure(
    expression: str,
    claimed: str | None,
    passages: Mapping[int, str],
    language: str | None,
    *,
    whole_text: Mapping[int, str] | None = None,
) -> Figure:
    """Evaluate `expression`, and compare it with `claimed`, the figure that the proposal states for it.

    Its numbers are looked for in the cited `passages`, then in `whole_text`: every passage, by number.
    Never raises: what cannot be checked comes back with `problem` set.
    """
    left, _, right = expression.partition("=")
    claimed = (claimed or "").strip() or right.rpartition("=")[2].strip() or None
    figure = Figure(expression=expression, claimed=claimed)
    stated = StatedNumbers(passages, whole_text or {}, language)
    cited = " ".join(passages.values())
    # A model that writes Vietnamese may spell its arithmetic either way, so only the passages can settle 1.250.
    spelling = None if language == "vi" else language
    subject = "the expression"
    try:
        arithmetic = parse_arithmetic(left, spelling)
        figure.inputs = stated.inputs(arithmetic, periods_in(f"{left} {claimed} {cited}"))
        value = arithmetic.evaluate(stated.values(arithmetic))
        if claimed and claimed.endswith("%"):
            value = _as_share(value, arithmetic, claimed)
        figure.value = float(value)
        if claimed:
            subject = "the claim"
            claim = parse_arithmetic(claimed, spelling, is_claim=True)
            values = stated.values(claim)
            figure.claimed_value = float(claim.evaluate(values))
            figure.claimed_passage = stated.passage_of(values[0]) if len(values) == 1 else None
            holds = _agrees(value, claim, values)
            _check_units(left, claimed, cited, holds)
            figure.holds = holds
    except InputError as error:
        figure.problem = f"{subject} cannot be checked, as {error}"
    if not figure.problem and (unclear := next((i for i in figure.inputs if i.status == "ambiguous"), None)):
        figure.holds = None
        figure.problem = f"passage {unclear.passage} may or may not mean {unclear.text}"
    return figure


def _as_share(value: Decimal, arithmetic: Arithmetic, claimed: str) -> Decimal:
    """The result of a calculation whose claim is a percentage: both "30 / 50" and "30 / 50 * 100" are 0.6."""
    hundreds = (index for index, number in enumerate(arithmetic.numbers) if number.text in {"100", "100.0"})
    if any(re.search(rf"(?<!\*)\* n{index}\b|(?<!/ )n{index} \*(?!\*)", arithmetic.shape) for index in hundreds):
        return value / 100
    largest = max((abs(number.values[0]) for number in read_numbers(claimed)), default=0)
    if abs(value) > max(1, 10 * largest) and not any(number.is_percent for number in arithmetic.numbers):
        raise InputError("it does not say whether its numbers are percentages")  # "12 + 48" is hardly 6,000%
    return value


def _agrees(value: Decimal, claim: Arithmetic, values: list[Decimal]) -> bool:
    """Whether the claim is the value, rounded. Raises `InputError` if it fails on one reading only."""
    target, rounding = claim.evaluate(values), _rounding(claim, values)

    def is_near(reading: Decimal, allowed: Decimal) -> bool:
        allowed = min(allowed, max(abs(reading), abs(target)) * _MAX_ROUNDING)
        return abs(reading - target) <= allowed + abs(target) * _PRECISION

    if is_near(value, rounding):
        return True
    if any(is_near(value * factor, rounding) for factor in _OTHER_UNITS):
        raise InputError("it differs only in its sign or its scale, which may be a matter of wording")
    if claim.is_rough and is_near(value, abs(target)):
        raise InputError("it is a rough figure, and near the result")
    return False


def _check_units(expression: str, claimed: str, cited: str, holds: bool) -> None:
    """Raise `InputError` if the claim may be in another unit than the result: 24 months are 2 years."""
    texts = [unicodedata.normalize("NFC", text) for text in (expression, claimed, cited)]
    for units_in in (periods_in, currencies_in):
        in_expression, in_claim, in_passages = map(units_in, texts)
        in_result = in_expression or in_passages
        if in_claim and (others := in_result - in_claim):
            raise InputError(f"it is in {min(in_claim)}, and the result may be in {min(others)}")
        if units_in is periods_in and in_claim and not in_result and not holds:
            raise InputError(f"nothing says that the result is in {min(in_claim)}")


def _rounding(claim: Arithmetic, values: list[Decimal]) -> Decimal:
    """How far the true value may be from a claim that was honestly rounded."""
    target = claim.evaluate(values)
    steps = [n.step * value / n.values[0] if value else n.step for n, value in zip(claim.numbers, values, strict=True)]
    if len(values) == 1:
        if steps[0] < claim.numbers[0].scale:
            return steps[0] / 2
        # Zeros that end a whole number may be rounding, but its first two digits are taken as meant.
        zeros = min(int(target.normalize().as_tuple().exponent), target.adjusted() - 1)
        return max(steps[0], Decimal(10) ** zeros) / 2
    # In "3.5 * 20000" the 3.5 may be rounded; the whole number is exact.
    nudged = (
        claim.evaluate([*values[:index], value + steps[index] / 2, *values[index + 1 :]])
        for index, value in enumerate(values)
        if value != value.to_integral_value()
    )
    return max((abs(result - target) for result in nudged), default=Decimal(0))
