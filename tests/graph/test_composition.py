"""The graph inside other graphs and agents, and what survives a failure in one of its tasks."""

import asyncio
import threading
from dataclasses import dataclass

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel
from scripts import PROPOSAL, hold, point, roles, settled, turn

from counterpoint.debate.notices import Notice
from counterpoint.debate.provenance import DocumentText
from counterpoint.debate.record import Record
from counterpoint.graph import DebateInput, InputError, ModelError, ScriptedModel, Settings, build_graph, review_tool
from counterpoint.nodes.reply import brief_of

GIVEN = {"proposal": PROPOSAL}
THREAD = {"configurable": {"thread_id": "t"}}


class Chat(MessagesState):
    proposal: str
    owner: str
    decision: dict
    counterpoint: dict
    human_decisions: list


@dataclass
class Foreign:
    model: str = "the parent's own"
    max_rounds: int = 1


def parent_of(graph, state=Chat, checkpointer=None, context_schema=None):
    parent = StateGraph(state, context_schema)
    parent.add_node("review", graph)
    parent.add_edge(START, "review")
    return parent.compile(checkpointer)


@pytest.mark.parametrize(
    ("schema", "context", "rounds"),
    [
        (None, None, 2),
        (None, {"max_rounds": 1, "max_tokens": 1024, "max_cost": 0.0001}, 2),
        (None, {"counterpoint": {"max_rounds": 1}, "tenant": "a"}, 1),
        (Settings, {"max_rounds": 1}, 1),
        (Foreign, Foreign(), 2),
    ],
)
def test_it_runs_as_a_node_under_any_context(schema, context, rounds):
    parent = parent_of(build_graph(models=settled()), context_schema=schema)
    given = GIVEN | {"messages": [HumanMessage("Review it.")], "owner": "sales"}
    for result in (parent.invoke(given, context=context), asyncio.run(parent.ainvoke(given, context=context))):
        assert (result["decision"]["verdict"], result["counterpoint"]["rounds"]) == ("NEEDS_REVISION", rounds)
        assert (result["owner"], len(result["messages"])) == ("sales", 1)


def test_a_parents_own_keys_are_left_alone_but_a_node_that_calls_it_gets_the_whole_record():
    class Ticket(MessagesState):
        proposal: str
        id: str
        warnings: list
        decision: dict

    graph, ticket = build_graph(models=settled()), GIVEN | {"id": "T-1", "warnings": ["Late."]}
    parent = parent_of(graph, Ticket)

    async def logged():
        return [event async for event in parent.astream_events(ticket)][-1]["data"]["output"]

    for result in (parent.invoke(ticket), asyncio.run(parent.ainvoke(ticket)), asyncio.run(logged())):
        assert (result["id"], result["warnings"], result["decision"]["verdict"]) == ("T-1", ["Late."], "NEEDS_REVISION")
    calling = parent_of(lambda state, config: {"id": graph.invoke(GIVEN, config)["stop_reason"]}, Ticket)
    assert calling.invoke(ticket)["id"] == "consensus"


def test_a_parents_state_may_be_a_model():
    class State(BaseModel):
        proposal: str
        owner: str = "sales"
        decision: dict | None = None

    assert parent_of(build_graph(models=settled()), State).invoke(GIVEN)["decision"]["verdict"] == "NEEDS_REVISION"


@pytest.mark.parametrize("own_checkpointer", [None, True])
def test_it_runs_twice_on_one_thread_and_pauses_through_its_parent(own_checkpointer):
    graph = build_graph(models=settled(), settings={"human_review": "always"}, checkpointer=own_checkpointer)
    parent = parent_of(graph, checkpointer=InMemorySaver())
    for verdict in ("APPROVED", "REJECTED"):
        [question] = parent.invoke({"proposal": f"{PROPOSAL} {verdict}"}, THREAD)["__interrupt__"]
        assert question.value["decision"]["verdict"] == "NEEDS_REVISION"
        result = parent.invoke(Command(resume=verdict), THREAD)
        assert [one["verdict"] for one in result["human_decisions"]] == [verdict]


def test_its_progress_streams_through_a_parent():
    events = parent_of(build_graph(models=settled())).stream(GIVEN, stream_mode="custom", subgraphs=True)
    assert sum(event["event"] == "turn" for _, event in events) == 3


def test_bound_settings_give_way_to_a_runs_own_and_survive_a_copy():
    graph = build_graph(models=settled(), settings={"max_rounds": 1, "judges": 3}).with_config(tags=["a"])
    record = graph.invoke(DebateInput(proposal=PROPOSAL), context={"judges": 1})
    assert (record["rounds"], roles(record).count("arbitrator")) == (1, 1)


def test_its_builder_can_be_compiled_again():
    graph = build_graph(models=settled()).builder.compile()
    assert graph.invoke(GIVEN, context={"max_rounds": 1})["rounds"] == 1


@pytest.mark.parametrize("bound", [{"embedder": "a name"}, {"sources": ["a folder"]}, {"settings": {"round": 1}}])
def test_what_cannot_be_bound_is_refused_at_once(bound):
    with pytest.raises(InputError):
        build_graph(**bound)


def test_every_choice_of_route_is_labelled_and_each_judge_is_a_task():
    graph = build_graph(models=settled())
    assert all(edge.data for edge in graph.get_graph().edges if edge.conditional)
    updates = graph.stream(GIVEN, context={"judges": 3}, stream_mode="updates")
    assert sum("arbitrator" in update for update in updates) == 3


def test_the_tool_answers_briefly_and_keeps_the_record_aside():
    flaws = [point("It is flawed. " * 30, "fatal") for _ in range(12)]
    rulings = [{"point": f"O{n}", "reason": "It loses money. " * 30, "ruling": "fatal"} for n in range(1, 13)]
    model = ScriptedModel(turns={"critic": [turn(*flaws)]}, judgements=[{"rulings": rulings}])
    tool = review_tool(build_graph(models=model, settings={"max_rounds": 1, "judges": 1}))
    message = tool.invoke({"type": "tool_call", "id": "1", "name": tool.name, "args": GIVEN})
    assert len(message.content) < 1500
    assert all(part in message.content for part in ("REJECTED", message.artifact["id"], "It loses money", "more lines"))
    assert "A person must look first. A grave objection was never answered." in asyncio.run(tool.ainvoke(GIVEN))
    assert set(tool.args) == {"proposal", "background"}


def test_the_tool_gives_warnings_before_what_it_cuts():
    record = hold(ScriptedModel())
    record["decision"]["conditions"] = [f"Do thing {number} in full. " * 12 for number in range(9)]
    answer = brief_of(Record.model_validate(record | {"warnings": ["contract.pdf is damaged."]}))
    assert "contract.pdf is damaged." in answer
    assert "more lines" in answer


class Flaky(ScriptedModel):
    """One speaker fails while `broken`, and the others answer only after it has."""

    who: str
    broken: bool = True
    failed: threading.Event

    def reply_to(self, prompt):
        if self.broken and self.who in prompt:
            self.failed.set()
            return "Sorry."
        if self.broken and ("judge" in self.who) == ("You are judge" in prompt):
            assert self.failed.wait(60)
        return super().reply_to(prompt)


@pytest.mark.parametrize("who", ["You are the Critic", "You are judge 1"])
def test_a_failure_does_not_cancel_the_tasks_beside_it_and_only_it_is_asked_again(who):
    model = Flaky(who=who, failed=threading.Event())
    graph = build_graph(models=model, checkpointer=InMemorySaver(), settings={"judges": 3, "retries": 0})
    with pytest.raises(ModelError, match="prose"):
        graph.invoke(GIVEN, THREAD)
    model.broken = False
    assert graph.invoke(None, THREAD)["decision"]["verdict"] == "APPROVED"
    assert (len(model.prompts), len(set(model.prompts))) == (6, 5)


def test_a_half_saved_settings_file_does_not_reach_a_debate_under_way(configure):
    class Saving(ScriptedModel):
        def reply_to(self, prompt):
            configure('model = "gp')
            return super().reply_to(prompt)

    assert build_graph(models=Saving()).invoke(GIVEN)["decision"]["verdict"] == "APPROVED"


@pytest.mark.parametrize("needs_human", [True, False])
def test_a_readers_notice_reaches_the_record_and_asks_for_a_person_only_if_it_says_so(needs_human):
    text = DocumentText(PROPOSAL, [Notice(text="A picture was not read.", kind="unread" if needs_human else "remark")])
    graph = build_graph(models=ScriptedModel(), checkpointer=InMemorySaver())
    record = graph.invoke({"proposal": text}, THREAD)
    assert (record["warnings"], record["decision"]["needs_human"]) == (["A picture was not read."], needs_human)
