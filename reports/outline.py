"""Indented lines for the terminal, wrapped with no trailing padding."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, chop_cells
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from .text import plain

Part = str | tuple[str, str]
"""Text, or text and its style."""

# Thai has no spaces between words, but these vowels always begin a syllable.
_WORD = re.compile(r"\s*\S+?(?:\s+|(?<![เ(“\"])(?=[เแโใไ])|$)")


class Outline:
    """A Rich renderable. What it is given stays text: no markup, no escape codes, and no line breaks of its own."""

    def __init__(self) -> None:
        self._lines: list[tuple[str, Text]] = []

    def add(self, *parts: Part, indent: int = 0, marker: str = "") -> None:
        """One line. Where it wraps, it hangs past the marker."""
        line = Text()
        for part in parts:
            text, style = (part, "") if isinstance(part, str) else part
            line.append(re.sub(r"\s*[\n\t]\s*", " ", plain(text)), style)
        self._lines.append((" " * indent + marker, line))

    def gap(self) -> None:
        if self._lines and self._lines[-1][1]:
            self.add()

    def heading(self, title: str) -> None:
        self.gap()
        self.add((title, "bold underline"))

    def bullet(self, *parts: Part) -> None:
        self.add(*parts, indent=2, marker="- ")

    def bullets(self, title: str, items: Sequence[str]) -> None:
        if items:
            self.heading(title)
        for item in items:
            self.bullet(item)

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
        """Aligned columns: the first `left` of them to the left, and the rest, which hold numbers, to the right."""
        cells = [[" ".join(plain(cell).split()) for cell in row] for row in (header, *rows)]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        for number, row in enumerate(cells):
            padding = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
            padded = (cell + padding[n] if n < left else padding[n] + cell for n, cell in enumerate(row))
            self.add(("  ".join(padded), "" if number else "dim"), indent=2)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for lead, text in self._lines:
            breaks = [] if options.no_wrap else list(_breaks(text.plain, max(options.max_width - len(lead), 2)))
            for number, line in enumerate(text.divide(breaks)):
                line.rstrip()
                if line:
                    yield Segment(" " * len(lead) if number else lead)
                    yield from line.render(console)
                yield Segment.line()


def _breaks(text: str, width: int) -> Iterator[int]:
    offset = used = 0
    for word in _WORD.findall(text):
        for piece in [word] if cell_len(word.rstrip()) <= width else chop_cells(word, width):
            if used and piece.strip() and used + cell_len(piece.rstrip()) > width:
                yield offset
                used = 0
            offset, used = offset + len(piece), used + cell_len(piece)
