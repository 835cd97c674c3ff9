"""A debate as one web page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..debate.record import Record
from ..debate.usage import Call
from .rendering import render
from .view import Report

_LONGEST_PAUSE = 120

Link = Callable[[str], str | None]


def _nowhere(_: str) -> None:
    return None


def to_html(record: Record | Mapping[str, Any], *, index: str | None = None, link: Link = _nowhere) -> str:
    """A page that needs no network and no script, from a `Record` or the dict that the graph returns.

    Save it as UTF-8. With `index`, the relative address of a list of reports, it links back to that list.
    `link` gives the address of another debate's report by its id, for a clash.
    """
    report = Report(record)
    return render("report.html", report.language, index=index, **page_values(report, link))


def page_values(report: Report, link: Link = _nowhere) -> dict[str, Any]:
    """What report.html, or a page that extends it, is filled with."""
    bars = _bars(report.record.calls)
    span = max((bar.start + bar.call.seconds for bar in bars), default=0)
    return {"report": report, "record": report.record, "bars": bars, "span": span, "link": link}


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
