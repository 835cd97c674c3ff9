"""A debate as Markdown, for a ticket or a pull request."""

import re
from collections.abc import Mapping
from typing import Any

from ..debate.record import Record
from .rendering import render
from .threads import report_values


def to_markdown(record: Record | Mapping[str, Any]) -> str:
    """The decision and each objection's thread, from a `Record` or the dict that the graph returns."""
    return re.sub(r"\n{3,}", "\n\n", render("report.md", **report_values(record))).strip() + "\n"
