"""Where the numbers of a calculation stand in the text."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

from ..errors import InputError
from .arithmetic import Arithmetic
from .figure import FigureInput, show_number
from .numbers import Number, read_numbers

_CACHED_PASSAGES = 20_000  # Every calculation of a debate searches the same text.
_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SPELLED = re.compile(rf"(?<!ty-)\b({'|'.join(_WORDS)})\b(?! (?:hundred|thousand|[mb]illion))")
_SECTION_NUMBER = re.compile(r"^(?:#+ \d[\d.]*|\d{1,2}[.)]) ")
_SCALES = {100, 1_000, 1_000_000, 1_000_000_000}
# A factor converts time only where the text speaks of one of its periods. Elsewhere 12 may be a price.
_TIME_FACTORS = {
    7: {"weeks"},
    12: {"months", "years"},
    24: {"hours"},
    52: {"weeks"},
    60: {"hours"},
    365: {"days", "years"},
}


class StatedNumbers:
    """The numbers in the passages that a point cites, and in the rest of the text."""

    def __init__(self, cited: Mapping[int, str], whole_text: Mapping[int, str], language: str | None) -> None:
        self._cited = cited
        # For each value: whether it is only one reading of an ambiguous number, and the passage.
        self._places: dict[Decimal, tuple[bool, int]] = {}
        texts = {**whole_text, **cited}
        for passage in sorted(texts, key=lambda number: min((abs(number - own) for own in cited), default=0)):
            for values in _readings_in(texts[passage], language):
                place = (len(values) > 1, passage)
                for value in map(abs, values):
                    self._places[value] = min(self._places.get(value, place), place, key=lambda known: known[0])

    def passage_of(self, value: Decimal) -> int | None:
        """The passage nearest to the cited ones that states a value beyond doubt."""
        is_ambiguous, passage = self._places.get(abs(value), (True, None))
        return None if is_ambiguous else passage

    def values(self, arithmetic: Arithmetic) -> list[Decimal]:
        """The value of each number. Raises `InputError` if one has two readings that the text does not settle."""
        values: list[Decimal] = []
        for number in arithmetic.numbers:
            if (value := self._settle(number)) is None:
                raise InputError(f"{number.text} may be {' or '.join(show_number(float(v)) for v in number.values)}")
            values.append(value)
        return values

    def inputs(self, arithmetic: Arithmetic, periods: set[str]) -> list[FigureInput]:
        """Each number with its passage, leaving out conversions. `periods` are those that the point speaks of."""
        inputs: dict[str, FigureInput] = {}
        values = [self._settle(number) for number in arithmetic.numbers]
        for index, (number, value) in enumerate(zip(arithmetic.numbers, values, strict=True)):
            if value is None:
                inputs[number.text] = FigureInput(text=number.text, value=None, status="ambiguous")
                continue
            place = self._places.get(value)
            if f"n{index} / n{index + 1} " in f"{arithmetic.shape} " and values[index + 1] == 100:
                place = self._places.get(value / 100) or place  # 2 / 100 is the passage's 2%
            place = place or self._place_with_scale(value, values)
            passage = place[1] if place else None
            if passage in self._cited or not _converts(arithmetic, index, value, periods):
                status = "assumed" if place is None else "ambiguous" if place[0] else "stated"
                inputs[number.text] = FigureInput(text=number.text, value=float(value), status=status, passage=passage)
        return list(inputs.values())

    def _place_with_scale(self, value: Decimal, values: list[Decimal | None]) -> tuple[bool, int] | None:
        """Where a bare 3 stands as 3% or 3 million, in a calculation that itself converts by 100 or a million."""
        scaled = (value / scale if scale == 100 else value * scale for scale in sorted(_SCALES) if scale in values)
        return None if value in _SCALES else next(filter(None, map(self._places.get, scaled)), None)

    def _settle(self, number: Number) -> Decimal | None:
        """A number's only reading, or the only one that the text states beyond doubt."""
        if len(number.values) == 1:
            return number.values[0]
        stated = [value for value in number.values if self.passage_of(value) is not None]
        return stated[0] if len(stated) == 1 else None


@lru_cache(maxsize=_CACHED_PASSAGES)
def _readings_in(text: str, language: str | None) -> list[tuple[Decimal, ...]]:
    """What each number of a passage may mean."""
    text = _SECTION_NUMBER.sub("", text)
    spelled = [(Decimal(_WORDS.index(word) + 1),) for word in _SPELLED.findall(text.lower())]
    return [number.values for number in read_numbers(text, language)] + spelled


def _converts(arithmetic: Arithmetic, index: int, value: Decimal, periods: set[str]) -> bool:
    """Whether a number only changes units, as in "/ 1000", "* 12" for a year's months, or "1 - 5%"."""
    if not re.fullmatch(r"[\d.,e ]+", arithmetic.numbers[index].text) or value != int(value):
        return False
    follows, leads = (re.search(pattern, arithmetic.shape) for pattern in (rf"[*/] n{index}\b", rf"n{index} \*"))
    if value in _SCALES:
        return bool(follows or (leads and value == 100))
    return value == 1 or bool((follows or leads) and periods & _TIME_FACTORS.get(int(value), set()))
