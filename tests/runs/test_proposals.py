"""What belongs to a proposal and not to one debate: people's decisions, versions and columns."""

import json
import sqlite3
from contextlib import closing

import pytest
from loopback import error
from scripts import PROPOSAL

from counterpoint.documents import read_proposals
from counterpoint.evals import recorded_cases
from counterpoint.graph import InputError, ModelError, ScriptedModel
from counterpoint.runs import Store, batch, run
from counterpoint.runs.database import MIGRATIONS
from counterpoint.runs.protocols import DecisionConflict, NotTheLatest
from counterpoint.runs.upgrade import upgrade_records

FAST = {"model": "m", "preset": "fast"}


@pytest.fixture
def store(server):
    server.script = ScriptedModel()
    with Store() as opened:
        yield opened


def review(text=PROPOSAL, given=None, **settings):
    return run({"proposal": text, **(given or {})}, context=FAST | settings)


def test_a_decision_follows_its_proposal_through_any_rerun(store, cli):
    first = review()
    [decision] = store.decide(first["id"], "revise", note="No stock plan.", by="Lan")["human_decisions"]
    reruns = [
        review(model="other", human_review="always"),
        review(PROPOSAL.replace("\n", "\r\n\r\n"), {"background": "Margins are thin."}),
        run({"proposal": PROPOSAL}, context=FAST, fresh=True),
    ]
    assert [(one["from_store"], one["human_decisions"], one["waiting"]) for one in reruns] == [
        (False, [decision], False)
    ] * 3
    assert {(e.status, e.human_verdict, e.decided_by, e.decided_at) for e in store.list()} == {
        ("decided", "NEEDS_REVISION", "Lan", decision["at"])
    }
    assert cli("list").stdout.count("NEEDS_REVISION by Lan, ") == cli("list").stdout.count(": No stock plan.)") == 4
    assert all(text in cli("show", reruns[0]["id"]).stdout for text in ("Lan", "No stock plan."))
    assert cli("review", "-", "--model", "third", "--fail-on", "revise", stdin=PROPOSAL).exit_code == 1


def test_another_text_or_a_reply_is_not_signed_off(store):
    decided = store.decide(review()["id"], "approve")
    others = [review(PROPOSAL.replace("20,000", "90,000")), run({"revises": decided, "reply": "No."}, context=FAST)]
    assert [one["human_decisions"] for one in others] == [[], []]


def test_a_decision_goes_only_with_the_last_debate_of_its_proposal(store, own_environment):
    first, second, third = review(), review(model="second"), review(model="third")
    store.decide(first["id"], "reject", note="A private reason.")
    store.delete(first["id"])
    store.delete(third["id"])
    assert [(row.id, row.human_verdict) for row in store.queue().rows] == [(second["id"], "REJECTED")]
    store.delete(second["id"])
    with closing(sqlite3.connect(own_environment / "debates.sqlite")) as connection:
        assert [
            line for line in connection.iterdump() if line.startswith("INSERT") and "sqlite_sequence" not in line
        ] == []


def test_a_decided_proposal_is_one_case_whatever_became_of_its_reruns(store, server):
    decided = store.decide(review()["id"], "reject")
    review(given={"background": "Margins are thin."})
    server.intercept = lambda received: error(500, "down")
    with pytest.raises(ModelError):
        review(model="broken", retries=0)
    assert [(case.verdict, case.as_of) for case in recorded_cases()] == [
        ("REJECTED", decided["human_decisions"][0]["at"])
    ]


def test_of_two_people_at_once_the_second_is_told(store):
    first, second = review(), review(model="second")
    store.decide(first["id"], "approve", by="Lan", seen=0)
    with pytest.raises(DecisionConflict, match="Lan decided APPROVED"):
        store.decide(second["id"], "reject", by="Minh", seen=0)
    assert len(store.decide(second["id"], "reject", by="Minh", seen=1)["human_decisions"]) == 2


def test_the_decisions_of_a_released_store_follow_their_proposal(store, tmp_path):
    record = review()
    with closing(sqlite3.connect(tmp_path / "debates.sqlite")) as connection, connection:
        connection.executescript(MIGRATIONS[0] + "PRAGMA user_version = 1;")
        insert = "INSERT INTO debates VALUES (?, 'f-0', 'decided', 'A', '2026', 'APPROVED', ?, 0, NULL, ?)"
        for debate_id, verdict, year in (("d1", "REJECTED", 2021), ("d2", "NEEDS_REVISION", 2020)):
            decisions = [{"verdict": verdict, "note": "Why.", "by": "Lan", "at": f"{year}-01-01T00:00:00+00:00"}]
            stored = json.dumps(record | {"id": debate_id, "human_decisions": decisions})
            connection.execute(insert, (debate_id, verdict, stored))
        connection.execute(insert, ("d3", None, "{damaged"))
    for _ in ("migrated", "opened again"):
        rerun = run({"proposal": PROPOSAL}, context=FAST, home=tmp_path)
        assert [one["verdict"] for one in rerun["human_decisions"]] == ["NEEDS_REVISION", "REJECTED"]
    with Store(tmp_path) as migrated:
        assert (len(migrated.list()), migrated.queue(text="spring").total) == (4, 1)


def test_versions_are_linked_whichever_run_was_revised_or_deleted(store):
    first = review()
    second = review(PROPOSAL + "\nTwo.", {"revises": first})
    third = review(PROPOSAL + "\nThree.", {"revises": second})
    again = review(model="other")
    store.delete(first["id"])
    chain = [(again["id"], 1, None), (second["id"], 2, again["id"]), (third["id"], 3, second["id"])]
    assert [(row.id, row.version, row.revises) for row in store.versions(second["id"])] == chain
    assert [row.id for row in store.queue().rows] == [third["id"]]

    store.delete(second["id"])
    assert [row.id for row in store.versions(third["id"])] == [again["id"], third["id"]]


def test_only_the_latest_version_is_decided_or_revised(store, cli, tmp_path):
    first = review()
    second = review("Plan two", {"revises": first})
    (sheet := tmp_path / "results.csv").write_text(
        f"debate_id,human_verdict\n{second['id']},reject\n{first['id']},reject"
    )
    for refused in (
        cli("decide", first["id"], "approve"),
        cli("decide", "--from", sheet),
        cli("review", "-", "--model", "m", "--revises", first["id"], stdin="Another plan two"),
    ):
        assert (refused.exit_code, f"newer version, {second['id']}" in refused.stderr) == (2, True)
    again = review("Plan two", {"revises": first}, model="other")
    assert [(row.id, row.version, row.human_verdict) for row in store.queue().rows] == [(again["id"], 2, None)]


def test_a_version_is_not_decided_or_revised_while_the_next_is_being_debated(store, server):
    first, refusals = review(), []

    def meanwhile(_):
        server.intercept = lambda _: None
        for act in (lambda: store.decide(first["id"], "approve"), lambda: review("A rival", {"revises": first})):
            try:
                act()
            except NotTheLatest as refusal:
                refusals.append(refusal)

    server.intercept = meanwhile
    review("Plan two", {"revises": first})
    assert len(refusals) == 2


def test_a_next_version_that_failed_holds_nothing_up(store, server):
    first = review()
    server.intercept = lambda received: error(500, "down")
    with pytest.raises(ModelError):
        review("Plan two", {"revises": first}, retries=0)
    assert store.decide(first["id"], "approve")["human_decisions"]


def test_another_proposal_or_an_earlier_version_is_not_taken_as_the_next(store):
    second = review("Plan two", {"revises": review()})
    review("Buy a van")
    for text in ("Buy a van", PROPOSAL):
        with pytest.raises(InputError, match="reviewed already"):
            review(text, {"revises": second})
    assert [row.version for row in store.queue().rows] == [1, 2]


def test_a_released_stores_two_second_versions_become_one_line(store):
    first = review()
    second, rival = review("Plan two", {"revises": first}), review("A rival")
    with store.database.writing() as connection:
        fork = "UPDATE proposals SET revises = (SELECT proposal FROM debates WHERE id = ?) WHERE debate = ?"
        connection.execute(fork, (first["id"], rival["id"]))
        upgrade_records(connection)
    assert [row.id for row in store.versions(first["id"])] == [first["id"], second["id"], rival["id"]]
    assert [row.version for row in store.queue().rows] == [3]


def test_search_finds_words_as_people_type_them(store, tmp_path):
    (table := tmp_path / "plans.csv").write_text(
        "proposal,Owner\nOffice lease for 45000 with heating,Lan\nIT audit,Minh\nเปิดร้าน\u200bกาแฟ,Somchai\n"
    )
    batch(read_proposals(table), context=FAST, concurrency=1)
    lease = store.queue(text="lease").rows[0]
    store.decide(lease.id, "reject", note="Too dear.")
    for text in ('"Office lease"', "lease,", "45,000", "heat", "dear", lease.id):
        assert [row.id for row in store.queue(text=text).rows] == [lease.id]
    assert [store.queue(text=text).total for text in ("IT", "ร้านกาแฟ", "owner", "ease", "proposal-2")] == [
        1,
        1,
        0,
        0,
        0,
    ]


def test_titles_sort_by_the_vietnamese_and_thai_alphabets(store):
    titles = ["Áo mới", "Ăn trưa", "Âm nhạc", "bán xe", "Dự án", "Đào tạo", "Email", "เก็บเงิน", "ขายรถ", "ไข่ไก่", "ซื้อรถ"]
    for title in sorted(titles):
        review(title)
    assert [row.title for row in store.queue(sort="title").rows] == titles


def test_the_queue_searches_filters_and_sorts(store, tmp_path):
    (table := tmp_path / "plans.csv").write_text(
        "id,proposal,Owner\na,Chạy chiến dịch Tết ở Đà Nẵng,Lan\n"
        "b,เปิดร้านกาแฟสาขาใหม่,Somchai\nc,Buy a van at 100% cost,Minh\n"
    )
    batch(read_proposals(table), context=FAST | {"human_review": "always"}, concurrency=1)

    def found(**query):
        return "".join(row.source_id for row in store.queue(**query).rows)

    newest = store.queue().rows[0]
    store.decide(newest.id, "reject")
    assert list(newest.columns.values()) == ["Minh"]
    assert [found(text=text) for text in ("da nang CHIEN", "ở Tết", "กาแฟ", "somchai", "van tết", "100%")] == (
        ["a", "a", "b", "b", "", "c"]
    )
    assert [found(), found(sort="date"), found(sort="date", descending=True, offset=1, limit=1)] == ["bac", "abc", "b"]
    assert [found(pending=True), found(verdict="REJECTED"), found(until="2020"), found(since="2020")] == (
        ["ba", "c", "", "bac"]
    )
    page = store.queue(verdict="REJECTED")
    assert (page.total, page.pending, page.counts) == (1, 2, {"APPROVED": 2, "REJECTED": 1})
    with pytest.raises(InputError, match="Sort by"):
        store.queue(sort="id; DROP TABLE debates")

    revised = review("Buy a smaller van", {"revises": store.get(newest.id)})
    assert store.row(revised["id"]).columns == newest.columns


@pytest.mark.parametrize("is_new_version", [False, True])
def test_a_debate_that_was_replaced_no_longer_needs_a_person(store, cli, is_new_version):
    first = review()
    with store.database.writing() as connection:
        connection.execute("UPDATE debates SET needs_human = 1")
    row = cli("list", "--pending").stdout
    assert ("  finished  " in row, "(needs a person)" in row, "decided" in row) == (True, True, False)
    assert [entry["status"] for entry in json.loads(cli("list", "--json").stdout)] == ["decided"]

    later = review(f"{PROPOSAL}\nMore.", {"revises": first}) if is_new_version else review(model="other")
    assert first["id"] not in [entry.id for entry in store.list(pending=True)]
    assert [entry.replaced_by for entry in store.list()] == [None, later["id"]]
    assert f"(replaced by {later['id']})" in cli("list").stdout
