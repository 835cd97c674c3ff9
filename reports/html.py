"""A debate as one web page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..debate.record import Record
from ..debate.usage import Call
from .marked import line_of, marked_text
from .rendering import render
from .threads import report_values

_LONGEST_PAUSE = 120


def to_html(record: Record | Mapping[str, Any]) -> str:
    """A page that needs no network and no script, from a `Record` or the dict that the graph returns.

    Save it as UTF-8.
    """
    values = report_values(record)
    bars = _bars(values["record"].calls)
    span = max((bar.start + bar.call.seconds for bar in bars), default=0)
    return render("report.html", text=marked_text(values["record"]), line_of=line_of, bars=bars, span=span, **values)


@dataclass
class _Bar:
    call: Call
    start: float


def _bars(calls: Sequence[Call]) -> list[_Bar]:
    """Long pauses are cut out, or a debate that was resumed the next day would show only slivers."""
    bars: list[_Bar] = []
    origin = end = min((call.started for call in calls), default=0)
    for call in sorted(calls, key=lambda call: call.started):
        if call.started - end > _LONGEST_PAUSE:
            origin += call.started - end
        bars.append(_Bar(call, call.started - origin))
        end = max(end, call.started + call.seconds)
    return bars
