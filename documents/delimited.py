"""CSV and TSV, with any delimiter."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from .files import MAX_FILE_BYTES
from .headers import HEADER_SEARCH_ROWS, as_table, find_header, is_form
from .lines import tidy
from .rows import RawRow, Table

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\ud800"  # no decoded text has it


def delimited_table(text: str, wanted: Collection[str]) -> Table:
    """Read with the delimiter that gives the best header. Counting delimiters would be misled by prose."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    lines = io.StringIO(re.sub(r"\A(\s*)sep=.(?=\n)", r"\1", text)).readlines()  # without Excel's hint
    headers = {
        delimiter: header
        for delimiter in _DELIMITERS
        if (header := find_header(list(islice(_rows(lines, delimiter), HEADER_SEARCH_ROWS)), wanted))
    }
    if not headers:
        return as_table(list(_rows(lines, _NO_DELIMITER)), wanted)
    delimiter = max(headers, key=lambda d: (headers[d].known, headers[d].width > 1, -headers[d].position))
    header = headers[delimiter]
    if header.width == 1 and len(next(islice(_rows(lines, delimiter), header.position, None)).cells) == 1:
        delimiter = _NO_DELIMITER  # in a single column, every comma is part of the text
    rows = list(_rows(lines, delimiter))
    if is_form(rows, wanted) or not (header := find_header(rows, wanted)):
        return as_table(rows, wanted)
    width = len(rows[header.position].cells)
    after_broken_quote = False
    for index in range(header.position + 1, len(rows)):
        row = rows[index]
        after_broken_quote = bool(row.problem) or (after_broken_quote and len(row.cells) < width)
        if not row.problem and (after_broken_quote or any(row.cells[width:])):
            problem = f"it has {len(row.cells)} cells, but the header has {width}. Check the quotes around its cells."
            rows[index] = replace(row, problem=problem)
    return as_table(rows, wanted)


def _rows(lines: list[str], delimiter: str) -> Iterator[RawRow]:
    """Rows that are not empty. A broken quote spoils its own row, and reading goes on from the next line."""
    start = 0
    while start < len(lines):
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells, problem, length = next(reader), None, reader.line_num
        except csv.Error:
            cells, length = next(csv.reader([lines[start]], delimiter=delimiter, skipinitialspace=True)), 1
            is_open = lines[start].count('"') % 2
            problem = 'a quote is not closed. Close it, and write a quote inside a cell as "".' if is_open else None
        if any(cells := [tidy(cell) for cell in cells]) or problem:
            yield RawRow(f"line {start + 1}", cells, problem)
        start += length
