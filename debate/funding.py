"""Sharing a budget. A model says what each approval gains, and code ranks and funds them."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainSerializer

from .errors import InputError
from .figures.numbers import read_numbers
from .figures.units import UNIT, currencies_in, periods_in
from .record import Clash
from .settings import Text

Money = Annotated[Decimal, PlainSerializer(float, when_used="json")]
"""Exact in sums, and a plain number in JSON."""


class Worth(BaseModel, allow_inf_nan=False):
    reason: Text
    gain: float
    """What it brings in or saves, before its own amount is taken off."""
    sure: float = Field(ge=0, le=100)


class Place(BaseModel):
    id: str
    """Its debate's id."""
    rank: int
    amount: Money
    reason: str
    waits: Literal["too_dear", "would_clash"] | None
    """None if it is funded."""


class Allocation(BaseModel):
    budget: Money
    left: Money
    places: list[Place]
    """Best first."""
    unclear: dict[str, str] = {}
    """By debate id, the amounts that could not be read. They have no place."""


def read_amount(typed: str) -> Decimal | None:
    """One sum of money, with nothing beside it but a currency. None if it could be taken in two ways."""
    text = unicodedata.normalize("NFC", typed)
    match read_numbers(text):
        case [number] if len(number.values) == 1 and number.values[0] >= 0 and not number.is_percent:
            rest = text[: number.start] + text[number.end :]
            is_plain = all(map(currencies_in, UNIT.findall(rest))) and re.fullmatch(r"\s*", UNIT.sub("", rest))
            return number.values[0] if is_plain and not periods_in(rest) else None
        case _:
            return None


def read_budget(typed: str) -> Decimal:
    if not (budget := read_amount(typed)):
        raise InputError(f"The budget {typed!r} is unclear. Write one sum above 0, such as 1200000 or $1.2m.")
    return budget


def read_amounts(typed: Mapping[str, str], budget: str) -> dict[str, Decimal]:
    """The clear ones. Code converts no currency: where they differ, only the budget's own is clear."""
    currencies = currencies_in(budget) or currencies_in(" ".join(typed.values()))
    allowed = currencies if len(currencies) == 1 else set[str]()
    read = {name: read_amount(text) for name, text in typed.items() if currencies_in(text) <= allowed}
    return {name: amount for name, amount in read.items() if amount is not None}


def allocate(
    budget: Decimal,
    amounts: Mapping[str, Decimal],
    worth: Mapping[str, Worth],
    clashes: Sequence[Clash],
    going_ahead: Collection[str],
) -> Allocation:
    """Fund down the list, passing over whatever does not fit or would make a clash. Ties keep the order of `worth`."""

    def merit(name: str) -> tuple[bool, float]:
        likely = worth[name].gain * worth[name].sure
        return not amounts[name], likely / float(amounts[name] or 1)

    left, places, ahead = budget, list[Place](), set(going_ahead)
    for rank, name in enumerate(sorted(worth, key=merit, reverse=True), 1):
        would_clash = any(_is_made_by(name, ahead, clash) for clash in clashes)
        waits = "would_clash" if would_clash else "too_dear" if amounts[name] > left else None
        places.append(Place(id=name, rank=rank, amount=amounts[name], reason=worth[name].reason, waits=waits))
        if not waits:
            left -= amounts[name]
            ahead.add(name)
    return Allocation(budget=budget, left=left, places=places)


def _is_made_by(name: str, ahead: Collection[str], clash: Clash) -> bool:
    """Whether one more going ahead makes the clash happen, which may take fewer than all of its members."""
    going = [one for one in clash.members if one.id == name or one.id in ahead]
    if len(going) < 2 or all(one.id != name for one in going):
        return False
    is_over = clash.limit is not None and sum(one.amount or 0 for one in going) > clash.limit
    return len(going) == len(clash.members) or clash.kind == "twice" or is_over
