"""A Word document as lines.

python-docx opens the package, and this walks its XML: the library's own `paragraphs` leave out tracked insertions,
content controls, text boxes and notes.
"""

import io
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.parser import parse_xml

from .lines import one_line, picture, table_row

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Tracked deletions, and the second copy of a drawing that is kept for old versions of Word.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr"}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Word's Insert Symbol writes a code in the Symbol or Wingdings font in place of text.
_SYMBOLS = dict(zip(("A3", "B3", "B1", "B4", "B8", "BB", "AE", "2D", "FC", "FB", "FE"), "≤≥±×÷≈→-✓✗☑", strict=True))


def word_lines(data: bytes) -> Iterator[str]:
    document: Any = docx.Document(io.BytesIO(data))
    walker = _Walker(document.styles.element)
    yield from walker.lines(document.element.body)
    seen: set[str] = set()
    for kind in ("footnotes", "endnotes", "header", "footer"):
        for link in document.part.rels.values():
            if link.reltype.endswith(f"/{kind}"):
                for line in walker.lines(parse_xml(link.target_part.blob)):
                    if line not in seen and not line.isdecimal() and line != picture():  # page numbers and logos
                        seen.add(line)
                        yield line


class _Walker:
    def __init__(self, styles: Any) -> None:
        self.prefixes: dict[str | None, str] = {}
        for style in styles.iter(f"{_W}style"):
            is_title = (_value(style, "name") or "").lower().startswith(("heading", "title"))
            self.prefixes[style.get(f"{_W}styleId")] = "# " if is_title else _prefix(style)

    def lines(self, element: Any) -> Iterator[str]:
        for child in element:
            tag = _tag(child)
            if tag == "p":
                style = self.prefixes.get(_value(child, "pPr", "pStyle"), "")
                prefix = style if style == "# " else _prefix(child) or style
                for line in filter(None, map(one_line, self._text(child).split("\n"))):
                    yield prefix + line
                    prefix = ""
            elif tag == "tr":
                yield from self._row(child)
            elif tag == "altChunk":
                yield "[Embedded document, not read]"
            elif tag not in _UNSEEN:
                yield from self.lines(child)

    def _row(self, row: Any) -> Iterator[str]:
        cells = [cell for cell in row.iter(f"{_W}tc") if next(cell.iterancestors(f"{_W}tr")) is row]
        if len(cells) == 1:  # a box around ordinary text
            yield from self.lines(cells[0])
            return
        texts: list[str] = []
        for cell in cells:
            span = min(int(_value(cell, "tcPr", "gridSpan") or 1), 63)
            texts += ["; ".join(self.lines(cell)), *[""] * (span - 1)]
        if line := table_row(texts):
            yield line

    def _text(self, element: Any) -> str:
        tag = _tag(element)
        if tag == "t":
            return element.text or ""
        if tag in _UNSEEN:
            return ""
        if tag in _CHARACTERS:
            return _CHARACTERS[tag]
        if tag == "sym":
            return _SYMBOLS.get(element.get(f"{_W}char", "")[-2:].upper(), "[symbol]")
        if tag in ("footnoteReference", "endnoteReference"):
            return f"[{tag.removesuffix('Reference')} {element.get(f'{_W}id')}]"
        if tag in ("footnoteRef", "endnoteRef"):
            note = next(element.iterancestors(f"{_W}footnote", f"{_W}endnote"))
            return f"[{_tag(note)} {note.get(f'{_W}id')}] "
        if tag == "txbxContent":
            return "\n".join(["", *self.lines(element), ""])
        text = "".join(map(self._text, element))
        if tag in ("drawing", "object", "pict") and not text.strip():
            return f" {picture(next((node.get('descr') for node in element.iter('{*}docPr')), None))} "
        if tag == "r" and text.strip():
            if _value(element, "rPr", "vertAlign") == "superscript" and text[0].isdecimal():
                return f"^{text}"
            if _value(element, "rPr", "strike") not in (None, "0", "false"):
                return f"~~{text}~~"
        return text


def _prefix(element: Any) -> str:
    if _value(element, "pPr", "outlineLvl") not in (None, "9"):
        return "# "
    return "- " if _value(element, "pPr", "numPr", "numId") not in (None, "0") else ""


def _value(element: Any, *path: str) -> str | None:
    found = element.find("/".join(_W + step for step in path))
    return None if found is None else found.get(f"{_W}val", "")


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
