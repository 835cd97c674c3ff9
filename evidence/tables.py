"""The tables of a library or a proposal, with their numbers and dates read as people write them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from ..debate.figures.numbers import decimal_marks
from ..debate.pictures import with_readings
from ..debate.record import Subject
from ..documents.columns import TOTAL
from ..documents.excerpts import Excerpt, excerpts_of
from .dates import read_dates

Value = str | int | float | None

MOST_ROWS_BY_EYE = 20
"""A table inside a document is queried only if it is longer."""

_TOTAL = re.compile(rf"(?i)\W*({TOTAL})\W*")
_NO_VALUE = re.compile(r"(?i)|[-–—?]|n/?a|null|none|tb[cd]")
_NUMBER = re.compile(
    r"([-−(]?)((?:[A-Z]{2,3} ?)?[$€£¥₫฿]?) ?([-−(]?)(\d[\d.,]*(?: \d{3})*[\d.,]*)\)? ?([^\d()]{0,8})\)?"
)
_ISO_DATE = re.compile(r"(19|20)\d\d-\d\d-\d\d")
_DATE = re.compile(r"(\d+[/.-]\d+[/.-]\d+|\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d.*)?")
_NO_DECIMALS = re.compile(r"(?i)₫|đ|vn[dđ]")
_LABEL = re.compile(r"(?:^|; )([^:;]{1,60}): ")
_LONGEST_NUMBER = 18  # SQLite's integers hold no more digits.


class Column(NamedTuple):
    values: list[Value]
    is_number: bool = False
    unit: str = ""
    """What was written beside each number, such as "$" or "%"."""


@dataclass(frozen=True)
class Table:
    heading: str | None
    headers: list[str]
    rows: list[list[str]]
    pieces: list[int]
    """Where its rows stand among its file's passages."""

    @cached_property
    def columns(self) -> list[Column]:
        return [_column(cells, header) for header, *cells in zip(self.headers, *self.rows, strict=True)]


def tables_in(excerpts: Sequence[Excerpt]) -> list[Table]:
    """Every sheet, and each long table of a document. A row of totals is left out, or sums would count it again."""
    rows = ((at, one) for at, one in enumerate(excerpts) if one.cells)
    rows = (row for row in rows if not _TOTAL.fullmatch(next((cell for _, cell in row[1].cells if cell), "")))
    tables: list[Table] = []
    for (heading, headers), run in groupby(rows, lambda row: (row[1].heading, [label for label, _ in row[1].cells])):
        places, own = zip(*run, strict=True)
        if own[0].row or len(own) > MOST_ROWS_BY_EYE:
            tables.append(Table(heading, headers, [[cell for _, cell in one.cells] for one in own], list(places)))
    return tables


def tables_in_proposal(subject: Subject) -> list[tuple[str, Table]]:
    """The long tables of a proposal and its background. An attached sheet is there as lines of "Header: cell; …"."""
    tables: list[tuple[str, Table]] = []
    background = with_readings(subject.background or "", subject.provenance.readings)
    for name, text in (("proposal", subject.text_as_read), ("background", background)):
        sheets: list[Excerpt] = []
        for is_sheet, lines in groupby(map(_labelled_cells, text.split("\n")), lambda cells: len(cells) > 1):
            rows = list(lines) if is_sheet else []
            headers = dict.fromkeys(header for row in rows for header in row)
            sheets += (Excerpt("", cells=[(header, row.get(header, "")) for header in headers]) for row in rows)
        tables += ((name, table) for table in tables_in(sheets) + (tables_in(excerpts_of(text)) if "|" in text else []))
    return tables


def _labelled_cells(line: str) -> dict[str, str]:
    labels = list(_LABEL.finditer(line)) if _LABEL.match(line) else []
    return {one[1]: line[one.end() : after and after.start()] for one, after in pairwise([*labels, None]) if one}


def _column(cells: Sequence[str], header: str) -> Column:
    """Dates or numbers, if most cells are. Any other cell stays as it was written."""
    texts = [None if _NO_VALUE.fullmatch(cell.strip()) else cell.strip() for cell in cells]
    filled = list(filter(None, texts))
    if 2 * sum(bool(_DATE.fullmatch(text)) for text in filled) > len(filled):
        is_iso = all(map(_ISO_DATE.fullmatch, filled))
        return Column([*(texts if is_iso else read_dates([text or "" for text in texts]))])
    found = {text: parts for text in filled if (parts := _NUMBER.fullmatch(text))}
    is_code = any(re.match(r"0\d", parts[4]) or len(parts[4]) > _LONGEST_NUMBER for parts in found.values())
    if is_code or 2 * sum(text in found for text in filled) <= len(filled):
        return Column([*texts])
    units = {text: (parts[2] + parts[5]).strip() for text, parts in found.items()}
    unit = next((unit for unit, _ in Counter(map(units.get, filled)).most_common() if unit), "")
    mark = _decimal_mark([parts[4] for parts in found.values()], f"{unit} {header}")
    numbers = {text: _number(parts, mark) for text, parts in found.items() if units[text] in (unit, "")}
    return Column([text if (number := numbers.get(text or "")) is None else number for text in texts], True, unit)


def _decimal_mark(figures: list[str], unit: str) -> str:
    """What 1.200 means is told from the column's other figures, or else from its currency."""
    usual = "," if _NO_DECIMALS.search(unit) and any("." in figure for figure in figures) else "."
    return next(decimal_marks(figures), usual)


def _number(parts: re.Match[str], mark: str) -> int | float | None:
    whole, _, decimals = parts[4].partition(mark)
    if not re.fullmatch(r"\d+|\d{1,3}(\D\d{2,3})*\D\d{3}", whole) or not re.fullmatch(r"\d*", decimals):
        return None
    digits = ("-" if parts[1] or parts[3] else "") + re.sub(r"\D", "", whole)
    return float(f"{digits}.{decimals}") if decimals else int(digits)
