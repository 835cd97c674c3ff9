"""A table's dates, as ISO 8601."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, time

from dateutil import parser

from ..debate.errors import InputError

_YEAR = re.compile(r"(?<![\d.+])(?:19|2\d)\d\d(?!\d)|(?<=\d\.)(?:19|2\d)\d\d$")
_FIRST_BUDDHIST_YEAR, _BUDDHIST_OFFSET = 2400, 543
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-]\d{4}")
_MONTHS = 12
_MISSING_PARTS = datetime(2000, 1, 1)


def read_dates(cells: Sequence[str]) -> list[str | None]:
    """Each cell of a column as ISO 8601, or None if it is empty. One that cannot be told for sure is left as it is.

    Whether 03/04/2026 is in March or April is told from the column's other dates.
    """
    pairs = [(int(found[1]), int(found[2])) for cell in cells if (found := _DAY_AND_MONTH.match(cell.strip()))]
    orders = {first > _MONTHS for first, second in pairs if max(first, second) > _MONTHS}
    day_first = orders.pop() if len(orders) == 1 else None
    return [_read_date(cell.strip(), day_first) or cell.strip() or None for cell in cells]


def _read_date(cell: str, day_first: bool | None) -> str | None:
    numbers = _DAY_AND_MONTH.match(cell)
    if not _YEAR.search(cell) or (numbers and day_first is None and int(numbers[1]) != int(numbers[2])):
        return None
    try:
        western = _YEAR.sub(_western_year, cell, count=1)
        read = parser.parse(western, default=_MISSING_PARTS, dayfirst=bool(numbers and day_first))
    except (ValueError, OverflowError):
        return None
    return read.date().isoformat() if read.timetz() == time() else read.isoformat()


def _western_year(found: re.Match[str]) -> str:
    year = int(found[0])
    return str(year - _BUDDHIST_OFFSET if year >= _FIRST_BUDDHIST_YEAR else year)


def moment(date: str) -> datetime:
    """An ISO 8601 date or time, to compare with others. With no time zone, it is taken as UTC."""
    try:
        read = datetime.fromisoformat(date)
    except ValueError:
        raise InputError(f"The date {date!r} is unclear. Write dates as year, month and day: 2026-03-04.") from None
    return read if read.tzinfo else read.replace(tzinfo=UTC)
