"""An XLSX workbook's sheets as tables, with what their reader sees."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange

from .cell_formats import format_colour, is_blanked, shown
from .headers import as_table
from .lines import comment, raised, struck, symbols, tidy
from .office import UNITS_PER_POINT, Package, Xml, paragraphs, value
from .omissions import Omissions, Size, digest
from .rows import RawRow, Table, named_sheet
from .visibility import BLACK, MIN_POINTS, WHITE, Colour, blends_in, from_hex, hidden, without_hidden

_THEME_ORDER = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)), "hlink", "folHlink")
_PALETTE = dict[int, str](enumerate(COLOR_INDEX))
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_DRAWN_OR_PIVOTED = re.compile(rb'<Relationship [^>]*/(drawing|pivotTable)"[^>]*/>')
_MIN_COLUMN_CHARS = 0.5
_CELL_WIDTH, _CELL_HEIGHT = 48, 15  # points


def excel_tables(
    data: bytes, name: str, sheet: str | None, wanted: Collection[str], with_hidden: bool
) -> dict[str, Table]:
    """Every sheet by title, the one named `sheet` first. Any other that is hidden has no rows."""
    package = Package(data)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
        plain = _for_openpyxl(package)
        book = load_workbook(plain, data_only=True, rich_text=True, keep_links=False)
        formulas = load_workbook(plain, read_only=True, keep_links=False)
        paths = {each.get("name"): each.get("id") for each in package.xml(package.main).iterfind("sheets/sheet")}
        named = named_sheet(book.sheetnames, name, sheet)
        tables: dict[str, Table] = {}
        for title in sorted(book.sheetnames, key=lambda title: title != named):
            reader = _Sheet(book[title], package, package.linked(package.main, paths[title])[0], name)
            rows = list(reader.rows(formulas[title], with_hidden)) if book[title] in book.worksheets else []
            if title == named or book[title].sheet_state == "visible":
                tables[title] = table = as_table(rows, wanted)
                table.hidden, table.drawn = reader.hidden_parts(), list(reader.drawn())
                table.notes += [*reader.comments.values(), *reader.text_boxes()]
                table.omitted += reader.omissions.found
                table.typed = reader.typed
            elif rows:
                text = " ".join(cell for row in rows for cell in row.cells)
                tables[title] = Table({}, [], hidden={f"sheet {title}": text})
        return tables


def _for_openpyxl(package: Package) -> io.BytesIO:
    """A copy with the usual namespaces for Strict ones, and without charts and pivots, on which it often fails."""
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        for path in package.archive.namelist():
            if "/media/" not in path:
                part = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", package.archive.read(path))
                archive.writestr(path, _DRAWN_OR_PIVOTED.sub(b"", part))
    return copy


class _Sheet:
    def __init__(self, sheet: Any, package: Package, path: str, name: str) -> None:
        self.sheet, self.package, self.path = sheet, package, path
        self.omissions, self.theme = Omissions(name), package.theme(package.main)
        self._hidden: dict[str, list[str]] = {}
        self.typed = ""
        self.comments = self._comments()
        """By row and column. `rows` takes out those that it places."""
        for part in package.linked(path, "ctrlProp", "oleObject", "package"):
            what = "has tick boxes, lists or embedded files that were not read"
            self.omissions.add(what, needs_human=True, content=package.read(part))

    def _comments(self) -> dict[tuple[int, int], str]:
        """Notes, and threads. A thread is also saved as a note for old versions of Excel, which it replaces here."""
        notes: dict[str, str] = {}
        for part in map(self.package.xml, self.package.linked(self.path, "comments")):
            for note in part.iter("comment"):  # Excel starts its text with the author's name
                notes[note.get("ref")] = comment("".join(note.xpath("text/t/text() | text/r/t/text()")))
        threads: dict[str, str] = {}
        for part in map(self.package.xml, self.package.linked(self.path, "threadedComment")):
            authors = self.package.authors()
            for each in part.iter("threadedComment"):
                author, cell = authors.get(each.get("personId")), each.get("ref")
                text = comment(each.findtext("text", ""), author, is_resolved=each.get("done") == "1")
                threads[cell] = f"{threads.get(cell, '')} {text}".strip()
        return {coordinate_to_tuple(cell.partition(":")[0]): text for cell, text in (notes | threads).items() if text}

    def hidden_parts(self) -> dict[str, str]:
        return {place: "; ".join(texts) for place, texts in self._hidden.items()}

    def rows(self, formulas: Any, with_hidden: bool) -> Iterator[RawRow]:
        unsaved = self._unsaved_formulas(formulas)
        merged = {(each.min_row, each.min_col): each for each in self.sheet.merged_cells.ranges}
        cells = {place: cell for place, cell in self.sheet._cells.items() if cell.value is not None or place in unsaved}
        numbers = sorted({number for number, _ in cells})
        filled = set(numbers)
        cells |= {place: self.sheet.cell(*place) for place in self.comments if place[0] in filled}
        for (top, column), area in merged.items():  # a cell merged down is seen in each row, but stored in the first
            if first := cells.get((top, column)):
                cells |= {(number, column): first for number in numbers if top < number <= area.max_row}
        hidden_columns = {
            column
            for each in self.sheet.column_dimensions.values()
            if not with_hidden and (each.hidden or each.width < _MIN_COLUMN_CHARS)
            for column in range(each.min, each.max + 1)
        }
        for number, places in groupby(sorted(cells), lambda place: place[0]):
            row, omissions = RawRow(f"row {number}", []), Omissions(self.omissions.name)
            size = self.sheet.row_dimensions[number]
            is_hidden = not with_hidden and (size.hidden or (size.height is not None and size.height < MIN_POINTS))
            for _, column in places:
                cell = cells[number, column]
                origin, area = (cell.row, cell.column), merged.get((cell.row, cell.column))
                width = len(set(range(column, (area.max_col if area else column) + 1)) - hidden_columns)
                text = unsaved.get(origin) or tidy(without_hidden(self._text(cell), omissions)).replace("~~~~", "")
                index, note = (
                    column - 1 - sum(other < column for other in hidden_columns),
                    self.comments.pop(origin, ""),
                )
                if is_hidden or not width:
                    place = row.place if is_hidden else f"column {get_column_letter(column)}"
                    self._hidden.setdefault(place, []).append(f"{text} {note}".strip())
                    omissions.bind(text + note)
                    continue
                if note:
                    row.comments[index] = note
                if text:
                    row.cells.extend([*[""] * (index - len(row.cells)), text])
                    row.spans[index] = width
                    if cell.data_type == "e":
                        row.faults[index] = f"cell {cell.coordinate} shows {text}. Correct its formula."
                    elif origin in unsaved:
                        fix = "Recalculate the file in Excel, and save it."
                        row.faults[index] = f"cell {cell.coordinate} is a formula with no saved value. {fix}"
            if row.cells:
                row.omitted.extend(omissions.found)
                yield row
            elif omissions.notices():
                self.omissions.hide(" ".join(str(cell.value or "") for cell in self.sheet[number]))

    def _unsaved_formulas(self, formulas: Any) -> dict[tuple[int, int], str]:
        """Programs that write formulas leave no value, or a 0 for each and a request to recalculate."""
        formulas.reset_dimensions()  # some exporters declare a smaller range than they fill
        typed = [cell for row in formulas.iter_rows() for cell in row if cell.value is not None]
        self.typed = digest(repr([(cell.coordinate, getattr(cell.value, "__dict__", cell.value)) for cell in typed]))
        texts = {(cell.row, cell.column): cell.value for cell in typed if cell.data_type == "f"}
        cells = {place: self.sheet.cell(*place) for place in texts}
        asks = value(self.package.xml(self.package.main), "calcPr", "fullCalcOnLoad") in ("1", "true")
        are_zeros = asks and not any(cell.value for cell in cells.values())
        return {
            place: text if isinstance(text := texts[place], str) else "="
            for place, cell in cells.items()
            if are_zeros or (cell.value is None and cell.data_type != "str")  # "str": it gave ""
        }

    def _text(self, cell: Any) -> str:
        runs: Any = cell.value if isinstance(cell.value, CellRichText) else [cell.value]
        text, number_format = "", cell.number_format or "General"
        for run in runs:
            font, content = getattr(run, "font", cell.font), getattr(run, "text", run)
            font_name = font.rFont if hasattr(run, "font") else font.name
            part = symbols(unescape(shown(content, number_format)), font_name)
            colour = format_colour(content, number_format) or (self._colour(font.color) if font.color else BLACK)
            is_blank = is_blanked(content, number_format) or (font.sz or MIN_POINTS) < MIN_POINTS
            if is_blank or blends_in(colour, self._backgrounds(cell)):
                text += hidden(part)
            else:
                text += struck(part) if font.strike else raised(part) if font.vertAlign == "superscript" else part
        return text

    def _backgrounds(self, cell: Any) -> Iterator[Colour | None]:
        """A table's style or a conditional format may give a cell a colour that is not known."""
        pattern = getattr(cell.fill, "patternType", "gradient")
        yield WHITE if pattern is None else self._colour(cell.fill.fgColor) if pattern == "solid" else None
        if any(CellRange(table.ref).min_row == cell.row for table in self.sheet.tables.values()):
            yield None
        if any(cell.coordinate in each.sqref for each in self.sheet.conditional_formatting):
            yield None

    def _colour(self, colour: Any) -> Colour | None:
        if colour.type == "theme":
            base = self.theme.get(_THEME_ORDER[int(colour.theme) % len(_THEME_ORDER)])
        else:
            base = from_hex(_PALETTE.get(int(colour.value)) if colour.type == "indexed" else colour.rgb)
        return base and [part + colour.tint * (255 - part if colour.tint > 0 else part) for part in base]

    def text_boxes(self) -> list[str]:
        drawings = map(self.package.xml, self.package.linked(self.path, "drawing"))
        return [
            line for each in drawings for box in each.xpath("//sp[not(ancestor::Fallback)]") for line in paragraphs(box)
        ]

    def drawn(self) -> Iterator[str]:
        """The charts on the sheet, and the marks of the pictures that a model could read."""
        for rule in (rule for each in getattr(self.sheet, "conditional_formatting", ()) for rule in each.rules):
            if (font := rule.dxf and rule.dxf.font) and font.strike:
                what = "strikes cells out by a condition, which was not worked out"
                self.omissions.add(what, needs_human=True, content=str(rule.formula))
        for path in self.package.linked(self.path, "drawing"):
            for anchor in self.package.xml(path):
                graphic = self.package.graphic_lines(path, anchor)
                yield from graphic
                if anchor.xpath(".//pic | .//contentPart") or (anchor.xpath(".//graphicFrame") and not graphic):
                    content, shown = self.package.content(path, anchor), partial(self.package.picture, path, anchor)
                    place = f"sheet {self.sheet.title}"
                    mark = self.omissions.picture("", _size(anchor), content or b"linked", shown, place)
                    yield from [mark] if self.omissions.found[-1].pictures else []


def _size(anchor: Xml) -> Size:
    for extent in anchor.xpath(".//ext[@cx > 0]"):
        return int(extent.get("cx")) / UNITS_PER_POINT, int(extent.get("cy")) / UNITS_PER_POINT
    columns, rows = (anchor.xpath(f"sum(to/{side}) - sum(from/{side})") + 1 for side in ("col", "row"))
    return columns * _CELL_WIDTH, rows * _CELL_HEIGHT
