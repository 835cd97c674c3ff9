"""A desk in this process, whose model is the loopback server."""

import threading
from contextlib import ExitStack

import pytest
from browser import LAPTOP, chromium
from desk_forms import token_of
from werkzeug.serving import make_server

from counterpoint.apps.desk.access import Access
from counterpoint.apps.desk.app import DeskOptions, create_app, open_desk
from counterpoint.graph import ScriptedModel
from counterpoint.runs import Store, run

CLAIM = "The orders earn less than the campaign costs."
CONCEDE = {"moves": [{"point": "O1", "move": "concede", "reason": "The figures show it."}]}
OBJECTION = {"points": [{"claim": CLAIM, "passages": [1], "remedy": "rework"}]}


def odds(on_rework):
    return {"odds": {"APPROVED": 100 - on_rework, "NEEDS_REVISION": on_rework}}


@pytest.fixture
def script(server):
    """The model sends every proposal back, as a close call."""
    turns = {"critic": [OBJECTION], "advocate": [{}, CONCEDE]}
    server.script = ScriptedModel(turns=turns, rulings={"O1": "rework"}, judgements=[odds(60)] * 2)
    return server.script


@pytest.fixture
def debated(script):
    """Puts a proposal's debate in the store, and returns its id."""
    return lambda text: run({"proposal": text}, context={"model": "m"})["id"]


@pytest.fixture
def store():
    with Store() as opened:
        yield opened


@pytest.fixture
def open_app(script, store):
    with ExitStack() as cleanup:

        def open_app(settings=(), **options):
            chosen = DeskOptions(settings={"model": "m", **dict(settings)}, **options)
            desk = open_desk(store, chosen)
            cleanup.callback(desk.worker.stop)
            return create_app(desk, Access.at(chosen.host, chosen.other_names))

        yield open_app


@pytest.fixture
def open_site(open_app):
    """Serves a desk on loopback, and returns its address."""
    with ExitStack() as cleanup:

        def open_site(**options):
            site = make_server("127.0.0.1", 0, open_app(**options), threaded=True)
            threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
            cleanup.callback(site.shutdown)
            return f"http://127.0.0.1:{site.port}"

        yield open_site


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens an address as a new visitor. The test fails on a dialog, a script's error or a request to elsewhere."""
    contexts, faults = [], []

    def visit(address, **options):
        contexts.append(browser.new_context(**{"viewport": LAPTOP, "locale": "en", **options}))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def people(monkeypatch):
    """Two deciders and two authors."""
    for variable, names in (("TOKENS", ("finance", "legal")), ("AUTHOR_TOKENS", ("lan", "minh"))):
        monkeypatch.setenv(f"COUNTERPOINT_{variable}", ",".join(f"{name}:{token_of(name)}" for name in names))
