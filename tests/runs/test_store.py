import asyncio
import sqlite3
from contextlib import closing

import pytest
from loopback import error
from scripts import PROPOSAL

from counterpoint.graph import InputError, ModelError, Participant, ScriptedModel, StoreError
from counterpoint.prompts.texts import TEXTS
from counterpoint.runs import Store, arun, run, runner

GIVEN = {"proposal": PROPOSAL}
MODEL = {"model": "m"}


def query(home, sql):
    with closing(sqlite3.connect(home / "debates.sqlite")) as connection, connection:
        return connection.execute(sql).fetchall()


def test_the_same_debate_is_answered_from_the_store(server):
    events = []
    first, second = run(GIVEN, context=MODEL), run(GIVEN, context=MODEL | {"timeout": 9}, on_event=events.append)
    assert (first | {"from_store": True}, first["from_store"]) == (second, False)
    assert len(server.received) == 4
    assert "from the store" in events[0]["text"]


def test_any_change_is_a_new_debate(server, monkeypatch, configure):
    records = [run(GIVEN, context=MODEL), run(GIVEN, context=MODEL, fresh=True)]
    records += [run(GIVEN | change, context=MODEL) for change in ({"proposal": PROPOSAL + "!"}, {"background": "x"})]
    changes = ({"model": "n"}, {"judges": 1}, {"critic_prompt": "Be kind."}, {"max_tokens": 10**6})
    records += [run(GIVEN, context=MODEL | change) for change in changes]
    monkeypatch.setitem(TEXTS["review"], "critic", "Another brief.")
    records.append(run(GIVEN, context=MODEL))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("127.0.0.1", "localhost"))
    records.append(run(GIVEN, context=MODEL))
    assert len({record["id"] for record in records}) == len(records)


def test_a_debate_with_a_function_is_never_answered_from_the_store():
    context = MODEL | {"participants": [Participant(name="critic", function=lambda history: "No owner.")]}
    assert run(GIVEN, context=context)["id"] != run(GIVEN, context=context)["id"]


@pytest.mark.parametrize("failing", ['"critic". This is round 1', '"advocate". This is round 2', "You are judge"])
def test_a_failed_debate_resumes_and_repeats_no_finished_call(server, failing):
    server.intercept = lambda received: failing in received.task and not server.closing.wait(0.3) and error(500, "down")
    with pytest.raises(ModelError, match="down"):
        run(GIVEN, context=MODEL | {"retries": 0})
    with Store() as store:
        [failed] = store.list()
    assert (failed.status, failed.verdict, "down" in failed.error) == ("failed", None, True)

    server.intercept = lambda received: None
    record = run(GIVEN, context=MODEL)
    assert (record["id"], record["decision"]["verdict"]) == (failed.id, "NEEDS_REVISION")
    assert (len(server.received), record["usage"]["calls"], record["usage"]["failed_calls"]) == (5, 5, 1)


def test_the_same_debate_twice_at_once_is_paid_for_once(server):
    async def twice():
        return await asyncio.gather(arun(GIVEN, context=MODEL), arun(GIVEN, context=MODEL))

    assert sorted(record["from_store"] for record in asyncio.run(twice())) == [False, True]
    assert len(server.received) == 4


def test_nothing_piles_up_and_a_debate_can_be_deleted(own_environment):
    record = run(GIVEN, context=MODEL)
    assert [query(own_environment, f"SELECT * FROM {table}") for table in ("attempts", "memos")] == [[], []]
    assert list((own_environment / "locks").iterdir()) == []
    with Store() as store:
        store.delete(record["id"][:6])
        assert store.list() == []
    assert not run(GIVEN, context=MODEL)["from_store"]


def test_a_paused_debate_waits_for_a_person():
    record = run(GIVEN, context=MODEL | {"human_review": "always"})
    with Store() as store:
        assert [entry.status for entry in store.list(pending=True)] == ["waiting"]
        with pytest.raises(InputError, match="not a verdict"):
            store.decide(record["id"], "perhaps")
        store.decide(record["id"], "reject", by="lead")
        decided = store.decide(record["id"], "approved with conditions", note="On reflection.")
        assert store.list(pending=True) == []
    assert [one["verdict"] for one in decided["human_decisions"]] == ["REJECTED", "APPROVED_WITH_CONDITIONS"]
    assert decided["decision"] == record["decision"]


def test_a_full_disk_still_yields_the_decision(server):
    with Store() as store:
        local = runner.LocalRunner(store, MODEL)

        def fill_up(received):
            with store.database.reading() as connection:
                connection.execute("PRAGMA max_page_count = 1")

        server.intercept = fill_up
        with pytest.raises(StoreError, match="Free some disk space") as raised:
            asyncio.run(local.run({"proposal": PROPOSAL + "\nPadding." * 3000}))
    assert raised.value.record["decision"]["verdict"] == "NEEDS_REVISION"


def test_a_damaged_store_is_named_and_left_alone(own_environment, server):
    (own_environment / "debates.sqlite").write_bytes(b"garbage" * 1000)
    with pytest.raises(StoreError, match="damaged: move it aside"):
        run(GIVEN, context=MODEL)
    assert ((own_environment / "debates.sqlite").read_bytes(), server.received) == (b"garbage" * 1000, [])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE debates SET record = '{\"format'", "damaged"),
        ("UPDATE debates SET record = '{\"format_version\": 99}'", "newer Counterpoint"),
        ("PRAGMA user_version = 99", "newer Counterpoint"),
    ],
)
def test_what_cannot_be_read_says_why(own_environment, damage, message):
    run(GIVEN, context=MODEL)
    query(own_environment, damage)
    with pytest.raises(StoreError, match=message):
        run(GIVEN, context=MODEL)


def test_own_models_that_differ_only_in_a_field_do_not_share_answers():
    class Named(ScriptedModel):
        model: str

    assert [run(GIVEN, models=Named(model=name))["from_store"] for name in ("tiny", "big", "tiny")] == [
        False,
        False,
        True,
    ]


def test_a_turn_under_way_when_its_neighbour_fails_is_not_paid_for_twice(server):
    server.intercept = lambda received: error(500, "down") if received.role == "critic" else server.closing.wait(0.5)
    with pytest.raises(ModelError, match="down"):
        run(GIVEN, context=MODEL | {"retries": 0})
    server.intercept = lambda received: None
    run(GIVEN, context=MODEL)
    assert [received.role for received in server.received].count("advocate") == 2
