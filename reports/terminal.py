"""The reports' Markdown, shown in a terminal. Labels are in English, like the rest of the command line."""

from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Heading, Markdown
from rich.text import Text

from ..debate.ledger import Turn
from ..debate.record import Record
from .rendering import WORD_JOINER, render
from .text import plain
from .view import Report

__all__ = ["Printout", "decision_view", "plain", "transcript_view", "turn_view"]

_WIDEST_TABLE = 200


class _LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Markdown(Markdown):
    elements = Markdown.elements | {"heading_open": _LeftHeading}


class Printout:
    """A Markdown template as a Rich renderable, without the spaces that Rich pads each line with."""

    def __init__(self, template: str, **values: Any) -> None:
        # Nobody is notified from a terminal, and the joiner would spoil a search for "#12".
        self._markdown = render(template, "en", in_terminal=True, **values).replace(WORD_JOINER, "")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # A pipe has no width, and padding to one that stands for "endless" is slow.
        needed = max(map(cell_len, self._markdown.split("\n"))) + _WIDEST_TABLE
        wrapped = options.update(width=min(options.max_width, needed), no_wrap=False, overflow="fold")
        for segments in console.render_lines(_Markdown(self._markdown), wrapped, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            yield line
        yield Text()


def turn_view(turn: Turn) -> Printout:
    """A finished turn: its moves, then its new points."""
    return Printout("turn.md", turn=turn)


def decision_view(record: Record, flags: str = "") -> Printout:
    """The decision, as the Markdown report opens with it. `flags` end its suggested commands."""
    return Printout("terminal.md", report=Report(record, "en"), record=record, flags=flags)


def transcript_view(record: Record) -> Printout:
    """All that the decision leaves out: every turn, the rest of the Markdown report, and the scorecard."""
    return Printout("transcript.md", report=Report(record, "en"), record=record)
