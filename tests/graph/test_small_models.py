"""The short forms that a small embedded model fills in. A loopback server stands in for llama.cpp."""

import json

import pytest
from loopback import completion
from scripts import hold, reasons, roles, settled

from counterpoint.debate.tokens import estimate_tokens
from counterpoint.models.local import engine

RULE = "The lease forbids cooking."
PLAN = {"proposal": "Fry doughnuts."}


def filled_in(schema, choice):
    """A reply that takes the first (0) or the last (-1) of every choice."""
    if "enum" in schema:
        return schema["enum"][choice]
    if "properties" in schema:
        return {key: filled_in(value, choice) for key, value in schema["properties"].items()}
    if schema["type"] == "array":
        return [filled_in(item, choice) for item in schema.get("prefixItems") or [schema["items"]]]
    return "See L2."


@pytest.fixture
def embedded(server, monkeypatch):
    """Serves `local:N` as a model of N billion weights. The roles in `server.objecting` find the plan at fault."""

    def fill_in(received):
        if received.body["model"] == "local:3":
            schema = json.loads(received.body["grammar"].partition("%json ")[2])
            return completion(received, json.dumps(filled_in(schema, -(received.role in server.objecting))))
        return None

    monkeypatch.setattr(engine, "serve", lambda source, *_: engine.Server(server.url, "key", 8192, int(source) * 10**9))
    server.script, server.intercept, server.objecting = settled(), fill_in, {"advocate", "critic", "judge"}
    return server


@pytest.fixture
def rules(tmp_path):
    (file := tmp_path / "rules.md").write_text(f"Signs hang in the window.\n\n{RULE}")
    return str(file)


def test_short_prompts_lead_to_a_whole_record_that_asks_for_a_person(embedded, rules):
    record = hold(None, PLAN, model="local:3", library=rules)

    objection, [check], decision = record["points"][1], record["checks"], record["decision"]
    assert roles(record) == ["advocate", "critic", "advocate", "arbitrator"]
    assert (objection["status"], objection["quotes"][0]["text"]) == ("conceded", RULE)
    assert (check["commitment"], check["rule"], check["status"]) == (PLAN["proposal"], RULE, "not_met")
    assert (decision["verdict"], decision["confidence"], decision["summary"]) == ("NEEDS_REVISION", 100, "See ¶ 3.")
    assert reasons(record) == ["embedded_model"]
    assert max(estimate_tokens(sent.prompt) for sent in embedded.received) < 500


def test_a_name_in_the_text_is_not_taken_for_a_label(embedded, rules):
    record = hold(None, {"proposal": "Fry doughnuts in unit L2."}, model="local:3", library=rules)
    assert record["decision"]["summary"] == "See L2."


@pytest.mark.parametrize(
    ("objecting", "preset", "verdict", "points"),
    [
        ([], "fast", "APPROVED", ["S1"]),
        (["critic"], "fast", "APPROVED", ["S1", "O1"]),
        (["judge"], "fast", "NEEDS_REVISION", ["S1", "F1"]),
        (["judge"], "solo", "NEEDS_REVISION", ["F1"]),
    ],
)
def test_the_judge_decides_and_its_odds_are_on_its_own_verdict(embedded, rules, objecting, preset, verdict, points):
    embedded.objecting = objecting
    record = hold(None, PLAN, model="local:3", library=rules, preset=preset, judges=1)

    decision = record["decision"]
    assert (decision["verdict"], [point["id"] for point in record["points"]]) == (verdict, points)
    assert decision["odds"][verdict] == (100 if "judge" in objecting else 50)


@pytest.mark.parametrize("given", [PLAN, {"motion": "Tea is best."}])
def test_a_text_alone_is_debated_too(embedded, given):
    record = hold(None, given, model="local:3", stop_early=False, max_rounds=3)
    assert (record["points"][1]["status"], record["usage"]["failed_calls"]) == ("conceded", 0)


def test_a_long_text_and_the_teams_criteria_are_ruled_on(embedded):
    long = "\n".join(f"Step {number} of the plan is to fry another batch of doughnuts." for number in range(200))
    record = hold(None, {"proposal": long}, model="local:3", criteria=["It has an owner."], context_window=4000)

    objections = [point for point in record["points"] if point["kind"] == "objection"]
    assert len(objections) > 1 and all(point["ruling"] for point in objections) and len(record["criteria"]) == 1


def test_the_estimate_brackets_what_the_short_prompts_use(embedded, cli, rules):
    result = cli("review", "-", "--model=local:3", "--library", rules, "--estimate", "--json", stdin=PLAN["proposal"])
    least, most = json.loads(result.stdout)["tokens"]
    usage = hold(None, PLAN, model="local:3", library=rules)["usage"]
    assert least <= usage["prompt_tokens"] + usage["completion_tokens"] <= most


def test_a_reply_that_is_not_the_form_is_asked_for_again(embedded):
    fill_in = embedded.intercept
    embedded.intercept = lambda sent: completion(sent, "{}") if sent is embedded.received[0] else fill_in(sent)
    record = hold(None, PLAN, model="local:3")
    assert (record["usage"]["failed_calls"], record["decision"]["verdict"]) == (1, "NEEDS_REVISION")


def test_a_library_too_large_to_show_is_searched_once(embedded, rules):
    record = hold(None, PLAN, model="local:3", library=rules, whole_library_tokens=0)
    assert ([search["speaker"] for search in record["searches"]], len(record["checks"])) == (["critic"], 1)


def test_a_large_embedded_model_is_asked_and_trusted_like_any_other(embedded):
    record = hold(None, model="local:8")
    assert record["decision"]["verdict"] == "NEEDS_REVISION" and "embedded_model" not in reasons(record)


def test_a_hosted_model_keeps_its_own_rules_and_schema_beside_a_small_one(embedded):
    def sent_to_hosted(critic):
        embedded.received.clear()
        hold(None, model="hosted", roles={"critic": {"model": critic}})
        hosted = [sent for sent in embedded.received if sent.body["model"] == "hosted"]
        return [(sent.messages[0], sent.task, sent.body["response_format"]) for sent in hosted]

    assert sent_to_hosted("local:3") == sent_to_hosted("local:8") != []
