"""Whole debates between participants who make any legal move."""

import json
import random
import re
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st
from scripts import hold, move, point, turn

from counterpoint.debate.replies import Judgement
from counterpoint.debate.rulings import join_batches
from counterpoint.debate.scorecard import answer_of
from counterpoint.graph import DebateInput, Point, ScriptedModel, Verdict
from counterpoint.graph.bindings import bind
from counterpoint.nodes.intake import draft
from counterpoint.nodes.run import Run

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
    settled = [one for one in objections if one["offer"] or one["status"] in ("conceded", "agreed")]
    given = max(
        [
            0,
            *(
                REMEDIES.index("condition" if one["offer"] or one["status"] == "agreed" else one["remedy"])
                for one in settled
            ),
        ]
    )
    disputed = any(
        o not in settled and o["status"] != "withdrawn" and REMEDIES.index(o["remedy"]) > given for o in objections
    )
    assert (record["stop_reason"] == "consensus") == (not disputed)
    assert bool(record["decision"]["conditions"]) == ("condition" in rulings)
    assert record["scorecard"]["winner"] in (None, *record["scorecard"]["votes"])


CRITERIA = ["first", "second", "third"]
GRAVITIES = {
    "dismissed": 0,
    "note": 0,
    "met": 0,
    "not_stated": 0,
    "condition": 1,
    "rework": 2,
    "not_met": 2,
    "fatal": 3,
}
MOSTLY_MILD = st.sampled_from(["dismissed"] * 4 + REMEDIES)
REPLIES = st.tuples(
    st.tuples(MOSTLY_MILD, MOSTLY_MILD, MOSTLY_MILD),
    st.tuples(*[st.sampled_from(["met", "met", "met", "not_stated", "not_met"])] * len(CRITERIA)),
    st.lists(st.tuples(st.sampled_from(["One.", "Two."]), st.sampled_from(["note", *REMEDIES])), max_size=2),
)


@settings(max_examples=300)
@given(replies=st.lists(REPLIES, min_size=1, max_size=5))
def test_the_verdict_is_never_milder_than_the_median_judges_own(replies):
    debate = draft(DebateInput(proposal="A plan."), Run(bind(ScriptedModel(), {"criteria": CRITERIA})))
    debate.points = [
        Point(id=f"O{n}", claim="No.", remedy="rework", kind="objection", author="critic", round=1) for n in (1, 2, 3)
    ]
    judgements, own = {}, []
    for rulings, statuses, findings in replies:
        reply = Judgement(
            rulings=[{"point": f"O{n}", "reason": "So.", "ruling": ruling} for n, ruling in enumerate(rulings, 1)],
            criteria=[{"criterion": n, "reason": "So.", "status": status} for n, status in enumerate(statuses, 1)],
            findings=[{"claim": claim, "remedy": remedy} for claim, remedy in findings],
            odds={"APPROVED": 100},
        )
        judgements[f"judge {len(own)}"] = join_batches([reply])
        own.append(max(GRAVITIES[said] for said in (*rulings, *statuses, *(remedy for _, remedy in findings))))
    verdict = get_args(Verdict).index(answer_of(debate, judgements))
    assert sorted(own)[len(own) // 2] <= verdict <= max(own)
