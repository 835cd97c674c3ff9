"""A web page as lines."""

import warnings
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from bs4.element import PreformattedString

from .encoding import decode
from .lines import one_line, picture, table_row

_UNSEEN = {"title", "script", "style", "template"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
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
    if page.title and not page.h1 and (title := one_line(page.title.get_text())):
        yield f"# {title}"
    # Children before parents, without recursion: unclosed tags nest a page thousands deep.
    texts: dict[int, str] = {}
    for element in reversed([page, *page.descendants]):
        if isinstance(element, Tag):
            texts[id(element)] = _tag_text(element, [texts.pop(id(child)) for child in element.children])
        elif isinstance(element, PreformattedString):  # comments and declarations
            texts[id(element)] = ""
        else:
            keeps_breaks = "\n" in str(element) and element.find_parent("pre")
            texts[id(element)] = str(element) if keeps_breaks else str(element).replace("\n", " ")
    yield from _lines(texts[id(page)])


def _lines(text: str) -> list[str]:
    return [line for line in map(one_line, text.split("\n")) if line]


def _tag_text(tag: Tag, parts: list[str]) -> str:
    if tag.name in _UNSEEN:
        return ""
    if tag.name == "img":
        return "" if tag.get("alt") == "" else f" {picture(str(tag.get('alt', '')))} "
    if tag.name == "tr" and _is_data_row(tag):
        cells: list[str] = []
        for child, part in zip(tag.children, parts, strict=True):
            if part.strip() or "\n" in part:  # an empty cell still has its line breaks
                span = str(child.get("colspan", "")) if isinstance(child, Tag) else ""
                extra = int(span) - 1 if span.isdecimal() and len(span) < 3 else 0
                cells += ["; ".join(_lines(part)), *[""] * extra]
        return f"\n{table_row(cells)}\n"
    text = "".join(parts)
    if text.strip():
        if tag.name in _HEADINGS:
            text = f"# {one_line(text)}"
        elif tag.name == "li":
            text = f"- {text.strip()}"
        elif tag.name in _MARKED:
            text = _MARKED[tag.name].format(text)
    return f"\n{text}\n" if tag.name in _BLOCKS else text


def _is_data_row(row: Tag) -> bool:
    """False where a table only lays out the page, as in an email."""
    return len(row.find_all(["td", "th"], recursive=False)) > 1 and not row.find(["table", "h1", "h2"])
