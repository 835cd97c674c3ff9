"""Passages as a reader sees them: headings, bullets, table rows under their header, and code."""

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

from ..debate.passages import Passage, Precedent
from .text import one_line
from .words import Words

Shape = Literal["heading", "bullet", "row", "code", "rule", "text"]

_PRECEDENT_TITLE_CHARS = 100
_RULE = re.compile(r"[-=|:\s]{3,}")
_ROW = re.compile(r"\|.*\|")
_BOLD = re.compile(r"(?<![\w*])\*\*(\S(?:.*?\S)?)\*\*")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[\w+-]*[ \t]*(?:\n|\Z)", re.MULTILINE)
_INDENTED = re.compile(r"^(?:  |\t)", re.MULTILINE)
_MARKED: dict[Shape, re.Pattern[str]] = {
    "heading": re.compile(r"#{1,6} +(.+)"),
    "bullet": re.compile(r"[-*•] +(.+)", re.DOTALL),
}


@dataclass
class Line:
    passage: Passage
    shape: Shape
    cells: list[list[str]]
    """Its words, without the Markdown marks. Within a cell, every second piece is bold."""
    place: str
    """Where it comes from, unless that is simply the proposal: the file, heading, page, row or line."""
    header: list[str] = field(default_factory=list[str])
    """For a table's row below the first, the names of the columns."""

    @property
    def link(self) -> str:
        """Its address, if that is one to follow, with every character that Markdown could act on encoded."""
        return quote(self.passage.url or "", ":/?#@!$&'+,;=%", errors="replace") if _is_web(self.passage) else ""

    @property
    def is_evidence(self) -> bool:
        return self.passage.source in ("library", "precedent")

    @property
    def labelled_cells(self) -> list[tuple[str, str]]:
        """Each cell that is not empty, after its column's name."""
        names = self.header if len(self.header) == len(self.cells) else [""] * len(self.cells)
        return [(name, "".join(cell)) for name, cell in zip(names, self.cells, strict=True) if any(cell)]

    @property
    def text(self) -> str:
        """The passage as plain text. A row reads "Item: Paid social; Cost: $48,000"."""
        return "; ".join(f"{name}: {cell}" if name else cell for name, cell in self.labelled_cells)


def lines_of(passages: list[Passage], words: Words) -> dict[int, Line]:
    """Every passage by its number. Where a record keeps no headers, a table's first row is taken for one."""
    lines: dict[int, Line] = {}
    first_row = None
    for passage in passages:
        shape, cells = _split(_decided(passage.precedent, words) if passage.precedent else passage.text)
        pieces = [[cell] if shape == "code" else _BOLD.split(cell) for cell in cells]
        line = lines[passage.number] = Line(passage, shape, pieces, _place(passage, words))
        if shape == "row" and (header := passage.header or first_row):
            line.header = [_BOLD.sub(r"\1", name) for name in _split(header)[1]]
        in_table = shape in ("row", "rule") and passage.text.startswith("|") and not line.is_evidence
        first_row = (first_row or passage.text) if in_table else None
    return lines


def _split(text: str) -> tuple[Shape, list[str]]:
    if _RULE.fullmatch(text):
        return "rule", [text]
    if _ROW.fullmatch(text):
        return "row", [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", text[1:-1])]
    for shape, pattern in _MARKED.items():
        if found := pattern.fullmatch(text):
            return shape, [found[1]]
    if _FENCE.match(text) or _INDENTED.search(text):
        code = _FENCE.sub("", text).strip("\n")
        return ("code", [code]) if code else ("rule", [text])
    return "text", [text]


def precedent_title(precedent: Precedent) -> str:
    return one_line(precedent.proposal.strip().partition("\n")[0].lstrip("# "), _PRECEDENT_TITLE_CHARS)


def _decided(precedent: Precedent, words: Words) -> str:
    verdict = words["answer"].get(precedent.verdict, precedent.verdict)
    return one_line(f"“{precedent_title(precedent)}”: {verdict}. {precedent.note or ''}")


def _is_web(passage: Passage) -> bool:
    return (passage.url or "").lower().startswith(("http://", "https://"))


def _place(passage: Passage, words: Words) -> str:
    if passage.source == "precedent":
        date = passage.precedent and passage.precedent.date
        return ", ".join(filter(None, [words["source"]["precedent"], date and date[:10]]))
    unnamed = passage.source in ("background", "reply") or (passage.source == "library" and not passage.file)
    parts = [
        unnamed and words["source"][passage.source],
        passage.file,
        passage.heading,
        passage.query and words["say"]["query"].format(passage.query),
        passage.page and words["say"]["page"].format(passage.page),
        passage.row and words["say"]["row"].format(passage.row),
        passage.line and words["say"]["line"].format(passage.line),
        passage.model_read and words["say"]["model_read"],
        not _is_web(passage) and passage.url,
    ]
    return ", ".join(part for part in parts if isinstance(part, str) and part)
