import json

import pytest
from langchain_core.tools import tool
from scripts import PROPOSAL, point

from counterpoint.evals import Case, Target, evaluate_decisions
from counterpoint.evals.evaluators import flaw_cited
from counterpoint.graph import InputError, ScriptedModel, build_graph
from counterpoint.runs import Store, run

REST = {
    "odds": {"APPROVED": 50, "REJECTED": 50},
    "conclusion": {"summary": "So.", "agreements": [], "disagreements": [], "recommendations": []},
}


class InTurn(ScriptedModel):
    replies: list[dict]

    def reply_to(self, prompt):
        return json.dumps(self.replies.pop(0))


def finds(remedy, passages=(2,)):
    return {"findings": [point("It is flawed.", remedy, passages)], **REST}


def test_invalid_replies_are_asked_again_as_a_judges_are():
    model = InTurn(replies=[{}, finds(None), finds("fatal", [99]), finds("rework")])
    answer = Target("single", models=model).run({"proposal": PROPOSAL})
    assert (answer["verdict"], answer["calls"]) == ("NEEDS_REVISION", 4)
    assert answer["cited"] == ["- The budget is $20,000, for 50K clicks."]


def test_an_unmet_criterion_sends_it_back_as_in_a_debate():
    unmet = {"criterion": 1, "passages": [2], "reason": "It costs more.", "status": "not_met"}
    model = InTurn(replies=[{"findings": [], "criteria": [unmet], **REST}])
    answer = Target("single", models=model, context={"criteria": ["Under $10,000"]}).run({"proposal": PROPOSAL})
    assert answer["verdict"] == "NEEDS_REVISION" and "Under $10,000" in model.prompts[0]


@pytest.mark.parametrize(
    ("remedies", "verdict"), [(["note", "fatal", "note"], "APPROVED"), (["note", "rework"], "NEEDS_REVISION")]
)
def test_a_vote_takes_the_median(remedies, verdict):
    target = Target("vote", votes=len(remedies), models=InTurn(replies=list(map(finds, remedies))))
    assert target.run({"proposal": PROPOSAL})["verdict"] == verdict


def test_a_long_text_is_read_whole_in_parts(dictated):
    lines = [f"Line {number} says a little more about the van." for number in range(600)]
    answer = Target("single", models=dictated, context={"context_window": 8000}).run({"proposal": "\n".join(lines)})
    assert answer["calls"] > 1 and "parts" in answer["warnings"][0]
    assert all(line in "".join(dictated.prompts) for line in lines)


@pytest.mark.parametrize(
    ("cited", "score"), [(["- It costs $5,"], True), (["every day. Fine."], True), (["A van."], False), ([], False)]
)
def test_a_flaw_is_cited_by_any_passage_that_overlaps_it(cited, score):
    inputs, reference = (
        {"proposal": "A van.\n- It costs $5,\nevery day. Fine."},
        {"flaw_text": "it costs $5, every day"},
    )
    assert flaw_cited(inputs, {"cited": cited}, reference)["score"] is score


def test_the_scripted_model_plays_a_single_call_as_its_critic_opens():
    model = ScriptedModel(turns={"critic": [{"points": [point("It is flawed.", "rework")]}]})
    answer = Target("single", models=model, context={"criteria": ["Under $10,000"]}).run({"proposal": PROPOSAL})
    assert (answer["verdict"], answer["calls"]) == ("NEEDS_REVISION", 1)


@pytest.mark.parametrize("system", ["debate", "nearest"])
def test_a_case_sees_the_stores_earlier_decisions_and_never_its_own(system):
    with Store() as store:
        for proposal, note in [("Buy a van.", "Lease instead."), ("Buy a lorry.", "Too big.")]:
            store.decide(run({"proposal": proposal}, models=ScriptedModel())["id"], "REJECTED", note=note)
    model = ScriptedModel()
    assert Target(system, models=model, context={"precedents": "store"}).run({"proposal": "Buy a lorry."})["verdict"]
    assert all("Lease instead." in prompt and "Too big." not in prompt for prompt in model.prompts)


@pytest.mark.parametrize(
    ("system", "seen"),
    [
        ("single", ["NOTES"]),
        ("vote", ["NOTES"]),
        ("title", []),
        ("search", ["NOTES", "PAST"]),
        ("nearest", ["NOTES", "PAST", "RULE"]),
        ("solo", ["NOTES", "PAST", "RULE"]),
    ],
)
def test_the_operators_settings_add_nothing_to_a_baseline(system, seen, configure, own_environment, monkeypatch):
    (own_environment / "notes.md").write_text("NOTES")
    (own_environment / "rules.md").write_text("# Vans\nThe RULE on a van.")
    (own_environment / "past.csv").write_text("proposal,verdict\nA PAST van.,no\n")
    configure(
        'preset = "thorough"\nlibrary = "rules.md"\nprecedents = "past.csv"\nbackground = "notes.md"\n'
        'nearest_passages = 3\nhuman_review = "always"'
    )
    monkeypatch.setenv("COUNTERPOINT_JUDGES", "2")
    monkeypatch.setenv("COUNTERPOINT_MAX_ROUNDS", "4")
    model = ScriptedModel()
    Target(system, models=model, votes=1).run({"proposal": "Buy a van."})
    [prompt] = model.prompts
    assert [word for word in ("NOTES", "PAST", "RULE") if word in prompt] == seen


def test_ones_own_graph_is_evaluated_with_its_models_settings_and_sources():
    @tool
    def wiki(query: str) -> str:
        """The company's rules."""
        return "Vans are BANNED."

    judge, others = ScriptedModel(), ScriptedModel()
    settings = {"criteria": ["Under $10,000"], "max_rounds": 1}
    graph = build_graph(models={"default": others, "arbitrator 1": judge}, settings=settings, sources=[wiki])
    report = evaluate_decisions([Case("a", "Buy a van.", "APPROVED")], graph=graph, baselines=["single", "nearest"])
    assert report.setup == graph.invoke({"proposal": "Buy a van."})["setup"]
    _, single, nearest, _ = judge.prompts
    assert "Under $10,000" in single and "wiki" not in single and "BANNED" in nearest

    Target("nearest", models=others, sources=[wiki]).run({"proposal": "Buy a bus."})
    assert "BANNED" in others.prompts[-1]
    with pytest.raises(InputError, match="build_graph"):
        Target(graph=graph.invoke)
