"""Small windows: long debates and long texts."""

import json
import random
import re
from itertools import pairwise

import pytest
from loopback import completion, error
from scripts import PROPOSAL, move, point, turn

from counterpoint.graph import ScriptedModel, graph

WINDOW = 8000
FIRST = "The agency's quote expires a week before the campaign begins."
WORDS = {
    "en": "budget margin vendor launch audit refund churn stock season courier licence pilot",
    "th": "งบประมาณ กำไร ผู้ขาย เปิดตัว ตรวจสอบ คืนเงิน ลูกค้า สินค้า ฤดูกาล ขนส่ง",
}


def prose(seed, words, language="en"):
    return " ".join(random.Random(seed).choices(WORDS[language].split(), k=words)).capitalize() + "."


@pytest.fixture
def small(server):
    """Refuses what does not fit, as a real server does."""
    server.refused, server.misbehave = [], lambda received: None

    def intercept(received):
        if received.tokens + (received.body.get("max_tokens") or received.body["max_completion_tokens"]) > WINDOW:
            server.refused.append(received)
            return error(400, f"This model's maximum context length is {WINDOW} tokens.")
        return server.misbehave(received)

    server.intercept = intercept
    return server


def long_debate(server, rounds, language="en", **context):
    server.script = ScriptedModel(
        turns={
            "advocate": [turn()] + [turn(move("rebut", "O1", prose(n, 120, language))) for n in range(rounds)],
            "critic": [turn(point(FIRST, "rework"))]
            + [turn(move("maintain", "O1", prose(-n - 1, 120, language))) for n in range(rounds)],
        }
    )
    settings = {"model": "m", "max_rounds": rounds, "stop_early": False, "context_window": WINDOW, "language": language}
    return graph.invoke({"proposal": PROPOSAL}, context=settings | context)


@pytest.mark.parametrize(("language", "rounds"), [("en", 30), ("th", 12)])
def test_a_long_debate_never_overflows_and_keeps_the_first_objection(small, language, rounds):
    record = long_debate(small, rounds, language)
    assert (record["rounds"], len(record["transcript"]), small.refused) == (rounds, 2 * rounds, [])
    assert all(FIRST in received.prompt for received in small.received[2:] if received.role != "summarizer")
    summarized = [call["round"] for call in record["calls"] if call["role"] == "summarizer"]
    assert summarized
    assert all(later - earlier > 1 for earlier, later in pairwise(summarized))
    last_advocate = [received for received in small.received if received.role == "advocate"][-1]
    assert record["transcript"][-3]["moves"][0]["reason"] in last_advocate.prompt
    assert "A scripted summary." in last_advocate.prompt


def test_nothing_is_summarized_while_it_fits(small):
    assert long_debate(small, 4)["memory"] == {"summary": None, "through_round": 0}


@pytest.mark.parametrize("summary", ["Sorry.", json.dumps({"summary": prose(0, 4000)})], ids=["failed", "overlong"])
def test_a_bad_summary_loses_nothing_and_is_not_retried_every_turn(small, summary):
    small.misbehave = lambda received: received.role == "summarizer" and completion(received, summary)
    record = long_debate(small, 16, retries=0)
    assert (len(record["points"][0]["moves"]), small.refused) == (30, [])
    assert sum("not summarized" in warning for warning in record["warnings"]) == 1
    assert record["usage"]["by_participant"]["summarizer"]["calls"] <= 2


class Nitpicker(ScriptedModel):
    """Objects to the first passage of whatever part it reads."""

    def reply_to(self, prompt):
        if '"critic". This is round 1' in prompt and (part := re.search(r"\(part\)\n\[(B?)(\d+)\]", prompt)):
            first = int(part[2]) + 300 * bool(part[1])  # the background follows the proposal's 300 passages
            claims = [f"{prose(first + n, 40)} Passage {first}." for n in range(3)]
            return json.dumps(
                turn(
                    *[point(claim, "rework", [first]) for claim in claims],
                    *[point("There is no rollback plan.", "fatal", [])] * (first == 1),
                )
            )
        return super().reply_to(prompt)


@pytest.mark.parametrize("known_window", [WINDOW, None])
def test_a_long_text_is_read_whole_and_every_objection_is_ruled_on(small, known_window):
    lines = [f"# Section {n}" if n % 20 == 0 else prose(n, 30) for n in range(400)]
    lines[333] = "The rollback plan is to restore the previous release."
    small.script = Nitpicker()
    given = {"proposal": "\n".join(lines[:300]), "background": "\n".join(lines[300:])}
    record = graph.invoke(given, context={"model": "m", "context_window": known_window, "max_rounds": 2})

    assert len(small.refused) == (0 if known_window else 2)
    read = "".join(r.prompt for r in small.received if '"critic". This is round 1' in r.task and r not in small.refused)
    assert all(f"] {json.dumps(one['text'])}" in read for one in record["passages"])
    assert len(record["points"]) > 15
    assert all(one["ruling"] for one in record["points"])
    judged = [received.prompt for received in small.received if "You are judge 1" in received.task]
    for one in record["points"]:
        [prompt] = [prompt for prompt in judged if one["claim"] in prompt]
        assert all(text in prompt for text in [quote["text"] for quote in one["quotes"]] or [lines[333]])
    assert any("distant parts" in warning for warning in record["warnings"])
