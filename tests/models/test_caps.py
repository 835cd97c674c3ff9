"""No retry, fallback or concurrency passes a cap, by the server's own bill."""

import json
import random
from contextlib import suppress

import pytest
from hosted import Thinker
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from langchain_core.language_models import GenericFakeChatModel
from loopback import HANG_UP, Loopback, Response, error
from scripts import PROPOSAL, settled

from counterpoint.graph import AccessError, InputError, ModelError, build_graph, graph
from counterpoint.models import catalog
from counterpoint.runs import Store, batch, estimate

PRICES = {"gpt-6.2-sol": (2.5, 10), "gpt-6-astra": (12.5, 50)}
"""Per million tokens, with the whole prompt at the price of writing it to the cache."""
SOL = {"model": "gpt-6.2-sol", "judges": 1}
PAID_FAULTS = {
    "prose": lambda response: Response(response.body | {"choices": [{"message": {"content": "Fine."}}]}),
    "ran out": lambda _: error(400, "Could not finish because max_tokens or model output limit was reached."),
    "dropped": lambda _: HANG_UP,
    "odd usage": lambda response: Response(response.body | {"usage": {"prompt_tokens": -1}}),
}
FREE_FAULTS = {"busy": error(503, "Busy."), "rate": error(429, "Slow down.")}


def texts(count):
    return [f"{PROPOSAL}\n- It is plan {number}." for number in range(count)]


def bill(thinker):
    return sum(prompt * PRICES[model][0] + reply * PRICES[model][1] for model, prompt, reply in thinker.billed) / 1e6


@settings(max_examples=15, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 1000),
    dollars=st.floats(0.05, 1.2),
    cap=st.sampled_from(["debate", "tokens", "batch"]),
    thinking=st.sampled_from([0, 1500, 5000, 50_000]),
    faults=st.lists(st.sampled_from([*PAID_FAULTS, *FREE_FAULTS]), max_size=3),
    fallback=st.sampled_from([None, "gpt-6-astra"]),
)
def test_a_cap_is_never_passed(monkeypatch, tmp_path_factory, seed, dollars, cap, thinking, faults, fallback):
    monkeypatch.setattr(catalog, "_endpoints", {})
    with Loopback() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        thinker, chance = Thinker(server, thinking), random.Random(seed)

        def answer(received):
            if (fault := chance.choice([*faults, None, None])) in FREE_FAULTS:
                return FREE_FAULTS[fault]
            response = thinker(received)
            response.body["usage"]["prompt_tokens_details"] = {"cache_write_tokens": received.tokens}
            return PAID_FAULTS[fault](response) if fault else response

        server.script, server.intercept = settled(), answer
        check_cap(thinker, cap, dollars, fallback, tmp_path_factory.mktemp("store"))


def check_cap(thinker, cap, dollars, fallback, home):
    context, tokens = {"model": "gpt-6.2-sol", "fallback_model": fallback, "retries": 1}, int(dollars * 100_000)
    if cap == "batch":
        totals = batch(texts(5), context=context, max_cost=dollars, home=home)
        assert totals.cost <= dollars
    else:
        limit = {"max_cost": dollars} if cap == "debate" else {"max_tokens": tokens}
        with suppress(ModelError, InputError):
            graph.invoke({"proposal": PROPOSAL}, context=context | limit)
    if cap == "tokens":
        assert sum(prompt + reply for _, prompt, reply in thinker.billed) <= tokens
    else:
        assert bill(thinker) <= dollars


@pytest.mark.parametrize("dollars", [0.2, 0.25, 0.3])
def test_the_judges_thinking_is_kept_back(server, dollars):
    server.script, server.intercept = settled(), Thinker(server, 3000)
    record = graph.invoke({"proposal": PROPOSAL}, context=SOL | {"max_cost": dollars, "stop_early": False})
    assert (record["stop_reason"], record["usage"]["failed_calls"]) == ("budget", 0)


@pytest.mark.parametrize("affordable", [1, 3])
def test_a_small_cap_gets_the_decisions_that_it_can_pay_for(server, cli, tmp_path, affordable):
    server.script, server.intercept = settled(), Thinker(server, 1500)
    each = graph.invoke({"proposal": texts(1)[0]}, context=SOL)["usage"]["cost"]
    (tmp_path / "rows.jsonl").write_text("\n".join(json.dumps({"proposal": text}) for text in texts(6)))
    flags = [
        "--model=gpt-6.2-sol",
        "--judges=1",
        f"--out={tmp_path / 'out'}",
        f"--max-cost={(affordable + 0.2) * each}",
    ]
    result = cli("batch", tmp_path / "rows.jsonl", *flags)
    assert f"{affordable} decided, 0 failed, {6 - affordable} not started" in result.stdout
    assert result.exit_code == 2
    assert len(server.received) < 4 + 4 * (affordable + 1)
    index = (tmp_path / "out" / "index.html").read_text("utf-8")
    assert ("Not started" in index, "Failed" in index) == (True, False)


def test_a_debate_that_the_batchs_cap_stopped_is_resumed_and_never_judged_early(server):
    server.script, server.intercept = settled(), Thinker(server, 1500)
    totals = batch(texts(2), context=SOL, max_cost=0.05)
    assert (totals.decided, totals.failed, totals.not_started) == (0, 0, 2)
    with Store() as store:
        assert [entry.status for entry in store.list()] == ["interrupted"]
    server.received.clear()
    assert batch(texts(2), context=SOL).decided == 2
    assert len(server.received) == 2 * 4 - 2


def test_a_batchs_cap_needs_the_fallbacks_price(server):
    server.intercept, results = lambda _: error(500, "Down."), []
    batch(texts(1), context=SOL | {"fallback_model": "unlisted"}, max_cost=1, on_result=results.append)
    assert "price of unlisted is unknown" in str(results[0].error)
    assert {received.body["model"] for received in server.received} == {"gpt-6.2-sol"}


def test_a_batchs_estimate_is_the_sum_of_its_rows(cli, tmp_path):
    rows = [f"{text} {'More detail follows here. ' * n**2}" for n, text in enumerate(texts(20))] + [
        "ซื้อรถตู้เพิ่มอีกหนึ่งคัน"
    ] * 2
    (tmp_path / "rows.jsonl").write_text("\n".join(json.dumps({"proposal": text}) for text in rows))
    total = json.loads(cli("batch", tmp_path / "rows.jsonl", "--estimate", "--json", "--model=gpt-6.2-sol").stdout)
    each = [estimate({"proposal": text}, context={"model": "gpt-6.2-sol"}) for text in rows]
    assert total["calls"][1] == sum(one.calls[1] for one in each)
    assert total["cost"][1] == pytest.approx(sum(one.cost[1] for one in each))
    assert total["likely_cost"] == pytest.approx(sum(one.likely_cost for one in each))


@pytest.mark.parametrize("details", [{}, {"reasoning_tokens": 19_900}], ids=["words", "thinking"])
def test_a_server_that_ignores_the_limit_gets_no_further_call_under_a_cap(server, details):
    def run_on(received):
        usage = {"prompt_tokens": received.tokens, "completion_tokens": 20_000, "completion_tokens_details": details}
        return Response(server.answer(received).body | {"usage": usage})

    server.intercept = run_on
    for calls in (2, 0):
        server.received.clear()
        with pytest.raises(AccessError, match=r"a cap cannot be kept.*`token_limit_field`"):
            graph.invoke({"proposal": PROPOSAL}, context=SOL | {"max_cost": 1})
        assert len(server.received) <= calls
    assert graph.invoke({"proposal": PROPOSAL}, context=SOL)["decision"]


def test_a_langchain_model_with_no_field_for_a_limit_is_refused_under_a_cap():
    replies = iter(["Paid for."])
    with pytest.raises(AccessError, match="no field for a reply's limit"):
        build_graph(models=GenericFakeChatModel(messages=replies)).invoke(
            {"proposal": PROPOSAL}, context={"max_tokens": 500_000}
        )
    assert list(replies) == ["Paid for."]
