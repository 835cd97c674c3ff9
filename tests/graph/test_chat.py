"""The graph on messages alone."""

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from scripts import PROPOSAL, hold, reasons, settled

from counterpoint.graph import ScriptedModel, build_graph

THREAD = {"configurable": {"thread_id": "t"}}


def under_messages_state(model):
    parent = StateGraph(MessagesState).add_node("review", build_graph(models=model)).add_edge(START, "review")
    return parent.compile(InMemorySaver())


def alone(model):
    return build_graph(models=model, checkpointer=InMemorySaver())


@pytest.mark.parametrize("make", [alone, under_messages_state])
def test_each_human_message_is_reviewed_and_answered_once(make):
    chat = make(model := settled())
    chat.invoke({"messages": [("user", "Buy a van.\nIt is red.\nIt is fast.\nIt is cheap.")]}, THREAD)
    model.prompts.clear()
    messages = chat.invoke({"messages": [{"role": "user", "content": PROPOSAL}]}, THREAD)["messages"]
    assert [message.type for message in messages] == ["human", "ai", "human", "ai"]
    assert "NEEDS_REVISION" in messages[-1].text and "Scripted as rework." in messages[-1].text
    assert all("spring campaign" in prompt and "Buy a van" not in prompt for prompt in model.prompts)


@pytest.mark.parametrize("make", [alone, under_messages_state])
def test_the_stream_of_messages_has_the_decision_and_no_json(make):
    streamed = make(settled()).stream(
        {"messages": [HumanMessage(PROPOSAL)]}, THREAD, stream_mode="messages", subgraphs=True
    )
    [text] = [message.text for _, (message, _) in streamed]
    assert "NEEDS_REVISION" in text and "{" not in text


def test_a_paused_chat_is_answered_with_the_persons_decision():
    chat = alone(settled())
    chat.invoke({"messages": [HumanMessage(PROPOSAL)]}, THREAD, context={"human_review": "always"})
    _, answer = chat.invoke(Command(resume={"verdict": "reject", "note": "Too dear."}), THREAD)["messages"]
    assert answer.text.startswith("REJECTED") and "Too dear." in answer.text


def test_a_picture_in_the_message_asks_for_a_person():
    picture = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    record = hold(ScriptedModel(), {"messages": [HumanMessage([{"type": "text", "text": "Pay this."}, picture])]})
    assert reasons(record) == ["unread"]


def test_a_record_has_no_messages_unless_the_proposal_came_as_one():
    assert "messages" not in hold(ScriptedModel(), {"proposal": PROPOSAL, "messages": [HumanMessage("Look.")]})
    assert build_graph().get_input_jsonschema()["properties"]["messages"]["type"] == "array"
