"""A Word document as lines.

Its XML is walked here because the libraries tried give hidden text as visible, and lose form answers.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import prod

from .drawn_charts import note_chart
from .lines import MIN_LIFT, PRIVATE_SYMBOL, Merged, comment, lines_of, raised, struck, symbols, table_lines
from .office import UNITS_PER_POINT, Package, Xml, colour_in, equation, fills, has_drawn_chart, share, value
from .omissions import SMALL_PICTURE, Omissions, Size
from .visibility import BLACK, MIN_OPACITY, MIN_POINTS, WHITE, Colour, blends_in, from_hex, hidden, without_hidden
from .word_styles import Styles

# Tracked deletions, properties, and the second copy of a drawing that is kept for old versions of Word.
_NOT_TEXT = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_OFF = ("0", "false", "off")
_MAX_COLUMNS = 63
_PARAGRAPHS_A_PAGE = 20
_HALF_A_PAGE = 300 * 800  # square points


def word_lines(data: bytes, omissions: Omissions) -> Iterator[str]:
    package = Package(data)
    styles = Styles(package)
    body = package.xml(package.main)
    if body.xpath("//del | //ins | //moveFrom"):
        omissions.add("has tracked changes, and was read as if they were accepted")
    if has_drawn_chart(body):
        note_chart(omissions)
    if body.xpath("//OLEObject | //objectEmbed | //contentPart | //control | //subDoc"):
        omissions.add("has embedded files, controls or handwriting that were not read", needs_human=True)
    comments = dict(_comments(package, styles, omissions))
    yield from _Part(package, package.main, styles, omissions, comments).lines(body)
    seen = {"[Picture, not read]"}  # a logo
    for kind in ("footnotes", "endnotes", "header", "footer"):
        for path in package.linked(package.main, kind):
            for line in _Part(package, path, styles, omissions, comments).lines(package.xml(path)):
                if line not in seen and not line.isdecimal():  # a page number
                    seen.add(line)
                    yield line
    yield from filter(None, comments.values())  # those on deleted text, which have no place


def _comments(package: Package, styles: Styles, omissions: Omissions) -> Iterator[tuple[str, str]]:
    """Reviewers' comments, by id."""
    states = [each for path in package.linked(package.main, "commentsExtended") for each in package.xml(path)]
    resolved = {each.get("paraId") for each in states if each.get("done") == "1"}
    for path in package.linked(package.main, "comments"):
        part = _Part(package, path, styles, omissions, {})
        for each in package.xml(path):
            is_resolved = not resolved.isdisjoint(each.xpath("p/@paraId"))
            yield each.get("id"), comment(" ".join(part.lines(each)), each.get("author"), is_resolved=is_resolved)


class _Part:
    """The body, the notes, a header or a footer."""

    def __init__(
        self, package: Package, path: str, styles: Styles, omissions: Omissions, comments: dict[str, str]
    ) -> None:
        self.package, self.path, self.styles, self.omissions = package, path, styles, omissions
        self.comments = comments
        """Those that have not been placed yet."""
        self.theme = package.theme(package.main)
        self.paper = from_hex(value(package.xml(package.main), "background", "color")) or WHITE
        headers = [package.xml(header) for header in package.linked(package.main, "header")]
        self.backdrops = [each for part in headers for each in part.iter("anchor") if _area(each) > _HALF_A_PAGE]

    def lines(self, element: Xml) -> Iterator[str]:
        for child in element:
            if child.tag == "p":
                lines = lines_of(without_hidden(self._text(child, child), self.omissions))
                is_gone = not lines and child.xpath("pPr/rPr/*[self::del or self::moveFrom or self::vanish]")
                prefix = "" if is_gone else self.styles.prefix(child).lstrip()
                yield from (prefix + line if index == 0 else line for index, line in enumerate(lines))
            elif child.tag == "tbl":
                yield from self._table(child)
            elif child.tag == "altChunk":
                self.omissions.add("has an embedded document that was not read", needs_human=True)
                yield "[Embedded document, not read]"
            elif child.tag not in _NOT_TEXT:
                yield from self.lines(child)

    def _table(self, table: Xml) -> Iterator[str]:
        rows = [row for row in _own(table, "tr") if row.find("trPr/del") is None]
        if all(len(_own(row, "tc")) == 1 and row.find("trPr/gridBefore") is None for row in rows):
            for row in rows:  # boxes around ordinary text
                yield from self.lines(row)
        else:
            yield from table_lines(map(self._cells, rows))

    def _cells(self, row: Xml) -> list[str | Merged]:
        cells: list[str | Merged] = [""] * min(int(value(row, "trPr/gridBefore") or 0), _MAX_COLUMNS)
        for cell in _own(row, "tc"):
            text = "" if cell.find("tcPr/cellDel") is not None else "; ".join(self.lines(cell))
            if not text and value(cell, "tcPr/vMerge") in ("", "continue"):
                cells.append(Merged.UP)
            else:
                cells.append(Merged.LEFT if not text and value(cell, "tcPr/hMerge") in ("", "continue") else text)
            cells += [Merged.LEFT] * min(int(value(cell, "tcPr/gridSpan") or 1) - 1, _MAX_COLUMNS)
        return cells

    def _text(self, element: Xml, paragraph: Xml) -> str:
        match element.tag:
            case "t":
                return element.text or ""
            case "sym":
                return symbols(chr(0xF000 | int(element.get("char", "0"), 16)), element.get("font"))
            case "oMath":
                return f" {equation(element)} "
            case "checkBox":
                state = element.xpath("checked") or element.xpath("default")
                return " ☒ " if state and state[0].get("val") not in _OFF else " ☐ "
            case "ddList":
                chosen = int(value(element, "result") or value(element, "default") or 0)
                return "".join(element.xpath("listEntry/@val")[chosen : chosen + 1])
            case "footnoteReference" | "endnoteReference":
                return f"[{element.tag.removesuffix('Reference')} {element.get('id')}]"
            case "footnoteRef" | "endnoteRef":
                return "".join(
                    f"[{note.tag} {note.get('id')}] " for note in element.iterancestors("footnote", "endnote")
                )
            case "commentReference":
                return f" {self.comments.pop(element.get('id'), '')} "
            case "drawing" | "object" | "pict":
                return self._drawing(element)
            case tag if tag in _NOT_TEXT or tag in _CHARACTERS:
                return _CHARACTERS.get(tag, "")
            case _:
                text = "".join(self._text(child, paragraph) for child in element)
                return self._formatted(text, element, paragraph) if element.tag == "r" and text.strip() else text

    def _formatted(self, text: str, run: Xml, paragraph: Xml) -> str:
        style = self.styles.of_run(run, paragraph)
        on = {tag: each.get("val", "") for tag, each in style.items() if each.get("val") not in _OFF}
        text = symbols(text, style["rFonts"].get("ascii") if "rFonts" in style else None)
        text = PRIVATE_SYMBOL.sub("[symbol]", text)
        if "vanish" in on or (run.find("t") is not None and self._is_invisible(style, paragraph)):
            return hidden(text)
        if "strike" in on or "dstrike" in on:
            return struck(text)
        before: list[Xml] = run.xpath("preceding-sibling::r[t][1]") if "position" in on else []
        is_lifted = before and self._lift(run, paragraph) - self._lift(before[0], paragraph) >= MIN_LIFT
        return raised(text) if is_lifted or on.get("vertAlign") == "superscript" else text

    def _lift(self, run: Xml, paragraph: Xml) -> float:
        """How many points a run is raised by hand. A whole line may be, so only a step up counts."""
        position = self.styles.of_run(run, paragraph).get("position", {}).get("val", "0")
        return float(position[:-2]) if position.endswith("pt") else int(position) / 2 if position.isdecimal() else 0

    def _is_invisible(self, style: dict[str, Xml], paragraph: Xml) -> bool:
        if "sz" in style and (size := style["sz"].get("val", "")).isdecimal() and int(size) / 2 < MIN_POINTS:
            return True
        colour = from_hex(style["color"].get("val")) if "color" in style else None  # "auto" always stands out
        if (fill := style.get("textFill")) is not None and len(fill) and "textOutline" not in style:
            if fill[0].tag == "noFill" or share(value(fill, ".//alpha") or "0") > 1 - MIN_OPACITY:
                return True  # here Word's alpha means transparency
            colour = colour_in(fill[0], self.theme)
        return blends_in(colour, self._backgrounds(style, paragraph))

    def _backgrounds(self, style: dict[str, Xml], paragraph: Xml) -> Iterator[Colour | None]:
        """The colours that may lie behind a run. Without laying out the page, there can be several."""
        if "highlight" in style and (name := style["highlight"].get("val")) != "none":
            yield {"white": WHITE, "black": BLACK, "yellow": (255, 255, 0), "red": (255, 0, 0)}.get(name)
            return
        shades = [
            style.get("shd"),
            *(each.find("pPr/shd") for each in [paragraph, *self.styles.of_paragraph(paragraph)]),
        ]
        for holder in (paragraph, *paragraph.iterancestors()):
            shades += holder.xpath("tcPr/shd | tblPrEx/shd | tblPr/shd")
            if filled := _shading(shades) or (fills(holder, self.theme) if holder.tag == "wsp" else []):
                yield filled[0]
                return
            if holder.tag == "textbox" and holder.getparent().get("filled") not in ("f", "false"):
                yield from_hex(holder.getparent().get("fillcolor", "#ffffff")[1:7])
            for table_style in self.styles.chain(value(holder, "tblPr/tblStyle")):
                yield from _shading(table_style.xpath(".//shd"))
        yield self.paper
        block = paragraph.xpath("ancestor-or-self::*[parent::body or parent::hdr or parent::ftr or parent::sdtContent]")
        near = [*block[:1], *islice(block[0].itersiblings(preceding=True), _PARAGRAPHS_A_PAGE)] if block else []
        for floating in [*self.backdrops, *(each for other in near for each in other.iter("anchor", "pict"))]:
            if _area(floating) >= SMALL_PICTURE or paragraph in floating.iterancestors():
                yield from (colour for shape in floating.iter("wsp", "pic") for colour in fills(shape, self.theme))
                yield from (from_hex(colour[1:7]) for colour in floating.xpath(".//@fillcolor"))

    def _drawing(self, drawing: Xml) -> str:
        boxes = [
            box
            for box in drawing.iter("txbxContent")
            if next(box.iterancestors("drawing", "object", "pict")) is drawing
        ]
        lines = [line for box in boxes for line in self.lines(box)] + self.package.graphic_lines(self.path, drawing)
        text = "\n".join(["", *lines, ""]) if lines else ""
        if value(drawing, "*/docPr", "hidden") in ("1", "true"):
            return hidden(text)
        in_front = drawing.xpath("anchor[wrapNone][@behindDoc='0' or @behindDoc='false']//wsp")
        if not lines and any(blends_in(fill, [self.paper]) for each in in_front for fill in fills(each, self.theme)):
            self.omissions.add("has a blank box that may cover text, which was read all the same", needs_human=True)
        is_only_shapes = drawing.xpath(".//wsp | rect | line | shape") and not drawing.xpath(".//pic | .//imagedata")
        if is_only_shapes or (lines and not drawing.xpath(".//pic[not(ancestor::txbxContent)]")):
            return text
        is_letterhead = self.package.xml(self.path).tag in ("hdr", "ftr")
        size, content = (0, 0) if is_letterhead else _size(drawing), self.package.content(self.path, drawing)
        shown = partial(self.package.picture, self.path, drawing)
        return f"{text} {self.omissions.picture(value(drawing, '*/docPr', 'descr') or '', size, content, shown)} "


def _own(parent: Xml, tag: str) -> list[Xml]:
    """A table's rows or a row's cells, also those inside content controls, but not those of a table within."""
    return [each for each in parent.iter(tag) if next(each.iterancestors(parent.tag)) is parent]


def _shading(shades: list[Xml]) -> list[Colour | None]:
    """The colours of those that shade at all. A pattern's colour is not known."""
    colours: list[Colour | None] = []
    for shade in (shade for shade in shades if shade is not None):
        if shade.get("val", "clear") not in ("clear", "nil"):
            colours.append(from_hex(shade.get("color")) if shade.get("val") == "solid" else None)
        elif fill := from_hex(shade.get("fill")):
            colours.append(fill)
    return colours


def _size(drawing: Xml) -> Size | None:
    if (extent := drawing.find(".//extent")) is not None:
        return int(extent.get("cx")) / UNITS_PER_POINT, int(extent.get("cy")) / UNITS_PER_POINT
    sides = dict(re.findall(r"(?<![\w-])(width|height):(\d*\.?\d+)pt", ";".join(drawing.xpath("*/@style"))))
    return (float(sides["width"]), float(sides["height"])) if len(sides) > 1 else None


def _area(drawing: Xml) -> float:
    """In square points, and 0 if it is not known."""
    return prod(_size(drawing) or [0])
