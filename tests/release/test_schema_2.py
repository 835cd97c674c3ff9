"""What 9313cac stored beyond f7aa350: proposals with their decisions, versions and columns, and the desk's inbox."""

import csv
import time
from pathlib import Path

import pytest

from counterpoint.apps.desk.app import DeskOptions, open_desk
from counterpoint.documents import read_documents, read_proposals
from counterpoint.graph import Record, ScriptedModel
from counterpoint.runs import Store, run


@pytest.fixture
def release():
    return Path(__file__).with_name("9313cac")


@pytest.fixture
def store(stored):
    with Store() as opened:
        yield opened


def review(text):
    return Record.model_validate(run({"proposal": text}, models=ScriptedModel()))


def test_the_queue_keeps_its_rows_versions_and_columns(store, expected):
    ids, rows = expected["ids"], store.queue(sort="date").rows
    for row, old in zip(rows, expected["rows"], strict=True):
        if row.id == ids["contradicting"]:
            old |= {"needs_human": True, "reasons": ["contradicts_person"]}
        assert row.model_dump(include=set(old)) == old
    assert [row.id for row in store.versions(ids["version"])] == [ids["overruled"], ids["version"]]


def test_a_debate_that_had_contradicted_a_person_now_asks_for_them(store, expected):
    ids = expected["ids"]
    assert {entry.id for entry in store.list(pending=True)} == {ids["contradicting"], ids["paused"], ids["calibrated"]}
    record = Record.model_validate(store.get(ids["contradicting"]))
    assert (record.final_verdict, [one.saw for one in record.human_decisions]) == ("NEEDS_REVISION", ["APPROVED"])


def test_a_decision_on_words_alone_stays_with_them(store, expected):
    text = store.get(expected["ids"]["overruled"])["subject"]["text"]
    assert [one.by for one in review(text).human_decisions] == ["fleet", "finance"]


def test_a_decision_on_unknown_pictures_binds_none_and_a_rejection_is_named(stored):
    approved, rejected = (review(read_documents([stored / name])) for name in ("printer", "scanner"))
    assert [(one.human_decisions, one.pending) for one in (approved, rejected)] == [([], True)] * 2
    assert ["cfo decided REJECTED" in " ".join(one.warnings) for one in (approved, rejected)] == [False, True]
    assert rejected.decision.needs_human_reasons[0].code == "contradicts_person"


def test_rows_that_differ_in_a_kept_back_column_stay_two_proposals(stored, cli):
    sheet = stored / "batch" / "results.csv"
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    sheet.write_text(f"debate_id,human_verdict\n{rows[0]['debate_id']},approve\n{rows[1]['debate_id']},reject\n")
    assert cli("decide", "--from", sheet).exit_code == 0
    again = read_proposals(stored / "plans.csv", exclude=["Email"])[:2]
    assert [review(one.text).final_verdict for one in again] == ["APPROVED", "REJECTED"]


def test_what_waited_at_the_desk_is_debated(store, expected, server):
    desk = open_desk(store, DeskOptions(settings={"model": "m"}))
    assert desk.inbox.spent_on(expected["entries"][0]["created_at"][:10]) == 1.5
    assert desk.inbox.describe(expected["upload"]) == ("plans.csv", ["A remark."])
    desk.worker.start_due()
    while any(one.is_due for one in desk.inbox.unfinished()):
        time.sleep(0.02)
    finished, row, application, unreadable = desk.inbox.of_upload(expected["upload"])
    assert (finished.debate, unreadable.failure) == (expected["ids"]["calibrated"], "unreadable")
    assert store.queue(text="lan@example.com").rows[0].id == row.debate
    assert store.queue(text="bicycle").total == 2
    assert store.get(application.debate)["human_decisions"] == []
    assert not [received for received in server.received if "example.com" in received.prompt]
