"""Jinja, set up so that whatever a template prints is text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from .lines import precedent_title
from .text import counted, local_day, one_line, plain
from .threads import figure_status
from .words import Words

if TYPE_CHECKING:
    from jinja2 import Environment

# Inline syntax; what would start a list, a rule or an underline; and what GitHub turns into a link or an emoji.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&#$]|^[-+=]|:(?=//|\w+:)|(?<=www)\.", re.I)
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
_NOTIFIES = re.compile(r"@(?=\w)|#(?=\d)")
WORD_JOINER = "&#8288;"


def render(template: str, language: str | None, **values: Any) -> str:
    text = "".join(render_pieces(template, language, **values))
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n" if template.endswith(".md") else text


def render_pieces(template: str, language: str | None, **values: Any) -> Iterator[str]:
    """Fill a template of reports/templates. It gets `words`, and `say` for short."""
    words = Words(language)
    page = environment(markdown=template.endswith(".md")).get_template(template)
    return page.generate(words=words, say=words["say"], language=language or "en", counted=counted, **values)


@cache
def environment(*packages: str, markdown: bool = False) -> "Environment":
    """Finds the reports' templates, and those of other `packages`, which may extend them."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    jinja = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "counterpoint.reports")]),
        autoescape=not markdown,
        finalize=_as_markdown_text if markdown else _as_html_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    jinja.filters.update(figure_status=figure_status, precedent_title=precedent_title, local_day=local_day)
    jinja.filters.update(code_block=_code_block, verbatim=_Verbatim)
    return jinja


class _Verbatim(str):
    """Markdown that is safe as it stands."""


def _code_block(code: str) -> _Verbatim:
    """Code inside a quote. An indented block has no fence that the code could close."""
    return _Verbatim("\n".join(f">     {line}".rstrip() for line in plain(code).split("\n")))


def _as_html_text(value: object) -> object:
    return plain(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _as_markdown_text(value: object) -> str:
    if isinstance(value, _Verbatim):
        return value
    escaped = _LIST_NUMBER.sub(r"\g<0>\\", _MARKDOWN.sub(r"\\\g<0>", one_line(str(value))))
    # No escape stops GitHub from notifying @name or linking #12, but an invisible word joiner does.
    return _NOTIFIES.sub(rf"\g<0>{WORD_JOINER}", escaped)
