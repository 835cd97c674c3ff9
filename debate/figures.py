"""A point's calculation, checked by code against the passages that it cites."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, ConfigDict

from .arithmetic import Arithmetic, parse_arithmetic
from .errors import InputError
from .numbers import Number, read_numbers

_MAX_ROUNDING = Decimal("0.1")
_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SPELLED = re.compile(rf"(?<!ty-)\b({'|'.join(_WORDS)})\b(?! (?:hundred|thousand|[mb]illion))")


class FigureInput(BaseModel):
    """One number that went into a calculation."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    text: str
    """As the calculation writes it."""
    value: float | None
    """What it was read as. None when the calculation's own spelling has several readings."""
    status: Literal["stated", "assumed", "ambiguous"]
    """`stated`: a cited passage has it. `assumed`: none has. `ambiguous`: it can be read in more than one way."""
    passage: int | None = None
    """The cited passage that has it, or may have it."""


class Figure(BaseModel):
    """A calculation, and what code made of it."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    expression: str
    """The arithmetic, as its author wrote it."""
    value: float | None = None
    """What it comes to. None when it could not be evaluated."""
    claimed: str | None = None
    """What it is said to equal, as written."""
    claimed_value: float | None = None
    """What the claim comes to."""
    holds: bool | None = None
    """Whether the value is the claimed one, allowing for rounding. None: nothing was claimed, or it is unverified."""
    inputs: list[FigureInput] = []
    """The expression's numbers, in order, each once."""
    problem: str | None = None
    """Why it could not be checked."""

    def describe(self) -> str:
        """One short English line, for prompts and the terminal."""
        line = _one_line(self.expression)
        if self.value is not None:
            line += f" = {_show(self.value)}"
        if self.problem:
            line += f"; unverified: {self.problem}"
        elif self.holds is not None and self.value is not None and self.claimed_value is not None:
            claimed = _show(self.claimed_value)
            rounded = " after rounding" if self.holds and claimed != _show(self.value) else ""
            line += f"; the claimed {claimed} {'holds' if self.holds else 'does not hold'}{rounded}"
        for status in ("stated", "assumed", "ambiguous"):
            if texts := [item.text for item in self.inputs if item.status == status]:
                line += f"; {status}: {', '.join(texts)}"
        return line


def check_figure(expression: str, claimed: str | None, passages: Mapping[int, str], language: str | None) -> Figure:
    """Evaluate `expression`, look for its inputs in the cited `passages`, and compare it with `claimed`.

    Never raises: what cannot be checked comes back with `problem` set.
    """
    left, _, right = expression.partition("=")
    claimed = (claimed or "").strip() or right.rpartition("=")[2].strip() or None
    figure = Figure(expression=expression, claimed=claimed)
    cited = _cited_values(passages, language)
    # A model that writes Vietnamese may spell its arithmetic either way, so only the passages can settle 1.250.
    spelling = None if language == "vi" else language
    subject = "the expression"
    try:
        arithmetic = parse_arithmetic(left, spelling)
        figure.inputs = _inputs(arithmetic, cited)
        value = arithmetic.evaluate(_values(arithmetic, cited))
        figure.value = float(value)
        if claimed:
            subject = "the claim"
            claim = parse_arithmetic(claimed, spelling)
            values = _values(claim, cited)
            target = claim.evaluate(values)
            if re.search(r"(^|\*)\s*100\s*(\*|$)", left.strip()) and claimed.endswith("%") and len(values) == 1:
                value = min(value, value / 100, key=lambda reading: abs(reading - target))  # a / b * 100 is 60%
                figure.value = float(value)
            figure.claimed_value = float(target)
            allowed = min(_rounding(claim, values), max(abs(value), abs(target)) * _MAX_ROUNDING)
            figure.holds = abs(value - target) <= allowed + abs(target) * Decimal("1e-12")
    except InputError as error:
        figure.problem = f"{subject} cannot be checked, as {error}"
    if not figure.problem and (unclear := next((i for i in figure.inputs if i.status == "ambiguous"), None)):
        figure.holds = None
        figure.problem = f"passage {unclear.passage} may or may not mean {unclear.text}"
    return figure


_Cited = dict[Decimal, tuple[bool, int]]
"""For each value in the passages: whether it is only one reading of an ambiguous number, and where it is."""


def _cited_values(passages: Mapping[int, str], language: str | None) -> _Cited:
    cited: _Cited = {}
    for passage, text in passages.items():
        found = [number.values for number in read_numbers(text, language)]
        found += [(Decimal(_WORDS.index(word) + 1),) for word in _SPELLED.findall(text.lower())]
        for values in found:
            place = (len(values) > 1, passage)
            for value in map(abs, values):
                cited[value] = min(place, cited.get(value, place))
    return cited


def _settle(number: Number, cited: _Cited) -> Decimal | None:
    """A number's only reading, or the only one that the passages state beyond doubt."""
    if len(number.values) == 1:
        return number.values[0]
    stated = [value for value in number.values if value in cited and not cited[value][0]]
    return stated[0] if len(stated) == 1 else None


def _values(arithmetic: Arithmetic, cited: _Cited) -> list[Decimal]:
    values: list[Decimal] = []
    for number in arithmetic.numbers:
        if (value := _settle(number, cited)) is None:
            raise InputError(f"{number.text} may be {' or '.join(_show(float(v)) for v in number.values)}")
        values.append(value)
    return values


def _inputs(arithmetic: Arithmetic, cited: _Cited) -> list[FigureInput]:
    inputs: dict[str, FigureInput] = {}
    values = [_settle(number, cited) for number in arithmetic.numbers]
    for index, (number, value) in enumerate(zip(arithmetic.numbers, values, strict=True)):
        if value is None:
            inputs[number.text] = FigureInput(text=number.text, value=None, status="ambiguous")
            continue
        place = cited.get(value)
        if f"n{index} / n{index + 1} " in f"{arithmetic.shape} " and values[index + 1] == 100:
            place = place or cited.get(value / 100)  # 2 / 100 is the passage's 2%
        status = "assumed" if place is None else "ambiguous" if place[0] else "stated"
        passage = place[1] if place else None
        inputs[number.text] = FigureInput(text=number.text, value=float(value), status=status, passage=passage)
    return list(inputs.values())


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


def _show(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".") if 1 <= abs(value) < 1e18 else f"{value:.4g}"


def _one_line(text: str) -> str:
    text = " ".join("".join(c if c.isprintable() else " " for c in text[:1000]).split())
    return text if len(text) <= 120 else f"{text[:119]}…"
