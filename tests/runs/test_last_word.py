"""A person's decision binds exactly what they saw, and every view of the store says the same."""

import csv
import json
from pathlib import Path

import pytest
from scripts import PROPOSAL, reasons, settled

from counterpoint.evals import Case, calibrate, recorded_cases
from counterpoint.graph import ScriptedModel
from counterpoint.runs import Store, run


@pytest.fixture(autouse=True)
def workplace(server, script, tmp_path, monkeypatch):
    server.script = ScriptedModel()
    monkeypatch.setenv("COUNTERPOINT_MODEL", "m")
    monkeypatch.chdir(tmp_path)
    Path("plan.md").write_text(PROPOSAL)


@pytest.fixture
def store():
    with Store() as opened:
        yield opened


@pytest.fixture
def review(cli, server):
    """Debates the plan under another name for the model each time, and returns the debate's id."""

    def debate(model, approves):
        server.script = ScriptedModel() if approves else settled()
        return json.loads(cli("review", "plan.md", "--model", model, "--json").stdout)["id"]

    return debate


def sheet_rows():
    return list(csv.DictReader(Path("out/results.csv").read_text("utf-8-sig").splitlines()))


def type_verdicts(cli, rows, *verdicts):
    lines = [f"{row['debate_id']},{verdict}" for row, verdict in zip(rows, verdicts, strict=True)]
    Path("typed.csv").write_text("\n".join(["debate_id,human_verdict", *lines]))
    return cli("decide", "--from", "typed.csv", "--by", "cfo")


def queue_of(store):
    page = store.queue()
    return [row.id for row in page.rows], page.counts, page.pending, [one.id for one in store.list(pending=True)]


def test_applications_with_the_same_words_and_other_pictures_are_two_proposals(cli, store):
    for name in ("a", "b"):
        Path("in", name).mkdir(parents=True)
        Path("in", name, "request.md").write_text(PROPOSAL)
        Path("in", name, "quote.png").write_bytes(b"\x89PNG\r\n\x1a\n" + name.encode())
    cli("decide", json.loads(cli("review", "in/a", "--json").stdout)["id"], "approve", "--by", "cfo")
    assert json.loads(cli("review", "in/b", "--json").stdout)["human_decisions"] == []

    cli("batch", "in", "--subfolders", "--out", "out")
    assert [row["decided"] for row in sheet_rows()] == ["APPROVED", ""]
    assert type_verdicts(cli, sheet_rows(), "approve", "reject").exit_code == 0
    assert store.queue().counts == {"APPROVED": 1, "REJECTED": 1}


def test_a_later_debate_that_contradicts_a_person_needs_them_again(cli, review, store):
    store.decide(review("first", approves=True), "approve", by="cfo")
    later = review("second", approves=False)
    assert queue_of(store) == ([later], {"NEEDS_REVISION": 1}, 1, [later])
    assert "needs a person again" in cli("list", "--pending").stdout
    assert cli("review", "plan.md", "--model", "second", "--fail-on", "REJECTED").exit_code == 1
    assert cli("batch", "plan.md", "--model", "second", "--out", "out", "--fail-on", "REJECTED").exit_code == 1
    [row] = sheet_rows()
    assert (row["decided"], row["final_verdict"], row["needs_human"]) == ("APPROVED", "NEEDS_REVISION", "yes")

    type_verdicts(cli, [row], "approve")
    third = review("third", approves=False)
    assert queue_of(store) == ([third], {"APPROVED": 1}, 0, [])
    assert [one["saw"] for one in store.get(third)["human_decisions"]] == ["APPROVED", "NEEDS_REVISION"]


def test_a_label_that_is_in_dispute_is_no_case(review, store):
    store.decide(run({"proposal": "Buy a van."})["id"], "reject")
    store.decide(review("first", approves=True), "approve")
    review("second", approves=False)
    assert [case.verdict for case in recorded_cases()] == ["REJECTED"]


def test_a_rejection_stands_while_a_later_approval_waits_for_its_person(review, store):
    store.decide(review("first", approves=False), "reject")
    later = review("second", approves=True)
    assert queue_of(store) == ([later], {"REJECTED": 1}, 1, [later])


@pytest.mark.parametrize("model", ["first", "third"])
def test_no_rerun_takes_a_contradiction_out_of_the_queue(review, store, model):
    store.decide(review("first", approves=True), "approve")
    later = review("second", approves=False)
    review(model, approves=True)
    assert queue_of(store) == ([later], {"NEEDS_REVISION": 1}, 1, [later])


def test_a_decision_on_an_earlier_debate_does_not_sign_off_a_later_one(cli, review, store):
    first, later = review("first", approves=True), review("second", approves=False)
    said = type_verdicts(cli, [{"debate_id": first}], "approve").stderr
    assert queue_of(store) == ([later], {"NEEDS_REVISION": 1}, 1, [later])
    assert f"debate {later} contradicts this" in said


@pytest.mark.parametrize("command", [["review"], ["batch", "--out", "out"]])
def test_an_approval_that_needs_a_person_fails_the_check_until_they_decide(cli, store, command):
    arguments = [*command, "plan.md", "--human-review", "always", "--fail-on", "REJECTED"]
    waiting = cli(*arguments)
    assert (waiting.exit_code, "waiting for a person" in waiting.stderr) == (1, True)
    store.decide(store.list()[0].id, "approve")
    assert cli(*arguments).exit_code == 0


def test_an_answer_under_a_new_calibration_is_the_one_in_every_view(cli, store):
    assert not run({"proposal": PROPOSAL})["decision"]["needs_human"]
    calibrate([Case("1", "Buy a van.", "REJECTED")])
    again = run({"proposal": PROPOSAL})
    assert (again["from_store"], reasons(again)) == (True, ["below_threshold"])
    assert store.get(again["id"])["decision"] == again["decision"]
    assert json.loads(cli("show", again["id"], "--json").stdout)["decision"] == again["decision"]
    assert again["id"] in [one.id for one in store.list(pending=True)]
    assert [row.reasons for row in store.queue(text="spring", pending=True).rows] == [["below_threshold"]]
