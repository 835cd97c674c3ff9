"""A debate as Markdown, for a ticket or a pull request."""

from collections.abc import Mapping
from typing import Any

from ..debate.record import Record
from .rendering import render
from .view import Report


def to_markdown(record: Record | Mapping[str, Any]) -> str:
    """The decision and each objection's thread, from a `Record` or the dict that the graph returns."""
    report = Report(record)
    return render("report.md", report.language, report=report, record=report.record, in_terminal=False)
