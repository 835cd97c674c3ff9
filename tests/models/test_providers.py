"""Named providers, fallbacks, rate limits, prices, and a caller's own model."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from genai_prices import Usage, calc_price
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_openai import ChatOpenAI
from loopback import Loopback, Response, completion, error
from scripts import PROPOSAL, settled

from counterpoint.debate.usage import Price
from counterpoint.graph import AccessError, InputError, ModelError, build_graph, graph
from counterpoint.models import catalog
from counterpoint.models.config.load import load_config
from counterpoint.models.prices import price_of
from counterpoint.runs import run

GIVEN = {"proposal": PROPOSAL}
SHORT = {"model": "m", "max_rounds": 1, "judges": 1}


def hold(**settings):
    return graph.invoke(GIVEN, context=SHORT | settings)


def sent(server, field):
    return {received.role: received.body.get(field) for received in server.received}


def test_each_role_has_its_own_provider_model_temperature_and_limit(server, configure, monkeypatch):
    monkeypatch.setenv("RELAY_KEY", "relay-key-123")
    with Loopback() as relay:
        configure(f"""
            [providers.relay]
            base_url = "{relay.url}"
            key_variable = "RELAY_KEY"
            [roles.critic]
            model = "relay:llama3:70b"
            temperature = 0.9
            max_tokens = 777
        """)
        hold(model="qwen3:8b")
    (critic,) = relay.received
    assert [critic.body[name] for name in ("model", "temperature", "max_tokens")] == ["llama3:70b", 0.9, 777]
    assert critic.headers["authorization"] == "Bearer relay-key-123"
    assert sent(server, "model") == {"advocate": "qwen3:8b", "judge": "qwen3:8b"}
    assert sent(server, "temperature") == {"advocate": 0.4, "judge": 0}


def test_a_provider_without_a_key_is_not_sent_another_ones(server, configure):
    configure(f'[providers.ollama]\nbase_url = "{server.url}"')
    hold(model="ollama:m")
    assert {received.headers["authorization"] for received in server.received} == {"Bearer none"}


def test_a_missing_key_is_named_before_any_call(server, configure):
    configure(f'[providers.relay]\nbase_url = "{server.url}"\nkey_variable = "UNSET_RELAY_KEY"')
    with pytest.raises(AccessError, match="Set UNSET_RELAY_KEY"):
        hold(model="relay:m")
    assert not server.received


def test_a_known_address_in_the_environment_brings_its_settings(monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "http://127.0.0.1:11434/v1/")
    provider, _ = load_config().locate("m")
    assert (provider.address, provider.concurrency, provider.price_list) == ("http://127.0.0.1:11434/v1", 1, "none")


def test_a_server_that_cannot_be_reached(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(ModelError, match=r"cannot be reached. Start the server"):
        hold()


def window_of(model):
    return catalog.endpoint_for(load_config(), model, None, print).window


@pytest.mark.parametrize("entry", [{"max_model_len": 6000}, {"context_length": 6000}, {"meta": {"n_ctx": 6000}}])
def test_the_window_is_read_from_the_list_of_models(server, entry):
    server.listing = [{"id": "other", "max_model_len": 9000}, {"id": "m", **entry}]
    assert window_of("m") == 6000


@pytest.fixture
def ollama(server):
    """Lists a model's window only once it has been loaded."""
    loaded = []

    class Handler(server.RequestHandlerClass):
        def do_GET(self):
            self._send(Response({"models": loaded} if self.path == "/api/ps" else {"data": [{"id": "m:latest"}]}))

        def do_POST(self):
            if self.path != "/api/generate":
                return super().do_POST()
            self.rfile.read(int(self.headers["Content-Length"]))
            loaded.append({"name": "m:latest", "context_length": 5000})
            return self._send(Response({"done_reason": "load"}))

    server.RequestHandlerClass = Handler
    return loaded


def test_ollama_is_asked_for_its_window_and_again_after_a_tiny_one(ollama):
    ollama.append({"name": "m:latest", "context_length": 512})
    with pytest.raises(InputError, match="512 tokens"):
        hold()
    ollama.clear()
    assert window_of("m") == 5000


@pytest.mark.parametrize(("prompt", "reply"), [(5000, 9), (4900, 200)], ids=["cut", "pushed out by the reply"])
def test_what_outgrows_ollamas_window_is_an_overflow_whatever_the_settings_say(server, ollama, prompt, reply):
    def overfull(received):
        response = server.answer(received)
        response.body["usage"] = {"prompt_tokens": prompt, "completion_tokens": reply}
        return response

    server.intercept = overfull
    with pytest.raises(ModelError, match="too small"):
        hold(context_window=50_000)


@pytest.mark.parametrize("fault", [error(500, "Down."), error(401, "No."), Response({"choices": []})])
def test_the_fallback_answers_and_is_disclosed(server, configure, fault):
    configure("[prices.m]\ninput = 1\noutput = 1\n[prices.spare]\ninput = 100\noutput = 100")
    server.intercept = lambda received: (received.role, received.body["model"]) == ("critic", "m") and fault
    record = hold(fallback_model="spare", retries=1)
    assert record["warnings"] == ["m failed for critic; the fallback spare answered instead."]
    (spare,) = [call for call in record["calls"] if call["model"] == "spare"]
    assert spare["cost"] == pytest.approx((spare["prompt_tokens"] + spare["completion_tokens"]) * 100 / 1e6)


def test_a_fallback_is_still_disclosed_when_its_reply_comes_from_the_journal(server):
    context = SHORT | {"fallback_model": "spare", "judges": 2, "retries": 0}
    server.intercept = lambda received: (
        received.role == "judge" and ("judge 2" in received.task or received.body["model"] == "m") and error(500, "No.")
    )
    with pytest.raises(ModelError):
        run(GIVEN, context=context)
    server.intercept, server.received = lambda _: None, []
    assert run(GIVEN, context=context)["warnings"] == [
        "m failed for arbitrator 1; the fallback spare answered instead."
    ]
    assert [received.task[:15] for received in server.received] == ["You are judge 2"]


def test_when_the_fallback_fails_too_both_causes_are_given(server):
    server.intercept = lambda received: error(500, "Down.") if received.body["model"] == "m" else error(401, "No.")
    with pytest.raises(ModelError, match=r"500: Down.*fallback failed too.*spare.*401") as raised:
        hold(fallback_model="spare", retries=0)
    assert not isinstance(raised.value, AccessError)


def test_the_rate_limit_is_shared_by_debates_threads_and_models(server, configure):
    configure(f'[providers.relay]\nbase_url = "{server.url}"\nrequests_per_minute = 1200')
    with ThreadPoolExecutor() as pool:
        records = list(pool.map(lambda name: hold(model=f"relay:{name}"), "ab"))
    starts = sorted(call["started"] for record in records for call in record["calls"])
    assert len(starts) == 6
    # A busy machine can delay a start, but never bring one forward.
    assert starts[3] - starts[0] > 2 * 0.05
    assert len({id(catalog.endpoint_for(load_config(), f"relay:{name}", None, print).limiter) for name in "ab"}) == 1


def test_a_429_holds_back_those_in_the_queue(server, configure):
    configure(f'[providers.relay]\nbase_url = "{server.url}"\nconcurrency = 1')
    server.intercept = lambda _: len(server.received) == 1 and error(429, "Slow down.", {"Retry-After": "0.3"})
    refused, *others = sorted(hold(model="relay:m")["calls"], key=lambda call: call["started"])
    assert refused["outcome"] == "failed"
    assert min(call["started"] for call in others) >= refused["started"] + 0.3


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        (
            {
                "completion_tokens": 300,
                "prompt_tokens_details": {"cached_tokens": 2000},
                "completion_tokens_details": {"reasoning_tokens": 200},
            },
            "OpenAI",
        ),
        ({"completion_tokens": 100, "total_tokens": 3300, "prompt_cache_hit_tokens": 2000}, "Gemini and DeepSeek"),
    ],
)
def test_cached_and_reasoning_tokens_and_failed_attempts_are_paid_for(server, configure, usage, counts):
    configure('[prices."gpt-4.1"]\ninput = 10\ncached = 1\noutput = 100')
    first = threading.Lock()

    def answer(received):
        response = completion(received, "Prose.") if first.acquire(blocking=False) else server.answer(received)
        response.body["usage"] = {"prompt_tokens": 3000} | usage
        return response

    server.intercept = answer
    total = hold(model="gpt-4.1")["usage"]
    names = ("calls", "failed_calls", "tokens", "cached_tokens", "reasoning_tokens")
    assert [total[name] for name in names] == [4, 1, 4 * 3300, 4 * 2000, 4 * 200], counts
    assert total["cost"] == pytest.approx(4 * (1000 * 10 + 2000 * 1 + 300 * 100) / 1e6)


def test_one_unknown_price_makes_the_total_unknown(server):
    usage = hold(model="gpt-4.1", roles={"critic": {"model": "m"}})["usage"]
    assert (usage["cost"], usage["by_participant"]["critic"]["cost"]) == (None, None)
    assert usage["by_participant"]["advocate"]["cost"] > 0


@pytest.mark.parametrize(
    "model", ["deepseek-r1:8b", "deepseek-r1-distill-qwen-7b", "ollama:gpt-oss-20b", "gemini:gemma-3", "openai:gpt-99"]
)
def test_a_like_name_or_an_empty_listing_is_no_price(server, model):
    assert price_of(load_config(), model) is None


@pytest.mark.parametrize(
    ("model", "listed"),
    [("gpt-4.1-2025-04-14", "gpt-4.1"), ("gemini:models/gemini-2.5-pro", "gemini-2.5-pro")],
)
@pytest.mark.parametrize("prompt", [1000, 200_000, 200_001])
def test_listed_prices_agree_with_the_library_in_each_tier(server, model, listed, prompt):
    expected = calc_price(Usage(input_tokens=prompt, cache_read_tokens=500, output_tokens=70), listed).total_price
    assert price_of(load_config(), model).at(prompt).of(prompt, 70, 500) == pytest.approx(float(expected))


def test_a_price_that_varies_by_the_hour_is_the_dearest():
    assert price_of(load_config(), "deepseek:deepseek-chat").output > 0.55


def test_the_most_specific_price_wins(configure):
    configure("""
        prices."ollama:a" = {input = 1, output = 1}
        [providers.ollama.prices]
        a = {input = 2, output = 2}
        b = {input = 2, output = 2}
        "*" = {input = 0, output = 0}
    """)
    assert [price_of(load_config(), f"ollama:{name}") for name in "abc"] == [
        Price(input=n, output=n) for n in (1, 2, 0)
    ]


@pytest.mark.parametrize("own", [False, True], ids=["named", "own"])
def test_a_model_is_reused_across_event_loops(server, own):
    class KeepsAlive(server.RequestHandlerClass):
        protocol_version = "HTTP/1.1"

    server.RequestHandlerClass = KeepsAlive
    debate = build_graph(models=ChatOpenAI(model="m")) if own else graph
    records = [asyncio.run(debate.ainvoke(GIVEN, context=SHORT)) for _ in range(2)]
    assert [record["usage"]["failed_calls"] for record in [*records, debate.invoke(GIVEN, context=SHORT)]] == [0] * 3
    assert len({received.handler for received in server.received}) <= 2


def test_a_callers_own_chat_openai_keeps_its_settings(server):
    chat = ChatOpenAI(model="mine", temperature=0.7, seed=5, max_tokens=600, extra_body={"top_k": 3})
    build_graph(models=chat).invoke(GIVEN, context=SHORT)
    assert server.received[0].body["seed"] == 5
    (judge,) = (received.body for received in server.received if received.role == "judge")
    assert [judge[name] for name in ("model", "temperature", "max_tokens", "top_k")] == ["mine", 0.7, 600, 3]
    assert judge["response_format"]["type"] == "json_schema"
    assert (chat.seed, chat.root_client.max_retries) == (5, 2)


def test_a_callers_own_chat_openai_adds_no_second_layer_of_retries(server):
    server.intercept = lambda received: received.role == "judge" and error(500, "Down.")
    with pytest.raises(ModelError, match="after 2 attempts"):
        asyncio.run(build_graph(models=ChatOpenAI(model="m")).ainvoke(GIVEN, context=SHORT | {"retries": 1}))
    assert sum(received.role == "judge" for received in server.received) == 2


def model_runs(runs):
    for one in runs:
        yield from model_runs(one.child_runs)
        if one.run_type in ("llm", "chat_model"):
            yield one


@pytest.mark.parametrize("sync", [True, False])
def test_traced_runs_carry_role_round_and_debate(server, sync):
    server.script, collector = settled(), RunCollectorCallbackHandler()
    arguments = {"input": GIVEN, "config": {"callbacks": [collector]}, "context": SHORT | {"max_rounds": 2}}
    record = graph.invoke(**arguments) if sync else asyncio.run(graph.ainvoke(**arguments))
    (root,) = collector.traced_runs
    traced = [[one.metadata[name] for name in ("role", "round", "debate_id")] for one in model_runs([root])]
    assert sorted(traced) == sorted([call["role"], call["round"], record["id"]] for call in record["calls"])
    assert len(traced) == 4


def strictness_faults(schema):
    """What OpenAI's strict mode or Gemini's subset of JSON Schema would refuse."""
    yield from schema.keys() - {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}
    if not {"type", "anyOf"} & schema.keys() or schema.get("enum") == []:
        yield schema
    if schema.get("type") == "object" and (
        schema["additionalProperties"] or schema["required"] != list(schema["properties"])
    ):
        yield schema
    for inner in [*schema.get("properties", {}).values(), *schema.get("anyOf", []), schema.get("items")]:
        yield from strictness_faults(inner) if inner else ()


@pytest.mark.parametrize("script", [settled(), settled(turns={}), settled(rulings={"O1": ["rework", "note"]})])
def test_the_schemas_sent_are_strict(server, script):
    server.script = script
    hold(judges=2, criteria=["Payback within a year"])
    for schema in (received.body["response_format"]["json_schema"]["schema"] for received in server.received):
        assert schema["type"] == "object"
        assert not list(strictness_faults(schema))


def test_openai_proxy_is_used(server, monkeypatch):
    with Loopback() as proxy:
        proxy.paths = [f"{server.url}/chat/completions"]
        monkeypatch.setenv("OPENAI_PROXY", proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        hold()
    assert (len(proxy.received), server.received) == (3, [])


def test_lm_studio_is_asked_for_the_window_that_it_loaded(server):
    copy = {"id": "m", "config": {"context_length": 4096}}
    listed = {"models": [{"key": "m", "max_context_length": 131_072, "loaded_instances": [copy]}]}

    class Handler(server.RequestHandlerClass):
        def do_GET(self):
            self._send(Response(listed if self.path == "/api/v1/models" else {"data": [{"id": "m"}]}))

    server.RequestHandlerClass = Handler
    assert window_of("m") == 4096


def test_cache_writes_are_priced_as_the_library_prices_them(server):
    def answer(received):
        response = server.answer(received)
        details = {"cached_tokens": 1000, "cache_write_tokens": 1500}
        response.body["usage"] = {"prompt_tokens": 3000, "completion_tokens": 70, "prompt_tokens_details": details}
        return response

    server.intercept = answer
    usage = hold(model="gpt-6.2-sol")["usage"]
    one = Usage(input_tokens=3000, cache_read_tokens=1000, cache_write_tokens=1500, output_tokens=70)
    assert usage["cache_write_tokens"] == 3 * 1500
    assert usage["cost"] == pytest.approx(3 * float(calc_price(one, "gpt-6.2-sol").total_price))


@pytest.mark.parametrize("usage", [{"prompt_tokens": -1000, "completion_tokens": 70}, {"prompt_tokens": 9}])
def test_usage_that_cannot_be_right_is_estimated_and_marked(server, usage):
    server.intercept = lambda received: Response(server.answer(received).body | {"usage": usage})
    record = hold(model="gpt-6.2-sol")
    assert [(call["outcome"], call["estimated"]) for call in record["calls"]] == [("ok", True)] * 3
    assert 0 < record["usage"]["cost"] < 0.1


def test_an_own_price_with_no_rate_for_writing_gets_the_providers_surcharge(configure):
    configure('prices."gpt-6.2-sol" = {input = 4, output = 1}')
    assert price_of(load_config(), "gpt-6.2-sol").cache_write == 5
