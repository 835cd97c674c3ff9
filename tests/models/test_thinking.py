"""Models that think before they answer, on each built-in provider."""

import pytest
from hosted import Thinker
from loopback import HANG_UP, Response, completion, error
from scripts import PROPOSAL, settled

from counterpoint.graph import AccessError, InputError, ModelError, graph
from counterpoint.models.catalog import expected_traits
from counterpoint.models.config.load import load_config
from counterpoint.models.config.providers import BUILT_IN
from counterpoint.models.prices import price_of

THINKERS = [
    "openai:gpt-6.2-sol",
    "openai:gpt-5.5-pro",
    "azure:our-deployment",
    "anthropic:claude-sonnet-5-5",
    "deepseek:deepseek-flash",
    "gemini:gemini-4-argon",
    "groq:openai/gpt-oss-120b",
    "mistral:mistral-medium-3-5",
    "openrouter:openai/gpt-6-luna",
]
CLAUDE = "anthropic:claude-sonnet-5-5"
ONE_FOR_EACH_API = ["openai:gpt-6.2-sol", "openai:gpt-5.5-pro", CLAUDE]


@pytest.fixture
def hold(server, configure, monkeypatch):
    """A debate in which the model's provider is moved to the loopback server, and is otherwise as built in."""
    server.script, server.intercept = settled(), Thinker(server)

    def run(model, table="", **settings):
        name, root = model.partition(":")[0], server.url.removesuffix("/v1")
        monkeypatch.setenv(BUILT_IN[name].key_variable or "UNUSED_KEY", "key-of-the-provider")
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{root}/openai/deployments/d/chat/completions?api-version=1")
        address = "" if name == "azure" else f'base_url = "{root if name == "anthropic" else server.url}"'
        configure(f"[providers.{name}]\n{address}\n{table}")
        server.received.clear()
        return graph.invoke({"proposal": PROPOSAL}, context={"model": model, "judges": 1} | settings)

    return run


def sent(server, field):
    return {received.role: received.body.get(field) for received in server.received}


def test_every_hosted_provider_is_tried():
    hosted = {name for name, provider in BUILT_IN.items() if provider.key_variable}
    assert {model.partition(":")[0] for model in THINKERS} == hosted


@pytest.mark.parametrize("model", THINKERS)
def test_no_call_is_cut_off_or_sent_a_temperature(server, hold, model):
    record = hold(model)
    assert record["decision"]["verdict"] == "NEEDS_REVISION"
    assert {call["outcome"] for call in record["calls"]} == {"ok"}
    assert record["usage"]["completion_tokens"] == sum(written for _, _, written in server.intercept.billed)
    assert (record["usage"]["cost"] is None) == model.startswith("azure")
    for received in server.received:
        assert "temperature" not in received.body
        assert any("key-of-the-provider" in value for value in received.headers.values())


@pytest.mark.parametrize("model", [*ONE_FOR_EACH_API, "vllm:m"])
def test_more_room_is_learned_once_for_all_later_debates(server, hold, model):
    server.intercept.thinking = 7000 if model == "vllm:m" else 12_000
    assert "cut_off" in [call["outcome"] for call in hold(model)["calls"]]
    assert not any("Be brief" in received.prompt for received in server.received)
    assert hold(model)["usage"]["failed_calls"] == 0


def test_a_model_that_does_not_think_gets_no_room_and_no_effort(server, hold):
    server.intercept.thinking = 0
    hold("openai:gpt-4.1", reasoning_effort="high")
    assert max(received.limit for received in server.received) < 4000
    assert set(sent(server, "reasoning_effort").values()) == {None}
    assert sent(server, "temperature") == {"advocate": 0.4, "critic": 0.4, "judge": 0}


def test_the_users_own_temperature_is_sent(server, hold):
    hold("gemini:gemini-4-argon", roles={"critic": {"temperature": 0.9}})
    assert sent(server, "temperature") == {"advocate": None, "critic": 0.9, "judge": None}


@pytest.mark.parametrize(
    ("model", "effort_in"),
    [
        ("openai:gpt-6.2-sol", lambda body: body["reasoning_effort"]),
        ("openai:gpt-5.5-pro", lambda body: body["reasoning"]["effort"]),
        ("anthropic:claude-sonnet-5-5", lambda body: body["output_config"]["effort"]),
    ],
)
def test_effort_is_set_for_all_or_for_a_role_and_extra_fields_are_added(server, hold, model, effort_in):
    table = 'extra_body = {service_tier = "auto"}'
    hold(model, table, reasoning_effort="low", roles={"arbitrator": {"reasoning_effort": "high"}})
    efforts = {received.role: effort_in(received.body) for received in server.received}
    assert efforts == {"advocate": "low", "critic": "low", "judge": "high"}
    assert set(sent(server, "service_tier").values()) == {"auto"}
    assert server.received[-1].limit > 16_000
    assert '"rulings"' in str(server.received[-1].body).replace("'", '"')


def test_extra_fields_cannot_replace_the_limit(hold):
    with pytest.raises(InputError, match="remove 'max_tokens'"):
        hold("groq:m", "extra_body = {max_tokens = 99999}")


def test_the_timeout_lets_a_slow_model_reach_its_limit(server, hold):
    assert all(call["timeout"] > 8000 / 20 for call in hold("gemini:gemini-4-argon")["calls"])
    assert {call["timeout"] for call in hold("gemini:gemini-4-argon", "timeout = 60")["calls"]} == {60}


@pytest.mark.parametrize("model", ["gemini:gemini-3.1-pro-preview", "deepseek:deepseek-flash", CLAUDE])
def test_a_listed_window_is_used(model):
    assert expected_traits(load_config(), model).window >= 1_000_000


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Could not finish the message because max_tokens or model output limit was reached."),
        error(
            400,
            "Failed to generate JSON. See 'failed_generation' for more details.",
            code="json_validate_failed",
            failed_generation="max completion tokens reached before generating a valid document",
        ),
    ],
    ids=["OpenAI", "Groq"],
)
def test_running_out_of_tokens_as_a_400_is_a_paid_cut_off_and_the_limit_stays(server, hold, refusal):
    server.intercept = lambda received: received.role == "critic" and received.limit < 30_000 and refusal
    calls = [call for call in hold("openai:gpt-6.2-sol", max_rounds=1)["calls"] if call["role"] == "critic"]
    assert [call["outcome"] for call in calls] == ["cut_off", "cut_off", "ok"]
    assert all(call["estimated"] and call["cost"] > 0.08 for call in calls[:2])
    assert all(received.body["max_completion_tokens"] for received in server.received)
    assert server.received[-1].body["response_format"]["type"] == "json_schema"


def test_azure_needs_its_endpoint_and_no_address_has_a_query(configure, monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    with pytest.raises(InputError, match="Set AZURE_OPENAI_ENDPOINT"):
        load_config().locate("azure:d")
    configure('[providers.azure]\nbase_url = "https://example.com/openai?api-version=2024-10-21"')
    with pytest.raises(InputError, match="ends in /openai/v1"):
        load_config()


def anthropic_error(status, kind, message, headers=None):
    return Response({"type": "error", "error": {"type": kind, "message": message}}, status, headers or {})


def fail_once(server, fault):
    """The judge's first call gets `fault`, which is a response or changes the right one."""
    thinker, faults = server.intercept, [fault]

    def answer(received):
        if received.role != "judge" or not faults:
            return thinker(received)
        return faults.pop()(thinker(received)) if callable(fault) else faults.pop()

    server.intercept = answer


def judges_calls(record):
    return [call for call in record["calls"] if call["role"] == "arbitrator"]


@pytest.mark.parametrize("model", ONE_FOR_EACH_API)
def test_the_sdk_allows_the_most_room_and_the_time_that_it_takes(server, hold, model):
    record = hold(model, reasoning_effort="xhigh")
    assert record["usage"]["failed_calls"] == 0
    assert min(received.limit for received in server.received) > 32_000
    for received in server.received:
        assert float(received.headers.get("x-stainless-read-timeout", "inf").replace("None", "inf")) > 32_000 / 20


@pytest.mark.parametrize("model", ONE_FOR_EACH_API[1:])
@pytest.mark.parametrize(
    "fault",
    [
        anthropic_error(429, "rate_limit_error", "This request would exceed the rate limit.", {"Retry-After": 0}),
        anthropic_error(529, "overloaded_error", "Overloaded"),
        HANG_UP,
    ],
    ids=["429", "529", "dropped"],
)
def test_a_passing_fault_is_retried_in_any_api(server, hold, model, fault):
    fail_once(server, fault)
    assert [call["outcome"] == "ok" for call in judges_calls(hold(model))] == [False, True]


@pytest.mark.parametrize(
    ("fault", "kind", "said"),
    [
        (
            anthropic_error(401, "authentication_error", "bad key-of-the-provider"),
            AccessError,
            r"\[key\].*ANTHROPIC_API",
        ),
        (anthropic_error(404, "not_found_error", "model: claude-1"), AccessError, "Check the model's name, and"),
        (
            anthropic_error(400, "invalid_request_error", "Your credit balance is too low."),
            AccessError,
            "out of credit",
        ),
        (lambda response: Response(response.body | {"stop_reason": "refusal"}), ModelError, "content filter"),
    ],
)
def test_claudes_lasting_faults_are_named_at_once(server, hold, fault, kind, said):
    fail_once(server, fault)
    with pytest.raises(kind, match=said):
        hold(CLAUDE)
    assert [received.role for received in server.received].count("judge") == 1


def test_claudes_overflow_teaches_the_window(server, hold):
    fail_once(server, anthropic_error(400, "invalid_request_error", "prompt is too long: 9000 tokens > 8000 maximum"))
    assert [call["window"] for call in judges_calls(hold(CLAUDE))] == [8000, None]


def test_mistrals_thinking_comes_in_blocks(server, hold):
    def answer(received):
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": 'A draft: {"points": []}'}]}
        return completion(received, [thought, {"type": "text", "text": server.script.reply_to(received.prompt)}])

    server.intercept = answer
    record = hold("mistral:mistral-medium-3-5")
    assert (record["decision"]["verdict"], record["usage"]["failed_calls"]) == ("NEEDS_REVISION", 0)


@pytest.mark.parametrize(
    ("model", "effort"), [("openai:gpt-6.2-sol", "none"), (CLAUDE, "minimal"), ("anthropic:claude-sonnet-5-6", "none")]
)
def test_an_effort_that_the_model_lacks_is_named_before_any_call(server, hold, model, effort):
    with pytest.raises((InputError, ModelError), match="`reasoning_effort`") as raised:
        hold(model, reasoning_effort=effort)
    assert "attempts" not in str(raised.value)
    assert not server.received


def test_a_claude_that_can_stop_thinking_is_told_to(server, hold):
    server.intercept.thinking = 0
    hold("anthropic:claude-sonnet-4-6", reasoning_effort="none")
    assert server.received[0].body["thinking"] == {"type": "disabled"}


def test_a_reply_that_groq_found_misshapen_is_asked_again(server, hold):
    fail_once(server, error(400, "Failed.", code="json_validate_failed", failed_generation="content policy"))
    assert [call["outcome"] for call in judges_calls(hold("groq:openai/gpt-oss-120b"))] == ["invalid", "ok"]


@pytest.mark.parametrize("guess", ["I object.", '{"objections": []}'])
def test_a_server_that_ignores_the_schema_is_shown_it_with_the_feedback(server, hold, guess):
    server.intercept = lambda received: "additionalProperties" not in received.prompt and completion(received, guess)
    assert [call["outcome"] for call in judges_calls(hold("openrouter:m"))] == ["invalid", "ok"]


def test_a_reply_that_anthropic_says_to_discard_is_asked_again(server, hold):
    fail_once(server, lambda response: Response(response.body | {"stop_reason": "schema_enforcement_failed"}))
    assert [call["outcome"] for call in judges_calls(hold(CLAUDE))] == ["invalid", "ok"]


def test_commentary_is_no_part_of_the_answer(server, hold):
    def with_commentary(response):
        answer = response.body["output"].pop()
        draft = [{"type": "output_text", "text": '{"rulings": []}', "annotations": []}]
        commentary = answer | {"id": "first", "phase": "commentary", "content": draft}
        response.body["output"] += [commentary, answer | {"phase": "final_answer"}]
        return response

    fail_once(server, with_commentary)
    assert [call["outcome"] for call in judges_calls(hold("openai:gpt-5.5-pro"))] == ["ok"]


@pytest.mark.parametrize("name", ["gpt-6.2-sol-healthcare", "gpt-6.2-astra-law", "gpt-6-cyber"])
def test_a_model_that_only_the_responses_api_has_is_asked_there(server, hold, name):
    hold(f"openai:{name}", max_rounds=1)
    assert {received.handler.path for received in server.received} == {"/v1/responses"}


def test_a_model_that_takes_no_schema_is_shown_it(server, hold):
    hold("openai:gpt-5.4-pro", max_rounds=1)
    assert all("text" not in one.body and "additionalProperties" in one.prompt for one in server.received)


def test_the_newest_claude_has_a_price(hold):
    assert hold("anthropic:claude-sonnet-5-6", max_rounds=1, max_cost=5)["usage"]["cost"] > 0


def test_mistral_is_sent_one_key_for_its_cache_and_no_marks(server, hold):
    hold("mistral:mistral-medium-3-5")
    assert len({received.body["prompt_cache_key"] for received in server.received}) == 1
    assert all(isinstance(message["content"], str) for one in server.received for message in one.body["messages"])


@pytest.mark.parametrize(("model", "lifetime", "dollars"), [(CLAUDE, "1h", 4), ("openai:gpt-6.2-sol", "12h", 5)])
def test_a_longer_lifetime_is_asked_for_and_its_writes_are_priced(server, hold, model, lifetime, dollars):
    hold(model, f'cache_lifetime = "{lifetime}"', max_rounds=1)
    assert all(f"'ttl': '{lifetime}'" in str(received.body) for received in server.received)
    assert not any("chat" in received.handler.path for received in server.received)
    assert price_of(load_config(), model).at(1000).cache_write == dollars


@pytest.mark.parametrize(
    ("model", "table"),
    [(CLAUDE, 'cache_lifetime = "12h"'), ("openai:gpt-6.2-sol", 'cache_lifetime = "12h"\napi = "chat"')],
)
def test_a_lifetime_that_the_provider_lacks_is_refused(hold, model, table):
    with pytest.raises(InputError, match="`cache_lifetime`"):
        hold(model, table)
