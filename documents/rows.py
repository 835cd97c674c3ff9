"""What the table formats have in common: rows of text, by header."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ..debate.errors import InputError
from .lines import one_line, tidy
from .omissions import Omission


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
    comments: dict[str, str] = field(default_factory=dict[str, str])
    """Reviewers' comments on its cells and their headers, by normalised header."""
    omitted: list[Omission] = field(default_factory=list[Omission])

    def error(self, columns: Iterable[str]) -> str | None:
        """What is wrong with the row, for a caller that uses these columns."""
        return self.problem or next((self.faults[key] for key in columns if key in self.faults), None)


@dataclass(frozen=True)
class RawRow:
    """A row that is not empty, before the header is known."""

    place: str
    cells: list[str]
    problem: str | None = None
    faults: dict[int, str] = field(default_factory=dict[int, str])
    spans: dict[int, int] = field(default_factory=dict[int, int])
    """How many columns a cell is merged across."""
    comments: dict[int, str] = field(default_factory=dict[int, str])
    omitted: list[Omission] = field(default_factory=list[Omission])

    @property
    def number(self) -> int:
        return int(self.place.split()[1])

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell]

    @property
    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def text(self) -> str:
        return one_line(" ".join(self.cells))

    def at(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass
class Table:
    labels: dict[str, str]
    """Each header as written, by its normalised form. A repeated header is numbered: `cost`, `cost_2`."""
    rows: list[Row]
    outside: list[RawRow] = field(default_factory=list[RawRow])
    """Titles and notes above and below the rows."""
    units: list[str] = field(default_factory=list[str])
    """Those of them that name a unit, and so belong to every row."""
    notes: list[str] = field(default_factory=list[str])
    """A sheet's text boxes, and the comments that are on no one row."""
    drawn: list[str] = field(default_factory=list[str])
    """The lines of a sheet's charts."""
    hidden: dict[str, str] = field(default_factory=dict[str, str])
    """The text of hidden rows and columns, by place."""
    typed: str = ""
    """A digest of a sheet as it was typed. Its formulas' values are left out, as they follow from other sheets."""
    omitted: list[Omission] = field(default_factory=list[Omission])


def normalise_header(header: str) -> str:
    """Ignore case, spacing and a closing colon: "Human Verdict:" becomes `human_verdict`."""
    return re.sub(r"[\s_-]+", "_", tidy(header).replace("\u200b", "").casefold().strip(":* \t\n")).strip("_")


def named_sheet(titles: list[str], name: str, sheet: str | None) -> str | None:
    """The title that `--sheet` means."""
    if sheet is None or sheet in titles:
        return sheet
    if matches := [title for title in titles if normalise_header(title) == normalise_header(sheet)]:
        return matches[0]
    raise InputError(f'{name} has no sheet "{sheet}". Give --sheet one of: {", ".join(titles)}.')


def free_key(key: str, taken: Collection[str], form: str = "{}_{}") -> str:
    numbered = (form.format(key, number) for number in range(2, len(taken) + 3))
    return key if key not in taken else next(other for other in numbered if other not in taken)
