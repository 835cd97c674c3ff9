import asyncio
import threading

import pytest
from scripts import PROPOSAL, hold, move, point, turn

from counterpoint.graph import InputError, Participant, ScriptedModel, build_graph, graph

PANEL = [{"name": "finance", "lens": "cash flow", "persona": "a wary controller"}, {"name": "market"}]
OPENINGS = {
    "advocate": turn(point("The budget is fixed.")),
    "finance": turn(point("The return is overstated.", "rework")),
    "market": turn(point("Nobody drinks iced tea in winter.", "condition")),
}


def scorecard(**second_round):
    turns = {name: [opening, turn(*second_round.get(name, []))] for name, opening in OPENINGS.items()}
    return hold(ScriptedModel(turns=turns), participants=PANEL, max_rounds=2, stop_early=False)["scorecard"]


def test_everybody_concedes():
    card = scorecard(
        advocate=[move("concede", "O1.1"), move("concede", "O2.1")],
        finance=[move("concede", "S1")],
        market=[move("concede", "S1")],
    )
    assert (card["votes"], card["winner"]) == ({"advocate": 2, "finance": 1, "market": 1}, "advocate")
    assert (card["consensus"], card["consensus_score"]) == (True, 10)


def test_nobody_concedes():
    card = scorecard()
    assert (card["votes"], card["winner"], card["consensus"]) == (dict.fromkeys(OPENINGS, 0), None, False)


def test_one_changes_sides():
    card = scorecard(advocate=[move("rebut", "O2.1")], market=[move("withdraw", "O2.1"), move("concede", "S1")])
    assert [(one["mover"], one["moved"], one["point"]) for one in card["influence"]] == [
        ("advocate", "market", "S1"),
        ("advocate", "market", "O2.1"),
    ]
    assert (card["winner"], card["consensus_score"]) == ("advocate", 5)


def test_a_tie_has_no_winner():
    assert scorecard(advocate=[move("concede", "O1.1"), move("concede", "O2.1")])["winner"] is None


@pytest.mark.parametrize("names", [["risk", "Risk"], ["advocate"], ["arbitrator 1"]])
def test_two_may_not_share_a_name(names):
    with pytest.raises(InputError, match="is taken"):
        hold(ScriptedModel(), participants=[{"name": name} for name in names])


def test_a_member_has_its_own_lens_and_model_and_judges_see_no_names():
    shared, own = ScriptedModel(), ScriptedModel(turns={"finance": [OPENINGS["finance"]]})
    hold({"default": shared, "finance": own}, participants=PANEL, max_rounds=1)
    assert ["cash flow" in prompt and "wary controller" in prompt for prompt in own.prompts] == [True]
    judges = [prompt for prompt in shared.prompts if "You are judge" in prompt]
    assert len(judges) == 1
    assert not any(name in prompt for prompt in judges for name in ("finance", "market", "Scripted"))


@pytest.mark.parametrize("run", [graph.invoke, lambda *args, **options: asyncio.run(graph.ainvoke(*args, **options))])
def test_a_large_panel_speaks_at_once_and_is_ordered_by_seat(server, run):
    names = [f"critic {number}" for number in range(1, 13)]
    server.script = ScriptedModel(turns={name: [turn(point(name, "note"))] for name in names})
    everybody = threading.Barrier(13, timeout=20)

    def wait_for_everybody(received):
        if received.role != "judge":
            everybody.wait()

    server.intercept = wait_for_everybody
    record = run(
        {"proposal": PROPOSAL}, context={"model": "m", "retries": 0, "participants": [{"name": n} for n in names]}
    )
    assert [one["claim"] for one in record["points"]] == names


def test_a_function_may_return_a_string_or_a_turn():
    def rules(history):
        return "No owner is named." if "owner" not in history.text else None

    async def agent(history):
        return {"moves": [move("offer", point_id, "Name an owner.") for point_id in history.legal_moves]}

    panel = [Participant(name="rules", function=rules), Participant(name="agent", side="advocate", function=agent)]
    record = hold(ScriptedModel(), participants=panel, max_rounds=2)
    [objection] = record["points"]
    assert (objection["author"], objection["remedy"], objection["offer"]) == ("rules", "condition", "Name an owner.")
    assert {call["role"] for call in record["calls"]} == {"arbitrator"}


@pytest.mark.parametrize("said", [7, {"claim": "x"}, {"moves": [move("concede", "O9")]}])
def test_a_function_that_returns_nonsense_is_named(said):
    with pytest.raises(InputError, match="function rules returned an invalid turn"):
        hold(ScriptedModel(), participants=[Participant(name="rules", function=lambda history: said)])


def test_a_misspelt_role_is_not_played_by_the_embedded_model():
    with pytest.raises(InputError, match="Nobody is called 'critc'"):
        build_graph(models={"critc": ScriptedModel()}).invoke({"proposal": PROPOSAL})
