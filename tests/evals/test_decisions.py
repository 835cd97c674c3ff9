import json
import re
from types import SimpleNamespace

import numpy
import pytest
from bs4 import BeautifulSoup
from loopback import error

from counterpoint.debate.stop import Match
from counterpoint.evals import Case, convergence, evaluate_decisions, read_cases
from counterpoint.graph import InputError

FLAW = {"flaw_text": "The van costs too much."}
CASES = [
    ("APPROVED", "single=rework"),
    ("approved with conditions", "debate=condition single=condition", FLAW),
    ("NEEDS_REVISION", "debate=rework second=fatal", FLAW),
    ("REJECTED", "single=fatal", FLAW),
    ("REJECTED", "debate=junk single=fatal", FLAW),
]


def counts(share):
    return share and (share["count"], share["total"])


def test_every_figure_and_the_page(cli, model, table, tmp_path):
    page = tmp_path / "page.html"
    file = table(*CASES[:4], (*CASES[4][:2], FLAW | {"id": "<script>x</script>"}))
    result = cli("eval", "decisions", file, "--json", "--html", page)
    assert result.exit_code == 3
    report = json.loads(result.stdout)
    debate, single = report["systems"].values()
    assert [case["verdict"] for case in debate["cases"]] == [
        "APPROVED",
        "APPROVED_WITH_CONDITIONS",
        "REJECTED",
        "APPROVED",
        None,
    ]
    expected = {
        "verdict_agreement": ((2, 5), (3, 5)),
        "approval_agreement": ((3, 5), (3, 5)),
        "false_approvals": ((1, 2), (1, 3)),
        "flaw_cited": ((2, 4), (3, 4)),
        "order_flips": ((1, 1), None),
        "approved_unreviewed": ((3, 5), (2, 5)),
        "unreviewed_false_approvals": ((1, 3), (1, 2)),
        "unreviewed_agreement": ((2, 3), (3, 5)),
    }
    assert {name: (counts(debate[name]), counts(single[name])) for name in expected} == expected
    assert debate["failed"] == debate["verdicts"]["FAILED"] == debate["confusion"]["REJECTED"]["FAILED"] == 1
    assert [(p["threshold"], p["coverage"], counts(p["agreement"])) for p in debate["coverage"]] == [
        (90, 0.6, (2, 3)),
        (50, 0.8, (2, 4)),
    ]
    assert debate["calibration"]["brier"] == pytest.approx((0.81 + 2 * 0.01 + 0.25) / 4)
    assert debate["calibration"]["expected_error"] == pytest.approx((0.7 + 0.5) / 4, abs=0.001)
    paired = report["differences"]["single"]["verdict_agreement"]
    assert (paired["total"], paired["only_debate"], paired["only_baseline"], paired["value"]) == (4, 1, 1, 0)
    assert any("cover only the close calls" in note for note in report["notes"])
    # What the failed case took is counted too.
    assert sum(case["calls"] for own in (debate, single) for case in own["cases"]) == len(model.received)

    soup = BeautifulSoup(page.read_text("utf-8"), "html.parser")
    assert not soup.script and "<script>x</script>" in soup.select_one("#cases").text
    assert [cell.text for cell in soup.select(".matrix tbody")[0].select("tr")[3].select("td")] == list("10001")
    assert len(soup.select("#coverage circle")) == 2
    assert "1 of 5 failed" in soup.select_one("#notes").text


def test_baselines_and_a_second_run_that_calls_no_model(cli, model, table):
    file = table(("APPROVED", "single=rework"), ("REJECTED", "debate=fatal"))
    first = json.loads(cli("eval", "decisions", file, "--baseline", "all", "--json").stdout)
    systems, paid = first["systems"], len(model.received)
    tokens = {name: own["means"]["tokens"] for name, own in systems.items()}
    assert abs(tokens["vote"] - tokens["debate"]) <= tokens["single"] / 2
    assert systems["vote"]["means"]["calls"] == first["votes"] > 1
    assert (systems["debate"]["means"]["rounds"], systems["full"]["means"]["rounds"]) == (1.5, 2)
    alone = [received for received in model.received if "only reviewer" in received.prompt]
    assert sorted(r.body["temperature"] for r in alone) == [0] * 4 + [0.7] * (2 * first["votes"] - 2)
    assert sum("Plan" in r.prompt and "van" not in r.prompt for r in alone) == 2
    assert len({received.prompt.partition("Write all free text")[0] for received in model.received}) == 1
    assert first["match"] == "approval" and set(first["differences"]) == {"solo", "single", "vote", "full", "title"}

    again = cli("eval", "decisions", file, "--baseline", "all")
    assert (again.exit_code, len(model.received)) == (0, paid)
    assert re.search(r"Agreement, approve or not +100% \(2 of 2; 34 to 100%\)", again.stdout)
    assert "Debate minus title only" in again.stdout


def test_the_debate_gets_no_credit_for_a_baselines_failed_calls(model, table):
    report = evaluate_decisions(read_cases(table(("APPROVED", "me"), *[("APPROVED", "single=junk")] * 2)))
    paired = report.differences["single"]["verdict_agreement"]
    assert (report.systems["single"].failed, paired.total, paired.value) == (2, 1, 0)


def test_one_judge_measures_no_order_flips_and_the_library_prints_nothing(dictated, capfd):
    report = evaluate_decisions([Case("a", "Buy a van.", "APPROVED")], models=dictated, context={"preset": "fast"})
    assert report.systems["debate"].order_flips is None
    assert report.notes == []
    assert capfd.readouterr() == ("", "")


def test_a_system_that_approves_nothing_gets_no_credit_for_it(model, table):
    report = evaluate_decisions(read_cases(table(("NEEDS_REVISION", "debate=rework"), ("APPROVED", "debate=rework"))))
    assert report.notes == ["debate: it approved nothing, which alone explains its lack of false approvals."]


def test_a_bad_key_stops_the_run(cli, model, table):
    model.intercept = lambda _: error(401, "Incorrect API key")
    result = cli("eval", "decisions", table(*[("APPROVED", "me")] * 20), "--concurrency", 2)
    assert (result.exit_code, result.stdout) == (3, "")
    assert len(model.received) <= 4


def test_an_unreadable_case_counts_as_failed(cli, model, table, tmp_path):
    file = table(("APPROVED", "me", {"proposal": ""}))
    result = cli("eval", "decisions", file, "--json", "--baseline", "vote", "--html", tmp_path / "page.html")
    report = json.loads(result.stdout)
    assert (result.exit_code, counts(report["systems"]["debate"]["verdict_agreement"])) == (2, (0, 1))
    assert "is empty" in report["systems"]["debate"]["cases"][0]["error"]
    assert any("vote was not run" in note for note in report["notes"])


def test_models_see_no_column_but_those_included(model, table):
    more = {"title": "Vans", "why": "SECRET", "Budget": "$900", "flaw_text": "SECRET too"}
    file = table(("rejected", "me", more), ("accepted", "you", more))
    plain, wider = read_cases(file), read_cases(file, include=["budget"])
    assert [case.verdict for case in plain] == ["REJECTED", "APPROVED"]
    assert wider[0].proposal == plain[0].proposal + "\nBudget: $900"
    assert plain[0].proposal.startswith("# Vans\nPlan 1.")
    notes = evaluate_decisions(wider).notes
    assert not any("SECRET" in received.prompt or "rejected" in received.prompt for received in model.received)
    assert any("not among the proposal's words" in note for note in notes)
    with pytest.raises(InputError, match="would see the answer"):
        read_cases(file, include=["Verdict"])


@pytest.mark.parametrize(
    ("label", "flags", "message"),
    [
        ("maybe", [], "Case c1: 'maybe' is not a verdict"),
        ("", [], "Case c1: It has no verdict"),
        ("APPROVED", ["--verdict-column", "x"], 'no column "x"'),
        ("APPROVED", ["--include", "x"], 'no column "x"'),
        ("APPROVED", ["--baseline", "x"], "no baseline 'x'"),
        ("APPROVED", ["--match", "x"], "Cannot match"),
        ("APPROVED", ["--html", "missing/page.html"], "Cannot write"),
    ],
)
def test_bad_input_is_refused_before_any_call(cli, model, table, label, flags, message):
    result = cli("eval", "decisions", table((label, "me")), *flags)
    assert (result.exit_code, model.received) == (2, [])
    assert message in result.stderr


def test_a_broken_line_is_named_as_such_and_not_as_a_missing_verdict(cli, table):
    file = table(("APPROVED", "me"), ("REJECTED", "me"))
    file.write_text(file.read_text()[:-1] + ",}")
    result = cli("eval", "decisions", file)
    assert result.exit_code == 2
    assert "line 2" in result.stderr
    assert "no verdict" not in result.stderr


def test_eval_convergence_prints_each_case(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(convergence, "embedder", lambda name: SimpleNamespace(name=name, embed=lambda _: numpy.eye(2)))
    monkeypatch.setattr(convergence, "find_repeats", lambda *_: [Match(0, 0.5)])
    monkeypatch.setenv("COUNTERPOINT_EMBEDDER", "ours")
    (file := tmp_path / "repeats.jsonl").write_text('{"id": "a", "earlier": ["x"], "latest": ["y"], "stalled": true}')
    for flags, name, stalled in (([], "ours", True), (["--embedder", "other", "--threshold", 0.6], "other", False)):
        report = json.loads(cli("eval", "convergence", file, "--json", *flags).stdout)
        assert report["embedder"] == name
        assert [(case["id"], case["score"], case["stalled"]) for case in report["cases"]] == [("a", 0.5, stalled)]
    assert "Stalls caught" in cli("eval", "convergence", file).stdout
