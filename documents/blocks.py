"""A document's text as blocks: paragraphs, items, rows and headings, without the markup that a reader never sees."""

import html
import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass

from ..debate.passages import Paragraph, ends_sentence, paragraphs
from .lines import one_line
from .omissions import Omissions

_FRONT_MATTER = re.compile(r"\A(?:---|\+\+\+)\n(?=(?:#.*\n|\n)*[\w-]+ *[:=])((?:.*\n)*?)(?:---|\+\+\+|\.\.\.)$", re.M)
_FIELD = re.compile(r"(?m)^([\w-]+) *[:=] *[\"']?(\w.*?)[\"']?$")
_ADDRESS = r"\((?=[^()]*[/.#:{]|\))(?:[^()]|\([^()]*\)){0,2000}\)"
# Of each kind of markup, only the first group is kept: the words that a reader sees.
_TAGS = (
    r"data:[\w/+.-]+;base64,[\w+/=]+|(?m:^<style>[^<]*</style>)",
    r"(?m)^ {0,3}\[[^\]\n^]+\]: *(?:<[^>\n]*>|\S*[/#]\S*)(?: +[\"'(].*)?$",  # where a link's address is defined
    r"\{%-?\s*(?:include|page|link|image|assign)[^%]*%\}",  # a template's tags, of which the others may show a name
    r"\{%[^%\"]*+(?:\"([^\"%]*)\")?[^%]*%\}|\{:[^}\n]*\}|\{#[\w-]+\}",
    r"(?m)^(?:import .* from ['\"].*|export (?:const|default) .*)$",  # MDX
    r"(?m)^(?:>(?: |$))+|^\|={3,}$|^:(?:toc|icons|sectnums|doctype|imagesdir)\w*:.*$",  # quotes, and AsciiDoc's marks
    r"</?(?:a|b|br|button|details|div|em|h\d|i|li|ol|p|span|strong|summary|u|ul)(?:\s+[\w-]+=[^<>]*|\s*/?)>",
)
_LINKS = (
    rf"!\[([^\[\]]*)\](?:{_ADDRESS}|\[[^\[\]]*\])",
    rf"\[(?!Picture, )([^\[\]]*)\](?:{_ADDRESS}|(?<!\d\])\[(?!Picture, )[^\[\]]*\])",
    r"`([^`<>]+?)\s<[^<>\s]+>`__?|^\.\. _[^:\n]+:.*$",  # reStructuredText
    r"(?:https?://|link:|xref:)[^\s\[]+\[([^\[\]\n]+)\]",  # AsciiDoc
)
_WRAPPED_LINK = re.compile(r"\[[^\[\]]{0,300}\]\([^()]{0,300}\)")
_BARE_TABLE = re.compile(r"(?m)^(?!\|).+\|.*\n:?-+:? *\|[-:| ]+(?:\n.*\|.*)+")  # with no bars at its sides
_ASCIIDOC_HEADER = re.compile(r"(?m)^(\|={3,}\n\|.*\n)(?=\n)")
_FENCED = re.compile(r"(?ms)(^ *```.*?^ *```)")
_SOFT_BREAK = "\v"
"""Stands for a line's end inside markup. It counts as a line, but ends no paragraph."""
_TABLE = re.compile(r"(?is)<table\b(?:(?!<table\b).)*?</table>")
_HEADING = re.compile(r"(#+|=+) +(.*?)[ #]*")
_RULE = re.compile(r"([-=~^*_+#])\1{2,}")
_BOLD = re.compile(r"(\*\*|__)([^*_]+)\1")
_NUMBER = r"\(?(?:\d{1,3}|([^\W\d_])\2*|[ivx]+|[IVX]+)\)|(?:\d{1,3}|[^\W\d_]|[IVX]+)\.|\d+(?:\.\d+)+\.?"
_MARKER = re.compile(rf"([-*+•]|{_NUMBER}) +")
_DIVISION = re.compile(
    r"(?:(?i:(part|chapter|schedule|phần|chương|หมวด(?:ที่)?|ส่วนที่)|article|section|clause|điều|mục|ข้อ|มาตรา))"
    r" ?(?:\d|[IVX]+\b)"
)
_LONGEST_HEADING = 80
_BELOW_MARKED = 7  # A heading that is not marked as one stands under all that are.


@dataclass
class Block:
    text: str
    page: int | None
    line: int
    last_line: int
    indent: int
    marker: str = ""
    """The bullet or number that it starts with."""
    level: float = 0
    """Above 0 for a heading. The lower, the more it covers."""
    is_code: bool = False

    @property
    def is_row(self) -> bool:
        return self.text.startswith("|")

    @property
    def is_bullet(self) -> bool:
        return self.marker in ("-", "*", "+", "•")

    @property
    def is_fragment(self) -> bool:
        """Whether it is a few words with no stop, as a heading, a caption or a list's item is."""
        is_short = len(self.text) <= _LONGEST_HEADING and not (self.is_row or self.is_code)
        return is_short and not ends_sentence(self.text) and not self.text.rstrip("*_").endswith((":", ";", ","))


def front_matter(text: str) -> tuple[dict[str, str], str]:
    """The fields of a page's front matter, and the page with blank lines in its place."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    return dict(_FIELD.findall(found[1])), _in_place_of(found, "") + text[found.end() :]


def _in_place_of(found: re.Match[str], text: str) -> str:
    """The text, padded so that what follows keeps its line's number."""
    return text + "\n" * (found[0].count("\n") - text.count("\n")) + "\f" * found[0].count("\f")


def blocks_of(text: str) -> list[Block]:
    text = "".join(part if at % 2 else _without_tags(part) for at, part in enumerate(_FENCED.split(text)))
    line_ends, page_ends = ([found.start() for found in re.finditer(mark, text)] for mark in ("[\n\v]", "\f"))
    blocks: list[Block] = []
    underlines: list[str] = []
    for paragraph in paragraphs(text):
        line, last_line = (bisect(line_ends, paragraph.start + at) + 1 for at in (0, len(paragraph.text) - 1))
        indent = paragraph.start - (line_ends[line - 2] + 1 if line > 1 else 0)
        indent = indent if text[paragraph.start - indent : paragraph.start].isspace() else 0
        page = bisect(page_ends, paragraph.start) + 1 if page_ends else None
        if not _RULE.fullmatch(paragraph.text):
            for block in _blocks(paragraph, Block("", page, line, last_line, indent)):
                if blocks and _is_same_paragraph(above := blocks[-1], block):
                    above.text, above.last_line = f"{above.text} {block.text}", block.last_line
                else:
                    blocks.append(block)
        elif blocks and (above := blocks[-1]).line == line - 1 and not (above.is_row or above.is_bullet):
            underlines += [] if paragraph.text[0] in underlines else [paragraph.text[0]]
            if len(above.text) <= _LONGEST_HEADING:  # Its level is by the order in which underlines first appear.
                above.level = 1 + underlines.index(paragraph.text[0]) + (underlines[0] == "-")
    # Plain text can mark every heading. Other formats lose their bold type, and have no blank lines.
    _find_unmarked_headings(blocks, has_marked="\n\n" in text and sum(block.level > 0 for block in blocks) > 1)
    return blocks


def _without_tags(text: str) -> str:
    text = _BARE_TABLE.sub(lambda table: "|" + table[0].replace("\n", "\n|"), _ASCIIDOC_HEADER.sub(r"\1|-", text))
    text = _without(_TAGS, _TABLE.sub(_table_rows, text))
    return _WRAPPED_LINK.sub(lambda link: link[0].replace("\n", _SOFT_BREAK), text)


def _without(patterns: tuple[str, ...], text: str) -> str:
    def words(found: re.Match[str]) -> str:
        kept = one_line(found[1] or "") if found.re.groups else " " * found[0].startswith("<br")
        return _SOFT_BREAK * found[0].count("\n") + kept

    for pattern in patterns:
        text = re.sub(pattern, words, text)
    return text


def _is_same_paragraph(above: Block, block: Block) -> bool:
    """In wrapped text, a sentence may happen to end where a line does."""
    is_wrapped = above.last_line > above.line or block.last_line > block.line
    is_wrapped = is_wrapped or (block.text[0].islower() and not ends_sentence(above.text))
    is_prose = not any(one.level or one.is_row or one.is_code for one in (above, block))
    return is_wrapped and is_prose and not block.marker and block.line == above.last_line + 1


def _table_rows(found: re.Match[str]) -> str:
    from .html import page_lines

    return _in_place_of(found, "\n".join(page_lines(found[0], Omissions(""))))


def _blocks(paragraph: Paragraph, at: Block) -> Iterator[Block]:
    """A paragraph's block, if it has words. "(2) (i) Text" opens two lists at once, and so gives two."""
    text = paragraph.text
    if not paragraph.is_code:
        text = _without(_LINKS, one_line(text))
        text = one_line(re.sub(r"&\w+;", lambda entity: html.unescape(entity[0]), text))
    if heading := _HEADING.fullmatch(text):
        at.level, text = len(heading[1]), heading[2].replace("**", "")
    if not (at.level or paragraph.is_code) and (marker := _MARKER.match(text)):
        if text.startswith("(") and (inner := _MARKER.match(text, marker.end())):
            yield Block(marker[1], at.page, at.line, at.line, at.indent, marker[1])
            text, marker = text[marker.end() :], inner
        at.marker = marker[1]
    at.text, at.is_code = text, paragraph.is_code
    if at.is_row or any(map(str.isalnum, text)):
        yield at


def _find_unmarked_headings(blocks: list[Block], has_marked: bool) -> None:
    """People make a heading with bold type, a number or a short line. Of several in a row, each covers the next."""
    candidates: list[tuple[Block, Block]] = []
    in_list = False  # The short lines after a colon are a list.
    for above, block, below in zip([None, *blocks], blocks, blocks[1:], strict=False):
        is_item = in_list or block.is_bullet or _are_siblings(block, below) or (above and _are_siblings(above, block))
        if block.is_fragment and not block.level and not is_item:
            candidates.append((block, below))
        in_list = block.text.endswith(":") or (in_list and block.is_fragment and not block.level)
    for block, below in reversed(candidates):
        words = bold[2] if (bold := _BOLD.fullmatch(block.text)) else block.text
        has_body = not below.level and not below.text[0].islower() and (block.marker or ends_sentence(below.text))
        is_label = not (has_marked and not block.marker) and not re.search(r": |\]$|^\S*\) ", words)
        if division := _DIVISION.match(words):
            block.level = _BELOW_MARKED + (0.1 if division[1] else 0.2)
        elif not (bold or (is_label and (has_body or below.level >= _BELOW_MARKED))):
            continue
        elif number := _MARKER.match(words):
            block.level = _BELOW_MARKED + 0.2 + 0.1 * len(re.findall(r"\w+", number[1]))
        else:
            block.level = max(below.level - 0.05, _BELOW_MARKED) if below.level > _BELOW_MARKED else _BELOW_MARKED + 1
        block.text = words


def _are_siblings(first: Block, second: Block) -> bool:
    return bool(first.marker) and re.sub(r"\w+", "0", first.marker) == re.sub(r"\w+", "0", second.marker)
