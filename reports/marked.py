"""The debated text, laid out like a document and marked where it was disputed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby

from ..debate.passages import Source
from .lines import Line

_LONG_TEXT = 60
_WORTH_FOLDING = 6


@dataclass
class Block:
    """Lines of one file and page that are either the rows of a table, or anything else."""

    lines: list[Line]
    is_table: bool
    new_page: int | None
    new_file: str | None
    is_model_read: bool


@dataclass
class Stretch:
    blocks: list[Block]
    folded: int
    """In a long text, the length of this run of passages that nobody cited. Otherwise 0."""


def marked_text(lines: Iterable[Line], cited: Collection[int]) -> dict[Source, list[Stretch]]:
    shown = [line for line in lines if not line.is_evidence and (line.passage.number in cited or line.shape != "rule")]
    is_long = len(shown) > _LONG_TEXT

    def run_of(line: Line) -> tuple[Source, bool]:
        return line.passage.source, is_long and line.passage.number not in cited and line.shape != "row"

    marked: dict[Source, list[Stretch]] = {}
    last_file = last_page = None
    for (source, foldable), group in groupby(shown, run_of):
        run, blocks = list(group), list[Block]()
        for (file, page, is_table, is_model_read), block in groupby(run, _block_of):
            new_page = page if (file, page) != (last_file, last_page) else None
            blocks.append(Block(list(block), is_table, new_page, file if file != last_file else None, is_model_read))
            last_file, last_page = file, page
        folded = len(run) if foldable and len(run) >= _WORTH_FOLDING else 0
        marked.setdefault(source, []).append(Stretch(blocks, folded))
    return marked


def _block_of(line: Line) -> tuple[str | None, int | None, bool, bool]:
    return line.passage.file, line.passage.page, line.shape == "row", bool(line.passage.model_read)
