"""The stop rule, on the real embedder."""

import pytest
from scripts import hold, move, point, turn

from counterpoint.graph import ScriptedModel

pytestmark = pytest.mark.real_embedder

OBJECTION = "The plan has no way to roll back the release if the migration fails."
REWORDED = "If the migration goes wrong, the plan offers no means of rolling the release back."
NEW = "Customer addresses would be sent to a vendor abroad without consent."


def debate(second_round, answer="rebut", **context):
    turns = {
        "advocate": [turn(), turn(move(answer, "O1")) if answer else turn()],
        "critic": [turn(point(OBJECTION, "rework")), turn(*second_round)],
    }
    return hold(ScriptedModel(turns=turns), **context)


def test_a_critic_who_only_rewords_stalls_after_round_two():
    record = debate([move("maintain", "O1", REWORDED)])
    assert (record["stop_reason"], record["rounds"]) == ("stalled", 2)
    [pair] = record["novelty"][1]["pairs"]
    assert (pair["text"], pair["earlier_text"], pair["repeat"]) == (REWORDED, OBJECTION, True)
    assert record["novelty"][1]["novelty"] < record["novelty"][0]["novelty"] == 1


def test_a_repeat_is_shown_under_its_original_and_still_ruled_on():
    record = debate([point(REWORDED, "rework")])
    assert record["stop_reason"] == "stalled"
    assert [(one["repeats"], bool(one["ruling"])) for one in record["points"]] == [(None, True), ("O1", True)]


@pytest.mark.parametrize(
    "second_round", [[move("maintain", "O1", NEW)], [point(NEW, "rework")], [point(REWORDED, "fatal")]]
)
def test_a_new_reason_a_new_point_or_a_graver_remedy_goes_on(second_round):
    assert debate(second_round)["rounds"] == 3


def test_an_unanswered_point_is_no_stall():
    assert debate([point(REWORDED, "rework")], answer=None)["stop_reason"] == "max_rounds"


def test_in_simultaneous_order_the_critic_must_first_see_the_answer():
    record = debate([], turn_order="simultaneous", max_rounds=5)
    assert (record["stop_reason"], record["rounds"]) == ("stalled", 3)


def test_like_objections_of_two_critics_are_grouped_and_keep_their_own_rulings():
    turns = {"a": [turn(point(OBJECTION, "rework"))], "b": [turn(point(NEW, "rework"), point(REWORDED, "rework"))]}
    record = hold(
        ScriptedModel(turns=turns, rulings={"O2.2": "note"}), participants=[{"name": "a"}, {"name": "b"}], max_rounds=1
    )
    assert [(one["repeats"], one["ruling"]["ruling"]) for one in record["points"]] == [
        (None, "dismissed"),
        (None, "dismissed"),
        ("O1.1", "note"),
    ]


def test_without_the_embedder_the_debate_goes_on_with_one_warning(tmp_path):
    record = debate([move("maintain", "O1", REWORDED)], embedder=str(tmp_path / "missing"))
    assert record["stop_reason"] == "max_rounds"
    assert ["is not available" in warning for warning in record["warnings"]] == [True]
    assert record["decision"]["needs_human"]


def test_an_offer_that_the_critic_has_not_seen_is_no_stall():
    turns = {
        "advocate": [turn(), turn(move("rebut", "O1")), turn(), turn(move("offer", "O1"))],
        "critic": [
            turn(point(OBJECTION, "rework")),
            turn(),
            turn(move("maintain", "O1", NEW)),
            turn(),
            turn(move("accept", "O1")),
        ],
    }
    assert hold(ScriptedModel(turns=turns), turn_order="simultaneous", max_rounds=6)["stop_reason"] == "consensus"


def test_the_embedder_can_be_switched_off():
    record = debate([point(REWORDED, "rework")], embedder="off")
    assert (record["stop_reason"], record["warnings"]) == ("max_rounds", [])
