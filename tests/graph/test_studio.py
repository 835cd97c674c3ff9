"""The real `langgraph dev`, with no token, driven as Studio drives it. It fails a run that blocks its event loop."""

import ast
import asyncio
import re

import mcp
import pytest
from langgraph_sdk import get_sync_client
from loopback import Loopback, error
from scripts import PROPOSAL, settled
from servers import ROOT, dev_server, server_environment

from counterpoint.graph import Record, Settings
from counterpoint.prompts.texts import TEXTS

GRAPH = "counterpoint"
CONTEXT = {"model": "any-model", "preset": "fast"}
TOML = 'model = "house"\n'


@pytest.fixture(scope="module")
def model():
    with Loopback() as loopback:
        loopback.script = settled()
        loopback.intercept = lambda received: error(404, "No such model.") if received.body["model"] == "gone" else None
        yield loopback


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("studio")


@pytest.fixture(scope="module")
def url(model, folder):
    (folder / ".env").write_text("COUNTERPOINT_EMBEDDER=off\n")
    with dev_server(folder, server_environment(folder, model.url, TOML)) as address:
        yield address


@pytest.fixture(scope="module")
def studio(url):
    with get_sync_client(url=url, api_key=None) as client:
        yield client


@pytest.fixture
def operators_toml(folder, url):
    yield (path := folder / "counterpoint.toml")
    path.write_text(TOML)


@pytest.fixture(scope="module")
def assistant(studio):
    (only,) = studio.assistants.search(graph_id=GRAPH)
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
    assert "REJECTED" in pause["response_schema"]["properties"]["verdict"]["enum"]
    calls = len(model.received)
    first = Record.model_validate(studio.runs.wait(thread, GRAPH, command={"resume": {"verdict": "reject"}}))
    assert [decision.verdict for decision in first.human_decisions] == ["REJECTED"]
    assert len(model.received) == calls
    assert len(first.transcript) == sum(event["event"] == "turn" for event in events)

    second = Record.model_validate(studio.runs.wait(thread, GRAPH, input={"proposal": PROPOSAL}, context=CONTEXT))
    assert second.id != first.id
    assert (second.transcript, second.usage.calls, second.waiting) == (first.transcript, calls, False)
    assert second.human_decisions == first.human_decisions
    studio.runs.wait(thread, GRAPH, input={"proposal": f"{PROPOSAL}\n- In May."}, context=CONTEXT)
    assert studio.threads.get_state(thread)["values"]["human_decisions"] == []


def test_a_chat_gets_one_readable_message_for_each_proposal(studio):
    thread = studio.threads.create()["thread_id"]
    for text in (PROPOSAL, f"{PROPOSAL}\n- In June."):
        given = {"messages": [{"type": "human", "content": [{"type": "text", "text": text}]}]}
        parts = studio.runs.stream(thread, GRAPH, input=given, context=CONTEXT, stream_mode="messages-tuple")
        (reply,) = [part.data[0]["content"] for part in parts if part.event in ("messages", "error")]
        state = studio.threads.get_state(thread)["values"]
        assert (state["subject"]["text"], state["messages"][-1]["content"]) == (text, reply)
        assert "revision" in reply.lower()
    assert [message["type"] for message in state["messages"]] == ["human", "ai", "human", "ai"]


def test_the_manuals_examples_run(url, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/studio.md").read_text("utf-8"), re.DOTALL):
        exec(example.replace("http://127.0.0.1:2024", url), names := {})
        if "client" in names:
            names["client"].close()
    assert capsys.readouterr().out.splitlines() == ["NEEDS_REVISION", "REJECTED Lan", "APPROVED Lan", "NEEDS_REVISION"]


def test_with_no_model_named_the_form_opens_and_a_debate_says_how_to_name_one(studio, assistant, operators_toml):
    operators_toml.write_text("")
    assert "default" not in studio.assistants.get_schemas(assistant)["context_schema"]["properties"]["model"]
    parts = studio.runs.stream(None, GRAPH, input={"proposal": PROPOSAL})
    assert ["No model is named" in part.data["message"] for part in parts if part.event == "error"] == [True]


def test_each_judge_is_a_task_and_a_checkpoint_can_be_forked(studio):
    thread, context = studio.threads.create()["thread_id"], CONTEXT | {"judges": 3}
    given = {"proposal": PROPOSAL, "motion": "", "revises": ""}  # as a form sends its blanks
    studio.runs.wait(thread, GRAPH, input=given, context=context)
    (judging,) = [state for state in studio.threads.get_history(thread, limit=50) if "arbitrator" in state["next"]]
    assert [task["name"] for task in judging["tasks"]] == ["arbitrator"] * 3
    fork = studio.threads.update_state(thread, None, as_node="__copy__", checkpoint=judging["checkpoint"])
    again = studio.runs.wait(thread, GRAPH, checkpoint=fork["checkpoint"], context=context)
    assert again["decision"]["verdict"] == "NEEDS_REVISION"


def test_settings_may_come_as_configurable_among_a_servers_own_keys(studio):
    config = {"configurable": CONTEXT | {"max_rounds": 1, "user_id": "somebody"}}
    assert studio.runs.wait(None, GRAPH, input={"proposal": PROPOSAL}, config=config)["rounds"] == 1


def test_the_picture_shows_every_node_and_only_real_edges(studio, assistant):
    drawn = studio.assistants.get_graph(assistant)["edges"]
    assert all(edge.get("data") for edge in drawn if edge.get("conditional"))
    edges = {(edge["source"], edge["target"]) for edge in drawn}
    assert {source: {to for start, to in edges if start == source} for source, _ in edges} == {
        "__start__": {"intake"},
        "intake": {"advocate", "critic", "arbitrator"},
        "advocate": {"convergence"},
        "critic": {"convergence"},
        "convergence": {"advocate", "critic", "tools", "summarize", "arbitrator"},
        "tools": {"advocate", "critic", "arbitrator"},
        "summarize": {"advocate", "critic"},
        "arbitrator": {"tally"},
        "tally": {"arbitrator", "tools", "synthesizer", "record"},
        "synthesizer": {"record"},
        "record": {"human_review", "reply", "__end__"},
        "reply": {"__end__"},
        "human_review": {"__end__"},
    }


def test_the_form_is_simple_and_the_settings_are_described(studio, assistant):
    schemas = studio.assistants.get_schemas(assistant)
    form, settings = schemas["input_schema"], schemas["context_schema"]["properties"]
    assert list(form["properties"])[:5] == ["proposal", "motion", "background", "revises", "reply"]
    assert not form.get("required")
    assert set(settings) == set(Settings.model_fields) - {"library", "library_exclude", "background", "precedents"}
    assert all(field["description"] for field in (form["properties"] | settings).values())
    for node in ("advocate", "critic", "arbitrator"):
        prompt = settings[f"{node}_prompt"]
        assert (prompt["langgraph_type"], prompt["langgraph_nodes"]) == ("prompt", [node])
        assert (prompt["type"], prompt["default"]) == ("string", TEXTS["review"][node])


def test_saving_the_form_untouched_changes_none_of_the_operators_settings(studio, assistant, operators_toml):
    operators_toml.write_text(
        TOML + 'human_review = "always"\ncriteria = ["payback"]\ncritic_prompt = "Ours."\nretries = 1'
    )
    fields = studio.assistants.get_schemas(assistant)["context_schema"]["properties"]
    saved = {name: field["default"] for name, field in fields.items() if "default" in field}

    def settings_under(context):
        thread = studio.threads.create()["thread_id"]
        studio.runs.wait(thread, GRAPH, input={"proposal": PROPOSAL}, context=context, interrupt_after=["intake"])
        state = studio.threads.get_state(thread)["values"]
        return state["settings"] | {"setup": state["setup"]}  # a calibration is found by the setup

    own = settings_under({})
    assert (own["embedder"], own["human_review"], own["critic_prompt"]) == ("off", "always", "Ours.")
    assert settings_under(saved) == own


def test_an_mcp_client_finds_the_tool_described_and_is_told_of_a_pause(url, operators_toml):
    operators_toml.write_text(TOML + 'human_review = "always"')

    async def use():
        async with mcp.Client(f"{url}/mcp") as client:
            return (await client.list_tools()).tools, await client.call_tool(GRAPH, {"proposal": PROPOSAL})

    tools, result = asyncio.run(use())
    (tool,) = [tool for tool in tools if tool.name == GRAPH]
    assert tool.description.startswith("Reviews a proposal by debate")
    assert tool.input_schema["properties"]["proposal"]["description"]
    record = ast.literal_eval(result.content[0].text)
    assert (record["decision"]["verdict"], record["waiting"]) == ("NEEDS_REVISION", True)


@pytest.mark.parametrize(
    ("given", "context", "message"),
    [
        ({"proposal": " "}, CONTEXT, "InputError: There is nothing to debate"),
        ({"proposal": PROPOSAL}, CONTEXT | {"max_rounds": -1}, "InputError: max_rounds: Input should be greater"),
        ({"proposal": PROPOSAL}, {"model": "local:/no/such.gguf"}, "InputError: This server does not offer"),
        ({"proposal": PROPOSAL}, CONTEXT | {"model": "gone"}, "AccessError: .*No such model"),
    ],
)
def test_a_failures_message_reaches_the_client(studio, given, context, message):
    parts = studio.runs.stream(None, GRAPH, input=given, context=context)
    (failure,) = [part.data for part in parts if part.event == "error"]
    assert re.match(message, f"{failure['error']}: {failure['message']}")
