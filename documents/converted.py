"""Old Office, OpenDocument and RTF files, as anydoc converts them. Its hosted OCR is for PDFs, which never come here.

It gives hidden text as visible, runs a power into its figure, and drops comments and page headers. So these files ask
for a person, and the newer Office formats have readers of their own.
"""

from collections.abc import Collection, Iterator

import anydoc

from .headers import as_table
from .lines import Merged, lines_of, numeral, one_line, struck, symbols, table_lines
from .omissions import UNCHECKED, Omissions
from .rows import RawRow, Table, named_sheet

_UNCHECKED = f"{UNCHECKED}. Save it as DOCX, XLSX or PPTX"
_FIRST_NUMERALS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def converted_lines(data: bytes, omissions: Omissions) -> Iterator[str]:
    document = anydoc.to_document(data)
    omissions.add(_UNCHECKED, needs_human=True)
    yield from _lines(document.blocks)
    for note in document.notes:
        yield f"[note {note.id}] {' '.join(_lines(note.blocks))}"
    yield from (omissions.bitmap("", asset.data) for asset in document.assets)


def converted_tables(data: bytes, name: str, sheet: str | None, wanted: Collection[str]) -> dict[str, Table]:
    """Every visible sheet by title, the one named `sheet` first. A workbook's only sheet has no title."""
    document, omissions = anydoc.to_document(data), Omissions(name)
    omissions.add(_UNCHECKED, needs_human=True, content=b"")
    for asset in document.assets:
        omissions.bitmap("", asset.data)
    tables: dict[str, Table] = {}
    title = ""
    for block in document.blocks:
        if block.kind == "heading":
            title = one_line(_text(block.content))
        elif block.table:
            rows = [_row(number, slots, block.table) for number, slots in enumerate(block.table.grid)]
            tables[title] = as_table([row for row in rows if row.filled], wanted)
            tables[title].omitted += omissions.found
    named = named_sheet(list(tables), name, sheet) if title else None
    return dict(sorted(tables.items(), key=lambda pair: pair[0] != named))


def _row(number: int, slots: list[anydoc.CellSlot], table: anydoc.Table) -> RawRow:
    """A cell that is merged down is seen in each of its rows."""
    row = RawRow(f"row {number + 1}", [])
    for index, slot in enumerate(slots):
        cell = table.grid[slot.origin_row or 0][index].cell if slot.origin_col == index else slot.cell
        row.cells.append("\n".join(_lines(cell.blocks)) if cell else "")
        row.spans[index] = cell.col_span if cell else 1
    return row


def _lines(blocks: list[anydoc.Block]) -> Iterator[str]:
    for block in blocks:
        if block.table:
            yield from table_lines([_cell(slot, index) for index, slot in enumerate(row)] for row in block.table.grid)
        elif block.list:
            first = _FIRST_NUMERALS.get(block.list.marker, "1")
            for number, item in enumerate(block.list.items, block.list.start):
                marker = "-" if block.list.marker == "bullet" else item.marker_label or f"{numeral(number, first)}."
                yield from lines_of(f"{marker} " + "\n".join(_lines(item.blocks)))
        elif block.blocks:
            yield from _lines(block.blocks)
        else:
            marks = f"{'#' * (block.level or 1)} " if block.kind == "heading" else ""
            yield from lines_of(marks + (block.text or _text(block.content)))


def _cell(slot: anydoc.CellSlot, column: int) -> str | Merged:
    if slot.cell:
        return "; ".join(_lines(slot.cell.blocks))
    return Merged.UP if slot.origin_col == column else Merged.LEFT


def _text(inlines: list[anydoc.Inline] | None) -> str:
    return "".join(map(_inline, inlines or []))


def _inline(inline: anydoc.Inline) -> str:
    match inline.kind:
        case "image":  # an embedded one follows the text
            return " " if inline.source and inline.source.kind == "asset" else " [Picture, not read] "
        case "checkbox":
            return " ☒ " if inline.checked else " ☐ "
        case "note_ref":
            return f"[note {inline.note_id}]"
        case "line_break":
            return "\n"
        case _:
            text = symbols(inline.text or _text(inline.content))
            return struck(text) if inline.style and inline.style.strike else text
