"""A web page as lines."""

import re
from collections.abc import Iterator
from typing import Any, cast
from xml.etree.ElementTree import Element, TreeBuilder

import cssselect2
from lxml import etree  # pyright: ignore[reportAttributeAccessIssue, reportUnknownVariableType]

from .css import Look, Styles, is_raised, points, stands_apart
from .drawn_charts import MIN_MARKS, note_chart
from .encoding import decode
from .lines import Merged, is_amount, lines_of, numeral, one_line, raised, struck, symbols, table_lines
from .omissions import Omissions
from .visibility import hidden, without_hidden

_NOT_TEXT = {"title", "script", "style", "template", "annotation", "datalist"}
_PICTURES = {"img", "svg", "canvas", "iframe", "object", "embed", "video", "audio"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "nav", "ol", "p"),
    *("pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
_FORMULAS = {"mfrac": "({})/({})", "msup": "{}^({})", "msub": "{}_({})", "mroot": "({})^(1/{})"}
_LIST_STYLES = {
    **{"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A", "lower-roman": "i"},
    **{"upper-roman": "I", "thai": "๑", "decimal": "1", "decimal-leading-zero": "01"},
}
_MAX_SPAN = 100


def html_lines(data: bytes, name: str, encoding: str | None, omissions: Omissions) -> list[str]:
    # Pages say Latin-1 when they mean 1252, and go on saying UTF-8 after they were saved as something else.
    declared = re.findall(
        r"(?i)<meta[^>]+charset=[\"' ]*(?!utf|iso-8859-1\b|latin|us-ascii)(\w[\w-]+)", data[:4096].decode("latin-1")
    )
    return page_lines(decode(data, name, encoding, omissions, declared), omissions)


def page_lines(markup: str, omissions: Omissions) -> list[str]:
    builder = TreeBuilder()  # unlike lxml's own tree, it has no limit on depth
    builder.start("page", {})
    parser = cast(Any, etree).HTMLParser(target=_Elements(builder), huge_tree=True)
    parser.feed(markup or " ")
    return _Page(parser.close(), omissions).lines()


class _Elements:
    """Passes elements and text on to a tree, under one root."""

    def __init__(self, builder: TreeBuilder) -> None:
        self._builder, self.end, self.data = builder, builder.end, builder.data

    def start(self, tag: str, attributes: Any) -> None:
        self._builder.start(tag, dict(attributes))

    def close(self) -> Element:
        return self._builder.end("page")


class _Page:
    def __init__(self, root: Element, omissions: Omissions) -> None:
        self.root, self.omissions = root, omissions
        self.texts: dict[Element, str] = {}
        self.styles: dict[Element, dict[str, str]] = {}
        self.looks: dict[Element, Look] = {}
        self.preformatted = {inner for block in root.iter("pre") for inner in block.iter()}
        sheets = Styles([sheet.text or "" for sheet in root.iter("style") if sheet.get("media") != "print"])
        # Without the style sheet that a page links to, the background of its white text is not known.
        is_linked = any(link.get("rel") == "stylesheet" for link in root.iter("link"))
        outermost = Look(colour=None, background=None) if is_linked else Look()
        for node in cast(Any, cssselect2).ElementWrapper.from_html_root(root).iter_subtree():
            outer = self.looks[node.parent.etree_element] if node.parent else outermost
            self.styles[node.etree_element] = style = sheets.of(node)
            self.looks[node.etree_element] = outer.inside(style)

    def lines(self) -> list[str]:
        # Children before parents, without recursion: unclosed tags nest a page thousands deep.
        for element in reversed(self.looks):
            self.texts[element] = self._text(element)
        lines = self._lines(self.texts[self.root])
        if self._has_bars():
            note_chart(self.omissions)
        title = one_line(self.root.findtext(".//head/title", ""))
        return [f"# {title}", *lines] if title and self.root.find(".//h1") is None else lines

    def _has_bars(self) -> bool:
        """Whether empty, coloured elements of one kind have several lengths."""
        sizes: dict[tuple[str, str], set[tuple[str | None, str | None]]] = {}
        for element, style in self.styles.items():
            is_empty = not len(element) and not (element.text or "").strip()
            if is_empty and "background" in style and element.tag not in ("td", "th", "col", "hr", "input"):
                kind = (element.tag, element.get("class", ""))
                sizes.setdefault(kind, set()).add((style.get("width"), style.get("height")))
        return any(len(found) >= MIN_MARKS for found in sizes.values())

    def _lines(self, text: str) -> list[str]:
        return lines_of(without_hidden(text, self.omissions))

    def _text(self, element: Element) -> str:
        tag, style, look = element.tag, self.styles[element], self.looks[element]
        if tag in _NOT_TEXT or (tag in _PICTURES and look.is_removed):
            return ""
        if tag in _PICTURES:
            return self._picture(element)
        if tag == "table" and (grid := list(self._grid(element))):
            caption = "".join(self.texts[each] for each in element.findall("caption"))
            return "\n".join(["", caption, *table_lines(grid), ""])
        if tag in ("ol", "ul"):
            self._mark_items(element)
        if tag in _FORMULAS and len(element) == 2:
            return _FORMULAS[tag].format(*(self.texts[part].strip() for part in element))
        if tag == "select":
            return next((self.texts[each] for each in element.iter("option") if "selected" in each.attrib), "")
        parts = [self._own(_answer(element) if tag == "input" else element.text, element)]
        for child in element:
            keep = child.tag in ("td", "th", "caption", "option")  # their table or list is read later
            inner = self.texts[child] if keep else self.texts.pop(child)
            gap = " " if stands_apart(self.styles[child], style) else ""
            parts += [gap, inner, gap, self._own(child.tail, element)]
        if style.get("display", "").endswith("grid") and any(is_amount(part.strip()) for part in parts):
            self.omissions.add("has figures in a grid that is no table, which were read as plain lines")
        text = "".join([self._own(style.get("before"), element), *parts, self._own(style.get("after"), element)])
        if tag in _BLOCKS and not look.is_removed and tag not in ("div", "center"):
            text = without_hidden(text, self.omissions)
        if text.strip() and not look.hides_text:
            if tag in ("s", "del", "strike") or "line-through" in style.get("text-decoration", ""):
                text = struck(text)
            elif tag == "sup":
                text = f"^{text}"
            elif is_raised(style) and tag not in _BLOCKS:
                text = raised(text)
            elif tag == "msqrt":
                text = f"√({text})"
        if text.strip() and tag in _HEADINGS and not look.is_removed:
            text = f"{'#' * int(tag[1])} {one_line(text)}"
        return f"\n{text}\n" if tag in _BLOCKS else text

    def _own(self, text: str | None, element: Element) -> str:
        text = symbols(text or "", self.styles[element].get("font-family"))
        text = text if element in self.preformatted else text.replace("\n", " ")
        return hidden(text) if self.looks[element].hides_text else text

    def _picture(self, element: Element) -> str:
        width, height = (points(self.styles[element].get(side, "")) for side in ("width", "height"))
        size = None if width is None else (width, width if height is None else height)
        address = element.get("src") or element.get("data", "")
        mark = self.omissions.linked_picture(element.get("alt", ""), size, address)
        drawn = " ".join(self.texts.get(label, "") or "".join(label.itertext()) for label in element.iter("text"))
        return "" if element.get("alt") == "" and not self.omissions.found[-1].pictures else f" {mark} {drawn} "

    def _mark_items(self, items: Element) -> None:
        shown = [item for item in items.findall("li") if not self.looks[item].is_removed]
        step = -1 if "reversed" in items.attrib else 1
        number = _number(items, "start", 1 if step > 0 else len(shown))
        for item in shown:
            names = [name for each in (item, items) for name in self.styles[each].get("list-style", "").split()]
            usual = (item.get("type") or items.get("type") or "1") if items.tag == "ol" else None
            first = next((_LIST_STYLES[name] for name in names if name in _LIST_STYLES), usual)
            number = _number(item, "value", number)
            if text := self.texts[item].strip():
                self.texts[item] = f"\n{numeral(number, first)}. {text}\n" if first else f"\n- {text}\n"
            number += step

    def _grid(self, table: Element) -> Iterator[list[str | Merged]]:
        """Nothing where a table only lays out the page, as in an email."""
        rows = [
            *table.findall("thead/tr"),
            *table.findall("tr"),
            *table.findall("tbody/tr"),
            *table.findall("tfoot/tr"),
        ]
        cells = [[cell for cell in row if cell.tag in ("td", "th")] for row in rows]
        if max(map(len, cells), default=0) < 2 or any(table.find(f".//{tag}") is not None for tag in ("h1", "h2")):
            return
        if len(rows) < 2 and table.find(".//table") is not None:
            return
        covered: dict[int, int] = {}  # the last row that a cell from above reaches, by column
        for number, row in enumerate(cells):
            places: dict[int, str | Merged] = {column: Merged.UP for column, last in covered.items() if last >= number}
            column = 0
            for cell in row:
                text = "; ".join(self._lines(self.texts[cell]))
                while column in places:
                    column += 1
                span = 0 if self.looks[cell].is_removed else min(_number(cell, "colspan", 1) or 1, _MAX_SPAN)
                for offset in range(span):
                    places[column + offset] = Merged.LEFT if offset else text
                    covered[column + offset] = number + (_number(cell, "rowspan", 1) or len(rows)) - 1
            if not self.looks[rows[number]].is_removed:
                yield [places.get(column, "") for column in range(max(places, default=-1) + 1)]


def _answer(field: Element) -> str:
    if field.get("type") in ("checkbox", "radio"):
        return " ☒ " if "checked" in field.attrib else " ☐ "
    return "" if field.get("type") in ("hidden", "password") else f" {field.get('value', '')} "


def _number(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if re.fullmatch(r"\d{1,9}", value) else default
