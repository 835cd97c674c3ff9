"""Whole debates between participants who make any legal move."""

import json
import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from scripts import hold, move, point, turn

from counterpoint.graph import ScriptedModel

REMEDIES = ["note", "condition", "rework", "fatal"]
VERDICTS = {"fatal": "REJECTED", "rework": "NEEDS_REVISION", "condition": "APPROVED_WITH_CONDITIONS"}


class Capricious(ScriptedModel):
    seed: int
    raised: list[str] = []

    def reply_to(self, prompt):
        dice = random.Random(f"{self.seed}{prompt}")
        reply = json.loads(super().reply_to(prompt))
        for ruling in reply.get("rulings", []):
            ruling["ruling"] = dice.choice(["dismissed"] * 6 + REMEDIES)
        if "points" in reply:
            menu = re.findall(r"^\s*([A-Z][\d.]+), \w+: (.*)$", prompt, re.MULTILINE)
            moves = [move(dice.choice(legal.split(" / ")), point_id) for point_id, legal in menu if dice.random() < 0.7]
            claims = [point(f"Claim {dice.random()}", dice.choice(REMEDIES)) for _ in range(dice.randrange(3))]
            self.raised += [claim["claim"] for claim in claims]
            reply = turn(*moves, *claims)
        return json.dumps(reply)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    max_rounds=st.integers(1, 5),
    judges=st.integers(1, 3),
    order=st.sampled_from(["alternating", "simultaneous"]),
    sides=st.lists(st.sampled_from(["advocate", "critic"]), max_size=4),
)
def test_it_ends_loses_nothing_and_derives_the_verdict(seed, max_rounds, judges, order, sides):
    model = Capricious(seed=seed)
    panel = [{"name": f"member {n}", "side": side} for n, side in enumerate(sides)]
    record = hold(model, max_rounds=max_rounds, judges=judges, turn_order=order, participants=panel)

    assert record["rounds"] <= max_rounds
    assert sorted(one["claim"] for one in record["points"]) == sorted(model.raised)
    assert len({one["id"] for one in record["points"]}) == len(record["points"])
    objections = [one for one in record["points"] if one["kind"] == "objection"]
    rulings = {one["ruling"]["ruling"] for one in objections}
    assert record["decision"]["verdict"] == next((VERDICTS[r] for r in VERDICTS if r in rulings), "APPROVED")
    disputed = any(one["status"] in ("open", "answered") and one["remedy"] != "note" for one in objections)
    assert (record["stop_reason"] == "consensus") == (not disputed)
    assert {one["offer"] for one in objections if one["status"] == "agreed"} <= set(record["decision"]["conditions"])
    assert record["scorecard"]["winner"] in (None, *record["scorecard"]["votes"])
