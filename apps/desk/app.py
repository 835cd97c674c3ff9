"""The desk's Flask application, and the server that runs it."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from flask import Flask, Response, request
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from ...debate.errors import InputError, StoreError
from ...debate.language import language_code
from ...debate.limits import MAX_INPUT_BYTES
from ...debate.settings import Settings
from ...evidence.files import roots_of
from ...evidence.precedents import FROM_THE_STORE, read_precedents
from ...runs.choices import achoose
from ...runs.locks import Lock
from ...runs.protocols import Context, Withheld
from ...runs.runner import LocalRunner, roster_for
from ...runs.store import Store
from . import access, authors, debates, following, queue, submitting
from .access import Access
from .inbox import Inbox
from .site import COOKIE_SECONDS, LANGUAGES, Desk, is_author, page, typed_words
from .uploads import MOST_BYTES
from .worker import Worker

_THREADS = 8
_HEADERS = {
    # The pages' own policy cannot say these two: a browser reads them only from a header.
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class DeskOptions:
    """What the operator chooses. No visitor can change any of it."""

    settings: Context = None
    host: str = "127.0.0.1"
    port: int = 0
    other_names: Sequence[str] = ()
    background: str | None = None
    exclude: Sequence[str] = ()
    concurrency: int | None = None
    daily_cost: float | None = None


def serve(options: DeskOptions, on_ready: Callable[[str], object]) -> None:
    """Run the desk until it is interrupted. `on_ready` gets its address."""
    rules = Access.at(options.host, options.other_names)
    with Store() as store, ExitStack() as cleanup:
        lock = Lock(store.database.path.with_name("desk.lock"))
        if not lock.take():
            raise InputError("A desk is already open on this store. Use that one, or set another COUNTERPOINT_HOME.")
        cleanup.callback(lock.release)
        desk = open_desk(store, options)
        server = _listen(create_app(desk, rules), options)
        cleanup.callback(desk.worker.stop)
        desk.worker.start_due()
        desk.worker.check_approvals()
        host, port = getattr(server, "effective_listen", [(options.host, getattr(server, "effective_port", 0))])[0]
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/")
        server.run()


def open_desk(store: Store, options: DeskOptions) -> Desk:
    if options.daily_cost is not None and not options.daily_cost > 0:
        raise InputError("--daily-cost must be above 0. Leave it out for no cap.")
    roster, inbox = roster_for(options.settings, None), Inbox(store.database.path.with_name("desk.sqlite"))
    _check_files(roster.settings)
    for choice in filter(None, [*roster.choices().values(), roster.fallback]) if options.daily_cost else ():
        if not roster.price(choice):
            raise InputError(f"--daily-cost cannot be kept: the price of {choice} is unknown. Give it under [prices].")
    withheld = Withheld(columns=options.exclude)
    new_runner = partial(LocalRunner, store, options.settings, withheld=withheld)
    choose = partial(achoose, context=options.settings, home=store.database.path.parent, withheld=withheld)
    worker = Worker(store, inbox, new_runner, choose, options.background, options.concurrency, options.daily_cost)
    language = roster.settings.language and language_code(roster.settings.language)
    return Desk(store, inbox, worker, language, tuple(options.exclude), options.settings, bool(roster.settings.library))


def _check_files(settings: Settings) -> None:
    """A mistyped path is for the operator to see now, not for a visitor on their first upload."""
    if settings.library:
        roots_of(settings.library)
    if settings.precedents and settings.precedents != FROM_THE_STORE:
        read_precedents(settings.precedents)


def create_app(desk: Desk, rules: Access) -> Flask:
    app = Flask(__name__)
    deciders = frozenset(rules.users.values()) - rules.authors
    app.extensions |= {"desk": replace(desk, deciders=deciders, authors=rules.authors), "access": rules}
    app.secret_key, app.session_interface = rules.cookie_key if rules.users else None, _Sessions()
    app.config["SESSION_COOKIE_NAME"] = "desk_session"
    app.config["SESSION_COOKIE_SAMESITE"] = "Lax"
    app.config["SESSION_REFRESH_EACH_REQUEST"] = False
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES
    # Above the limit of a proposal, so that a long pasted text gets that limit's message and stays in its form.
    app.config["MAX_FORM_MEMORY_SIZE"] = 4 * MAX_INPUT_BYTES
    for module in (access, queue, debates, submitting, authors, following):
        app.register_blueprint(module.pages)
    app.after_request(_with_headers)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(StoreError, _store_failure)
    return app


def _listen(app: Flask, options: DeskOptions) -> Any:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a request waits for a thread.
    try:
        # The server reads somewhat more than the application takes, so that the refusal is a page that explains it.
        return create_server(
            app, host=options.host, port=options.port, threads=_THREADS, max_request_body_size=2 * MOST_BYTES
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot listen on {options.host}, port {options.port}: {error}. Choose another --host or --port."
        ) from None


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """Behind a proxy, only the sign-in form's Origin shows that the browser uses HTTPS."""
        return (request.origin or "").startswith("https://")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if (chosen := request.args.get("lang")) in LANGUAGES:
        response.set_cookie("desk_language", chosen, COOKIE_SECONDS, httponly=True, samesite="Lax")
    return response


def _refusal(error: HTTPException) -> ResponseReturnValue:
    kind = {403: "foreign", 404: "missing", 405: "missing", 413: "too_large"}.get(error.code or 500, "crash")
    return page("refusal.html", kind=kind, detail=None, typed=[]), error.code or 500


def _store_failure(error: StoreError) -> ResponseReturnValue:
    return page("refusal.html", kind="store", detail=None if is_author() else str(error), typed=typed_words()), 500
