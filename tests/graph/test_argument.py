"""Who is called, what binds the judge, and how sure the decision is."""

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from scripts import PROPOSAL, hold, move, odds, point, reasons, roles, settled, turn

from counterpoint.graph import ModelError, ScriptedModel, build_graph

SURE = odds(revision=95, conditions=5)


def argued(*later, objections=("rework",), **script):
    """The critic opens with these remedies, and then the sides alternate with the `later` turns."""
    opening = turn(*(point(f"Flaw {n}.", remedy) for n, remedy in enumerate(objections, 1)))
    turns = {"advocate": [turn(point("It is cheap.")), *later[::2]], "critic": [opening, *later[1::2]]}
    return ScriptedModel(turns=turns, **script)


def test_a_conceded_objection_takes_four_calls():
    record = hold(settled(judgements=[SURE]))
    assert (roles(record), record["stop_reason"]) == (["advocate", "critic", "advocate", "arbitrator"], "consensus")
    assert (record["decision"]["confidence"], reasons(record)) == (95, [])


@pytest.mark.parametrize(("contested", "turns"), [("condition", 3), ("rework", 3), ("fatal", 4)])
def test_it_stops_once_nothing_contested_is_graver_than_what_is_conceded(contested, turns):
    model = argued(turn(move("concede", "O1"), move("rebut", "O2")), objections=["rework", contested])
    record = hold(model, max_rounds=2)
    assert len(record["transcript"]) == turns
    assert all(one["ruling"] for one in record["points"] if one["kind"] == "objection")


def test_a_critic_with_nothing_to_answer_is_not_called():
    turns = {
        "advocate": [turn(point("It is cheap.")), turn(move("rebut", "O1.1"))],
        "one": [turn(point("It loses money.", "rework")), turn(move("withdraw", "O1.1"))],
    }
    record = hold(ScriptedModel(turns=turns), participants=[{"name": "one"}, {"name": "two"}])
    assert [one["speaker"] for one in record["transcript"] if one["round"] == 2] == ["advocate", "one"]


def test_the_critic_is_not_invited_to_grant_strengths_but_still_may():
    model = argued(turn(move("rebut", "O1")), turn(move("withdraw", "O1"), move("concede", "S1")))
    assert hold(model)["scorecard"]["votes"]["advocate"] == 2
    assert "\nS1, open: rebut\n" in model.prompts[3]


@pytest.mark.parametrize("answer", ["rebut", "concede"])
@pytest.mark.parametrize(("held", "status"), [("condition", "agreed"), ("note", "agreed"), ("rework", "open")])
def test_the_sides_can_differ_on_the_gravity_alone(answer, held, status):
    dispute, holds = turn(move(answer, "O1", remedy="condition")), turn(move("maintain", "O1", remedy=held))
    record = hold(argued(dispute, holds, objections=["fatal"]), max_rounds=2)
    objection = record["points"][1]
    assert (objection["status"], objection["remedy"], objection["moves"][0]["move"]) == (status, held, "rebut")
    assert record["transcript"][1]["points"][0]["remedy"] == "fatal"


@pytest.mark.parametrize(("ruling", "verdict"), [("dismissed", "APPROVED"), ("fatal", "REJECTED")])
def test_an_accepted_offer_binds_no_judge(ruling, verdict):
    model = argued(turn(move("offer", "O1", "Legal signs.")), turn(move("accept", "O1")), rulings={"O1": ruling})
    decision = hold(model)["decision"]
    assert (decision["verdict"], decision["conditions"]) == (verdict, [])


def test_a_condition_is_said_once_as_its_action():
    rulings = [
        {"point": p, "reason": "Unsigned.", "ruling": "condition", "action": "Get it signed."} for p in ("O1", "O2")
    ]
    conclusion = {"headline": "Go ahead once signed.", "summary": "It pays.", "agreements": [], "disagreements": []}
    reply = {"rulings": rulings, "conclusion": conclusion | {"recommendations": ["get it signed", "Report in May."]}}
    model = argued(
        turn(move("offer", "O1")), turn(move("accept", "O1")), objections=["condition"] * 2, judgements=[reply]
    )
    decision = hold(model, judges=1)["decision"]
    assert (decision["conditions"], decision["recommendations"]) == (["Get it signed."], ["Report in May."])
    assert decision["headline"] == "Go ahead once signed."


@pytest.mark.parametrize(
    ("first", "second", "confidence", "is_close"),
    [
        (odds(revision=0.6, rejected=0.25, approved=0.15), None, 85, False),
        (odds(revision=84, approved=16), odds(revision=1), 92, False),
        (odds(revision=6, conditions=4), odds(revision=80, conditions=20), 70, True),
        (odds(revision=40, rejected=60), odds(revision=45, rejected=55), 100, True),
    ],
)
def test_a_second_judge_is_asked_only_in_doubt_and_the_odds_are_averaged(first, second, confidence, is_close):
    record = hold(settled(judgements=[first, second or {}]))
    assert roles(record).count("arbitrator") == (2 if second else 1)
    assert (record["decision"]["confidence"], reasons(record)) == (confidence, ["close_call"] * is_close)
    assert sum(record["decision"]["odds"].values()) == pytest.approx(100, abs=0.05)


def test_the_bar_for_a_close_call_and_the_number_of_judges_can_be_set():
    assert reasons(hold(settled(judgements=[SURE] * 2), close_call=96)) == ["close_call"]
    assert roles(hold(settled(judgements=[SURE] * 3), judges=3)).count("arbitrator") == 3
    assert roles(hold(settled(judgements=[odds(1, 1, 2)]), judges=1)).count("arbitrator") == 1


@pytest.mark.parametrize("bad", [odds(), odds(-5, 105), {"odds": {"MAYBE": 100}}])
def test_odds_that_mean_nothing_are_asked_again(bad):
    with pytest.raises(ModelError, match="odds"):
        hold(settled(judgements=[bad]), retries=0)


def test_a_motions_confidence_is_the_odds_on_its_outcome():
    judgement = {"odds": {"OPPONENT_WINS": 90, "DRAW": 10}}
    model = ScriptedModel(
        turns={"critic": [turn(point("No.", passages=[]))]}, rulings={"O1": "upheld"}, judgements=[judgement]
    )
    record = hold(model, {"motion": "Ban cars."}, max_rounds=1)
    assert (record["scorecard"]["outcome"], record["decision"]["confidence"]) == ("OPPONENT_WINS", 90)


@pytest.mark.parametrize(
    ("reply", "rounds", "is_loaded"), [("withdraw", 3, False), ("maintain", 2, False), ("maintain", 3, True)]
)
def test_the_embedder_is_used_only_when_it_can_save_a_round(reply, rounds, is_loaded):
    class Counting(DeterministicFakeEmbedding):
        model: str = "counting"
        seen: list[str] = []

        def embed_query(self, text):
            return self.embed_documents([text])[0]

        def embed_documents(self, texts):
            self.seen += texts
            return super().embed_documents(texts)

    model, embeddings = argued(turn(move("rebut", "O1")), turn(move(reply, "O1"))), Counting(size=16)
    build_graph(models=model, embedder=embeddings).invoke({"proposal": PROPOSAL}, context={"max_rounds": rounds})
    assert bool(embeddings.seen) == is_loaded


@pytest.mark.parametrize(("passages", "stop"), [([2], "stalled"), ([2, 4], "max_rounds")])
def test_the_same_words_on_a_new_passage_are_no_repeat(passages, stop):
    model = argued(turn(move("rebut", "O1")), turn(move("maintain", "O1", "Flaw 1.", passages=passages)))
    record = hold(model)
    assert (record["novelty"][1]["pairs"][0]["repeat"], record["stop_reason"]) == (stop == "stalled", stop)
