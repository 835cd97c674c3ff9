"""What DOCX, PPTX and XLSX files have in common: the package, colours, charts, diagrams and equations."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, cast
from urllib.parse import unquote

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue, reportUnknownVariableType]
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from PIL.Image import Image

from .cell_formats import shown
from .drawn_charts import MIN_MARKS, are_bars
from .lines import one_line, table_row
from .pictures import opened
from .visibility import BLACK, WHITE, Colour, from_hex

Xml = Any
"""An lxml element whose tags and attributes have no namespace."""

UNITS_PER_POINT = 12_700

_MIN_SLANT_POINTS = 5
_WHOLE = 100_000  # a picture's width or height, in the units of its crop
_FORMULAS = {
    "f": "({num})/({den})",
    "sSup": "{e}^({sup})",
    "sSub": "{e}_({sub})",
    "sSubSup": "{e}_({sub})^({sup})",
    "sPre": "_({sub})^({sup}){e}",
    "rad": "({e})^(1/{deg})",
    "nary": "{chr}_({sub})^({sup}) {e}",
    "limLow": "{e}_({lim})",
    "limUpp": "{e}^({lim})",
    "func": "{fName} {e}",
}
_SEPARATORS = {"m": "; ", "mr": ", ", "eqArr": "; ", "oMathPara": "; "}
_THEME_NAMES = {"bg1": "lt1", "tx1": "dk1", "bg2": "lt2", "tx2": "dk2"}


class Package:
    """An Office file's parts. Namespaces are dropped, which also makes Strict files read like the others."""

    def __init__(self, data: bytes) -> None:
        self.archive = zipfile.ZipFile(io.BytesIO(data))
        self._parts: dict[str, Xml] = {}
        self._paths = {path.lower(): path for path in self.archive.namelist()}
        self.main = self.linked("", "officeDocument")[0]

    def read(self, path: str) -> bytes:
        return self.archive.read(self._paths[path.lower()])

    def xml(self, path: str) -> Xml:
        if path not in self._parts:
            parser = cast(Any, etree).XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            self._parts[path] = root = cast(Any, etree).fromstring(self.read(path), parser)
            for element in root.iter("{*}*"):
                element.tag = element.tag.rpartition("}")[2]
                element.attrib.update({name.rpartition("}")[2]: text for name, text in element.items() if "}" in name})
        return self._parts[path]

    def linked(self, path: str, *wanted: str) -> list[str]:
        """The parts that a part links to, by the link's id or its kind."""
        folder, name = posixpath.split(path)
        links = posixpath.join(folder, "_rels", f"{name}.rels")
        targets = [
            posixpath.normpath(posixpath.join(folder, unquote(link.get("Target")))).lstrip("/")
            for link in (self.xml(links) if links.lower() in self._paths else ())
            if link.get("Id") in wanted or link.get("Type").rpartition("/")[2] in wanted
        ]
        return [target for target in targets if target.lower() in self._paths]

    def theme(self, path: str) -> dict[str, Colour | None]:
        """The colours of a part's theme, by name."""
        colours: dict[str, Colour | None] = {"lt1": WHITE, "dk1": BLACK}
        for theme in self.linked(path, "theme"):
            for colour in self.xml(theme).iterfind("themeElements/clrScheme/*/*"):
                colours[colour.getparent().tag] = from_hex(colour.get("lastClr") or colour.get("val"))
        return colours | {alias: colours.get(name) for alias, name in _THEME_NAMES.items()}

    def content(self, path: str, element: Xml) -> bytes:
        """The bytes of the pictures and files that an element of the part shows."""
        links = element.xpath(".//@embed | .//@link | .//@id")
        return b"".join(self.read(part) for part in self.linked(path, *links))

    def picture(self, path: str, element: Xml) -> Image | None:
        """The element's picture, without what is cropped away. None if there is more to the element than that."""
        pictures = element.xpath("descendant-or-self::*[self::blip or self::imagedata][not(ancestor::Fallback)]")
        if len(pictures) != 1 or pictures[0].xpath("@*[starts-with(name(), 'crop')]"):
            return None
        left, top, right, bottom = (pictures[0].xpath(f"sum(../srcRect/@{side})") / _WHOLE for side in "ltrb")
        parts = self.linked(path, *pictures[0].xpath("@embed | @id") or ["none"])
        return next((opened(self.read(part), (left, top, right, bottom)) for part in parts), None)

    def authors(self) -> dict[str, str]:
        """The names of those who commented on a deck or a workbook, by id."""
        parts = map(self.xml, self.linked(self.main, "commentAuthors", "authors", "person"))
        return {each.get("id"): each.get("name") or each.get("displayName") for part in parts for each in part}

    def graphic_lines(self, path: str, graphic: Xml) -> list[str]:
        """The data of the charts, and the text of the diagrams, that an element of the part shows."""
        links = [each.get("id" if each.tag == "chart" else "dm") for each in graphic.iter("chart", "relIds")]
        parts = [self.xml(part) for part in self.linked(path, *links)]
        return [line for part in parts for line in (_chart(part) if part.tag == "chartSpace" else paragraphs(part))]


def value(element: Xml, path: str, attribute: str = "val") -> str | None:
    """An attribute of the element at `path`: "" if it has none, and None if there is no such element."""
    found = element.find(path)
    return None if found is None else found.get(attribute, "")


def fills(shape: Xml, theme: dict[str, Colour | None]) -> list[Colour | None]:
    """A shape's fill as a list of one colour, or of none if what lies behind shows through."""
    for fill in shape.xpath("(spPr|tcPr|bgPr)/*[contains(name(), 'Fill')] | blipFill | bgRef | style/fillRef[@idx>0]"):
        return [] if fill.tag == "noFill" else [colour_in(fill, theme)]
    return []


def has_drawn_chart(part: Xml) -> bool:
    """Whether a slide's or a document's shapes make bars, a pie or a graph's line."""
    shapes = part.xpath(".//*[self::sp or self::wsp or self::cxnSp][spPr/xfrm/ext][not(.//t)]")
    sizes, slanted = list[tuple[float, float]](), 0
    for shape in shapes:
        width, height = (int(value(shape, "spPr/xfrm/ext", side) or 0) / UNITS_PER_POINT for side in ("cx", "cy"))
        outline = value(shape, "spPr/prstGeom", "prst") or ""
        is_open_line = shape.find("spPr/custGeom") is not None and shape.find(".//close") is None
        if outline in ("pie", "blockArc") or (is_open_line and len(shape.findall(".//lnTo")) >= MIN_MARKS):
            return True
        if outline.startswith(("line", "straight")):
            slanted += min(width, height) > _MIN_SLANT_POINTS
        else:  # a floating shape's place in a document is not known without laying it out
            sizes.append((width, height))
    return slanted >= MIN_MARKS or are_bars((0, 0, *size) for size in sizes)


def colour_in(fill: Xml, theme: dict[str, Colour | None]) -> Colour | None:
    """The colour of a plain fill. That of a picture, a gradient or a see-through fill is not known."""
    if len(fill) != 1 or fill[0].xpath("*[not(self::lumMod or self::lumOff or self::alpha[@val=100000])]"):
        return None
    name = fill[0].get("lastClr") or fill[0].get("val", "")
    colour = theme.get(name) or {"white": WHITE, "black": BLACK}.get(name) or from_hex(name)
    scale, lift = share(value(fill[0], "lumMod") or "100%"), share(value(fill[0], "lumOff") or "0")
    return colour and [channel * scale + 255 * lift for channel in colour]


def share(percentage: str) -> float:
    return float(percentage[:-1]) / 100 if percentage.endswith("%") else float(percentage) / 100_000


def equation(element: Xml) -> str:
    """An equation on one line, with the brackets that keep its numbers apart: (18000)/(12)."""
    if element.tag == "t":
        return element.text or ""
    parts = [(child.tag, equation(child)) for child in element if child.tag != "del" and not child.tag.endswith("Pr")]
    if element.tag in _FORMULAS:
        named = dict.fromkeys(("num", "den", "e", "sub", "sup", "lim", "fName"), "") | dict(parts)
        named |= {"deg": named.get("deg") or "2", "chr": value(element, "naryPr/chr") or "∫"}
        return _FORMULAS[element.tag].format_map(named).replace("_()", "").replace("^()", "")
    if element.tag == "d":
        opening, closing = value(element, "dPr/begChr"), value(element, "dPr/endChr")
        inside = (value(element, "dPr/sepChr") or "|").join(text for _, text in parts)
        return ("(" if opening is None else opening) + inside + (")" if closing is None else closing)
    return _SEPARATORS.get(element.tag, "").join(text for _, text in parts)


def paragraphs(element: Xml) -> list[str]:
    return [line for each in element.iter("p") if (line := one_line("".join(each.xpath(".//t/text()"))))]


def _chart(chart: Xml) -> Iterator[str]:
    """The titles, and a table of the values that were saved with each series."""
    titles = [line for title in chart.iter("title") for line in paragraphs(title)]
    titles += [f"shown in {unit.get('val')}" for unit in chart.iter("builtInUnit")]
    for series in chart.iter("ser"):
        labels, values = _points(series, "cat | xVal"), _points(series, "val | yVal")
        if values:
            yield f"[Chart: {'; '.join(titles)}]" if titles else "[Chart]"
            yield table_row(["Category", " ".join(series.xpath("tx//v/text()")) or "Value"])
            yield from (table_row([labels.get(index, str(index + 1)), text]) for index, text in values.items())


def _points(series: Xml, path: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for point in series.xpath(f"({path})//pt[v/text()]"):
        text, index = point.findtext("v"), int(point.get("idx", 0))
        if point.getparent().tag.startswith("num") and not text.startswith("#"):
            style = point.get("formatCode") or point.getparent().findtext("formatCode") or "General"
            epoch = MAC_EPOCH if point.xpath("/*/date1904[not(@val='0' or @val='false')]") else WINDOWS_EPOCH
            text = shown(epoch + timedelta(float(text)) if is_date_format(style) else float(text), style)
        points[index] = f"{text} {points.get(index, '')}".strip()  # a category may have several levels
    return points
