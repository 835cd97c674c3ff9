"""A debate as Markdown, for a ticket or a pull request."""

import re
from collections.abc import Mapping
from typing import Any

from ..debate.record import Record
from .marked import line_of
from .rendering import render
from .threads import report_values


def to_markdown(record: Record | Mapping[str, Any]) -> str:
    """The decision and each objection's thread, from a `Record` or the dict that the graph returns."""
    text = render("report.md", line_of=line_of, **report_values(record))
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"
