"""A PowerPoint deck as text: a page for each slide, with its speaker's notes."""

from collections.abc import Iterator
from typing import NamedTuple

from .drawn_charts import note_chart
from .lines import PRIVATE_SYMBOL, Merged, comment, lines_of, numeral, raised, struck, symbols, table_lines
from .office import UNITS_PER_POINT, Package, Xml, colour_in, equation, fills, has_drawn_chart, paragraphs, share, value
from .omissions import Omissions, Size
from .slide_layout import Box, Placed, arranged
from .visibility import MIN_OPACITY, MIN_POINTS, WHITE, Colour, blends_in, hidden, without_hidden

_TRUE, _FALSE = ("1", "true"), ("0", "false")
_FIRST_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I", "thaiAlp": "ก", "thaiNum": "๑"}


class _Shape(NamedTuple):
    element: Xml
    sources: list[Xml]
    """The shape, then the placeholders of the layout and the master that it takes after."""
    box: Box
    fills: list[Colour | None]


def slide_texts(data: bytes, omissions: Omissions) -> Iterator[str]:
    package = Package(data)
    for listed in package.xml(package.main).iterfind("sldIdLst/sldId"):
        for path in package.linked(package.main, listed.get("id")):
            text = "\n".join(_Slide(package, path, omissions).lines())
            yield without_hidden(hidden(text), omissions) if package.xml(path).get("show") in _FALSE else text


class _Slide:
    def __init__(self, package: Package, path: str, omissions: Omissions) -> None:
        self.package, self.path, self.omissions = package, path, omissions
        layouts = package.linked(path, "slideLayout")
        masters = [master for layout in layouts for master in package.linked(layout, "slideMaster")]
        self.parts = [package.xml(each) for each in (path, *layouts, *masters)]
        theme = package.theme(masters[0] if masters else package.main)
        renamed = [each.attrib for part in self.parts for each in part.iter("clrMap", "overrideClrMapping")]
        self.theme = theme | {alias: theme.get(name) for names in renamed[:1] for alias, name in names.items()}
        size = package.xml(package.main).find("sldSz")
        self.box = Box(0, 0, int(size.get("cx")), int(size.get("cy")))
        papers = [
            colour for part in self.parts for each in part.iterfind("cSld/bg") for colour in fills(each, self.theme)
        ]
        self.paper = papers[0] if papers else WHITE

    def lines(self) -> Iterator[str]:
        template = [shape for part in self.parts[1:] for shape in self._shapes(part) if _role(shape.element) is None]
        shapes = self._shapes(self.parts[0])
        placed: list[Placed] = []
        for index, shape in enumerate(shapes):
            under = [other for other in template + shapes[:index] if other.fills and shape.box.share_under(other.box)]
            bases = [at for at, other in enumerate(under) if shape.box.share_under(other.box) > 0.99]
            behind = [other.fills[0] for other in under[bases[-1] :]] if bases else [self.paper]
            behind += [] if bases else [other.fills[0] for other in under]
            text = "\n".join(self._content(shape, shape.fills or behind))
            if text and self._is_out_of_sight(shape, shapes[index + 1 :]):
                text = hidden(text)
            lines = lines_of(without_hidden(text, self.omissions))
            if _is_title(shape.element):
                yield from lines
            elif lines:
                placed.append(Placed(shape.box, lines))
        yield from arranged(placed)
        self._note_unread()
        for background in self.parts[0].iterfind("cSld/bg//blip"):  # some tools export a whole slide as its background
            yield self._picture("a slide's background", None, background)
        for path in self.package.linked(self.path, "notesSlide"):
            for body in self.package.xml(path).xpath("//sp[.//ph/@type='body']/txBody"):
                yield from (f"Speaker's notes: {line}" for line in self._paragraphs(body, [None], []))
        yield from filter(None, self._comments())

    def _note_unread(self) -> None:
        """What a slide shows besides its texts and pictures."""
        slide = self.parts[0]
        if has_drawn_chart(slide):
            note_chart(self.omissions)
        if slide.xpath("//oleObj | //contentPart | //control | //videoFile | //audioFile"):
            self.omissions.add("has embedded files, recordings or handwriting that were not read", needs_human=True)

    def _picture(self, description: str, size: Size | None, element: Xml) -> str:
        content = self.package.content(self.path, element)
        return self.omissions.picture(description, size, content, lambda: self.package.picture(self.path, element))

    def _comments(self) -> Iterator[str]:
        """Old comments have plain text. Newer ones have paragraphs, and replies."""
        for path in self.package.linked(self.path, "comments"):
            authors = self.package.authors()
            for each in self.package.xml(path).iter("cm", "reply"):
                lines = each.xpath("text/text()") or [
                    line for body in each.findall("txBody") for line in paragraphs(body)
                ]
                is_resolved = each.get("status") == "resolved"
                yield comment(" ".join(lines), authors.get(each.get("authorId")), is_resolved=is_resolved)

    def _shapes(self, part: Xml) -> list[_Shape]:
        shapes: list[_Shape] = []
        for element in part.xpath("cSld/spTree//*[self::sp or self::pic or self::graphicFrame]"):
            if not element.xpath("ancestor::Fallback | ancestor::graphicFrame"):
                sources = [element, *self._placeholders(element)]
                filled = next((found for source in sources if (found := fills(source, self.theme))), None)
                shapes.append(_Shape(element, sources, _box(sources) or self.box, filled or []))
        return shapes

    def _placeholders(self, element: Xml) -> Iterator[Xml]:
        for own in element.iterfind("*/nvPr/ph"):
            for part in self.parts[1:]:
                for other in part.iterfind("cSld/spTree/sp/*/nvPr/ph"):
                    key, default = ("idx", "0") if part.tag == "sldLayout" else ("type", "body")
                    if other.get(key, default) == own.get(key, default):
                        yield next(other.iterancestors("sp"))

    def _is_out_of_sight(self, shape: _Shape, later: list[_Shape]) -> bool:
        is_hidden = any(mark in _TRUE for mark in shape.element.xpath("ancestor-or-self::*/*/cNvPr/@hidden"))
        if is_hidden or not shape.box.share_under(self.box):
            return True
        # An animation shows in turn what lies in a pile, and an odd shape may let it show through.
        if shape.element.tag == "pic" or self.parts[0].find("timing//spTgt") is not None:
            return False
        for cover in later:
            is_solid = (
                cover.fills
                and cover.fills[0]
                and value(cover.element, "spPr/prstGeom", "prst") in ("rect", "roundRect")
            )
            covered = shape.box.share_under(cover.box)
            if cover.element.tag == "pic" and covered > 0.9:
                if self._is_opaque(cover.element):
                    return True
                self.omissions.add("has a picture that may cover text, which was read all the same", needs_human=True)
            if is_solid and covered > 0.9:
                return True
            if is_solid and covered and blends_in(cover.fills[0], shape.fills or [self.paper]):
                self.omissions.add("has a blank box that may cover text, which was read all the same", needs_human=True)
        return False

    def _is_opaque(self, picture: Xml) -> bool:
        """Only a JPEG, or a PNG with no transparency, surely is."""
        links = picture.xpath("blipFill/blip[not(alphaModFix or clrChange)]/@embed")
        for path in self.package.linked(self.path, *links):
            data = self.package.read(path)
            is_plain_png = data.startswith(b"\x89PNG") and data[25:26] in b"\0\2\3" and b"tRNS" not in data
            return is_plain_png or data.startswith(b"\xff\xd8")
        return False

    def _content(self, shape: _Shape, behind: list[Colour | None]) -> list[str]:
        element = shape.element
        if (table := element.find(".//tbl")) is not None:
            behind = [None] if table.find("tblPr/tableStyleId") is not None else behind
            return list(table_lines([self._cell(cell, behind) for cell in row.iter("tc")] for row in table.iter("tr")))
        if element.tag == "sp":
            body = element.find("txBody")
            lines = [] if body is None or _role(element) == "sldNum" else self._paragraphs(body, behind, shape.sources)
            if element.find("spPr/blipFill") is None:
                return [f"# {' '.join(lines)}"] if lines and _is_title(element) else lines
        else:
            lines = self.package.graphic_lines(self.path, element)
            if lines:
                return lines
        size = (shape.box.width / UNITS_PER_POINT, shape.box.height / UNITS_PER_POINT)
        return [*lines, self._picture(value(element, "*/cNvPr", "descr") or "", size, element)]

    def _cell(self, cell: Xml, behind: list[Colour | None]) -> str | Merged:
        if cell.get("hMerge") in _TRUE or cell.get("vMerge") in _TRUE:
            return Merged.LEFT if cell.get("hMerge") in _TRUE else Merged.UP
        return "; ".join(self._paragraphs(cell, fills(cell, self.theme) or behind, []))

    def _paragraphs(self, body: Xml, behind: list[Colour | None], sources: list[Xml]) -> list[str]:
        lines: list[str] = []
        counts: dict[int, int] = {}
        for paragraph in body.iter("p"):
            depth = int(value(paragraph, "pPr", "lvl") or 0)
            styles = [each for source in sources for each in source.iterfind(f"txBody/lstStyle/lvl{depth + 1}pPr")]
            styles = [*paragraph.iterfind("pPr"), *styles]
            text = "".join(self._run(run, styles, behind) for run in paragraph)
            if not (own := lines_of(without_hidden(text, self.omissions))):
                continue
            bullet = next((each for style in styles for each in style.iter("buAutoNum", "buChar", "buNone")), None)
            counts = {level: count for level, count in counts.items() if level <= depth}
            if bullet is not None and bullet.tag == "buAutoNum":
                counts[depth] = counts.get(depth, int(bullet.get("startAt", 1)) - 1) + 1
                own[0] = f"{numeral(counts[depth], _FIRST_NUMERALS.get(bullet.get('type', '')[:7], '1'))}. {own[0]}"
            else:
                counts.pop(depth, None)
                is_bullet = bullet.tag == "buChar" if bullet is not None else sources and _role(sources[0]) == "body"
                own[0] = f"- {own[0]}" if is_bullet else own[0]
            lines += own
        return lines

    def _run(self, run: Xml, styles: list[Xml], behind: list[Colour | None]) -> str:
        if run.tag not in ("r", "fld"):
            return "\n" if run.tag == "br" else " ".join(map(equation, run.iter("oMath")))
        text = run.findtext("t", "")
        text = PRIVATE_SYMBOL.sub(lambda sign: symbols(sign[0], value(run, "rPr/sym", "typeface")), text)
        text = symbols(text, value(run, "rPr/latin", "typeface"))
        looks = [*run.iterfind("rPr"), *(each for style in styles for each in style.iterfind("defRPr"))]
        look = {name: setting for each in reversed(looks) for name, setting in each.items()}
        behind = [colour_in(each, self.theme) for each in run.iterfind("rPr/highlight")] or behind
        for fill in [
            each
            for look in looks
            for each in look.xpath("self::*[not(ln/solidFill)]/*[self::solidFill or self::noFill]")
        ][:1]:
            is_faded = fill.tag == "noFill" or share(value(fill, "*/alpha") or "100%") < MIN_OPACITY
            if is_faded or blends_in(colour_in(fill, self.theme), behind):
                return hidden(text)
        if "sz" in look and int(look["sz"]) / 100 < MIN_POINTS:
            return hidden(text)
        if look.get("strike", "noStrike") != "noStrike":
            return struck(text)
        return raised(text) if share(look.get("baseline", "0")) > 0 else text


def _role(element: Xml) -> str | None:
    """What a placeholder is for."""
    role = value(element, "*/nvPr/ph", "type")
    return "body" if role in ("", "obj") else role


def _is_title(element: Xml) -> bool:
    return _role(element) in ("title", "ctrTitle")


def _box(sources: list[Xml]) -> Box | None:
    """Where a shape lies on its slide. Inside a group it is given in the group's own measure."""
    for place in (each for source in sources for each in source.xpath("(spPr/xfrm | xfrm)[off and ext]")):
        box = _measured(place, "off", "ext")
        for group in reversed(sources[0].xpath("ancestor::grpSp/grpSpPr/xfrm[off and ext and chOff and chExt]")):
            outer, inner = _measured(group, "off", "ext"), _measured(group, "chOff", "chExt")
            across, down = outer.width / inner.width, outer.height / inner.height
            left, top = outer.left + (box.left - inner.left) * across, outer.top + (box.top - inner.top) * down
            box = Box(left, top, box.width * across, box.height * down)
        return box
    return None


def _measured(place: Xml, corner: str, size: str) -> Box:
    start, extent = place.find(corner), place.find(size)
    return Box(int(start.get("x")), int(start.get("y")), int(extent.get("cx")) or 1, int(extent.get("cy")) or 1)
