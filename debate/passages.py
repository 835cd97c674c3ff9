"""Numbered passages: what models cite, so that code can supply the quote."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import BaseModel

Source = Literal["proposal", "motion", "background", "reply", "library", "precedent"]

MAX_PASSAGE_CHARS = 500

# A long line that stops mid-sentence and goes on in lower case was wrapped by an editor, not by its author.
_LINE_END = re.compile(r"(?<![^\n]{49}[^\n.!?:|])\n|\n(?![ \t]*[a-zà-ÿđơư\u1ea1-\u1ef9])")
_CUT_AFTER = (re.compile(r"[.!?]\s|[。！？]"), re.compile(r"\s"), re.compile(r"(?=[เแโใไ，、])"))


class Precedent(BaseModel):
    """What a person decided about an earlier proposal."""

    id: str
    """Its debate's id, or its row's."""
    proposal: str
    """Its text. A long one is shortened when it becomes a passage."""
    verdict: str
    """The person's verdict."""
    note: str | None = None
    """Their reason."""
    date: str | None = None
    """When they decided, as ISO 8601."""


class Passage(BaseModel):
    number: int
    """Counted from 1, through the proposal, its background, past decisions, and then what searches found."""
    source: Source
    """The input that it comes from."""
    text: str
    """The author's words, unchanged."""
    page: int | None = None
    """The page, if the document has several."""
    file: str | None = None
    """The file that it is in, for a library's passage or a text made of several. For a past decision, its id."""
    heading: str | None = None
    """The heading that a library's passage stands under."""
    row: int | None = None
    """Its row, in a library's table."""
    header: str | None = None
    """For a row of a table in the proposal, the table's header row."""
    before: str | None = None
    """The text just before a library's passage. It is kept only if the passage was cited."""
    after: str | None = None
    """The text just after it."""
    precedent: Precedent | None = None
    """The past decision that `text` describes."""


def split_passages(texts: Mapping[Source, str]) -> list[Passage]:
    """One passage per line, bullet or table row. A form feed starts a new page."""
    passages: list[Passage] = []
    for source, text in texts.items():
        pages = text.split("\f")
        for page, page_text in enumerate(pages, 1):
            for line in _LINE_END.split(page_text):
                for piece in _pieces(line.strip()):
                    number, shown_page = len(passages) + 1, page if len(pages) > 1 else None
                    passages.append(Passage(number=number, source=source, text=piece, page=shown_page))
    return passages


def _pieces(line: str) -> Iterator[str]:
    start = 0
    while start < len(line):
        end = start + MAX_PASSAGE_CHARS
        if end < len(line):
            end = next((cuts[-1] for cut in _CUT_AFTER if (cuts := _cuts(cut, line, start, end))), end)
        if piece := line[start:end].strip():
            yield piece
        start = end


def _cuts(pattern: re.Pattern[str], line: str, start: int, end: int) -> list[int]:
    return [match.end() for match in pattern.finditer(line, start + MAX_PASSAGE_CHARS // 4, end)]


def headings(passages: list[Passage]) -> list[Passage]:
    """Markdown headings, underlined titles and numbered section titles."""
    underlined = {p.number - 1 for p in passages if re.fullmatch(r"([=\-~^])\1{2,}", p.text)}
    return [p for p in passages if p.number in underlined or re.fullmatch(r"#+ .+|\d+(\.\d+)*\.? [^.]{3,60}", p.text)]
