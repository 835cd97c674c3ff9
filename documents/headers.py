"""Rows as a table: finding the header, and the labels and units that people put around it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from typing import NamedTuple

from .columns import ANSWERS, FORM_LABELS, ID_HEADERS, KNOWN_HEADERS, PROPOSAL_HEADERS, TITLE_HEADERS
from .lines import is_amount, one_line
from .rows import RawRow, Row, Table, free_key, normalise_header

HEADER_SEARCH_ROWS = 50
_MAX_HEADER_CHARS = 200
_MAX_LABEL_CHARS = 60
_MAX_HEADER_ROWS = 3
_LABELS = (KNOWN_HEADERS | FORM_LABELS) - ANSWERS
_GROUP_NUMBER = re.compile(r"([IVX]+|[A-Z])\.?")
_COLUMN_NUMBER = re.compile(r"\(?([A-Z]|-?\d{1,2})\)?( ?=.*)?")
_UNIT = re.compile(
    r"(?i)\b(thousands?|millions?|billions?|mn|bn|units?|dollars|euros?|pounds|baht|[km]?(usd|eur|gbp|vn[dđ]|thb)"
    r"|đơn vị|đvt|nghìn|ngàn|triệu|tỷ|đồng)\b|(?<![\d,.])000s?\b|[$€£฿₫](?!\s?[1-9])|\b[km](?=\))|หน่วย(?!งาน)|บาท|ล้าน"
)


class Header(NamedTuple):
    """A row that may be the header. The greater of two is the likelier."""

    known: int
    fits: bool
    width: int
    position: int


def find_header(rows: Sequence[RawRow], wanted: Collection[str]) -> Header | None:
    """The row with the most `wanted` headers; failing that, the first that is as wide as the table."""
    rows = rows[:HEADER_SEARCH_ROWS]
    widths = [sum(row.spans.get(index, 1) for index in row.filled) if len(row.filled) > 1 else 1 for row in rows]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    candidates: list[Header] = []
    after_prose = False
    for position, (row, width) in enumerate(zip(rows, widths, strict=True)):
        if max(map(len, row.cells)) > _MAX_HEADER_CHARS:
            if candidates and max(candidates).known and width > 1:
                break  # this is data, and no header comes after data
            after_prose = True
        elif not row.problem:
            known = len(_as_headers(row.values).intersection(wanted))
            has_corner = not row.cells[0] and width > 1  # the first column's header is often left empty
            if known or not after_prose:
                candidates.append(Header(known, width + has_corner >= (usual[0][0] if usual else 1), width, position))
    return max(candidates, key=lambda header: (header.known, header.fits), default=None)


def as_table(rows: Sequence[RawRow], wanted: Collection[str]) -> Table:
    """The rows under their header. Without one, all of the text is in `outside`."""
    header = find_header(rows, wanted)
    if is_form(rows, wanted):
        return _form(_one_pair_a_row(rows))
    if not header or (not header.known and (len(rows) == header.position + 1 or _has_values(rows[header.position]))):
        return Table(
            {},
            [],
            outside=list(rows),
            notes=[text for row in rows for text in row.comments.values()],
            omitted=[each for row in rows for each in row.omitted],
        )
    top = bottom = header.position
    keys = [index for index, cell in enumerate(rows[top].cells) if normalise_header(cell) in wanted] or [0]
    while bottom - top < _MAX_HEADER_ROWS and bottom + 2 < len(rows) and _is_subheader(rows, top, bottom + 1, keys):
        bottom += 1
    while bottom - top < _MAX_HEADER_ROWS and top and _is_group_header(rows[top - 1], rows[top], keys):
        top -= 1
    header_rows = rows[top : bottom + 1]
    repeats = [row.cells for row in header_rows]  # joined exports repeat their header
    body = [row for row in rows[bottom + 1 :] if row.cells not in repeats and (row.problem or row.text.strip("-–— :"))]
    body = body[1:] if len(body) > 1 and _numbers_the_columns(body[0]) else body
    table = Table({}, [], outside=list(rows[:top]))
    names = _labels(header_rows, keys)
    while len(body) > 1 and len(names) > 1 and _is_footnote(body[-1], body[-2], names):
        table.outside.insert(top, body.pop())
    table.units = [row.text for row in table.outside if _UNIT.search(row.text)]
    table.omitted = [each for row in [*table.outside, *header_rows] for each in row.omitted]
    _add_rows(table, names, body, header_rows)
    placed = {row.place for row in [*table.rows, *header_rows]}
    table.notes += [text for row in rows if row.place not in placed for text in row.comments.values()]
    return table


def _as_headers(cells: list[str]) -> set[str]:
    """A row's cells as normalised headers. "No" heads a column of numbers only at the start of a row."""
    names = list(map(normalise_header, cells))
    return {name for index, name in enumerate(names) if name != "no" or (index == 0 and len(names) > 1)}


def _has_values(row: RawRow) -> bool:
    """Whether a row has a figure or an answer, and so is no header."""
    cells = row.values
    is_pair = len(cells) == 2 and (is_amount(cells[1]) or cells[0].endswith("?"))
    return is_pair or not ANSWERS.isdisjoint(map(normalise_header, cells))


def _numbers_the_columns(row: RawRow) -> bool:
    """Whether a row is "(1) (2) (3)" or "A B 1 2", as official forms have under their header."""
    marks = [match[1].lstrip("-") for match in map(_COLUMN_NUMBER.fullmatch, row.values) if match]
    return len(marks) == len(row.values) > 1 and marks[:2] in (["1", "2"], ["A", "B"], ["A", "1"])


def _is_subheader(rows: Sequence[RawRow], top: int, position: int, keys: list[int]) -> bool:
    """Whether a row with no id or proposal of its own has units or labels for the figures below it."""
    header, row = rows[top], rows[position]
    own = [index for index in row.filled if row.cells[index] not in (header.at(index), "-")]
    own = [index for index in own if index not in keys or not _UNIT.fullmatch(row.cells[index])]  # its label, "Unit"
    if row.problem or any(index in keys for index in own) or any(is_amount(row.cells[index]) for index in own):
        return False
    below = rows[position + 1 : position + 1 + _MAX_HEADER_ROWS]
    return all(len(row.cells[index]) < _MAX_LABEL_CHARS for index in own) and any(
        not header.at(index) or _UNIT.search(row.cells[index]) or any(is_amount(each.at(index)) for each in below)
        for index in own
    )


def _is_group_header(row: RawRow, header: RawRow, keys: list[int]) -> bool:
    """Whether a row has labels for some of the columns under it, and is not a title."""
    labels = header.values
    is_over_columns = any(index not in keys and index and header.at(index) for index in row.filled)
    is_merged = len(row.filled) > 1 and max(row.spans.values(), default=1) > 1
    is_short = all(len(cell) < _MAX_LABEL_CHARS and not cell.endswith(":") for cell in row.cells)
    is_clear = not row.cells[0] or is_merged or len(set(labels)) < len(labels)
    return row.number + 1 == header.number and is_over_columns and is_short and is_clear and not row.problem


def _labels(header_rows: Sequence[RawRow], keys: list[int]) -> list[str]:
    """Each column's label: its cells from top to bottom, with those that reach over it from the left."""
    width = max(len(row.cells) + row.spans.get(len(row.cells) - 1, 1) - 1 for row in header_rows)
    columns: list[list[str]] = [[] for _ in range(width)]
    for depth, row in enumerate(header_rows):
        lower = header_rows[depth + 1 :]
        for index, reach in _reaches(row, lower, keys, width):
            for column in columns[index : index + reach]:
                column.append(one_line(row.cells[index]).rstrip(":"))
    for index in keys:  # "Proposal" keeps its name under a group's label
        columns[index] = [part for part in columns[index] if normalise_header(part) in KNOWN_HEADERS][-1:] or columns[
            index
        ]
    return [" ".join(dict.fromkeys(part for part in column if part != "-")) for column in columns]


def _reaches(row: RawRow, lower: Sequence[RawRow], keys: list[int], width: int) -> Iterator[tuple[int, int]]:
    """How many columns each label is for. Where nothing is merged, as in a CSV file, it reaches to the next one."""
    is_merged = any(span > 1 for span in row.spans.values())
    widest = 0
    for index in row.filled:
        reach = row.spans.get(index, 1)
        if lower and not is_merged and index not in keys and not _UNIT.fullmatch(row.cells[index].strip("()'")):
            stop = index + widest if index == row.filled[-1] and widest > 1 else width
            free = (
                n not in keys and not row.at(n) and any(each.at(n) for each in lower) for n in range(index + 1, stop)
            )
            reach = 1 + [*free, False].index(False) if any(each.at(index) for each in lower) else 1
        widest = max(widest, reach)
        yield index, reach


def _is_footnote(row: RawRow, above: RawRow, labels: list[str]) -> bool:
    """Whether a last row only names the unit. In a column of text, it must stand apart to be no proposal."""
    if len(row.filled) != 1 or not _UNIT.search(row.text):
        return False
    index = row.filled[0]
    label = normalise_header(labels[index]) if index < len(labels) and row.spans.get(index, 1) == 1 else ""
    return label not in PROPOSAL_HEADERS and (label not in TITLE_HEADERS or row.number > above.number + 1)


def _add_rows(table: Table, names: list[str], body: list[RawRow], header_rows: Sequence[RawRow]) -> None:
    """A column with values but no header is named by its number. A label for the rows under it becomes a column."""
    filled = {index for row in body if not row.problem for index in row.filled}
    filled |= {index for row in [*header_rows, *body] for index in row.comments}
    keys: dict[int, str] = {}
    for index in sorted(filled | {index for index, name in enumerate(names) if name}):
        label = names[index] if index < len(names) and normalise_header(names[index]) else f"Column {index + 1}"
        keys[index] = free_key(normalise_header(label), table.labels)
        table.labels[keys[index]] = label
    has_ids = keys.get(0) in ID_HEADERS and any(re.search(r"\d", row.cells[0]) for row in body)
    group, group_key = "", free_key("group", table.labels)
    is_counted = has_ids and any(row.cells[0].rstrip(".") == "1" for row in body)
    for row in body:
        is_label = row.spans.get(0, 1) * 2 > len(keys) > 1 or (has_ids and not re.fullmatch(r"\S*\d\S*", row.text))
        label = row.text if row.filled == [0] and is_label else _numbered_group(row) if is_counted else ""
        if label and len(label) < _MAX_LABEL_CHARS and row is not body[-1] and not row.problem:
            group, table.labels[group_key] = label, "Group"
            table.outside += [row] if len(row.filled) > 2 else []  # its sums
            continue
        cells = {key: row.at(index) for index, key in keys.items()} | ({group_key: group} if group else {})
        faults = {keys[index]: fault for index, fault in row.faults.items() if index in keys}
        comments: dict[str, str] = {}
        for index, text in (pair for each in [*header_rows, row] for pair in each.comments.items()):
            comments[keys[index]] = f"{comments.get(keys[index], '')} {text}".strip()
        table.rows.append(Row(row.place, cells, row.problem, faults, comments, row.omitted))
    for each in table.rows if group else ():
        each.cells.setdefault(group_key, "")


def _numbered_group(row: RawRow) -> str:
    """Official forms count their groups I, II or A, B, and the rows in them 1, 2."""
    is_group = _GROUP_NUMBER.fullmatch(row.cells[0]) and len(row.values) > 1 and not is_prose(row.values[1])
    return row.values[1] if is_group else ""


def is_form(rows: Sequence[RawRow], wanted: Collection[str]) -> bool:
    """Whether the labels run down the first column, each with its value beside it."""
    pairs = [row.values for row in _one_pair_a_row(rows[:HEADER_SEARCH_ROWS]) if len(row.filled) > 1]
    labels, beside = [normalise_header(pair[0]) for pair in pairs], [pair[1] for pair in pairs]
    for label, pair in zip(labels, pairs, strict=True):
        others = _as_headers(pair) - {label}
        if others & {*KNOWN_HEADERS, *wanted} or (label in KNOWN_HEADERS and others & FORM_LABELS):
            return False  # a header row
    if len(_LABELS.intersection(labels)) > 1 and KNOWN_HEADERS.intersection(labels):
        return True
    are_prose = list(map(is_prose, beside))
    is_list = all(are_prose[1:]) and not any(are_prose[:1])  # a header over proposals, of which one is about "Content"
    return not is_list and any(label in PROPOSAL_HEADERS for label in compress(labels, are_prose))


def is_prose(text: str) -> bool:
    return text.endswith(".") or len(text) > _MAX_LABEL_CHARS


def _one_pair_a_row(rows: Sequence[RawRow]) -> Sequence[RawRow]:
    """A form's rows, cut before each further label. Only a sheet with one proposal beside its label is cut."""
    cells = [pair for row in rows[:HEADER_SEARCH_ROWS] for pair in pairwise([*row.values, ""])]
    proposals = [text for label, text in cells if normalise_header(label) in PROPOSAL_HEADERS]
    if len(proposals) != 1 or not is_prose(proposals[0]):
        return rows
    return [part for row in rows for part in _pairs(row) or [row]]


def _pairs(row: RawRow) -> list[RawRow]:
    """Nothing unless each further label is a usual one, ends in a colon, or follows an empty cell."""
    values = row.values
    if len(values) < 4 or len(values) % 2 or _LABELS.intersection(map(normalise_header, values[1::2])):
        return []
    unclear = [row.cells[index] for index in row.filled[2::2] if row.cells[index - 1]]
    if not all(label.endswith(":") or normalise_header(label) in _LABELS for label in unclear):
        return []
    bounds = pairwise([0, *row.filled[2::2], max([len(row.cells), *row.comments]) + 1])
    comments = [{index: text for index, text in row.comments.items() if start <= index < end} for start, end in bounds]
    return [replace(row, cells=values[2 * n : 2 * n + 2], comments=own) for n, own in enumerate(comments)]


def _form(rows: Sequence[RawRow]) -> Table:
    """One row of labels and values. A line with no label, such as a title, has an empty one."""
    table = Table({}, [row := Row(rows[0].place, {}, next((each.problem for each in rows if each.problem), None))])
    for each in (each for each in rows if each.filled):
        first, *rest = each.values
        label = one_line(first).rstrip(":") if rest else ""
        key = free_key(normalise_header(label) or "note", table.labels)
        table.labels[key], row.cells[key] = label, " | ".join(each.cells[each.filled[0] + 1 :]).strip("| ") or first
        row.faults.update((key, fault) for fault in each.faults.values())
        row.omitted.extend(each.omitted)
        row.comments.update({key: " ".join(each.comments.values())} if each.comments else {})
        if key in PROPOSAL_HEADERS and sum(len(text.split()) > 2 or len(text) > 20 for text in rest) > 1:
            row = replace(row, problem="its labels run down the side of several proposals. Give each a row.")
    return replace(table, rows=[row])
