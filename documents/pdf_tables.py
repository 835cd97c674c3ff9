"""A PDF does not say where its table cells are. They are found from its ruled lines, or else from alignment."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, pairwise

from .lines import Merged, is_amount
from .pdf_drawing import Box
from .pdf_text import Piece

Line = list[Piece]
"""A piece for each cell."""
Grid = list[list[list[Piece] | Merged]]

_SLACK = 3  # points by which lines may miss each other
_UNSPACED = re.compile("[ก-๛\u3000-\u9fff]{2}")


def joined(start: str, rest: str) -> str:
    """A line and the next. Thai has no spaces between words."""
    is_glued = _UNSPACED.match(start[-1:] + rest[:1]) or re.fullmatch(r"\w-", start[-2:])
    return start + rest if is_glued else f"{start} {rest}"


def overlap(a: Piece, b: Piece) -> bool:
    return a.left < b.right and b.left < a.right


def lines_up(row: Line, other: Line) -> bool:
    """Whether two rows have cells that share a side or a middle, beyond their first."""
    sides = ((a.left - b.left, a.right - b.right) for a in row[1:] for b in other[1:])
    return any(min(abs(left), abs(right), abs(left + right)) < 1 for left, right in sides)


def ruled_tables(pieces: list[Piece], rules: list[Box]) -> Iterator[tuple[list[Piece], Grid | None]]:
    """The page as runs of pieces, each with its grid if it is a table with lines around its cells."""
    upright = sorted(rule for rule in rules if rule[3] - rule[1] > rule[2] - rule[0])
    level = sorted((rule for rule in rules if rule[3] - rule[1] <= rule[2] - rule[0]), key=lambda rule: rule[1])
    boxes = [_box_around(piece, upright, level) if upright else None for piece in pieces]
    spans: list[list[float]] = []  # the bottom and top of each table: upright lines that touch belong to one
    for _, bottom, _, top in sorted(upright, key=lambda rule: rule[1]):
        if spans and bottom < spans[-1][1] + _SLACK:
            spans[-1][1] = max(spans[-1][1], top)
        else:
            spans.append([bottom, top])
    tables: dict[int, dict[Box, list[Piece]]] = {}
    numbers = [
        bisect(spans, [piece.baseline + piece.size * 0.3]) if box else 0
        for piece, box in zip(pieces, boxes, strict=True)
    ]
    for piece, box, number in zip(pieces, boxes, numbers, strict=True):
        if box:
            tables.setdefault(number, {}).setdefault(box, []).append(piece)
    grids = {number: grid for number, cells in tables.items() if (grid := _grid(cells))}
    places = [number if number in grids else 0 for number in numbers]
    for number, run in groupby(zip(places, pieces, strict=True), lambda pair: pair[0]):
        if not number or number in grids:
            yield [piece for _, piece in run], grids.pop(number, None)


def _box_around(piece: Piece, upright: list[Box], level: list[Box]) -> Box | None:
    x, y = (piece.left + piece.right) / 2, piece.baseline + piece.size * 0.3
    sides = [(rule[0] + rule[2]) / 2 for rule in upright if rule[1] < y < rule[3]]
    if not 0 < (column := bisect(sides, x)) < len(sides):
        return None
    left, right = sides[column - 1], sides[column]
    # An underline or a strike does not reach the cell's side.
    floors = [(rule[1] + rule[3]) / 2 for rule in level if rule[0] < left + _SLACK < rule[2] - _SLACK]
    row = bisect(floors, y)
    return (left, floors[row - 1], right, floors[row]) if 0 < row < len(floors) else None


def _grid(cells: dict[Box, list[Piece]]) -> Grid | None:
    """None for a frame around prose, for boxes within boxes, and for rows that have no lines between them."""
    lefts, tops = _distinct([box[0] for box in cells]), _distinct([-box[3] for box in cells])
    if len(lefts) < 2 or len(tops) < 2 or any(map(_is_several_cells, cells.values())):
        return None
    places: dict[tuple[int, int], list[Piece] | Merged] = {}
    for (left, bottom, right, top), pieces in cells.items():
        rows = [row for row, edge in enumerate(tops) if bottom + _SLACK < -edge < top + _SLACK]
        columns = [column for column, edge in enumerate(lefts) if left - _SLACK < edge < right - _SLACK]
        covered = [(row, column) for row in rows for column in columns]
        if not covered or any(place in places for place in covered):
            return None
        places |= {(row, column): Merged.LEFT if row == rows[0] else Merged.UP for row, column in covered}
        places[covered[0]] = pieces
    return [[places.get((row, column), []) for column in range(len(lefts))] for row in range(len(tops))]


def _is_several_cells(pieces: list[Piece]) -> bool:
    """Whether a box holds one figure after another, and so is a column or a row."""
    return any(
        is_amount(a.text) and is_amount(b.text) and (a.baseline - b.baseline > a.size or b.left - a.right > a.size)
        for a, b in pairwise(pieces)
    )


def _distinct(edges: list[float]) -> list[float]:
    edges = sorted(edges)
    return edges[:1] + [edge for before, edge in pairwise(edges) if edge - before > _SLACK]


def aligned_grid(block: list[Line]) -> list[list[str | Merged]] | None:
    """Each cell in the column that it stands in, since an empty cell draws nothing. None if that is unclear."""
    spans = _column_spans(block)
    grid: list[list[str | Merged]] = []
    for line in block:
        grid.append(row := [""] * len(spans))
        for cell in line:
            places = _places(cell, spans)
            if not places or any(row[place] for place in places) or (len(places) > 1 and is_amount(cell.text)):
                return None
            row[places[0] : places[-1] + 1] = [cell.text, *[Merged.LEFT] * (len(places) - 1)]
    return grid


def columns_of(block: list[Line]) -> list[list[Piece]]:
    """The cells column by column, or nothing if one of them is not in exactly one."""
    spans = _column_spans(block)
    cells = [(cell, _places(cell, spans)) for line in block for cell in line]
    if any(len(places) != 1 for _, places in cells):
        return []
    return [[cell for cell, places in cells if places == [index]] for index in range(len(spans))]


def _column_spans(block: list[Line]) -> list[tuple[float, float]]:
    """The left and right of each column: those of the fullest rows, and of any cells outside them."""
    cells = sorted((cell.left, cell.right) for line in block for cell in line)
    fullest = [line for line in block if len(line) == max(map(len, block))]
    spans = [(min(c.left for c in column), max(c.right for c in column)) for column in zip(*fullest, strict=True)]
    if any(a[1] > b[0] for a, b in pairwise(spans)):  # even the fullest rows have empty cells
        spans = cells[:1]
        for left, right in cells:
            spans[-1:] = (
                [(spans[-1][0], max(spans[-1][1], right))] if left < spans[-1][1] else [spans[-1], (left, right)]
            )
    for left, right in cells:
        if right < spans[0][0] or left > spans[-1][1]:
            spans = sorted([*spans, (left, right)])
    return spans


def _places(cell: Piece, spans: list[tuple[float, float]]) -> list[int]:
    return [index for index, (left, right) in enumerate(spans) if cell.left < right and left < cell.right]
