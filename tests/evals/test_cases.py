"""What a case's debate may see, and what it may change."""

import json

import pytest
from scripts import point, turn

from counterpoint.debate.notices import Notice
from counterpoint.debate.provenance import DocumentText, Provenance
from counterpoint.evals import calibrate, evaluate_decisions, push, read_cases, recorded_cases
from counterpoint.graph import ScriptedModel
from counterpoint.runs import Store, run

TERMS = {"max_rounds": 1}
PAST = """id,proposal,verdict,note,date,Budget
a,Buy a van.,no,EARLIER,2020-01-01,$1
b,Buy a second van.,no,OWN,2020-02-03,$2
c,Buy a third van.,no,LATER,2020-03-01,$3
"""


def rejecting():
    return ScriptedModel(turns={"critic": [turn(point("It is flawed.", "fatal", [1]))]}, rulings={"O1": "fatal"})


def decided(proposal, verdict="APPROVED"):
    record = run({"proposal": proposal}, models=ScriptedModel(), context=TERMS)
    with Store() as store:
        return store.decide(record["id"], verdict)


def test_an_evaluation_leaves_the_teams_debates_and_decisions_alone(cli):
    record = decided("Buy a van.")
    with Store() as store:
        before = store.list(), store.queue(), store.get(record["id"])
        report = evaluate_decisions(recorded_cases(), baselines=["full", "title"], models=rejecting(), context=TERMS)
        assert (store.list(), store.queue(), store.get(record["id"])) == before
    [case] = report.systems["debate"].cases
    assert json.loads(cli("show", case.debate_id, "--json").stdout)["decision"]["verdict"] == "REJECTED"


def test_a_case_that_contradicts_its_label_counts_against_the_calibration():
    decided("Buy a van.")
    trial = calibrate(recorded_cases(), models=rejecting(), context={"max_rounds": 0}).trials[0]
    assert (trial.cases, trial.agreed) == (1, 0)


def test_a_reopened_proposal_is_no_case():
    decided("Buy a van.")
    decided("Buy a bus.")
    run({"proposal": "Buy a van."}, models=rejecting(), context=TERMS)
    assert [case.proposal for case in recorded_cases()] == ["Buy a bus."]


def test_recorded_cases_keep_what_was_unread_and_differ_by_it(langsmith):
    notice = Notice(text="quote.png was not read.", kind="unread")
    for picture, verdict in (("one", "APPROVED"), ("other", "REJECTED")):
        decided(DocumentText("Buy a van.", [notice], Provenance(unread_digests=[picture])), verdict)
    assert push(recorded_cases(), "ours").created == 2
    for cases in (recorded_cases(), "ours"):
        report = evaluate_decisions(cases, models=ScriptedModel(), context=TERMS, upload=False)
        results = [case for own in report.systems.values() for case in own.cases]
        assert [(case.warnings, case.needs_human_reasons) for case in results] == [([notice.text], ["unread"])] * 4


@pytest.mark.parametrize("route", ["file", "edited file", "dataset"])
@pytest.mark.parametrize("has_precedents", [True, False])
def test_a_case_sees_its_day_and_neither_its_label_nor_a_later_one(tmp_path, langsmith, route, has_precedents):
    (tmp_path / "rules.md").write_text("# Vans\nThe RULE on a van.")
    (table := tmp_path / "past.csv").write_text(PAST)
    cases, model = read_cases(table, include=["Budget"])[1:2], ScriptedModel()
    if route == "edited file":
        table.write_text(PAST + "d,Buy a bus.,no,,2020-04-01,$4\n")
    if route == "dataset":
        cases = push(cases, "ours").dataset
    context = TERMS | {"library": tmp_path, "nearest_passages": 9, "precedents": table if has_precedents else None}
    evaluate_decisions(cases, baselines=["nearest"], models=model, context=context, upload=False)
    assert all("2020-02-03" in prompt for prompt in model.prompts)
    seen = [word for word in ("RULE", "EARLIER", "OWN", "LATER") if word in "".join(model.prompts)]
    assert seen == (["RULE", "EARLIER"] if has_precedents else ["RULE"])


@pytest.mark.parametrize("command", [["eval", "decisions"], ["calibrate"], ["eval", "push", "--dataset", "ours"]])
def test_an_unclear_date_is_refused_before_any_call(cli, model, table, langsmith, command):
    result = cli(*command, table(("APPROVED", "me"), ("APPROVED", "you", {"date": "03/04/2026"})))
    assert (result.exit_code, model.received, langsmith.requests) == (2, [], [])
    assert "Case c2" in result.stderr and "'03/04/2026' is unclear" in result.stderr
