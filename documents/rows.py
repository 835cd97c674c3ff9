"""What the table formats have in common: rows of text under a header that has to be found."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .lines import one_line, tidy

HEADER_SEARCH_ROWS = 50
_MAX_HEADER_CHARS = 200


@dataclass(frozen=True)
class Row:
    """One row of a table."""

    place: str
    """Where a person finds it: "line 4", "row 4" or "item 4"."""
    cells: dict[str, str]
    """Its text by normalised header."""
    problem: str | None = None
    """Why the row as a whole cannot be trusted, and the fix."""
    faults: dict[str, str] = field(default_factory=dict[str, str])
    """Cells that have no readable value, by normalised header: why, and the fix."""

    def error(self, columns: Iterable[str]) -> str | None:
        """What is wrong with the row, for a caller that uses these columns."""
        return self.problem or next((self.faults[key] for key in columns if key in self.faults), None)


@dataclass(frozen=True)
class Table:
    labels: dict[str, str]
    """Each header as written, by its normalised form. A repeated header is numbered: `cost`, `cost_2`."""
    rows: list[Row]


@dataclass(frozen=True)
class RawRow:
    """A row that is not empty, before the header is known."""

    place: str
    cells: list[str]
    problem: str | None = None
    faults: dict[int, str] = field(default_factory=dict[int, str])


class Header(NamedTuple):
    """A row that may be the header. The greater of two is the likelier."""

    known: int
    fits: bool
    width: int
    position: int


def normalise_header(header: str) -> str:
    """Ignore case, spacing and a closing colon: "Human Verdict:" becomes `human_verdict`."""
    return re.sub(r"[\s_-]+", "_", tidy(header).replace("\u200b", "").casefold().strip(":* \t\n")).strip("_")


def find_header(rows: Sequence[RawRow], wanted: Collection[str]) -> Header | None:
    """The row with the most `wanted` headers; failing that, the first that is as wide as the table."""
    rows = rows[:HEADER_SEARCH_ROWS]
    widths = [sum(map(bool, row.cells)) for row in rows]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    candidates: list[Header] = []
    after_prose = False
    for position, (row, width) in enumerate(zip(rows, widths, strict=True)):
        if max(map(len, row.cells)) > _MAX_HEADER_CHARS:
            if candidates and max(candidates).known and width > 1:
                break  # this is data, and no header comes after data
            after_prose = True
        elif not row.problem:
            known = len({normalise_header(cell) for cell in row.cells if cell}.intersection(wanted))
            if known or not after_prose:
                candidates.append(Header(known, width >= (usual[0][0] if usual else 1), width, position))
    return max(candidates, key=lambda header: (header.known, header.fits), default=None)


def under_header(rows: Sequence[RawRow], position: int) -> Table:
    """The rows below the header. A column with values but no header is named by its number."""
    header, body = rows[position].cells, rows[position + 1 :]
    filled = {index for row in body if not row.problem for index, cell in enumerate(row.cells) if cell}
    labels: dict[str, str] = {}
    keys: dict[int, str] = {}
    for index in sorted(filled | {index for index, cell in enumerate(header) if cell}):
        label = one_line(header[index]).rstrip(":") if index < len(header) else ""
        label = label if normalise_header(label) else f"Column {index + 1}"
        keys[index] = free_key(normalise_header(label), labels)
        labels[keys[index]] = label
    table = Table(labels, [])
    for row in body:
        if row.cells != header:  # joined exports repeat their header
            cells = {key: row.cells[index] if index < len(row.cells) else "" for index, key in keys.items()}
            faults = {keys[index]: fault for index, fault in row.faults.items() if index in keys}
            table.rows.append(Row(row.place, cells, row.problem, faults))
    return table


def free_key(key: str, taken: Collection[str]) -> str:
    numbered = (f"{key}_{number}" for number in range(2, len(taken) + 3))
    return key if key not in taken else next(other for other in numbered if other not in taken)
