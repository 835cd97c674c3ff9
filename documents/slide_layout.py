"""The order in which a slide's shapes are read. The file has them in the order they were made."""

from collections.abc import Iterator
from itertools import groupby
from math import inf
from typing import NamedTuple

from .lines import table_row

_PADDING = 0.1  # of a box's side: neighbours often overlap by their empty edges


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def share_under(self, other: "Box") -> float:
        width = min(self.left + self.width, other.left + other.width) - max(self.left, other.left)
        height = min(self.top + self.height, other.top + other.height) - max(self.top, other.top)
        return max(width, 0) * max(height, 0) / (self.width * self.height)


class Placed(NamedTuple):
    box: Box
    lines: list[str]


def arranged(shapes: list[Placed]) -> Iterator[str]:
    """From the top, and from the left. Shapes in rows and columns are a table, since either may hold them together."""
    rows, columns = _split(shapes, across=False), _split(shapes, across=True)
    if len(rows) < 2 and len(columns) < 2:
        yield from (line for shape in sorted(shapes, key=lambda shape: shape.box.top) for line in shape.lines)
    elif len(rows) < 2:
        yield from (line for column in columns for line in arranged(column))
    else:
        for is_wide, run in groupby(rows, lambda row: len(_split(row, across=True)) > 1):
            band = list(run)
            yield from _grid(band) if is_wide else (line for row in band for line in arranged(row))


def _grid(rows: list[list[Placed]]) -> Iterator[str]:
    shapes = [shape for row in rows for shape in row]
    columns = _split(shapes, across=True)
    if len(rows) < 2 or len(columns) < 2:
        yield from (line for row in rows for line in arranged(row))
    elif any(line.startswith("|") for shape in shapes for line in shape.lines):  # charts or tables under headings
        yield from (line for column in columns for line in arranged(column))
    else:
        for row in rows:
            yield table_row("; ".join(arranged([shape for shape in column if shape in row])) for column in columns)


def _split(shapes: list[Placed], across: bool) -> list[list[Placed]]:
    """The groups that have a clear gap between them."""

    def extent(shape: Placed) -> tuple[float, float]:
        start, size = (shape.box.left, shape.box.width) if across else (shape.box.top, shape.box.height)
        return start + size * _PADDING, start + size * (1 - _PADDING)

    groups: list[list[Placed]] = []
    edge = -inf
    for shape in sorted(shapes, key=extent):
        start, end = extent(shape)
        if start > edge:
            groups.append([])
        groups[-1].append(shape)
        edge = max(edge, end)
    return groups
