import json

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from scripts import PROPOSAL, hold, move, point, reasons, roles, settled, turn

from counterpoint.graph import ModelError, ScriptedModel, build_graph


@pytest.mark.parametrize(
    ("opinions", "ruling", "dissent"),
    [
        (["note", "fatal"], "fatal", ["note"]),
        (["fatal", "note", "condition"], "condition", ["fatal", "note"]),
        (["rework", "rework", "note"], "rework", ["note"]),
    ],
)
def test_rulings_merge_by_the_median_and_keep_the_dissent(opinions, ruling, dissent):
    record = hold(settled(rulings={"O1": opinions}), judges=len(opinions))
    merged = record["points"][1]["ruling"]
    assert (merged["ruling"], [one["ruling"] for one in merged["dissent"]]) == (ruling, dissent)
    assert "judges_split" in reasons(record)
    assert roles(record)[-1] == "synthesizer"


def test_judges_read_the_sides_in_swapped_order_and_only_one_writes():
    record = hold(model := settled(), judges=2)
    first, second = sorted((p for p in model.prompts if "You are judge" in p), key=lambda p: "judge 2" in p)
    assert [p.index("advocate's case") < p.index("critic's case") for p in (first, second)] == [True, False]
    assert ["Write the conclusion" in p for p in (first, second)] == [True, False]
    assert "synthesizer" not in roles(record)


def test_a_synthesizer_with_a_model_of_its_own_always_writes():
    writer = ScriptedModel()
    hold({"default": settled(), "synthesizer": writer})
    assert ["the decision is NEEDS_REVISION" in prompt for prompt in writer.prompts] == [True]


def test_a_withdrawn_objection_is_still_ruled_on():
    turns = {
        "advocate": [turn(), turn(move("rebut", "O1"))],
        "critic": [turn(point("It loses money.", "fatal")), turn(move("withdraw", "O1"))],
    }
    record = hold(ScriptedModel(turns=turns, rulings={"O1": "fatal"}))
    assert (record["decision"]["verdict"], record["scorecard"]["outcome"]) == ("REJECTED", "OPPONENT_WINS")


def test_a_grave_finding_needs_a_person_unless_another_judge_shares_it():
    finds = {"findings": [point("It addresses the reviewers.", "fatal")]}
    alone, shared = (hold(ScriptedModel(judgements=[first, finds]), judges=2) for first in ({}, finds))
    assert (alone["decision"]["verdict"], reasons(alone)) == (
        "REJECTED",
        ["close_call", "judges_split", "lone_finding"],
    )
    assert (reasons(shared), [one["repeats"] for one in shared["points"]]) == ([], [None, "F1"])


def test_unanswered_and_overruled_objections_need_a_person():
    assert reasons(hold(settled(), max_rounds=1)) == ["unanswered"]
    assert reasons(hold(settled(rulings={}))) == ["conceded_dismissed"]


def test_a_reviews_judge_scores_no_side_and_a_motions_must():
    review = hold(model := settled())
    assert (review["scorecard"]["proponent"], review["scorecard"]["votes"]) == (None, {"advocate": 0, "critic": 1})
    assert "persuasiveness" not in model.prompts[-1]
    assert hold(ScriptedModel(), {"motion": "Ban cars"})["scorecard"]["proponent"]["overall"] == 5

    class Unscored(ScriptedModel):
        def reply_to(self, prompt):
            return json.dumps({k: v for k, v in json.loads(super().reply_to(prompt)).items() if k != "critic"})

    with pytest.raises(ModelError, match="score both sides"):
        hold(Unscored(), {"motion": "Ban cars"})


def test_a_calculation_is_checked_and_shown_to_everybody():
    calculation = {"expression": "50000 * 0.02 * 12", "claimed": "3.5 * 20000"}
    model = ScriptedModel(
        turns={"critic": [turn(point("It does not add up.", "rework", [2, 3, 4], calculation=calculation))]}
    )
    figure = hold(model, max_rounds=2)["points"][0]["figure"]
    assert (figure["value"], figure["holds"], {one["status"] for one in figure["inputs"]}) == (12000, False, {"stated"})
    assert all("12,000" in prompt for prompt in model.prompts[2:])


def test_a_criterion_that_is_not_met_is_a_finding():
    found = [
        {"criterion": 1, "passages": [3], "reason": "It never pays back.", "status": "not_met"},
        {"criterion": 2, "passages": [2], "reason": "It is $20,000.", "status": "met"},
        {"criterion": 3, "reason": "Silent.", "status": "not_stated"},
    ]
    model = ScriptedModel(judgements=[{"criteria": found}] * 2)
    record = hold(model, criteria=["payback within 12 months", "under $50,000", "no personal data"])
    assert [(one["status"], one["finding"]) for one in record["criteria"]] == [
        ("not_met", "C1"),
        ("met", None),
        ("not_stated", None),
    ]
    assert (record["decision"]["verdict"], record["points"][0]["quotes"][0]["passage"]) == ("NEEDS_REVISION", 3)
    assert all("payback within 12 months" in prompt for prompt in model.prompts)


@pytest.mark.parametrize(
    ("policy", "rulings", "pauses"),
    [
        ("never", {}, False),
        ("when needed", {}, True),
        ("when_needed", {"O1": "rework"}, False),
        ("always", {"O1": "rework"}, True),
    ],
)
def test_human_review_pauses_by_policy(policy, rulings, pauses):
    graph = build_graph(checkpointer=InMemorySaver(), models=settled(rulings=rulings))
    result = graph.invoke(
        {"proposal": PROPOSAL}, {"configurable": {"thread_id": "t"}}, context={"human_review": policy}
    )
    assert ("__interrupt__" in result) == pauses


def test_a_pause_resumes_with_both_verdicts_kept_and_survives_a_typo():
    saver, config = InMemorySaver(), {"configurable": {"thread_id": "t"}}
    build_graph(checkpointer=saver, models=settled()).invoke(
        {"proposal": PROPOSAL}, config, context={"human_review": "always"}
    )
    later = build_graph(checkpointer=saver)
    [question] = later.invoke(Command(resume="maybe"), config)["__interrupt__"]
    assert "Use one of" in question.value["error"]
    assert question.response_schema["properties"]["verdict"]["enum"][2] == "NEEDS_REVISION"
    record = later.invoke(Command(resume={"verdict": "approve", "note": "Risk accepted.", "by": "lead"}), config)
    [human] = record["human_decisions"]
    assert (record["decision"]["verdict"], human["verdict"], human["by"]) == ("NEEDS_REVISION", "APPROVED", "lead")


@pytest.mark.parametrize(("ruling", "resolved"), [("dismissed", True), ("rework", False)])
def test_a_revision_reports_on_each_standing_objection(ruling, resolved):
    earlier = hold(settled())
    model = ScriptedModel(rulings={"P1": ruling})
    record = hold(model, {"revises": earlier, "reply": "The margin is $40."}, max_rounds=2)
    assert record["revision"] == {
        "of": earlier["id"],
        "resolutions": [{"point": "P1", "earlier_point": "O1", "resolved": resolved, "passages": [1]}],
    }
    assert record["passages"][-1]["source"] == "reply"
    assert all("The return contradicts" in prompt and "The margin is $40." in prompt for prompt in model.prompts)


def test_an_earlier_objection_is_resolved_only_by_a_passage():
    model = ScriptedModel(judgements=[{"rulings": [{"point": "P1", "reason": "Fine.", "ruling": "dismissed"}]}])
    with pytest.raises(ModelError, match="passage that resolves P1"):
        hold(model, {"proposal": "A new version.", "revises": hold(settled())}, max_rounds=1)


def test_judges_who_each_uphold_a_different_objection_do_not_cancel_out():
    turns = {"critic": [turn(*[point(f"It loses money ({n}).", "fatal") for n in range(3)])]}
    rulings = {f"O{n + 1}": ["fatal" if judge == n else "dismissed" for judge in range(3)] for n in range(3)}
    decision = hold(ScriptedModel(turns=turns, rulings=rulings), judges=3, max_rounds=1)["decision"]
    assert (decision["verdict"], decision["deciding_points"]) == ("REJECTED", ["O1"])


def test_a_conceded_objection_that_becomes_a_note_needs_a_person():
    assert reasons(hold(settled(rulings={"O1": "note"}))) == ["conceded_dismissed"]


def test_a_conceded_note_that_is_dismissed_needs_nobody():
    turns = {"critic": [turn(point("An exception clears the rule.", "note"))]}
    turns["advocate"] = [turn(), turn(move("concede", "O1"))]
    record = hold(ScriptedModel(turns=turns, rulings={"O1": "dismissed"}), stop_early=False, max_rounds=2)
    assert (record["points"][0]["status"], reasons(record)) == ("conceded", [])


def test_an_objection_whose_gravity_both_sides_accept_is_not_waved_through():
    turns = {"critic": [turn(point("It is illegal.", "fatal"))], "advocate": [turn(), turn(move("concede", "O1"))]}
    assert reasons(hold(ScriptedModel(turns=turns, rulings={"O1": "condition"}))) == ["conceded_dismissed"]
    turns = {
        "critic": [turn(point("The lease forbids it.", "fatal")), turn(move("maintain", "O1", remedy="rework"))],
        "advocate": [turn(), turn(move("rebut", "O1", remedy="rework"))],
    }
    record = hold(ScriptedModel(turns=turns, rulings={"O1": "dismissed"}))
    assert (record["points"][0]["status"], reasons(record)) == ("agreed", ["conceded_dismissed"])


@pytest.mark.parametrize(
    ("claim", "action", "lines"),
    [("The cost is open-ended.", "Cap the spend.", 2), ("No permit is named.", "Obtain the fire permit.", 1)],
)
def test_two_judges_conditions_on_one_passage_are_one_only_if_worded_alike(claim, action, lines):
    first = point("There is no fire permit.", "condition") | {"action": "Get the fire permit."}
    second = point(claim, "condition") | {"action": action}
    record = hold(ScriptedModel(judgements=[{"findings": [first]}, {"findings": [second]}]), judges=2)
    assert record["decision"]["conditions"] == ["Get the fire permit.", action][:lines]


def test_a_lone_share_of_the_odds_is_not_scaled_up_to_certainty():
    with pytest.raises(ModelError, match="the odds must share 100"):
        hold(ScriptedModel(judgements=[{"odds": {"APPROVED": 40}}]))


def test_a_revision_needs_a_person_who_refused_it_without_a_reason():
    refusal = {"verdict": "REJECTED", "note": None, "by": None, "at": "2026-12-01T09:00:00+00:00"}
    earlier = hold(ScriptedModel()) | {"human_decisions": [refusal]}
    record = hold(ScriptedModel(), {"proposal": "A new version.", "revises": earlier})
    assert (record["decision"]["verdict"], reasons(record)) == ("APPROVED", ["degraded"])
    assert "gave no reason" in record["warnings"][0]


def test_different_grave_findings_each_stand_alone():
    finds = [{"findings": [point("Illegal.", "fatal", [number])]} for number in (2, 3)]
    assert reasons(hold(ScriptedModel(judgements=finds), judges=2)) == ["lone_finding"]


def test_prose_that_predates_an_unmet_criterion_is_rewritten():
    unmet = {"criteria": [{"criterion": 1, "passages": [3], "reason": "Never.", "status": "not_met"}]}
    assert roles(hold(ScriptedModel(judgements=[unmet]), judges=1, criteria=["payback"]))[-1] == "synthesizer"


def test_a_failed_synthesizer_does_not_cost_the_verdict():
    record = hold({"default": settled(), "synthesizer": FakeListChatModel(responses=["Sorry."])}, retries=0)
    assert record["decision"]["summary"] == "NEEDS_REVISION. Scripted as rework."
    assert reasons(record) == ["degraded"]


def test_judges_who_each_find_another_criterion_unmet_do_not_cancel_out():
    def found(unmet):
        statuses = ["not_met" if number == unmet else "met" for number in (1, 2, 3)]
        criteria = [{"criterion": n, "passages": [2], "reason": "So.", "status": s} for n, s in enumerate(statuses, 1)]
        return {"criteria": criteria}

    record = hold(ScriptedModel(judgements=list(map(found, (1, 2, 3)))), judges=3, criteria=["a", "b", "c"])
    assert (record["decision"]["verdict"], record["decision"]["deciding_points"]) == ("NEEDS_REVISION", ["C1"])
    assert [one["status"] for one in record["criteria"]] == ["not_met", "met", "met"]


def test_a_finding_that_is_listed_twice_counts_at_its_gravest():
    twice = {"findings": [point("It is illegal.", "fatal"), point("It is illegal.", "note")]}
    assert hold(ScriptedModel(judgements=[twice]), judges=1)["decision"]["verdict"] == "REJECTED"


def decided(model, verdict, note=None):
    earlier = hold(model)
    return earlier | {"human_decisions": [{"verdict": verdict, "note": note, "at": "2026-01-05T09:00:00+00:00"}]}


def test_a_persons_reason_is_an_objection_that_the_next_version_must_resolve():
    model = ScriptedModel(rulings={"P1": "rework"})
    record = hold(model, {"proposal": "New.", "revises": decided(ScriptedModel(), "NEEDS_REVISION", "No stock plan.")})
    [carried] = record["points"]
    assert (carried["claim"], carried["remedy"], carried["carried_from"]) == ("No stock plan.", "rework", "person")
    assert record["decision"]["verdict"] == "NEEDS_REVISION"
    assert all("No stock plan." in p and "P1 is the reason that the decision-maker" in p for p in model.prompts)


def test_what_a_person_overruled_stays_overruled_in_every_later_version():
    second = hold(ScriptedModel(), {"proposal": "Two.", "revises": decided(settled(), "APPROVED", "Worth it.")})
    third = hold(model := ScriptedModel(), {"proposal": "Three.", "revises": second})
    assert second["points"] == third["points"] == []
    assert all("in spite of these" in prompt and "The return contradicts" in prompt for prompt in model.prompts)


def test_an_objection_comes_back_no_graver_than_the_persons_verdict():
    earlier = decided(settled(rulings={"O1": "fatal"}), "NEEDS_REVISION")
    assert [one["remedy"] for one in hold(ScriptedModel(), {"proposal": "New.", "revises": earlier})["points"]] == [
        "rework"
    ]
