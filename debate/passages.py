"""Numbered passages: what models cite, so that code can supply the quote."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal

from pydantic import BaseModel, Field

Source = Literal["proposal", "motion", "background", "reply", "library", "precedent"]

INPUT_SOURCES: tuple[Source, ...] = ("proposal", "motion", "background", "reply")

MAX_PASSAGE_CHARS = 500
MAX_CODE_CHARS = 4000

# Tildes open a block only after a blank line, since right under a title they underline it.
_FENCED = r"^[ \t]*(`{3,}|(?<![^\n]\n)~{3,})[^`\n]*\n(?:.*\n)*?[ \t]*\1[`~]*[ \t]*$"
# After a line that ends in a colon, and a blank one. Indented bullets and numbered items are prose.
_INDENTED = r"(?<=:\n\n)(?: {4}|\t)(?![ \t]*(?:[-*+]|\d+[.)]) ).*(?:\n+(?: {4}|\t).*)*"
_CODE_BLOCK = re.compile(f"{_FENCED}|{_INDENTED}", re.MULTILINE)

# A long line that stops mid-sentence and goes on in lower case was wrapped by an editor, not by its author.
_LINE_END = re.compile(r"(?<![^\n]{49}[^\n.!?:|])\n|\n(?![ \t]*[a-zà-ÿđơư\u1ea1-\u1ef9])")
_CUT_AFTER = (re.compile(r"[.!?]\s|[。！？]"), re.compile(r"\s"), re.compile(r"(?=[เแโใไ，、])"))


def rarely_set() -> Any:
    """A field that is None by default, and is then left out of the JSON."""
    return Field(default=None, exclude_if=lambda value: value is None)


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
    proposal_id: str | None = rarely_set()
    """Its proposal's identity, where that is more than its text."""


class Passage(BaseModel):
    number: int
    """Counted from 1, through the proposal, its background, past decisions, and then the evidence."""
    source: Source
    """The input that it comes from."""
    text: str
    """The author's words, unchanged."""
    page: int | None = None
    """The page, if the document has several."""
    file: str | None = rarely_set()
    """The file that it is in, for a library's passage or a text made of several. For a past decision, its id."""
    heading: str | None = rarely_set()
    """The heading that a library's passage stands under."""
    row: int | None = rarely_set()
    """Its row, in a library's table."""
    line: int | None = rarely_set()
    """The line that it starts on, where its source gives one."""
    url: str | None = rarely_set()
    """Its address, where its source gives one."""
    query: str | None = rarely_set()
    """The query that code ran over the tables, if `text` is its result."""
    outside: bool | None = rarely_set()
    """True if it came from one of `sources`, and not from the library's files."""
    model_read: bool | None = rarely_set()
    """Set if a model read it from a picture or a scan."""
    header: str | None = rarely_set()
    """For a row of a table in the proposal, the table's header row."""
    before: str | None = rarely_set()
    """The text just before a library's passage. It is kept only if the passage was cited."""
    after: str | None = rarely_set()
    """The text just after it."""
    precedent: Precedent | None = rarely_set()
    """The past decision that `text` describes."""


def split_passages(
    texts: Mapping[Source, str], file_starts: Mapping[Source, Sequence[tuple[int, str]]] | None = None
) -> list[Passage]:
    """One passage per line, bullet, table row or code block. A form feed starts a new page.

    `file_starts` are as in `Provenance`.
    """
    passages: list[Passage] = []
    for source, text in texts.items():
        for file, file_text in _files(text, (file_starts or {}).get(source, ())):
            pages = file_text.split("\f")
            for page, page_text in enumerate(pages, 1):
                shown_page = page if len(pages) > 1 else None
                for piece, header in _page_pieces(page_text):
                    number = len(passages) + 1
                    passages.append(
                        Passage(number=number, source=source, text=piece, page=shown_page, file=file, header=header)
                    )
    return passages


def _files(text: str, starts: Sequence[tuple[int, str]]) -> Iterator[tuple[str | None, str]]:
    """The name and the text of each file in a text made of several. The line that names a file is in none."""
    lines = text.split("\n")
    for (start, name), (end, _) in pairwise([(-1, None), *starts, (len(lines), None)]):
        yield name, "\n".join(lines[start + 1 : end])


def _page_pieces(text: str) -> Iterator[tuple[str, str | None]]:
    """Each passage's text, and for a table's row the table's header."""
    position = 0
    for block in _CODE_BLOCK.finditer(text):
        yield from _prose_pieces(text[position : block.start()])
        yield from ((piece, None) for piece in _code_pieces(block[0]))
        position = block.end()
    yield from _prose_pieces(text[position:])


def _prose_pieces(text: str) -> Iterator[tuple[str, str | None]]:
    header = None
    for line in map(str.strip, _LINE_END.split(text)):
        is_row = line.startswith("|")
        yield from ((piece, header if is_row else None) for piece in _pieces(line))
        header = (header or line[:MAX_PASSAGE_CHARS]) if is_row else None


def _code_pieces(block: str) -> Iterator[str]:
    """A code block with its indentation. Only one too long for a small window is cut, between lines."""
    while block.strip():
        end = len(block) if len(block) <= MAX_CODE_CHARS else block.rfind("\n", 1, MAX_CODE_CHARS) + 1
        piece, block = block[: end or MAX_CODE_CHARS], block[end or MAX_CODE_CHARS :]
        if piece.strip():
            yield piece.lstrip("\n").rstrip()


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
