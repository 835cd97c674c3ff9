"""A key appears nowhere, even when the server echoes it."""

import json
import logging
import traceback

import pytest
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from loopback import Response, completion, error
from scripts import PROPOSAL, point, turn

from counterpoint.graph import CounterpointError, InputError, build_graph, graph

CORE = "Zq7plantedW3"
KEY = f"sk-{CORE}/0123456789+{CORE}"
SHORT = {"model": "m", "max_rounds": 1, "judges": 1, "retries": 0}

ECHOES = {
    "401": lambda _: error(401, f"Incorrect API key provided: {KEY}", {"X-Echo": KEY}),
    "400": lambda received: error(400, f"Bad request: {received.headers}"),
    "escaped": lambda _: Response(json.dumps({"error": KEY}).replace("/", r"\/"), 500),
    "200": lambda _: error(200, f"Bad key {KEY}"),
    "page, shortened in the key": lambda _: Response("<html>" + "x" * 175 + KEY),
    "refusal": lambda received: completion(received, None, refusal=f"Not for {KEY}"),
    "reply": lambda received: completion(received, json.dumps(turn(point(f"Your key is {KEY}.", "note")))),
}


@pytest.fixture
def echo(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def begin(name):
        server.intercept = lambda received: received.role == "critic" and ECHOES[name](received)

    yield begin
    assert server.received[0].headers["authorization"] == f"Bearer {KEY}"


def whole_chain(raised):
    """Suppressed context too, since error reporters read it."""
    while raised:
        yield "".join(traceback.format_exception(raised)) + repr(vars(raised))
        raised = raised.__cause__ or raised.__context__


def whole_trace(runs):
    return "".join(repr(vars(run)) + whole_trace(run.child_runs) for run in runs)


@pytest.mark.parametrize("own", [False, True], ids=["named", "own"])
@pytest.mark.parametrize("name", ECHOES)
def test_not_in_a_record_error_checkpoint_trace_or_log(echo, name, own, caplog):
    echo(name)
    for logger in ("counterpoint", "openai", "langchain_core", "langgraph"):
        caplog.set_level(logging.DEBUG, logger)
    saver, collector = InMemorySaver(), RunCollectorCallbackHandler()
    debate = build_graph(checkpointer=saver, models=ChatOpenAI(model="m") if own else None)
    config = {"configurable": {"thread_id": "1"}, "callbacks": [collector]}
    try:
        result = json.dumps(debate.invoke({"proposal": PROPOSAL}, config, context=SHORT))
    except CounterpointError as raised:
        result = "".join(whole_chain(raised))
    trace = whole_trace(collector.traced_runs)
    assert "[key]" in trace
    for text in (result, trace, repr(list(saver.list(None))), caplog.text):
        assert text
        assert CORE not in text


@pytest.mark.parametrize("name", ["401", "reply"])
def test_not_in_any_output_or_stored_file(echo, name, cli, own_environment):
    echo(name)
    files = [f"--{kind}={own_environment / kind}" for kind in ("log", "html", "markdown")]
    results = [cli("review", "-", "--model=m", "--max-rounds=1", "--json", "--log-text", *files, stdin=PROPOSAL)]
    (entry,) = json.loads(cli("list", "--json").stdout)
    results += [cli("show", entry["id"]), cli("show", entry["id"], "--trace", "--json"), cli("doctor", "--model=m")]
    output = "".join(result.stdout + result.stderr for result in results)
    stored = b"".join(path.read_bytes() for path in own_environment.rglob("*") if path.is_file())
    for data in (output.encode(), stored):
        assert b"[key]" in data
        assert CORE.encode() not in data


def test_a_password_in_the_address_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", f"//me:{CORE}@"))
    server.intercept = lambda _: error(500, "Down.")
    with pytest.raises(CounterpointError, match=server.url) as raised:
        graph.invoke({"proposal": PROPOSAL}, context=SHORT)
    assert CORE not in "".join(whole_chain(raised.value))


def test_a_key_pasted_in_place_of_its_variable_is_not_shown(server, configure):
    configure(f'[providers.relay]\nbase_url = "{server.url}"\nkey_variable = "{KEY}"')
    with pytest.raises(InputError, match="not the key itself") as raised:
        graph.invoke({"proposal": PROPOSAL}, context=SHORT | {"model": "relay:m"})
    assert CORE not in str(raised.value)
