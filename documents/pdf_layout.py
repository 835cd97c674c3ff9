"""Paragraphs, bullets and headings, rebuilt from where a page's text stands. Distances are in font sizes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

from .lines import is_amount, one_line, raised, table_lines
from .omissions import Omissions
from .pdf_characters import SPACE
from .pdf_drawing import Box
from .pdf_tables import Line, aligned_grid, columns_of, joined, lines_up, overlap, ruled_tables
from .pdf_text import CELL_GAP, Piece

_BULLET = re.compile(r"[•◦▪■●○‣·\ue000-\uf6ff\ufffd]\s*|[-–*]\s+")
_NUMBERED = re.compile(r"(\(?(\d{1,2}(\.\d{1,2})*|[a-zA-Zก-ฮ]|[ivx]{2,4}|[IVX]{2,4})[.)]|[☐☒☑])(\s|$)")
_SAME_LINE, _NEXT_LINE, _DOUBLE_SPACED = 0.6, 1.7, 2.5
_TALLEST_CELL = 8
_HEADING_SIZE = 1.15
_HEADING_LEVELS = 7  # between the size of the body and twice that
_PROSE_CHARS = 20


def page_lines(
    pieces: list[Piece], answers: list[Piece], rules: list[Box], dots: list[Box], place: str, omissions: Omissions
) -> list[str]:
    """`pieces` are in the order they are drawn, which is reading order for word processors and browsers."""
    for is_hidden, run in groupby(pieces, lambda piece: piece.is_hidden):
        if is_hidden:
            omissions.hide(_text_of(list(run)))
    slanted = [one_line(piece.text) for piece in pieces if piece.is_slanted and not piece.is_hidden]
    pieces = _with_fractions(_in_reading_order([piece for piece in pieces if not piece.is_slanted], answers), rules)
    if not pieces:
        return slanted
    for piece in pieces:
        if any(0 < piece.left - x < 2 * piece.size and abs(y - piece.baseline) < piece.size / 2 for _, y, x, _ in dots):
            piece.text = f"• {piece.text}"
    body_size = median(piece.size for piece in pieces for _ in range(len(piece.text) // 5 + 1))
    lines: list[str] = []
    for inside, grid in ruled_tables(pieces, rules):
        if grid:
            lines += table_lines([_text_of(cell) if isinstance(cell, list) else cell for cell in row] for row in grid)
            continue
        for is_table, block in _blocks(_with_whole_cells(_lines(inside))):
            cells = [line[0] for line in block]
            lines += _table(block, body_size, place, omissions) if is_table else _paragraphs(cells, body_size)
    return [_whole_sara_am(one_line(line.replace("~~~~", "").replace("~~ ~~", " "))) for line in lines + slanted]


def _in_reading_order(pieces: list[Piece], answers: list[Piece]) -> list[Piece]:
    """The visible pieces, with what was added afterwards, such as answers and corrections, moved to its place."""
    covered = [piece for piece in pieces if piece.is_hidden]
    shown = list(_once_each(piece for piece in pieces if not piece.is_hidden))
    jumps = [index for index, (a, b) in enumerate(pairwise(shown), 1) if b.baseline > a.baseline + a.size]
    if jumps:
        earlier, last = shown[: jumps[-1]], shown[jumps[-1] :]
        labels = [piece for piece in earlier if piece.text.endswith((":", "_"))]
        added = [
            piece
            for piece in last
            if any(_is_level(piece, label) and label.left < piece.left for label in labels)
            or any(_is_level(piece, old) and old.left < piece.right and piece.left < old.right for old in covered)
        ]
        if len(added) * 2 > len(last):
            shown, answers = earlier, last + answers
    for answer in answers:
        level = [index for index, piece in enumerate(shown) if _is_level(answer, piece)]
        before = [index for index in level if shown[index].left < answer.left]
        above = [index for index, piece in enumerate(shown) if piece.baseline > answer.baseline]
        if level:
            index = max(before, key=lambda index: shown[index].left) + 1 if before else level[0]
            shown.insert(index, replace(answer, baseline=shown[level[0]].baseline, size=shown[level[0]].size))
        else:
            shown.insert(min(reversed(above), key=lambda index: shown[index].baseline, default=-1) + 1, answer)
    return shown


def _once_each(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Text is made bold by printing it again. PDFium drops a copy only if it follows closely."""
    seen: dict[tuple[str, int], list[Piece]] = {}
    for piece in pieces:
        alike = seen.setdefault((piece.text, round(piece.baseline / piece.size)), [])
        if all(abs(piece.left - other.left) + abs(piece.baseline - other.baseline) > 1 for other in alike):
            alike.append(piece)
            yield piece


def _is_level(a: Piece, b: Piece) -> bool:
    return abs(a.baseline - b.baseline) < max(a.size, b.size) * _SAME_LINE


def _with_fractions(pieces: list[Piece], rules: list[Box]) -> list[Piece]:
    """Two pieces centred above and below a line of their own width become (a)/(b)."""
    result = pieces[:1]
    for under in pieces[1:]:
        over, slack = result[-1], under.size / 2
        left, right = min(over.left, under.left), max(over.right, under.right)
        is_stacked = abs(over.left + over.right - under.left - under.right) < slack
        for x0, y, x1, _ in rules if is_stacked and over.baseline - under.baseline < 2 * under.size else ():
            if under.baseline < y < over.baseline - over.size * 0.2 and abs(x0 - left) + abs(x1 - right) < slack:
                text = f"({over.text})/({under.text})"
                result[-1] = replace(over, text=text, left=x0, right=x1, baseline=y - slack / 2)
                break
        else:
            result.append(under)
    return result


def _text_of(pieces: list[Piece]) -> str:
    text = ""
    for line in _lines(pieces) if len(pieces) != 1 else [pieces]:
        text = joined(text, " ".join(cell.text for cell in line))
    return text.strip()


def _lines(pieces: list[Piece]) -> list[Line]:
    """Split where the baseline moves. A small gap is a space, and a wide one starts a table's next cell."""
    rows: list[list[Piece]] = []
    for before, piece in zip([None, *pieces], pieces, strict=False):
        is_accent = unicodedata.category(piece.text[0]) == "Mn"  # accents are placed freely
        if before and (is_accent or _is_level(before, piece) or _is_level(rows[-1][0], piece)):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    column_starts: set[float] = set()
    lines: list[Line] = []
    justified = [_is_justified(row, rows[max(n - 1, 0) : n] + rows[n + 1 : n + 2]) for n, row in enumerate(rows)]
    for row, is_prose in zip(rows, justified, strict=True):
        lines.append(line := row[:1])
        for before, piece in pairwise(row):
            cell = line[-1]
            gap = (piece.left - cell.right) / max(cell.size, 0.1)
            is_lined_up = gap > SPACE and round(piece.left, 1) in column_starts and not piece.follows_space
            if (gap > CELL_GAP or is_lined_up) and not is_prose and not _is_marker(cell.text):
                line.append(piece)
                continue
            is_raised = piece.baseline > before.baseline + before.size * 0.2 and piece.size < before.size
            if gap > SPACE * (2 if is_raised else 1) or gap < -2 or piece.follows_space:
                cell.text += f" {piece.text}"
            else:
                cell.text += raised(piece.text) if is_raised else piece.text
            cell.right, cell.size = max(cell.right, piece.right), max(cell.size, piece.size)
        column_starts |= {round(cell.left, 1) for cell in line}
    return lines


def _is_justified(row: list[Piece], neighbours: list[list[Piece]]) -> bool:
    """Whether a line is words spread evenly to the margin. A table's cells line up with those above or below."""
    gaps = [gap for a, b in pairwise(row) if (gap := b.left - a.right) > a.size * SPACE]
    if not gaps or max(gaps) < row[0].size * CELL_GAP or any(" " in piece.text for piece in row):
        return False
    if sum(gap < min(gaps) + row[0].size / 4 for gap in gaps) * 3 < len(gaps) * 2:
        return False
    is_words = sum(piece.text[0].isupper() or is_amount(piece.text) for piece in row[1:]) * 2 < len(row)
    for other in neighbours:
        over_figures = [a for a in row[1:] for b in other[1:] if is_amount(b.text) and overlap(a, b)]
        if len(over_figures) + sum(abs(a.left - b.left) < 0.5 for a in row[1:] for b in other[1:]) >= len(row) - 1:
            return False
    flush = [
        (abs(row[0].left - other[0].left) < 1) + (abs(row[-1].right - other[-1].right) < 1) for other in neighbours
    ]
    is_in_paragraph = any(sides == 2 and len(other) != len(row) for sides, other in zip(flush, neighbours, strict=True))
    return (is_words and any(flush)) or (is_in_paragraph and not is_amount(row[-1].text))


def _is_marker(text: str) -> bool:
    return bool(_BULLET.fullmatch(f"{text} ") or _NUMBERED.fullmatch(text))


def _with_whole_cells(lines: list[Line]) -> list[Line]:
    """Tables are drawn cell by cell, so a cell of several lines goes down and the next one starts higher again."""
    rows: list[Line] = []
    for above, line in zip([None, *lines], lines, strict=False):
        first = line[0]
        rise = (first.baseline - above[-1].baseline) / max(first.size, 0.1) if above else 0
        if above and 0 < rise < _TALLEST_CELL and first.left > above[-1].right:
            rows[-1] += line
        elif -_NEXT_LINE < rise < 0 and _goes_on(rows[-1], first) and (len(line) == 1 or _rises(line)):
            _continue_cell(rows[-1][-1], first)
            rows[-1] += line[1:]
        else:
            rows.append(line)
        while len(rows) > 1 and _starts_above(rows[-1], rows[-2]):
            first, *rest = rows.pop()
            _continue_cell(rows[-1][0], first)
            rows[-1] += rest
    return rows


def _rises(row: Line) -> bool:
    return row[1].baseline > row[0].baseline + row[0].size / 4


def _starts_above(row: Line, above: Line) -> bool:
    """Whether a lone line above a row is more of its first cell: the next cell stands level with it, or halfway."""
    if len(above) > 1 or len(row) < 2 or above[0].right > row[1].left:
        return False
    return _rises(row) and 0 < above[0].baseline - row[0].baseline < row[0].size * _NEXT_LINE


def _goes_on(row: Line, piece: Piece) -> bool:
    """Whether a lone piece is more of the row's last cell. One figure under another is a row of its own."""
    is_under = len(row) > 1 and row[-2].right < piece.left < row[-1].right
    return is_under and not (is_amount(piece.text) and (is_amount(row[-1].text) or len(row[-1].text) < _PROSE_CHARS))


def _continue_cell(cell: Piece, more: Piece) -> None:
    cell.text, cell.right = joined(cell.text, more.text), max(cell.right, more.right)


def _blocks(lines: list[Line]) -> Iterator[tuple[bool, list[Line]]]:
    """Runs of lines, and whether each has columns. A lone cell that keeps to one column stays among them."""
    in_columns: list[bool] = []
    last: Line = []
    for index, line in enumerate(lines):
        cell = line[0]
        is_near = bool(last) and 0 < lines[index - 1][0].baseline - cell.baseline < cell.size * _DOUBLE_SPACED
        is_between = any(lines_up(last, later) for later in lines[index + 1 : index + 3])
        stays = is_near and (cell.left > last[0].right or (is_between and cell.right < last[1].left))
        last = line if len(line) > 1 else last if stays else []
        in_columns.append(bool(last))
    for is_table, run in groupby(zip(in_columns, lines, strict=True), lambda pair: pair[0]):
        yield is_table, [line for _, line in run]


def _table(block: list[Line], body_size: float, place: str, omissions: Omissions) -> list[str]:
    plain = [" ".join(cell.text for cell in line) for line in block]
    columns = columns_of(block)
    if columns and all(map(_is_prose, columns)):
        return [text for column in columns for text in _paragraphs(column, body_size)]
    is_stray_gap = len(block) == 1 and not any(is_amount(cell.text) for cell in block[0]) and len(block[0]) < 3
    is_form = all(len(line) <= 2 and line[0].text.endswith(":") for line in block)
    if is_stray_gap or is_form:
        return plain
    if grid := aligned_grid(block):
        return list(table_lines(grid))
    omissions.add("has tables or columns whose layout could not be told, and which were read as plain lines", place)
    return plain


def _is_prose(column: list[Piece]) -> bool:
    """Whether most of a column's lines are long, and many go on from the line above."""
    if len(column) == 1:
        return len(column[0].text) > 4 * _PROSE_CHARS
    widths = [cell.right - cell.left for cell in column]
    goes_on = sum(cell.text[0].isalpha() and not cell.text[0].isupper() for cell in column[1:])
    is_full = median(len(cell.text) for cell in column) > _PROSE_CHARS and median(widths) > max(widths) * 0.75
    return is_full and goes_on * 2 >= len(column) - 1


def _paragraphs(cells: list[Piece], body_size: float) -> list[str]:
    result: list[str] = []
    for index, cell in enumerate(cells):
        if index and _wraps(cells, index):
            result[-1] = joined(result[-1], cell.text)
        elif bullet := _BULLET.match(cell.text):
            result.append(f"- {cell.text[bullet.end() :]}")
        else:
            marks = "#" * max(_HEADING_LEVELS - round(_HEADING_LEVELS * (cell.size / body_size - 1)), 1)
            result.append(f"{marks} {cell.text}" if cell.size > body_size * _HEADING_SIZE else cell.text)
    return result


def _wraps(cells: list[Piece], index: int) -> bool:
    """Whether a line goes on from the one above because its first word did not fit there."""
    above, line = cells[index - 1 : index + 1]
    text, is_lower = line.text, line.text[0].islower()
    if _BULLET.match(text) or _NUMBERED.match(text) or re.match(r"[A-ZĐ][\w ]{1,20}: ", text):
        return False
    if abs(above.size - line.size) > line.size * 0.1 or (above.text.endswith((".", "!", "?", ":")) and not is_lower):
        return False
    if is_lower and line.left > above.right and line.baseline > above.baseline:  # the top of the next column
        return True
    near = [other for other in cells[max(index - 4, 0) : index + 3] if overlap(other, above)]
    is_flowing = sum(other.text[0].islower() for other in near) >= max(len(near) / 3, 1)
    if not 0 < above.baseline - line.baseline < line.size * (_DOUBLE_SPACED if is_flowing else _NEXT_LINE):
        return False
    margin = max(other.right for other in [above, *(near if is_flowing else cells)] if other.left <= above.right)
    first_word = (len(text.partition(" ")[0][:20]) + 1) * line.size * 0.6
    return above.right + first_word > margin and margin - above.left > line.size * (9 if is_flowing else 15)


def _whole_sara_am(text: str) -> str:
    """Thai ำ is drawn as two glyphs, with any tone mark between them."""
    return re.sub("\u0e4d([\u0e48-\u0e4b]?)\u0e32|\u0e33\u0e32", lambda parts: f"{parts[1] or ''}\u0e33", text)
