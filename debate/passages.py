"""Numbered passages: what models cite, so that code can supply the quote."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

Source = Literal["proposal", "motion", "background", "reply", "library", "precedent"]

INPUT_SOURCES: tuple[Source, ...] = ("proposal", "motion", "background", "reply")

MAX_PASSAGE_CHARS = 500
MAX_SENTENCE_CHARS = 2000
"""A sentence or a table's row may overrun a passage, up to this."""
MAX_CODE_CHARS = 4000

# Tildes open a block only after a blank line, since right under a title they underline it.
_FENCED = r"^[ \t]*(`{3,}|(?<![^\n]\n)~{3,})[^`\n]*\n(?:.*\n)*?[ \t]*\1[`~]*[ \t]*$"
# After a line that ends in a colon, and a blank one. Indented bullets and numbered items are prose.
_INDENTED = r"(?<=:\n\n)(?: {4}|\t)(?![ \t]*(?:[-*+]|\d+[.)]) ).*(?:\n+(?: {4}|\t).*)*"
_CODE_BLOCK = re.compile(f"{_FENCED}|{_INDENTED}", re.MULTILINE)

_WRAPPED_CHARS, _RAGGED_CHARS = 50, 25
"""No editor wraps lines shorter than the first, and wrapped lines differ by about the second."""
_END = 8  # How many of a line's last characters tell how it ends.
_STOP = re.compile(r"[.!?。！？][\"'”’)\]*_]*$")
_OWN_LINE = re.compile(r"#+ |\||\[(Picture|Page|Comment|Resolved)|([-=~^*_+])\2{2,}$|\*\*[^*]+\*\*$")
_ITEM = re.compile(r"[-*+•] |(\(?(\d{1,2}|[^\W\d_]|[ivx]+)\)|(\d{1,2}|[^\W\d_])\.|\d+(\.\d+)+\.?) ")
_LABEL = re.compile(r"[*_]*[^\s:]+( [^\s:]+){0,2}:[*_]* ")
_GOES_ON = re.compile(r"(,|\b(the|an?|of|to|and|or|not|than|by|for|with|from|của|và|hoặc|không|các|được))$")
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|No|St|Co|TP|vs|\.g|\.e))(?<!\b(?:Mrs|Art|Sec|Inc|Ltd))[.!?][\"'”’)*]*\s+(?![\sa-z])"
    r"|[。！？]|(?<=[ก-๎]) (?=[ก-๎])"  # Thai ends a sentence with a space
)
_LESSER_CUTS = (re.compile(r"[.;]\s"), re.compile(r"\s"), re.compile(r"(?=[เแโใไ，、])"))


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
    """The title and headings that a library's passage stands under."""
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
    """One passage per paragraph, bullet, table row or code block. A form feed starts a new page.

    `file_starts` are as in `Provenance`.
    """
    passages: list[Passage] = []
    for source, text in texts.items():
        for file, file_text in _files(text, (file_starts or {}).get(source, ())):
            for piece, page, header in _pieces(file_text):
                number = len(passages) + 1
                passages.append(Passage(number=number, source=source, text=piece, page=page, file=file, header=header))
    return passages


def _files(text: str, starts: Sequence[tuple[int, str]]) -> Iterator[tuple[str | None, str]]:
    """The name and the text of each file in a text made of several. The line that names a file is in none."""
    lines = text.split("\n")
    for (start, name), (end, _) in pairwise([(-1, None), *starts, (len(lines), None)]):
        yield name, "\n".join(lines[start + 1 : end])


def _pieces(text: str) -> Iterator[tuple[str, int | None, str | None]]:
    """Each passage's text and page, and for a table's row the table's header."""
    header, page_ends = None, [found.start() for found in re.finditer("\f", text)]
    for paragraph in paragraphs(text):
        is_row, position = paragraph.text.startswith("|"), 0
        longest = MAX_SENTENCE_CHARS if is_row else MAX_PASSAGE_CHARS
        for piece in _code_pieces(paragraph.text) if paragraph.is_code else cut(paragraph.text, longest):
            position = paragraph.text.index(piece, position)
            page = bisect(page_ends, paragraph.start + position) + 1 if page_ends else None
            yield piece, page, header if is_row else None
            position += len(piece)
        is_last_row = text.startswith("\n\n", paragraph.start + len(paragraph.text))
        header = (header or paragraph.text[:MAX_PASSAGE_CHARS]) if is_row and not is_last_row else None


class Paragraph(NamedTuple):
    start: int
    """Its offset in the text."""
    text: str
    is_code: bool = False


def paragraphs(text: str) -> Iterator[Paragraph]:
    """The code blocks and lines of a text. Lines that an editor or a page's end broke in mid-sentence are one."""
    position, unpaged = 0, text.replace("\f", "\n")
    for block in _CODE_BLOCK.finditer(unpaged):
        yield from _prose(text[position : block.start()], position)
        yield Paragraph(block.start(), block[0], is_code=True)
        position = block.end()
    yield from _prose(text[position:], position)


def _prose(text: str, offset: int) -> Iterator[Paragraph]:
    lines = list(re.finditer(r"\S(?:[^\n\f]*\S)?", text))
    spans: list[tuple[int, int]] = []  # From the last, since a wrapped sentence is known by the stop that it reaches.
    for line, below in zip(reversed(lines), [None, *reversed(lines)], strict=False):
        end = line.end()
        if below and _runs_on(
            line[0], text[end : below.start()], below[0], text[max(spans[-1][1] - _END, 0) : spans[-1][1]]
        ):
            end = spans.pop()[1]
        spans.append((line.start(), end))
    return (Paragraph(offset + start, text[start:end].replace("\f", "\n")) for start, end in reversed(spans))


def _runs_on(line: str, gap: str, below: str, ending: str) -> bool:
    """Whether a line's sentence goes on in the line below, whose own paragraph has this ending."""
    if gap.count("\n") > 1 or _OWN_LINE.match(line) or _OWN_LINE.match(below) or _ITEM.match(below):
        return False
    if ends_sentence(line) or line.endswith((":", "|")):
        return False
    has_link = "](" in line or "](" in below  # An editor keeps a link on one line, however short that leaves another.
    is_full = has_link or len(line) + len(below.split(maxsplit=1)[0]) >= _WRAPPED_CHARS
    if _GOES_ON.search(line[-_END:]):
        return True
    if _LABEL.match(below) and (_LABEL.match(line) or not below[0].islower()):
        return False
    if below.lstrip("[(*_`")[:1].islower():
        return is_full or "\f" in gap
    is_even = has_link or len(below) <= len(line) + _RAGGED_CHARS
    return is_full and ("\f" in gap or (is_even and (ends_sentence(ending) or ending.endswith((":", ";")))))


def ends_sentence(text: str) -> bool:
    return bool(_STOP.search(text[-_END:]))


def _code_pieces(block: str) -> Iterator[str]:
    """A code block with its indentation. Only one too long for a small window is cut, between lines."""
    while block.strip():
        end = len(block) if len(block) <= MAX_CODE_CHARS else block.rfind("\n", 1, MAX_CODE_CHARS) + 1
        piece, block = block[: end or MAX_CODE_CHARS], block[end or MAX_CODE_CHARS :]
        if piece.strip():
            yield piece.lstrip("\n").rstrip()


def cut(text: str, longest: int) -> Iterator[str]:
    """A paragraph in pieces of whole sentences, each at most this long unless one sentence is longer."""
    start = 0
    while start < len(text):
        end = _end_of_piece(text, start, longest) if start + longest < len(text) else len(text)
        if piece := text[start:end].strip():
            yield piece
        start = end


def _end_of_piece(text: str, start: int, longest: int) -> int:
    def cuts(pattern: re.Pattern[str], end: int) -> list[int]:
        return [match.end() for match in pattern.finditer(text, start + longest // 4, end + 1) if match.end() <= end]

    wanted, most = start + longest, start + MAX_SENTENCE_CHARS
    ends = cuts(_SENTENCE_END, wanted)[-1:] or cuts(_SENTENCE_END, most)[:1]
    if ends or len(text) <= most:
        return ends[0] if ends else len(text)
    return next((found[-1] for pattern in _LESSER_CUTS if (found := cuts(pattern, wanted))), wanted)


def headings(passages: list[Passage]) -> list[Passage]:
    """Markdown headings, underlined titles and numbered section titles."""
    underlined = {p.number - 1 for p in passages if re.fullmatch(r"([=\-~^])\1{2,}", p.text)}
    return [p for p in passages if p.number in underlined or re.fullmatch(r"#+ .+|\d+(\.\d+)*\.? [^.]{3,60}", p.text)]
