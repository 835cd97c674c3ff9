"""The debated text, laid out like a document and marked where it was disputed."""

import re
from dataclasses import dataclass
from itertools import groupby

from ..debate.ledger import Point
from ..debate.passages import Passage, Source
from ..debate.record import Record
from .threads import passages_cited

_LONG_TEXT = 60
_WORTH_FOLDING = 6
_RULE = re.compile(r"[-=|:\s]{3,}")
_SHAPES = {"heading": re.compile(r"#{1,6} +(.+)", re.S), "bullet": re.compile(r"[-*•] +(.+)", re.S)}


@dataclass
class Line:
    passage: Passage
    shape: str
    """`heading`, `bullet`, `row` or `text`."""
    cells: list[list[str]]
    """Its words, without the Markdown marks. Within a cell, every second piece is bold."""
    disputes: list[Point]
    """Gravest first."""
    starts_page: bool = False


@dataclass
class Stretch:
    lines: list[Line]
    folded: bool
    """In a long text, a run of passages that nobody cited."""


def line_of(passage: Passage) -> Line:
    shape, cells = "text", [passage.text]
    if re.fullmatch(r"\|.*\|", passage.text):
        shape, cells = "row", [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", passage.text[1:-1])]
    for name, pattern in _SHAPES.items():
        if found := pattern.fullmatch(passage.text):
            shape, cells = name, [found[1]]
    return Line(passage, shape, [re.split(r"(?<![\w*])\*\*(\S(?:.*?\S)?)\*\*", cell) for cell in cells], [])


def marked_text(record: Record) -> dict[Source, list[Stretch]]:
    lines = {passage.number: line_of(passage) for passage in record.passages}
    for point in sorted(record.points, key=lambda point: -point.gravity):
        for number in passages_cited(point) if point.kind != "strength" else []:
            lines[number].disputes.append(point)
    linked = _linked(record)
    shown = [line for number, line in lines.items() if number in linked or not _RULE.fullmatch(line.passage.text)]
    marked: dict[Source, list[Stretch]] = {}
    for _, page in groupby(shown, lambda line: (line.passage.source, line.passage.page)):
        first = next(page)
        first.starts_page = first.passage.page is not None
    for (source, cited), group in groupby(shown, lambda line: (line.passage.source, line.passage.number in linked)):
        run = list(group)
        folded = len(shown) > _LONG_TEXT and not cited and len(run) >= _WORTH_FOLDING
        marked.setdefault(source, []).append(Stretch(run, folded))
    return marked


def _linked(record: Record) -> set[int]:
    linked = {number for found in record.criteria for number in found.passages}
    for point in record.points:
        linked.update(passages_cited(point))
        for said in (*point.moves, *(point.ruling.dissent if point.ruling else [])):
            linked.update(said.passages)
    return linked
