import re

import pytest
from loopback import HANG_UP
from scripts import PROPOSAL, move, point, turn

from counterpoint.graph import InputError, ModelError, ScriptedModel, graph
from counterpoint.runs import estimate

GIVEN = {"proposal": PROPOSAL}
ENDLESS = {"model": "gpt-4.1", "max_rounds": 12, "stop_early": False}


@pytest.fixture(autouse=True)
def stubborn(server):
    words = "and so on " * 60
    server.script = ScriptedModel(
        turns={
            "advocate": [turn()] + [turn(move("rebut", "O1", words))] * 12,
            "critic": [turn(point("It loses money.", "fatal"))] + [turn(move("maintain", "O1", words))] * 12,
        },
        rulings={"O1": ["fatal", "rework"]},
    )


@pytest.mark.parametrize(("setting", "used"), [("max_tokens", "tokens"), ("max_cost", "cost")])
def test_a_limit_is_refused_up_front_or_kept_with_a_decision(server, setting, used):
    with pytest.raises(InputError, match="too small for a decision") as refusal:
        graph.invoke(GIVEN, context=ENDLESS | {setting: 1 if used == "tokens" else 1e-6})
    assert not server.received
    least = float(re.findall(r"[\d.]+\d", str(refusal.value))[-1])
    rounds = []
    for factor in (1, 1.5, 2.5):
        limit = least * factor if used == "cost" else int(least * factor)
        record = graph.invoke(GIVEN, context=ENDLESS | {setting: limit})
        assert (record["stop_reason"], record["decision"]["verdict"]) == ("budget", "REJECTED")
        assert record["usage"][used] <= limit
        rounds.append(record["rounds"])
    assert rounds[0] < rounds[-1] < 12


def test_retries_cannot_run_past_the_limit(server):
    server.script.turns["critic"] = ["no JSON here"]
    with pytest.raises(ModelError, match="budget ran out"):
        graph.invoke(GIVEN, context=ENDLESS | {"max_tokens": 12_000, "retries": 20})
    assert sum(received.tokens for received in server.received) < 12_000


def test_a_cost_limit_needs_a_price():
    with pytest.raises(InputError, match="price of homegrown is unknown"):
        graph.invoke(GIVEN, context={"model": "homegrown", "max_cost": 1})


def test_the_deadline_cuts_off_a_turn_and_keeps_time_for_the_judges(server):
    server.intercept = lambda received: "This is round 2" in received.task and server.closing.wait(30) and HANG_UP
    record = graph.invoke(GIVEN, context=ENDLESS | {"deadline": 5})
    assert (record["stop_reason"], record["rounds"], record["decision"]["verdict"]) == ("deadline", 1, "REJECTED")


def test_a_hopeless_deadline_is_refused():
    with pytest.raises(InputError, match="too short"):
        graph.invoke(GIVEN, context=ENDLESS | {"deadline": 0.01})


def test_the_estimate_calls_nothing_and_brackets_the_shortest_and_longest_debates(server):
    context = {"model": "gpt-4.1", "stop_early": True, "repeat_threshold": 1}
    expected = estimate(GIVEN, context=context)
    assert (expected.calls, server.received) == ((4, 9), [])
    longest = graph.invoke(GIVEN, context=context | {"stop_early": False})["usage"]
    server.script = ScriptedModel()
    shortest = graph.invoke(GIVEN, context=context)["usage"]
    for key, (least, most) in expected.model_dump(include={"calls", "tokens", "cost"}).items():
        assert least <= shortest[key] < longest[key] <= most
    assert estimate(GIVEN, context={"model": "homegrown"}).cost is None
