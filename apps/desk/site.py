"""What every page shares: the desk that it serves, the visitor's language, and rendering."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from flask import current_app, request, session, url_for

from ...reports.rendering import environment
from ...reports.text import one_line
from ...reports.words import Words, tables_in
from ...runs.store import Store
from .inbox import Inbox
from .worker import Worker

LANGUAGES = {"en": "English", "vi": "Tiếng Việt", "th": "ไทย"}
COOKIE_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True)
class Desk:
    store: Store
    inbox: Inbox
    worker: Worker
    language: str | None
    """The pages' language until a visitor chooses one. None follows the browser."""
    exclude: tuple[str, ...]
    """A spreadsheet's columns that no model may see."""


def desk() -> Desk:
    return current_app.extensions["desk"]


def language() -> str:
    wishes = (request.args.get("lang"), request.cookies.get("desk_language"), desk().language)
    chosen = next((code for code in wishes if code in LANGUAGES), None)
    return chosen or request.accept_languages.best_match(LANGUAGES) or "en"


def desk_words() -> dict[str, dict[str, str]]:
    return tables_in(language(), "counterpoint.apps.desk")


def page(template: str, **values: Any) -> str:
    """Fill a template of desk/templates. It gets the reports' `words` and `say`, and the desk's own as `ui`."""
    words = Words(language())
    shared = {
        "language": language(),
        "languages": LANGUAGES,
        "words": words,
        "say": words["say"],
        "ui": desk_words(),
        "user": session.get("user"),
        "request": request,
        "url_for": url_for,
        "one_line": one_line,
        "local_time": _local_time,
    }
    return environment("counterpoint.apps.desk").get_template(template).render(shared | values)


def _local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
