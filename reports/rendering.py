"""Jinja, set up so that whatever a template prints is text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from .text import one_line, plain
from .words import Words

if TYPE_CHECKING:
    from jinja2 import Environment

# Inline syntax; what would start a list, a rule or an underline; and what GitHub turns into a link or an emoji.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&#$]|^[-+=]|:(?=//|\w+:)|(?<=www)\.", re.I)
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
_NOTIFIES = re.compile(r"@(?=\w)|#(?=\d)")


def render(template: str, language: str | None, **values: Any) -> str:
    return "".join(render_pieces(template, language, **values))


def render_pieces(template: str, language: str | None, **values: Any) -> Iterator[str]:
    """Fill a template of reports/templates. It gets `words`, and `say` for short."""
    words = Words(language)
    page = _environment(markdown=template.endswith(".md")).get_template(template)
    return page.generate(words=words, say=words["say"], language=language or "en", **values)


@cache
def _environment(markdown: bool) -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("counterpoint.reports"),
        autoescape=not markdown,
        finalize=_as_markdown_text if markdown else _as_html_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def _as_html_text(value: object) -> object:
    return plain(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _as_markdown_text(value: object) -> str:
    escaped = _LIST_NUMBER.sub(r"\g<0>\\", _MARKDOWN.sub(r"\\\g<0>", one_line(str(value))))
    # No escape stops GitHub from notifying @name or linking #12, but an invisible word joiner does.
    return _NOTIFIES.sub(r"\g<0>&#8288;", escaped)
