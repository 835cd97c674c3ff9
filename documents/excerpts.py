"""A document as passages that make sense alone: each under its headings, and with whatever leads into it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, zip_longest

from ..debate.passages import MAX_SENTENCE_CHARS, cut, ends_sentence
from .blocks import Block, blocks_of, front_matter
from .lines import is_amount, one_line

HEADING_SEPARATOR = " > "
MAX_EXCERPT_CHARS = 1100
"""A longer list or paragraph goes on in another passage, which repeats its lead-in."""

_LONGEST_LEAD, _LONGEST_CAPTION = 240, 120
_EDITION_FIELD = re.compile(r"(?i)date|version|edition|revision|status|(effective|updated|last|valid|expir).*")
_EDITION = re.compile(
    r"(?i)\b(version|edition|revision|effective|(last )?(updated|revised|reviewed)|in force|valid from|issued|dated?"
    r"|phiên bản|hiệu lực|ban hành|cập nhật)\b[^.\d]{0,24}\d(?:[\w ,/–-]|[.:]\d)*"
    r"|(ฉบับที่|มีผล|ประกาศ ณ)\D{0,30}\d.*"
)
_ANNOUNCES_LIST = re.compile(r"(?i)\b(following|below|sau đây|dưới đây)\b")
_OPENING_BLOCKS, _LONGEST_EDITION_LINE = 4, 200


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A paragraph, a list with its lead-in, a question with its answer or a table's row, and where it stands."""

    text: str
    heading: str | None = None
    """Its document's title and the headings above it, or its sheet's name."""
    page: int | None = None
    """The page or slide, if the file has several."""
    row: int | None = None
    """The row of a sheet, the line of a CSV file or the item of a JSON list."""
    line: int | None = None
    """The line that it starts on, in plain text."""
    model_read: bool | None = None
    """Set if a model read it from a picture or a scan."""
    cells: Sequence[tuple[str, str]] = field(default=(), compare=False)
    """For a table's row, each header with its cell."""


def excerpts_of(text: str) -> list[Excerpt]:
    fields, text = front_matter(text)
    blocks = blocks_of(text)
    if (title := fields.get("title")) and not (blocks and blocks[0].level and blocks[0].text == title):
        blocks.insert(0, Block(title, None, 1, 1, 0, level=1))
    if blocks and blocks[0].level and not blocks[0].marker and not re.match(r"\S* ?[\dIVX]+\b", blocks[0].text):
        # A title covers all that follows, unless it is only the first of its rank.
        is_alone = all(block.level != blocks[0].level for block in blocks[1:])
        if title or is_alone or blocks[1].level:
            blocks[0].level = 0.5
    edition = _edition(fields, blocks)
    excerpts: list[Excerpt] = []
    for path, body in _sections(blocks):
        heading = " ".join(filter(None, [HEADING_SEPARATOR.join(path), edition])) or None
        excerpts += (replace(one, heading=heading) for one in _section_excerpts(body))
    return excerpts


def _edition(fields: dict[str, str], blocks: list[Block]) -> str:
    """The date or edition that a document states at its start, in square brackets."""
    stated = [f"{key}: {value}" for key, value in fields.items() if _EDITION_FIELD.fullmatch(key)]
    opening = (one for one in blocks[:_OPENING_BLOCKS] if not one.level and len(one.text) <= _LONGEST_EDITION_LINE)
    lines = (one.text.replace("*", "") for one in opening if not (one.marker or one.is_row))
    stated += [found[0].strip() for line in lines if (found := _EDITION.search(line))][:1]
    return f"[{'; '.join(stated)}]" if stated else ""


def _sections(blocks: list[Block]) -> Iterator[tuple[list[str], list[Block]]]:
    """The blocks under each heading, with its path. A heading with nothing under it may be a rule, so it is text."""
    path: list[Block] = []
    body: list[Block] = []
    for block, below in zip_longest(blocks, blocks[1:]):
        if block.level:
            path = [above for above in path if above.level < block.level]
        if block.level and below and not 0 < below.level <= block.level:
            path.append(block)
        else:
            body.append(block)
        if body and (not below or below.level):
            yield [heading.text for heading in path], body
            body = []


def _section_excerpts(body: list[Block]) -> Iterator[Excerpt]:
    caption = ""
    for is_table, run in groupby(_with_leads(body), lambda pair: pair[0].is_row):
        pairs = list(run)
        if is_table:
            yield from (piece for row in _rows([block for block, _ in pairs], caption) for piece in row_pieces(row))
        else:
            yield from _prose_excerpts(pairs)
            last = pairs[-1][0]
            is_caption = len(last.text) <= _LONGEST_CAPTION and not (ends_sentence(last.text) or last.is_bullet)
            caption = last.text if is_caption else ""


def _prose_excerpts(blocks: list[tuple[Block, list[Block]]]) -> Iterator[Excerpt]:
    """Each block joins the passage of what leads into it, while that has room. So do items that are no sentences."""
    held: Excerpt | None = None
    for (block, leads), above in zip(blocks, [None, *(block for block, _ in blocks)], strict=False):
        is_listed = above and all(one.marker and not ends_sentence(one.text) for one in (above, block))
        for piece in cut(block.text, MAX_EXCERPT_CHARS):
            room = MAX_EXCERPT_CHARS // (2 if piece.endswith(":") else 1)  # A lead-in needs room for its list.
            if held and (leads or is_listed) and (len(held.text) + len(piece) <= room or _is_open(held)):
                held = replace(held, text=f"{held.text}\n{piece}")
            else:
                yield from [held] if held else []
                held = Excerpt("\n".join([*map(_as_lead, leads), piece]), page=block.page, line=block.line)
            if block.marker and not (leads and leads[-1].line == block.line and leads[-1].marker == block.marker):
                leads = [*leads, replace(block, text=f"{block.marker} …")]  # for the rest of a long clause
    yield from [held] if held else []


def _is_open(excerpt: Excerpt) -> bool:
    """Whether it ends with a lead-in or a question, and can still wait for what follows."""
    return len(excerpt.text) < MAX_SENTENCE_CHARS and excerpt.text.rstrip("*_").endswith((":", "?"))


def _as_lead(block: Block) -> str:
    """A lead-in as a later passage repeats it: its last sentences, which may hold a "not" that must not be lost."""
    *earlier, last = cut(block.text, _LONGEST_LEAD)
    return f"{block.marker} … {last}".lstrip() if earlier else last


def _with_leads(blocks: list[Block]) -> Iterator[tuple[Block, list[Block]]]:
    """Each block, with those that it completes: its list's lead-in, its parent clauses or its question."""
    opened: list[tuple[str, Block]] = []
    for block in blocks:
        style = _style(block, [above.marker for _, above in opened])
        styles = [own for own, _ in opened]
        if block.is_row:  # A table ends its caption, but not the clause that it stands in.
            opened = [(own, above) for own, above in opened if above.marker]
            yield block, []
            continue
        if style != "text" and style in styles:  # A list's next item, or the next question.
            del opened[styles.index(style) :]
        else:
            is_next = True
            while opened and not _leads_into(opened[-1][1], block, is_next):
                is_next = not opened.pop()
        yield block, [above for _, above in opened]
        opened.append((style, block))


def _style(block: Block, markers: list[str]) -> str:
    """What the items of one list share. "(i)" is a letter after "(h)", and otherwise a Roman numeral."""
    if not block.marker:
        return "question" if _is_question(block) else "text"
    sign = block.marker.strip("().")
    is_letter = len(sign) == 1 and block.marker.replace(sign, chr(ord(sign) - 1)) in markers
    if re.fullmatch(r"[ivx]+|[IVX]+", sign) and not is_letter:
        kind = "i" if sign.islower() else "I"
    else:
        kind = "a" if sign.islower() else "A" if sign.isupper() else re.sub(r"\d+", "1", sign)
    return f"{block.indent} {block.marker.replace(sign, kind[0] if kind.isalpha() else kind)}"


def _is_question(block: Block) -> bool:
    is_asked = block.text.rstrip("*_").endswith(("?", "ไหม", "หรือไม่", "อย่างไร"))
    return len(block.text) <= _LONGEST_LEAD and (is_asked or bool(re.match(r"\W*(Q|Hỏi|ถาม) ?:", block.text)))


def _leads_into(above: Block, block: Block, is_next: bool) -> bool:
    if above.marker and block.indent > above.indent:
        return True
    if _is_question(above) and not above.is_bullet:
        return not _is_question(block) and (is_next or not above.marker)
    if above.text.rstrip("*_").endswith(":"):
        return not _is_question(block) and (is_next or block.is_fragment)
    if above.is_bullet or not is_next:
        return False
    if not block.marker:  # A few words alone are a label for what follows.
        return above.is_fragment and not (above.marker or block.is_fragment)
    # Numbered clauses stand alone, and any other list belongs to the paragraph before it.
    starts_list = block.is_bullet or block.marker.strip("().") in ("a", "A", "i", "I", "1", "ก", "๑")
    is_clause = block.marker[0].isdigit() and ends_sentence(above.text) and ends_sentence(block.text)
    return starts_list and (not is_clause or bool(_ANNOUNCES_LIST.search(above.text)))


def _rows(blocks: list[Block], caption: str) -> Iterator[Excerpt]:
    """The rows of neighbouring tables, each with its headers. A table goes on over a page's end."""
    header: list[str] = []
    first: list[str] = []
    for above, block, below in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        if not block.text.strip("|-: "):
            continue
        cells = _cells(block)
        is_first = not above or block.line > above.last_line + 1 or len(cells) > len(header) > 0
        if is_first or cells == header or (below and not below.text.strip("|-: ")):
            header = cells if below and _is_header(cells, _cells(below)) else []
            first = [] if header or len(cells) <= 2 else [block.text]  # It may be a header of figures all the same.
            if header:
                continue
        pairs = list(zip_longest(header, cells, fillvalue="")) if header else []
        lines = [labelled(pairs)] if header else dict.fromkeys([*first, block.text])
        yield Excerpt("\n".join(filter(None, [caption, *lines])), page=block.page, line=block.line, cells=pairs)


def _cells(row: Block) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.text.removesuffix("|"))[1:]]


def _is_header(cells: list[str], below: list[str]) -> bool:
    """Whether a rule follows a first row, or it has no figures. Of two columns, the first may hold the names."""
    has_columns = len(cells) > 2 or any(map(is_amount, below[-1:]))
    return not "".join(below).strip("-: ") or (has_columns and not any(map(is_amount, cells)))


def labelled(cells: Iterable[tuple[str, str]]) -> str:
    return one_line("; ".join(f"{label}: {cell}" if label else cell for label, cell in cells if cell))


def row_pieces(row: Excerpt) -> Iterator[Excerpt]:
    """A row whole. One that is too long even for that is cut, and each piece starts with the row's name."""
    name = labelled(row.cells[:2])[:_LONGEST_CAPTION]
    for number, text in enumerate(cut(row.text, MAX_SENTENCE_CHARS)):
        yield replace(row, text=f"{name} … {text}".lstrip(), cells=()) if number else replace(row, text=text)
