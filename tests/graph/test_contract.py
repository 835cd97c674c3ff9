import asyncio
import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from scripts import PROPOSAL, hold, move, point, settled, turn

from counterpoint.graph import InputError, ModelError, Record, ScriptedModel, Settings, build_graph, graph

GIVEN = {"proposal": PROPOSAL}


def test_a_review_returns_a_plain_json_record():
    record = hold(settled())
    assert Record.model_validate(record).model_dump(mode="json") == json.loads(json.dumps(record))
    assert (record["decision"]["verdict"], record["rounds"], record["stop_reason"]) == (
        "NEEDS_REVISION",
        2,
        "consensus",
    )
    assert [quote["text"] for quote in record["points"][1]["quotes"]] == PROPOSAL.splitlines()[2:]
    assert record["usage"]["calls"] == 4
    assert record["usage"]["cost"] is None


def test_every_way_of_running_works_over_http(server, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_MODEL", "any")
    server.script = settled()

    async def streamed():
        return [state async for state in graph.astream(GIVEN, stream_mode="values")][-1]

    records = [
        graph.invoke(GIVEN),
        graph.invoke(GIVEN, context=Settings(judges=1)),
        asyncio.run(graph.ainvoke(GIVEN, context={"max_rounds": 2})),
        list(graph.stream(GIVEN, stream_mode="values"))[-1],
        asyncio.run(streamed()),
        *graph.batch([GIVEN, GIVEN]),
        *asyncio.run(graph.abatch([GIVEN, GIVEN])),
    ]
    assert {record["decision"]["verdict"] for record in records} == {"NEEDS_REVISION"}
    assert len({record["id"] for record in records}) == len(records)


def test_progress_is_streamed():
    events = list(build_graph(models=settled()).stream(GIVEN, stream_mode="custom"))
    assert [event["turn"]["speaker"] for event in events if event["event"] == "turn"][2:] == ["advocate"]
    states = [event["state"] for event in events if event.get("participant") == "arbitrator 1"]
    assert states == ["waiting", "working", "done"]


def test_no_objection_goes_straight_to_the_arbitrator():
    record = hold(ScriptedModel(), preset="fast")
    assert [call["role"] for call in record["calls"]] == ["advocate", "critic", "arbitrator"]
    assert (record["decision"]["verdict"], record["scorecard"]["outcome"]) == ("APPROVED", "CONSENSUS")
    assert not record["decision"]["needs_human"]


def test_openings_are_independent_and_later_turns_see_the_history():
    hold(model := settled(), stop_early=False)
    seen = [("The budget is fixed." in prompt, "return contradicts" in prompt) for prompt in model.prompts[:4]]
    assert seen == [(False, False), (False, False), (True, True), (True, True)]


@pytest.mark.parametrize(("order", "sees"), [("alternating", True), ("simultaneous", False)])
def test_turn_order_decides_what_the_critic_has_seen(order, sees):
    hold(model := settled(), turn_order=order, stop_early=False)
    [prompt] = [prompt for prompt in model.prompts if '"critic". This is round 2' in prompt]
    assert ("concede O1" in prompt) == sees


def test_without_early_stopping_every_round_is_held():
    assert hold(settled(), stop_early=False)["rounds"] == 3


@pytest.mark.parametrize(
    ("rulings", "outcome"),
    [
        ({"S1": "upheld"}, "PROPONENT_WINS"),
        ({"O1": "upheld"}, "OPPONENT_WINS"),
        ({"S1": "upheld", "O1": "upheld"}, "DRAW"),
    ],
)
def test_a_motion_has_an_outcome_and_no_verdict(rulings, outcome):
    turns = {"advocate": [turn(point("It is consistent."))], "critic": [turn(point("Nobody is accountable."))]}
    model = ScriptedModel(turns=turns, rulings=rulings)
    record = hold(
        model, {"motion": "AI should take part in ethical decisions", "background": "A survey."}, max_rounds=2
    )
    assert (record["decision"]["verdict"], record["scorecard"]["outcome"]) == (None, outcome)
    assert all(one["ruling"] for one in record["points"])
    assert record["points"][0]["quotes"] == [{"passage": 2, "text": "A survey."}]


def test_a_thread_used_again_starts_clean():
    reused, config = (
        build_graph(checkpointer=InMemorySaver(), models=ScriptedModel()),
        {"configurable": {"thread_id": "t"}},
    )
    first = reused.invoke(GIVEN | {"background": "Old notes."}, config)
    with pytest.raises(InputError):
        reused.invoke({"proposal": " ", "background": "Refused notes."}, config)
    second = reused.invoke({"motion": "Cities should ban cars"}, config)
    assert len(second["transcript"]) == len(first["transcript"]) == 2
    assert (second["usage"]["calls"], len(second["passages"])) == (3, 1)


@pytest.mark.parametrize(
    ("given", "context", "message"),
    [
        ({"proposal": " \n"}, {}, "empty"),
        ({}, {}, "empty"),
        ("text", {}, "is a dict"),
        (GIVEN | {"backgroud": "x"}, {}, "Unknown input key 'backgroud'. Did you mean 'background'"),
        ({"proposal": "a\x00b"}, {}, "binary"),
        ({"proposal": 5}, {}, "proposal: .*string"),
        ({"proposal": "a", "motion": "b"}, {}, "one of them"),
        ({"proposal": "a" * 2_000_001}, {}, "limit is 2,000,000"),
        ({"proposal": "a", "reply": "b"}, {}, "revises"),
        ({"proposal": "a", "revises": {"id": "x"}}, {}, "not a debate's record"),
        (GIVEN, {"max_rounds": -1}, "max_rounds: .* 0"),
        (GIVEN | {"as_of": "3/4/2026"}, {}, "year, month and day"),
        ({"motion": "Ban cars"}, {"preset": "solo"}, "needs two sides"),
        ({"messages": [("ai", "Hello")]}, {}, "no human message"),
        (GIVEN, {"max_round": 2}, "Did you mean 'max_rounds'"),
        (GIVEN, {"base_url": "http://localhost"}, "Unknown setting 'base_url'"),
        (GIVEN, {"roles": {"critic": {"modle": "x"}}}, "Did you mean 'model'"),
        (GIVEN, {"context_window": 1000}, "too small"),
        (GIVEN, {"human_review": "always"}, "needs a checkpointer"),
        (GIVEN, "fast", "is a dict of settings"),
    ],
)
def test_bad_input_is_refused_before_any_call(given, context, message):
    model = ScriptedModel()
    with pytest.raises(InputError, match=message):
        build_graph(models=model).invoke(given, context=context)
    assert not model.prompts


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("Looks fine to me. APPROVED", "prose"),
        ({"objections": [point("Misplaced.", "fatal")]}, "unknown key 'objections'"),
        ({"points": [], "objection": "It breaks the lease."}, "unknown key 'objection'"),
        (turn(point("A detail.", "note", also="It breaks the lease.")), "unknown key 'also'"),
        ("{}", "points: Field required"),
        (turn(point("No remedy.")), "needs a remedy"),
        (turn(point("Invented.", "fatal", [99])), "no passage 99"),
        (turn(move("concede", "S1")), "no move on 'S1'"),
    ],
)
def test_an_invalid_reply_is_asked_again_and_is_never_a_verdict(reply, fault):
    model = ScriptedModel(turns={"critic": [reply]})
    with pytest.raises(ModelError, match=fault):
        hold(model, retries=1)
    assert sum(fault in prompt for prompt in model.prompts) == 1


def test_an_objection_without_a_ruling_is_not_dismissed():
    with pytest.raises(ModelError, match=r"missing for \['O1'\]"):
        hold(settled(judgements=[{"rulings": []}]))


def test_settings_come_from_argument_environment_file_and_preset(configure, monkeypatch):
    configure('preset = "thorough"\njudges = 4\nlanguage = "th"\nmax_rounds = 9')
    monkeypatch.setenv("COUNTERPOINT_JUDGES", "5")
    monkeypatch.setenv("COUNTERPOINT_LANGUAGE", "vi")
    record = hold(ScriptedModel(), judges=1)
    assert (len(record["scorecard"]["judges"]), record["subject"]["language"]) == (1, "vi")
    assert list(record["scorecard"]["votes"]) == ["advocate", "finance", "execution", "market"]
