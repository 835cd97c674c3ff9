"""What every page shares: the desk that it serves, the visitor's language, and rendering."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn

from flask import abort, current_app, g, make_response, request, url_for
from markupsafe import Markup

from ...debate.errors import CounterpointError
from ...reports.rendering import environment
from ...reports.text import one_line, plain
from ...reports.words import Words, tables_in
from ...runs.protocols import Context, Entry
from ...runs.recheck import Change, changed_approvals
from ...runs.store import Store
from .inbox import Inbox
from .uploads import MOST_BYTES, MOST_FILES
from .worker import Worker

LANGUAGES = {"en": "English", "vi": "Tiếng Việt", "th": "ไทย"}
COOKIE_SECONDS = 365 * 24 * 3600
_FLAG = re.compile(r"--(column|id-column|sheet|encoding)\b")


@dataclass(frozen=True)
class Desk:
    store: Store
    inbox: Inbox
    worker: Worker
    language: str | None
    """The pages' language until a visitor chooses one. None follows the browser."""
    exclude: tuple[str, ...]
    """A spreadsheet's columns that no model may see."""
    settings: Context
    has_library: bool
    deciders: frozenset[str] = frozenset()
    authors: frozenset[str] = frozenset()

    def newer_than(self, entry: Entry) -> str | None:
        """The address of a later debate or version of this proposal, even if that is only waiting its turn."""
        if upload := self.inbox.waiting_on("revises").get(entry.id):
            return url_for("submitting.watch", upload=upload)
        if newer := self.store.newer_version(entry.id):
            # One that is running outside the desk has no page yet.
            return url_for("debates.show", debate_id=newer.id) if newer.verdict else url_for("queue.show")
        return entry.replaced_by and url_for("debates.show", debate_id=entry.replaced_by)

    def changes(self, only: str | None = None) -> tuple[list[Change], str | None]:
        """The approvals whose documents have changed, or why that cannot be told."""
        try:
            changes, elsewhere = changed_approvals(self.store, self.settings, only) if self.has_library else ([], [])
        except CounterpointError as error:
            return [], str(error)
        return changes, "\n".join(elsewhere) or None


def desk() -> Desk:
    return current_app.extensions["desk"]


def user() -> str | None:
    """Who is signed in."""
    return g.get("user")


def is_author() -> bool:
    return user() in desk().authors


def field(name: str) -> str:
    return request.form.get(name, "").replace("\r\n", "\n").strip()


def typed_words() -> list[str]:
    """What the visitor wrote in a form that is not being saved, for them to copy."""
    return list(filter(None, map(field, ("note", "conditions", "text", "reply", "proof", "question"))))


def refuse(kind: str, status: int = 422, detail: str | None = None) -> NoReturn:
    """End the request with a page that says why, by a key of the `failure` table in words.toml."""
    abort(make_response(page("refusal.html", kind=kind, detail=detail, typed=typed_words()), status))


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
        "user": user(),
        "is_author": is_author(),
        "home": url_for("authors.mine" if is_author() else "queue.show"),
        "has_library": desk().has_library,
        "most_bytes": MOST_BYTES,
        "most_files": MOST_FILES,
        "advice": _advice,
        "request": request,
        "url_for": url_for,
        "one_line": one_line,
        "local_time": _local_time,
    }
    return environment("counterpoint.apps.desk").get_template(template).render(shared | values)


def _advice(message: str) -> Markup:
    """A reader's English message, each line after its fix in the page's language, and with fields for flags."""
    ui, patterns = desk_words(), tables_in("en", "counterpoint.apps.desk")["fix"] if language() != "en" else {}
    parts: list[Markup] = []
    for line in plain(message).splitlines():
        fix = next((ui["fix"][key] for key, pattern in patterns.items() if re.search(pattern, line)), "")
        for code, text in ((language(), fix), ("en", line)):
            if text := _FLAG.sub(lambda flag: f"“{ui['form'][flag[1]]}”", text):
                parts.append(Markup('<span lang="{}">{}</span>').format(code, text))
    return Markup("\n").join(parts)


def _local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
