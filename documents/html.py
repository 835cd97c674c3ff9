"""A web page as lines."""

import warnings
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from bs4.element import NavigableString, PageElement, PreformattedString

from .encoding import decode
from .lines import one_line, picture, table_row

_UNSEEN = {"head", "script", "style", "template"}
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "nav", "ol", "option", "p"),
    *("pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
# Without these marks, 10<sup>6</sup> would read as 106 and a struck-out price as a current one.
_MARKED = {"sup": "^{}", "s": "~~{}~~", "del": "~~{}~~", "strike": "~~{}~~"}


def html_lines(data: bytes, name: str, encoding: str | None) -> Iterator[str]:
    declared = EncodingDetector.find_declared_encoding(data, is_html=True) or ""
    # Pages say Latin-1 when they mean 1252, and go on saying UTF-8 after they were saved as something else.
    trusted = None if declared.startswith(("utf", "iso-8859-1", "latin", "us-ascii")) else declared
    text = decode(data, name, encoding or trusted)
    with warnings.catch_warnings(action="ignore"):
        page = BeautifulSoup(text, "lxml")
    if page.title and not page.h1:
        yield from _lines(page.title)
    yield from _lines(page)


def _lines(element: PageElement) -> list[str]:
    return [line for line in map(one_line, _text(element).split("\n")) if line]


def _text(element: PageElement) -> str:
    if isinstance(element, NavigableString) and not isinstance(element, PreformattedString):  # not a comment
        return str(element) if "\n" not in element or element.find_parent("pre") else element.replace("\n", " ")
    if not isinstance(element, Tag) or element.name in _UNSEEN:
        return ""
    if element.name == "img":
        return "" if element.get("alt") == "" else f" {picture(str(element.get('alt', '')))} "
    if element.name == "tr" and (cells := _data_cells(element)):
        return f"\n{table_row(cells)}\n"
    text = "".join(map(_text, element.children))
    if text.strip():
        if element.name in _HEADINGS:
            text = f"# {one_line(text)}"
        elif element.name == "li":
            text = f"- {text.strip()}"
        elif element.name in _MARKED:
            text = _MARKED[element.name].format(text)
    return f"\n{text}\n" if element.name in _BLOCKS else text


def _data_cells(row: Tag) -> list[str]:
    """A row's cells, unless its table only lays out the page, as in an email."""
    cells = row.find_all(["td", "th"], recursive=False)
    if len(cells) < 2 or row.find(["table", "h1", "h2"]):
        return []
    texts: list[str] = []
    for cell in cells:
        span = str(cell.get("colspan", ""))
        texts += ["; ".join(_lines(cell)), *[""] * (int(span) - 1 if span.isdecimal() and len(span) < 3 else 0)]
    return texts
