"""Paragraphs, bullets, headings and table rows, rebuilt from where a page's characters stand."""

import re
import unicodedata
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from .lines import one_line, table_row

_BULLET = re.compile(r"[•◦▪■●○‣·\ue000-\uf6ff\ufffd]\s*|[-–*]\s+")
_NUMBERED = re.compile(r"\(?(\d{1,2}|[a-z])[.)](\s|$)")
_UNSPACED = re.compile("[ก-๛\u3000-\u9fff]{2}")


class Glyph(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float


@dataclass
class _Cell:
    text: str
    left: float
    right: float


@dataclass
class _Line:
    cells: list[_Cell]
    baseline: float
    size: float


def page_lines(glyphs: list[Glyph]) -> list[str]:
    lines = _with_whole_cells(_lines(glyphs))
    if not lines:
        return []
    body_size = median(glyph.size for glyph in glyphs)
    margin = max(line.cells[-1].right for line in lines)
    result: list[str] = []
    columns: list[_Cell] = []
    for index, line in enumerate(lines):
        text = line.cells[0].text
        if len(line.cells) > 1:
            columns = max(line.cells, columns, key=len)
            result.append(table_row(_in_columns(line.cells, columns)))
            continue
        columns = []
        if index and _wraps(lines[index - 1], line, margin):
            result[-1] = _joined(result[-1], text)
        elif bullet := _BULLET.match(text):
            result.append(f"- {text[bullet.end() :]}")
        else:
            result.append(f"# {text}" if line.size > body_size * 1.15 else text)
    return result


def _lines(glyphs: list[Glyph]) -> list[_Line]:
    """Split where the baseline moves. A small gap is a space, and a wide one starts a table's next cell."""
    lines: list[_Line] = []
    column_starts: set[float] = set()
    for glyph in (glyph for glyph in glyphs if glyph.text):
        if lines and unicodedata.category(glyph.text[0]) == "Mn":  # accents are placed freely
            cell = lines[-1].cells[-1]
            cell.text, cell.right = cell.text + glyph.text, max(cell.right, glyph.right)
        elif lines and abs(glyph.baseline - lines[-1].baseline) < max(lines[-1].size, glyph.size) * 0.6:
            _extend(lines[-1], glyph, column_starts)
        elif not glyph.text.isspace():
            if lines and glyph.baseline > lines[-1].baseline:
                column_starts.add(round(glyph.left, 1))
            lines.append(_Line([_Cell(glyph.text, glyph.left, glyph.right)], glyph.baseline, glyph.size))
    for cell in (cell for line in lines for cell in line.cells):
        cell.text = _whole_sara_am(one_line(cell.text))
    return lines


def _extend(line: _Line, glyph: Glyph, column_starts: set[float]) -> None:
    cell = line.cells[-1]
    gap = (glyph.left - cell.right) / max(line.size, 0.1)
    is_wide = gap > 0.9 or (gap > 0.15 and round(glyph.left, 1) in column_starts)
    if is_wide and glyph.text.isspace():
        return
    if is_wide and not (len(line.cells) == 1 and _is_marker(cell.text.strip())):
        line.cells.append(cell := _Cell("", glyph.left, glyph.right))
        column_starts.add(round(glyph.left, 1))
    elif gap > 0.15 or gap < -2:
        cell.text += " "
    elif glyph.text.isdecimal() and glyph.baseline > line.baseline + line.size * 0.2:
        # Unmarked, a footnote's number would become a digit of the figure before it.
        cell.text += "" if re.search(r"\^\d+$", cell.text[-5:]) else "^"
    cell.text += glyph.text
    cell.right, line.size = glyph.right, max(line.size, glyph.size)


def _is_marker(text: str) -> bool:
    return bool(_BULLET.fullmatch(f"{text} ") or _NUMBERED.fullmatch(text))


def _with_whole_cells(lines: list[_Line]) -> list[_Line]:
    """Tables are drawn cell by cell, so a cell of several lines goes down and the next one starts higher again."""
    rows: list[_Line] = []
    for above, line in zip([None, *lines], lines, strict=False):
        rise = (line.baseline - above.baseline) / max(line.size, 0.1) if above else 0
        left = line.cells[0].left
        if above and 0 < rise < 8 and left > above.cells[-1].right:
            while len(rows) > 1 and len(rows[-1].cells) == 1 and rows[-2].baseline < line.baseline + line.size * 0.6:
                _continue_cell(rows[-2], rows.pop())
            rows[-1].cells += line.cells
        elif -1.7 < rise < 0 and len(line.cells) == 1 and len(rows[-1].cells) > 1 and left > rows[-1].cells[-2].right:
            _continue_cell(rows[-1], line)
        else:
            rows.append(line)
    return rows


def _continue_cell(row: _Line, line: _Line) -> None:
    row.cells[-1].text = _joined(row.cells[-1].text, line.cells[0].text)


def _in_columns(cells: list[_Cell], columns: list[_Cell]) -> list[str]:
    """An empty cell draws nothing, so a short row's cells are placed under the nearest of the fullest row above."""
    places = [
        min(range(len(columns)), key=lambda i: max(columns[i].left - cell.right, cell.left - columns[i].right))
        for cell in cells
    ]
    if places != sorted(set(places)):
        return [cell.text for cell in cells]
    return [cells[places.index(i)].text if i in places else "" for i in range(len(columns))]


def _wraps(above: _Line, line: _Line, margin: float) -> bool:
    """Whether `line` goes on from the one above because its first word did not fit there."""
    before, text = above.cells[0], line.cells[0].text
    if len(above.cells) > 1 or _BULLET.match(text) or _NUMBERED.match(text) or re.match(r"[A-ZĐ][\w ]{1,20}: ", text):
        return False
    is_next = 0 < above.baseline - line.baseline < line.size * 1.7 and abs(above.size - line.size) < line.size * 0.1
    first_word = (min(len(text.partition(" ")[0]), 12) + 1) * line.size * 0.6
    is_full = before.right + first_word > margin and before.right - before.left > line.size * 15
    starts_anew = before.text.endswith((".", "!", "?", ":")) and not text[:1].islower()
    return is_next and is_full and not starts_anew


def _joined(start: str, rest: str) -> str:
    is_glued = _UNSPACED.match(start[-1:] + rest[:1]) or re.fullmatch(r"\w-", start[-2:])
    return start + rest if is_glued else f"{start} {rest}"


def _whole_sara_am(text: str) -> str:
    """Thai ำ is drawn as two glyphs, with any tone mark between them."""
    return re.sub("\u0e4d([\u0e48-\u0e4b]?)\u0e32|\u0e33\u0e32", lambda parts: f"{parts[1] or ''}\u0e33", text)
