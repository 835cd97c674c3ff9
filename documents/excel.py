"""An XLSX workbook as a table."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from ..debate.errors import InputError
from .cell_formats import shown
from .lines import tidy
from .rows import RawRow, Table, find_header, normalise_header, under_header

_MAX_ROWS = 1_048_576


def excel_tables(data: bytes, name: str, sheet: str | None, wanted: Collection[str]) -> dict[str, Table]:
    """The named sheet, or else every visible sheet that has a header, by title."""
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions, which do not matter here
        closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)) as values,
        closing(load_workbook(io.BytesIO(data), read_only=True, keep_links=False)) as formulas,
    ):
        tables: dict[str, Table] = {}
        for title in _titles(values.worksheets, name, sheet):
            rows = list(_rows(values[title], formulas[title]))
            if header := find_header(rows, wanted):
                _fill_merged(values[title], rows[header.position + 1 :])
                tables[title] = under_header(rows, header.position)
        return tables


def _titles(sheets: list[Any], name: str, sheet: str | None) -> list[str]:
    if sheet is None:
        return [each.title for each in sheets if each.sheet_state == "visible"]
    titles = [each.title for each in sheets]
    if matches := [title for title in titles if normalise_header(title) == normalise_header(sheet)]:
        return [sheet] if sheet in matches else matches[:1]
    raise InputError(f'{name} has no sheet "{sheet}". Give --sheet one of: {", ".join(titles)}.')


def _rows(values: Any, formulas: Any) -> Iterator[RawRow]:
    values.reset_dimensions()  # some exporters declare a smaller range than they fill
    formulas.reset_dimensions()
    for number, (cells, sources) in enumerate(zip(values.iter_rows(), formulas.iter_rows(), strict=True), 1):
        if number > _MAX_ROWS:
            raise ValueError("it has more rows than a sheet can")
        texts: list[str] = []
        faults: dict[int, str] = {}
        for index, (cell, source) in enumerate(zip(cells, sources, strict=True)):
            text = "" if cell.value is None else tidy(unescape(shown(cell.value, cell.number_format or "General")))
            if cell.data_type == "e":
                faults[index] = f"cell {cell.coordinate} shows {text}. Correct its formula."
            elif source.data_type == "f" and cell.value is None and cell.data_type != "str":  # "str": it gave ""
                text = source.value if isinstance(source.value, str) else "="
                faults[index] = f"cell {cell.coordinate} is a formula with no saved value. Save the file from Excel."
            texts.append(text)
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            yield RawRow(f"row {number}", texts, faults=faults)


def _fill_merged(sheet: Any, rows: list[RawRow]) -> None:
    """A cell merged down several rows is seen in each, but stored in the first. Read-only openpyxl skips merges."""
    with sheet._get_source() as source:
        ranges = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read())
    by_number = {int(row.place.split()[1]): row for row in rows}
    last = max(by_number, default=0)
    for reference in ranges:
        column, top, _, bottom = (bound or 0 for bound in range_boundaries(reference.decode()))
        if (first := by_number.get(top)) and column <= len(first.cells):
            for row in filter(None, map(by_number.get, range(top + 1, min(bottom, last) + 1))):
                row.cells.extend([""] * (column - len(row.cells)))
                row.cells[column - 1] = first.cells[column - 1]
                if column - 1 in first.faults:
                    row.faults[column - 1] = first.faults[column - 1]
