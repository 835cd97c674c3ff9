import asyncio
import math
import re

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from scripts import PROPOSAL, hold, move, point, turn

from counterpoint.debate.usage import Call
from counterpoint.graph import DebateInput, InputError, ModelError, ScriptedModel, build_graph, graph
from counterpoint.graph.bindings import bind
from counterpoint.models.budget import Budget
from counterpoint.models.forecast import OWN_WORDS, limit_reached, seconds_to_spare
from counterpoint.nodes.intake import draft
from counterpoint.nodes.run import Run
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


def test_a_deadline_that_cuts_off_a_turn_keeps_time_for_the_judges(monkeypatch):
    def budget_for(debate, speaker):
        return Budget(seconds=0 if debate.rounds == 2 else math.inf)

    monkeypatch.setattr("counterpoint.nodes.services.budget_for", budget_for)
    record = graph.invoke(GIVEN, context=ENDLESS | {"deadline": 10_000, "judges": 2})
    assert (record["stop_reason"], record["rounds"], record["decision"]["verdict"]) == ("deadline", 1, "REJECTED")
    assert "cut off the turn of advocate" in record["warnings"][0]


def test_debaters_get_less_of_the_deadline_than_the_judges():
    debate = draft(DebateInput(**GIVEN), Run(bind(settings={"model": "m", "deadline": 100})))
    debate.calls = [Call.model_construct(seconds=10, outcome="ok")]
    assert seconds_to_spare(debate) == 75
    assert seconds_to_spare(debate.model_copy(update={"stop_reason": "deadline"})) == 100
    assert limit_reached(debate.model_copy(update={"clock": 70})) == "deadline"


def test_a_hopeless_deadline_is_refused():
    with pytest.raises(InputError, match="too short"):
        graph.invoke(GIVEN, context=ENDLESS | {"deadline": 0.01})


def test_the_estimate_calls_nothing_and_brackets_the_shortest_and_longest_debates(server):
    context = {"model": "gpt-4.1", "stop_early": True, "repeat_threshold": 1}
    expected = estimate(GIVEN, context=context)
    assert (expected.calls, server.received) == ((3, 9), [])
    longest = graph.invoke(GIVEN, context=context | {"stop_early": False})["usage"]
    server.script = ScriptedModel()
    shortest = graph.invoke(GIVEN, context=context)["usage"]
    for key, (least, most) in expected.model_dump(include={"calls", "tokens", "cost"}).items():
        assert least <= shortest[key] < longest[key] <= most
    assert estimate(GIVEN, context={"model": "homegrown"}).cost is None


@pytest.mark.parametrize("preset", ["balanced", "solo"])
def test_the_forecasts_allowance_for_our_own_words_is_near_the_real_prompts(preset):
    sizes = [call["sized_at"] for call in hold(ScriptedModel(), {"proposal": "Buy a van."}, preset=preset)["calls"]]
    assert OWN_WORDS / 2 < min(sizes) <= max(sizes) <= OWN_WORDS


def test_a_failed_speakers_calls_count_against_the_cap_when_the_debate_resumes(server):
    server.script.turns["critic"] = ["no JSON here"]
    resumable, thread = build_graph(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "t"}}
    context = ENDLESS | {"max_tokens": 15_000, "retries": 1}
    for given in [GIVEN, *[None] * 12]:
        with pytest.raises(ModelError):
            resumable.invoke(given, thread, context=context)
    assert sum(received.tokens for received in server.received) <= 15_000
    assert len(resumable.get_state(thread).values["calls"]) == len(server.received) > 3


def test_a_budget_holds_its_reservation_on_disk_until_the_call_is_settled(server):
    charges, seen = [], []
    server.intercept = lambda received: seen.append(sum(charges))
    with Budget(cost=1, on_charge=charges.append).applied():
        record = graph.invoke(GIVEN, context={"model": "gpt-4.1", "preset": "solo"})
    assert seen[0] > record["usage"]["cost"] == pytest.approx(sum(charges))


def test_a_share_waits_for_the_others_and_then_makes_do_with_what_is_left():
    budget, granted = Budget(cost=1, held_back="Out."), []

    async def debate():
        async with budget.set_aside(0.2, 0.8) as share:
            await asyncio.sleep(0)
            granted.append(share.dollars)
            share.spent = 0.45

    async def three():
        return await asyncio.gather(debate(), debate(), debate(), return_exceptions=True)

    assert str(asyncio.run(three())[-1]) == "Out."
    assert granted == pytest.approx([0.8, 0.55])
