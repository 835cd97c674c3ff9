"""A debate's record as a report that can be passed on."""

from .html import to_html
from .markdown import to_markdown

__all__ = ["to_html", "to_markdown"]
