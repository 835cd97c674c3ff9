"""Marks for providers that cache only what is marked."""

import json

import pytest
from hosted import MarkedCache, Thinker
from langchain_anthropic import ChatAnthropic
from loopback import error
from scripts import PROPOSAL, hold, settled

from counterpoint.graph import graph

LONG = PROPOSAL + "".join(f"\n\nStep {n}. " + "The team checks the stock. " * 12 for n in range(60))
LONG_TOKENS = len(LONG) // 4


@pytest.fixture
def debate(server):
    server.script, server.intercept = settled(), MarkedCache(server)
    return lambda text=LONG, **more: graph.invoke({"proposal": text}, context={"model": "gpt-6.2-sol"} | more)


def test_the_proposal_is_written_once_and_read_by_later_turns_and_judges(server, debate):
    record = debate(judges=2)
    assert (record["decision"]["verdict"], record["usage"]["failed_calls"]) == ("NEEDS_REVISION", 0)
    openings, later = server.intercept.reports[:2], server.intercept.reports[2:]
    assert [role for role, _, written in openings if written > LONG_TOKENS] == ["advocate"]
    assert [role for role, _, _ in later] == ["advocate", "judge", "judge"]
    assert all(read > LONG_TOKENS and not written for _, read, written in later)
    assert all(received.body["prompt_cache_options"] == {"mode": "explicit"} for received in server.received)


@pytest.mark.parametrize("criteria", [[], ["Payback within a year"]])
def test_the_next_debate_reads_what_the_team_shares(server, debate, criteria):
    debate(criteria=criteria)
    server.intercept.reports.clear()
    debate(PROPOSAL.replace("spring", "winter"), criteria=criteria)
    assert all(read > 500 for _, read, _ in server.intercept.reports)
    assert len({received.body["prompt_cache_key"] for received in server.received}) == 1


def test_a_judge_on_another_model_keeps_its_own_schema_and_does_not_write_the_proposal(server, debate):
    debate(judges=1, roles={"arbitrator": {"model": "gpt-6-luna"}})
    assert server.intercept.reports[-1][2] < LONG_TOKENS
    assert not any(
        "reply" in one.body["response_format"]["json_schema"]["schema"]["required"] for one in server.received
    )


def test_a_model_that_caches_by_itself_is_sent_plain_text(server, debate):
    debate(model="gpt-4.1")
    assert not any(
        "cache" in json.dumps(received.body) or "under" in received.task[-80:] for received in server.received
    )


def test_a_server_that_finds_the_shared_schema_too_complex_is_asked_without(server, debate):
    refusal = error(400, "Schema is too complex for compilation.")
    server.intercept = lambda received: 'under "reply"' in received.task and refusal
    assert debate(retries=0)["decision"]["verdict"] == "NEEDS_REVISION"
    assert server.received[-1].body["response_format"]["type"] == "json_schema"


def test_claude_is_sent_its_own_marks_and_its_writes_are_priced(server):
    thinker = Thinker(server, thinking=0)

    def answer(received):
        response = thinker(received)
        written = {"ephemeral_5m_input_tokens": 3000, "ephemeral_1h_input_tokens": 0}
        response.body["usage"] |= {"cache_creation_input_tokens": 3000, "cache_creation": written}
        return response

    server.intercept = answer
    model = ChatAnthropic(model="claude-sonnet-5-5", base_url=server.url.removesuffix("/v1"), api_key="a-key")
    assert hold(model, {"proposal": LONG}, judges=1)["usage"]["cache_write_tokens"] == 3 * 3000
    rules, (proposal, task) = server.received[-1].messages
    assert rules[0]["cache_control"] == proposal["cache_control"] == {"type": "ephemeral"}
    assert ("Step 59." in proposal["text"], "cache_control" in task) == (True, False)
