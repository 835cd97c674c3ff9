"""The real `langgraph dev`, with no token, driven as Studio drives it. It fails a run that blocks its event loop."""

import re

import pytest
from langgraph_sdk import get_sync_client
from loopback import Loopback, error
from scripts import PROPOSAL, settled
from servers import dev_server, server_environment

from counterpoint.graph import Record, Settings
from counterpoint.prompts.texts import TEXTS

GRAPH = "counterpoint"
CONTEXT = {"model": "any-model", "preset": "fast"}


@pytest.fixture(scope="module")
def model():
    with Loopback() as loopback:
        loopback.script = settled()
        loopback.intercept = lambda received: error(404, "No such model.") if received.body["model"] == "gone" else None
        yield loopback


@pytest.fixture(scope="module")
def studio(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    with (
        dev_server(folder, server_environment(folder, model.url)) as url,
        get_sync_client(url=url, api_key=None) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def assistant(studio):
    (only,) = studio.assistants.search()
    return only["assistant_id"]


def test_a_debate_streams_pauses_resumes_and_its_thread_is_used_again(studio, model):
    thread = studio.threads.create()["thread_id"]
    context = CONTEXT | {"human_review": "always", "critic_prompt": "Mind the pennies.", "language": ""}
    parts = list(studio.runs.stream(thread, GRAPH, input={"proposal": PROPOSAL}, context=context, stream_mode="custom"))
    assert [part.data for part in parts if part.event == "error"] == []
    events = [part.data for part in parts if part.event == "custom"]
    assert {"state", "turn", "stop"} <= {event["event"] for event in events}
    assert any("Mind the pennies." in received.prompt for received in model.received)

    (pause,) = studio.threads.get_state(thread)["interrupts"]
    assert pause["value"]["decision"]["verdict"] == "NEEDS_REVISION"
    calls = len(model.received)
    first = Record.model_validate(studio.runs.wait(thread, GRAPH, command={"resume": {"verdict": "reject"}}))
    assert [decision.verdict for decision in first.human_decisions] == ["REJECTED"]
    assert len(model.received) == calls
    assert len(first.transcript) == sum(event["event"] == "turn" for event in events)

    second = Record.model_validate(studio.runs.wait(thread, GRAPH, input={"proposal": PROPOSAL}, context=CONTEXT))
    assert second.id != first.id
    assert (second.transcript, second.usage.calls, second.human_decisions) == (first.transcript, calls, [])


def test_settings_may_come_as_configurable_among_a_servers_own_keys(studio):
    config = {"configurable": CONTEXT | {"max_rounds": 1, "user_id": "somebody"}}
    assert studio.runs.wait(None, GRAPH, input={"proposal": PROPOSAL}, config=config)["rounds"] == 1


def test_the_picture_shows_every_node_and_only_real_edges(studio, assistant):
    edges = {(edge["source"], edge["target"]) for edge in studio.assistants.get_graph(assistant)["edges"]}
    assert {source: {to for start, to in edges if start == source} for source, _ in edges} == {
        "__start__": {"intake"},
        "intake": {"advocate", "critic"},
        "advocate": {"convergence"},
        "critic": {"convergence"},
        "convergence": {"advocate", "critic", "summarize", "arbitrator"},
        "summarize": {"advocate", "critic"},
        "arbitrator": {"synthesizer", "record"},
        "synthesizer": {"record"},
        "record": {"human_review", "__end__"},
        "human_review": {"__end__"},
    }


def test_the_form_is_simple_and_the_settings_are_described(studio, assistant):
    schemas = studio.assistants.get_schemas(assistant)
    form, settings = schemas["input_schema"], schemas["context_schema"]["properties"]
    assert list(form["properties"]) == ["proposal", "motion", "background", "revises", "reply"]
    assert not form.get("required")
    assert set(settings) == set(Settings.model_fields)
    assert all(field["description"] for field in (form["properties"] | settings).values())
    for node in ("advocate", "critic", "arbitrator"):
        prompt = settings[f"{node}_prompt"]
        assert (prompt["langgraph_type"], prompt["langgraph_nodes"]) == ("prompt", [node])
        assert (prompt["type"], prompt["default"]) == ("string", TEXTS[node])


@pytest.mark.parametrize(
    ("given", "context", "message"),
    [
        ({"proposal": " "}, CONTEXT, "InputError: There is nothing to debate"),
        ({"proposal": PROPOSAL}, CONTEXT | {"max_rounds": 0}, "InputError: max_rounds: Input should be greater"),
        ({"proposal": PROPOSAL}, {"model": "local:/no/such.gguf"}, "InputError: This server does not offer"),
        ({"proposal": PROPOSAL}, CONTEXT | {"model": "gone"}, "AccessError: .*No such model"),
    ],
)
def test_a_failures_message_reaches_the_client(studio, given, context, message):
    parts = studio.runs.stream(None, GRAPH, input=given, context=context)
    (failure,) = [part.data for part in parts if part.event == "error"]
    assert re.match(message, f"{failure['error']}: {failure['message']}")
