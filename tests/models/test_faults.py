"""What servers really send, through the real HTTP client."""

import asyncio
import json
import threading
import time
from collections import Counter
from email.utils import formatdate

import pytest
from loopback import HANG_UP, Response, completion, error
from scripts import PROPOSAL, settled

from counterpoint.graph import AccessError, ModelError, ScriptedModel, graph
from counterpoint.models import retries

DRAFT = '{"moves": [], "points": []}'
BOTH_WAYS = pytest.mark.parametrize("hold", ["sync", "async"], indirect=True)
LONG = PROPOSAL + "".join(
    f"\n\nStep {n}. " + "The team checks the stock and then writes to the shop. " * 12 for n in range(40)
)


@pytest.fixture
def hold(request, server):
    """A debate of three calls, which needs the critic's objection for its verdict."""
    server.script = settled()

    def run(proposal=PROPOSAL, **settings):
        given, context = {"proposal": proposal}, {"model": "m", "max_rounds": 1, "judges": 1} | settings
        if getattr(request, "param", "sync") == "sync":
            return graph.invoke(given, context=context)
        return asyncio.run(graph.ainvoke(given, context=context))

    return run


def critic_gets(server, reply, times=1000):
    """`reply` is a response, or makes one from the request and the right answer."""

    def intercept(received):
        if received.role == "critic" and len(asked(server)) <= times:
            return reply(received, server.script.reply_to(received.prompt)) if callable(reply) else reply
        return None

    server.intercept = intercept


def asked(server, role="critic"):
    return [received for received in server.received if received.role == role]


def outcomes(record):
    return [call["outcome"] for call in record["calls"] if call["role"] == "critic"]


def is_right(record):
    claims = [point["claim"] for point in record["points"] if point["kind"] == "objection"]
    return record["decision"]["verdict"] == "NEEDS_REVISION" and set(claims) == {"The return contradicts the figures."}


def mode(received):
    return received.body.get("response_format", {}).get("type")


def says(content, finish_reason="stop", **message):
    """{} in the content stands for the right answer."""
    return lambda received, right: completion(
        received, content and content.replace("{}", right), finish_reason, **message
    )


def counted(response, **usage):
    response.body["usage"] = usage and usage | {"total_tokens": sum(usage.values())}
    return response


@pytest.mark.parametrize(
    ("complaint", "setting"),
    [
        (error(400, "This response_format type is unavailable now"), "reply_mode"),
        (Response("Failed to deserialize: unknown variant `json_schema`", 422), "reply_mode"),
        (Response([error(400, "Unsupported value: 'temperature' does not support 0.4.").body], 400), "thinks"),
        (error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."), "token_limit_field"),
        (error(400, "`max_tokens` must be less than `8192`, which is less than the `context_window`"), "max_tokens"),
        (error(400, "Unknown parameter: 'prompt_cache_options'."), "cache_marks"),
    ],
)
def test_a_refused_way_of_asking_fails_once_and_names_the_setting(server, hold, complaint, setting):
    critic_gets(server, complaint)
    with pytest.raises(ModelError, match=f"The critic .m. failed: .*counterpoint.toml.*`{setting}|Lower `{setting}"):
        hold()
    assert len(asked(server)) == 1


@pytest.mark.parametrize(("reply_mode", "sent"), [("json_object", "json_object"), ("prompted", None)])
def test_a_simpler_reply_mode_puts_the_schema_in_the_prompt(server, hold, configure, reply_mode, sent):
    configure(f'[providers.relay]\nbase_url = "{server.url}"\nreply_mode = "{reply_mode}"')
    assert is_right(hold(model="relay:m"))
    assert all(mode(one) == sent and '"additionalProperties"' in one.prompt for one in server.received)


def test_a_request_echoed_in_a_complaint_is_not_taken_for_it(server, hold):
    problem = {"loc": ["body", "response_format"], "msg": "Extra inputs are not permitted"}
    server.intercept = lambda received: Response({"detail": [problem | {"input": received.body}]}, 422)
    with pytest.raises(ModelError, match="`reply_mode`"):
        hold(PROPOSAL + "\n- Our content policy limits the context window.")


@pytest.mark.parametrize("entry", [{"max_completion_tokens": 8192}, {"top_provider": {"max_completion_tokens": 8192}}])
def test_the_limit_stays_within_the_longest_reply_that_the_server_lists(server, hold, entry):
    server.listing = [{"id": "m", **entry}]
    hold(roles={"critic": {"max_tokens": 20_000}})
    assert [received.limit for received in asked(server)] == [8192]


@pytest.mark.parametrize(("model", "field"), [("m", "max_tokens"), ("gpt-6.2-sol", "max_completion_tokens")])
def test_a_relay_is_sent_the_limit_under_the_name_that_its_model_takes(server, hold, model, field):
    hold(model=model)
    assert all(field in received.body for received in server.received)


@pytest.mark.parametrize(
    "reply",
    [
        says(f"<think>A secret draft: {DRAFT}</think>\n{{}}"),
        says(f"A secret draft: {DRAFT}\n</think>\n\n{{}}"),
        says(f"{DRAFT}</think>{{}}"),
        says('[THINK]secret {"points": [ [/THINK]```json\n{}\n```'),
        says("{}", reasoning_content=f"secret {DRAFT}"),
        says("```json\n{}\n```"),
        says("Here is my turn. {} I hope that it helps."),
        lambda received, right: completion(
            received, [{"type": "thinking", "thinking": f"secret {DRAFT}"}, {"type": "text", "text": right}]
        ),
    ],
)
def test_only_the_final_answer_is_read(server, hold, reply):
    critic_gets(server, reply)
    record = hold()
    assert is_right(record)
    assert outcomes(record) == ["ok"]
    assert "secret" not in json.dumps(record) + asked(server, "judge")[0].prompt


def test_an_answer_may_quote_a_thinking_tag(server, hold):
    critic_gets(server, says('<think>Hm.</think>```{"points": [{"claim": "It emits </think>.", "remedy": "note"}]}```'))
    assert hold()["points"][-1]["claim"] == "It emits </think>."


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        (says(None, reasoning_content=DRAFT), "empty"),
        (says(f"Let me see. <think>{DRAFT}"), "empty"),
        (says("I find nothing wrong. APPROVED."), "prose"),
        (says("ข้อเสนอนี้ดีมาก อนุมัติ"), "prose"),
        (says('{"moves": [], "points": [{"claim": "Cut'), "broken"),
        (says(DRAFT + " or {}"), "several"),
        (says("{ }"), "points"),
        (says('{"points": [{"claim": "Late.", "remedy": "fatal", "remedy": "note"}]}'), '"remedy" is repeated'),
        (says('{"points": [{"claim": "Late.", "remedy": "fatal"}], "points": []}'), '"points" is repeated'),
        (says('{"points": [{"claim": "Late.", "remedy": "note", "passages": [99]}]}'), "no passage 99"),
        (says('{"points": [], "moves": [{"point": "S77", "move": "rebut", "reason": "No."}]}'), "S77"),
    ],
)
def test_an_invalid_reply_is_asked_again_by_name_and_then_fails(server, hold, reply, named):
    critic_gets(server, reply, times=3)
    with pytest.raises(ModelError, match=f"critic .m. failed after 2 attempts.*{named}"):
        hold(retries=1)
    assert not asked(server, "judge")
    assert is_right(hold())
    assert named in asked(server)[-1].prompt.rpartition("not accepted")[2]


def test_a_ruling_on_an_unknown_point_is_never_a_verdict(server, hold):
    server.script.judgements = [{"rulings": [{"point": "O9", "reason": "Fine.", "ruling": "dismissed"}]}]
    with pytest.raises(ModelError, match=r"arbitrator.*O9"):
        hold(retries=1)


@pytest.mark.parametrize("content", ['{"moves": [], "points": [', DRAFT, None], ids=["cut", "whole", "all thinking"])
def test_a_cut_off_reply_gets_more_room_and_then_fails(server, hold, content):
    critic_gets(server, says(content, "length"), times=4)
    with pytest.raises(ModelError, match=r"cut off.*Raise `max_tokens`"):
        hold()
    first, second, third = (received.body["max_tokens"] for received in asked(server))
    assert 2 * first <= second <= third / 2
    assert outcomes(hold()) == ["cut_off", "ok"]


def test_a_model_that_thinks_gets_room_from_then_on(server, hold):
    server.intercept = lambda received: received.body["max_tokens"] < 5000 and completion(received, None, "length")
    assert is_right(hold())
    assert len(asked(server, "judge")) == 1


@pytest.mark.parametrize(
    ("reply", "said", "calls"),
    [
        (says(None, refusal="I cannot help."), "refused: I cannot help", 1),
        (says(DRAFT, "content_filter"), "content filter", 1),
        (error(400, "The response was filtered.", code="content_filter"), "content filter", 1),
        (error(403, "This model requires moderation. Your input was flagged."), "content filter", 1),
        (Response({"choices": []}), "sent no choices", 2),
        (Response({"id": "c"}), "`api`.*/v1", 1),
        (error(200, "Upstream is overloaded."), "502: Upstream is overloaded", 2),
        (Response({"error": "Unexpected endpoint"}), "Unexpected endpoint.*/v1", 1),
        (error(200, "Pay first.", code=402), "out of credit", 1),
        (says(DRAFT, "error"), "broke off", 2),
        (Response("<!DOCTYPE html><title>Log in</title>"), "/v1", 1),
        (Response("<html>Log in</html>", headers={"Content-Type": "application/json"}), "/v1", 1),
        (error(429, "Slow down.", {"Retry-After": 3600}), "wait of 3600 s", 1),
        (error(500, "Oops."), "500: Oops", 2),
        (Response("<html><h1>Gateway Timeout</h1></html>", 504), "504: an HTML page", 2),
        (HANG_UP, "dropped the connection", 2),
    ],
)
def test_a_failure_says_what_it_was(server, hold, reply, said, calls):
    critic_gets(server, reply)
    with pytest.raises(ModelError, match=f"The critic .m. failed.*{said}"):
        hold(retries=1)
    assert len(asked(server)) == calls


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (error(401, "Who are you?"), "401: Who are you.*Set OPENAI_API_KEY"),
        (Response([error(400, "API key not valid. Please pass a valid API key.").body], 400), "Set OPENAI_API_KEY"),
        (error(402, "Insufficient Balance"), "402.*top it up"),
        (error(429, "You exceeded your current quota.", code="insufficient_quota"), "quota.*top it up"),
        (error(429, "Over.", code="project_spend_limit_exceeded"), "spend limit"),
        (error(429, "Over.", details={"error_code": "enforced_spend_limit_reached"}), "spend limit"),
        (error(400, "You have reached your specified API usage limits."), "spend limit"),
        (error(404, "model 'm' not found"), "not found.*model's name"),
        (error(400, "Model Not Exist"), "Not Exist.*model's name"),
    ],
)
@BOTH_WAYS
def test_no_access_for_one_role_is_not_retried(server, hold, reply, said):
    server.intercept = lambda received: received.role == "judge" and reply
    with pytest.raises(AccessError, match=f"The arbitrator .m. failed: .*{said}"):
        hold()
    assert len(asked(server, "judge")) == 1


def test_a_base_url_without_v1(server, hold, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.removesuffix("/v1"))
    with pytest.raises(AccessError, match="ends in /v1"):
        hold()
    assert max(Counter(received.role for received in server.received).values()) == 1


@pytest.mark.parametrize("reply", [error(429, "Slow down."), error(503, "Busy."), HANG_UP])
@BOTH_WAYS
def test_a_transient_fault_is_retried(server, hold, reply):
    critic_gets(server, reply, times=3)
    record = hold()
    assert is_right(record)
    assert outcomes(record) == ["failed"] * 3 + ["ok"]


def waits(**settings):
    context = {"model": "m", "max_rounds": 1, "judges": 1} | settings
    events = graph.stream({"proposal": PROPOSAL}, context=context, stream_mode="custom")
    return [event["wait"] for event in events if event.get("state") == "retrying"]


def test_waits_double_with_jitter(server, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.01)
    critic_gets(server, error(503, "Busy."), times=5)
    shares = [wait / (0.01 * 2**n) for n, wait in enumerate(waits(retries=5))]
    assert len(shares) == 5
    assert all(0.5 <= share <= 1 for share in shares)
    assert len(set(shares)) > 1


@pytest.mark.parametrize(
    "reply", [error(429, "Slow down.", {"Retry-After": "0.1"}), error(429, "Quota exceeded. Please retry in 100ms.")]
)
def test_the_wait_that_is_asked_for_is_kept(server, reply):
    critic_gets(server, reply, times=1)
    assert waits() == [pytest.approx(0.1, abs=0.001)]


@pytest.mark.parametrize("fallback", [None, "spare"])
def test_no_wait_passes_the_deadline(server, hold, fallback, monkeypatch):
    monkeypatch.setattr(retries, "LONGEST_WAIT", 300)
    critic_gets(server, error(429, "Slow down.", {"Retry-After": formatdate(time.time() + 100, usegmt=True)}))
    with pytest.raises(ModelError, match=r"deadline ran out.*Slow down"):
        hold(deadline=30, fallback_model=fallback)
    assert len(asked(server)) == 1


def silence(server):
    return lambda *_: server.closing.wait() and HANG_UP


def trickle(server):
    def drip(received, _):
        received.handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n")
        while not server.closing.wait(0.02):
            received.handler.wfile.write(b" ")
        return HANG_UP

    return drip


@pytest.mark.parametrize("stall", [silence, trickle])
@BOTH_WAYS
def test_a_call_that_never_ends_times_out(server, hold, stall):
    stalled = stall(server)
    server.intercept = lambda received: stalled(received, None)
    with pytest.raises(ModelError, match=r"after 2 attempts.*did not answer in time. Raise `timeout`"):
        hold(timeout=0.1, retries=1)


def test_silence_ends_at_the_deadline(server):
    server.intercept = lambda _: server.closing.wait() and HANG_UP
    with pytest.raises(ModelError, match="deadline ran out"):
        waits(deadline=1)


def read_whole(server, fits):
    """Whether requests that fitted showed the critic every passage."""
    seen = "".join(received.prompt for received in asked(server) if fits(received))
    return all(f"Step {n}. " in seen for n in range(40))


@pytest.mark.parametrize(
    ("complaint", "window"),
    [
        (error(400, "This model's maximum context length is 5000 tokens.", code="context_length_exceeded"), 5000),
        (error(400, "Your input exceeds the context window of this model."), None),
        (Response({"message": "'max_tokens' is too large: 900. The maximum context length is 5000 tokens"}, 400), 5000),
        (error(400, "The prompt (length 7000) is longer than the maximum model length of 5000."), 5000),
        (error(400, "the request exceeds the available context size", n_prompt_tokens=7000, n_ctx=5000), 5000),
        (Response({"error": "The model is loaded with context length of only 5000 tokens"}, 400), 5000),
        (error(400, "The input token count (7000) exceeds the maximum number of tokens allowed (5000)."), 5000),
    ],
    ids=["OpenAI", "OpenAI, no size", "vLLM", "vLLM's engine", "llama.cpp", "LM Studio", "Gemini"],
)
def test_an_overflow_teaches_the_window(server, hold, complaint, window):
    def fits(received):
        return received.tokens + received.body["max_tokens"] <= 5000

    server.intercept = lambda received: not fits(received) and complaint
    record = hold(LONG, retries=0)
    assert is_right(record)
    assert read_whole(server, fits)
    assert any("critic read it in" in warning for warning in record["warnings"])
    if window:
        assert {call["window"] for call in record["calls"] if call["outcome"] == "overflow"} == {window}
        assert hold(LONG)["usage"]["failed_calls"] == 0


@BOTH_WAYS
def test_parallel_overflows_shrink_the_window_once(server, hold):
    too_large, together = [], threading.Event()

    def refuse_together(received):
        if received.tokens + received.limit <= 5000:
            return None
        too_large.append(received)
        if len(too_large) >= 6:
            together.set()
        together.wait(10)
        return error(400, "Your input exceeds the context window of this model.")

    server.intercept = refuse_together
    record = hold(LONG + LONG.replace("Step", "Stage") + LONG.replace("Step", "Phase"), context_window=7000)
    assert together.is_set()
    assert min(call["window"] for call in record["calls"] if call["window"]) >= 0.7 * 5000


@pytest.mark.parametrize(("settings", "asks"), [({}, True), ({"context_window": 50_000}, False)])
def test_a_server_that_tells_neither_usage_nor_window_gives_no_clean_approval(server, hold, settings, asks):
    server.script, server.intercept = ScriptedModel(), lambda received: counted(server.answer(received))
    decision = hold(LONG, **settings)["decision"]
    assert (decision["verdict"], decision["needs_human"]) == ("APPROVED", asks)


def cuts_silently(server, window, left, rate=1):
    def answer(received):
        if (size := int(rate * received.tokens)) > window:
            return counted(completion(received, DRAFT), prompt_tokens=left, completion_tokens=9)
        return counted(server.answer(received), prompt_tokens=size, completion_tokens=9)

    server.intercept = answer


@pytest.mark.parametrize(
    ("window", "left", "rate"),
    [(4096, 4096, 1), (3900, 3900, 1), (8192, 8192, 1.3), (8192, 4098, 1.3)],
    ids=["round", "odd", "slightly", "to half"],
)
def test_a_silent_cut_is_never_a_full_reading(server, hold, window, left, rate):
    cuts_silently(server, window, left, rate)
    record = hold(LONG, retries=0)
    assert is_right(record)
    assert "overflow" in outcomes(record)
    assert read_whole(server, lambda received: rate * received.tokens <= window)


def test_a_prompt_that_happens_to_have_a_round_size_is_not_an_overflow(server, hold):
    critic_gets(server, lambda received, right: counted(completion(received, right), prompt_tokens=2048), times=1)
    record = hold(retries=0)
    assert is_right(record)
    assert not any(call["window"] for call in record["calls"])


def test_a_window_too_small_for_anything_is_an_error(server, hold):
    cuts_silently(server, 256, 256)
    with pytest.raises(ModelError, match=r"256 tokens.*OLLAMA_CONTEXT_LENGTH"):
        hold()


def test_missing_usage_is_estimated_and_marked(server, hold):
    critic_gets(server, lambda received, right: counted(completion(received, right)))
    usage = hold(model="gpt-4.1")["usage"]
    critic = usage["by_participant"]["critic"]
    assert (usage["estimated"], critic["estimated"], usage["by_participant"]["advocate"]["estimated"]) == (1, 1, 0)
    assert critic["prompt_tokens"] == pytest.approx(asked(server)[0].tokens, rel=0.5)
    assert critic["completion_tokens"] > 10
    assert critic["cost"] > 0
