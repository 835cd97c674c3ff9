"""Approvals that notice a changed document, and questions about a report."""

import json

import pytest
from loopback import completion
from scripts import point

from counterpoint.graph import ScriptedModel
from counterpoint.runs import Store, run

RULE, AMENDED = "Bay 2 holds five pallets for any team.", "Bay 2 holds three pallets for any team."
GIVEN = {"proposal": "Store four pallets in bay 2."}
MET = {"checks": [{"commitment": "Four pallets", "rule": "Five fit", "passages": ["L1"], "status": "met"}]}


@pytest.fixture
def library(tmp_path, monkeypatch, configure, server):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "library").mkdir()
    (folder / "bays.md").write_text(f"{RULE}\n")
    (folder / "canteen.md").write_text("Lunch is at noon.\n")
    configure(f'model = "gpt-4.1"\nlibrary = "{folder.as_posix()}"\nembedder = "off"')
    server.script = ScriptedModel(judgements=[MET])
    return folder


def rechecked(cli, *flags):
    return json.loads(cli("recheck", "--json", *flags).stdout)


def test_a_changed_passage_is_listed_with_both_wordings_and_no_model_is_called(library, cli, server):
    record, calls = run(GIVEN), len(server.received)
    (library / "canteen.md").write_text("Lunch is at one.\n")
    (library / "bays.md").rename(library / "storage.md")
    assert rechecked(cli) == []
    (library / "bays.md").write_text(f"{AMENDED}\n")
    [change] = rechecked(cli)
    [passage] = change["passages"]
    assert (change["id"], passage["old"], passage["new"], passage["checks"]) == (
        record["id"],
        RULE,
        AMENDED,
        ["Four pallets"],
    )
    assert AMENDED in cli("recheck").stdout and len(server.received) == calls


@pytest.mark.parametrize(("text", "new"), [(f"{RULE} Not in May.", f"{RULE} Not in May."), ("Closed.", None)])
def test_an_added_exception_and_a_removal_count(library, cli, text, new):
    run(GIVEN)
    (library / "bays.md").write_text(text)
    assert rechecked(cli)[0]["passages"][0]["new"] == new


def test_only_live_approvals_are_listed(library, cli, server):
    with Store() as store:
        store.decide(run(GIVEN)["id"], "reject")
    ended = {"kind": "uses", "text": "Bay 2", "end": "2020-01-31"}
    server.script = ScriptedModel(judgements=[MET | {"commitments": [ended]}])
    run({"proposal": "An old plan."})
    (library / "bays.md").write_text(AMENDED)
    assert rechecked(cli) == []


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("holds", [False, True])
def test_debated_again_one_that_no_longer_holds_goes_back_to_a_person(library, cli, server, signed, holds):
    first = run(GIVEN)
    if signed:
        cli("decide", first["id"], "approve")
    (library / "bays.md").write_text(AMENDED)
    if not holds:
        turns = {
            "critic": [{"points": [point("Too many.", "rework", [1])]}],
            "advocate": [{}, {"moves": [{"point": "O1", "move": "concede", "reason": "So."}]}],
        }
        server.script = ScriptedModel(turns=turns, rulings={"O1": "rework"})
    [change] = rechecked(cli, "--debate")
    with Store() as store:
        assert [entry.id for entry in store.list(pending=True)] == [change["debated_again"]["id"]] * (not holds)
    assert rechecked(cli) == []


def test_an_approval_on_another_library_is_named_and_not_debated_on_this_one(library, cli, server, tmp_path):
    (other := tmp_path / "yard.md").write_text("The yard holds nine pallets.\n")
    first = run(GIVEN, context={"library": [str(other)]})
    other.write_text("The yard holds two pallets.\n")
    server.received.clear()

    result = cli("recheck", "--debate", "--json")
    assert (json.loads(result.stdout), server.received) == ([], [])
    assert f"{first['id']} rests on another library" in result.stderr and str(other) in result.stderr
    assert rechecked(cli, "--library", other)[0]["passages"][0]["new"] == "The yard holds two pallets."


def test_an_approval_whose_documents_have_gone_is_not_renewed_without_a_person(library, cli):
    run(GIVEN)
    (library / "bays.md").unlink()
    again = rechecked(cli, "--debate")[0]["debated_again"]
    assert (again["verdict"], again["needs_human"]) == ("APPROVED", True)


def test_a_question_is_answered_from_the_record_and_the_library_and_kept(library, cli, server):
    record = run(GIVEN)
    server.intercept = lambda received: completion(received, '{"passages": [2, 3], "answer": "Two would fit."}')
    result = cli("ask", record["id"][:6], "What if only two pallets, after lunch?")
    assert all(text in result.stdout for text in ("Two would fit.", RULE, "canteen.md: Lunch is at noon."))
    assert all(text in server.received[-1].prompt for text in (GIVEN["proposal"], "Five fit", "only two pallets"))
    assert [one["answer"] for one in json.loads(cli("ask", record["id"], "--json").stdout)] == ["Two would fit."]
    with Store() as store:
        assert store.get(record["id"]) == record
        store.delete(record["id"])
        assert store.journal.memos(record["id"], "") == []


def test_a_question_keeps_to_the_cap_and_cites_nothing_invented(library, cli, server):
    record = run(GIVEN)
    server.received.clear()
    assert (cli("ask", record["id"], "Why?", "--max-cost", "0.00001").exit_code, server.received) == (3, [])
    server.intercept = lambda received: completion(received, '{"passages": [99], "answer": "Because."}')
    assert "no passage 99" in cli("ask", record["id"], "Why?").stderr
    assert cli("ask", record["id"], " ").exit_code == 2


def test_a_questions_own_exclusion_lets_in_nothing_that_the_operator_excluded(library, cli, server, configure):
    configure(f'model = "gpt-4.1"\nlibrary = "{library.as_posix()}"\nembedder = "off"\nlibrary_exclude = ["canteen*"]')
    record = run(GIVEN)
    assert cli("ask", record["id"], "When is lunch?", "--library-exclude", "*.zip").exit_code == 0
    assert not any("at noon" in received.prompt for received in server.received)
