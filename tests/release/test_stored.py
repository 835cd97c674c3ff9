"""What users stored with a release opens whole, and what was unfinished can be finished."""

import asyncio
import csv
import json
from types import SimpleNamespace

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from counterpoint.apps.desk.access import Access
from counterpoint.apps.desk.app import DeskOptions, create_app, open_desk
from counterpoint.apps.server.graph import graph_for
from counterpoint.evals import Calibration
from counterpoint.graph import Record, ScriptedModel, build_graph
from counterpoint.reports import to_html, to_markdown
from counterpoint.runs import Store, batch, run


def as_in(old, new):
    """`new` without the keys that `old` lacks, so that only additions are overlooked in comparing the two."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_in(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_in, old, new))
    return new


def test_every_debate_is_listed_and_every_record_is_whole(expected):
    entries, records = expected["entries"], expected["records"]
    assert {entry["status"] for entry in entries} >= {"decided", "waiting", "failed"}
    assert any(record["decision"]["calibrated"] for record in records)
    # The one thing that opening may change: a debate that contradicts a person now asks for them.
    contradicting = expected["ids"].get("contradicting")
    for one in [*entries, *records]:
        if one["id"] == contradicting:
            one.get("decision", one)["needs_human"] = True
            one.get("decision", {}).pop("needs_human_reasons", None)
    with Store() as store:
        assert as_in(entries, [entry.model_dump() for entry in store.list()]) == entries
        assert as_in(records, [store.get(record["id"]) for record in records]) == records


def test_every_record_makes_its_reports(expected):
    for record in map(Record.model_validate, expected["records"]):
        assert record.id in to_html(record)
        assert record.id in to_markdown(record)


def test_every_debate_is_shown_and_traced(expected, cli):
    for entry in expected["entries"]:
        assert json.loads(cli("show", entry["id"], "--trace", "--json").stdout)["timeline"]
        assert cli("show", entry["id"], "--transcript").exit_code == (0 if entry["verdict"] else 2)


def test_a_paused_debate_is_decided_and_earlier_decisions_are_kept(expected):
    paused, overruled = expected["ids"]["paused"], expected["ids"]["overruled"]
    with Store() as store:
        assert paused in [entry.id for entry in store.list(pending=True)]
        assert store.decide(paused, "reject", by="fleet")["waiting"] is False
        assert store.entry(paused).human_verdict == "REJECTED"
        if newer := store.newer_version(overruled):  # Only the latest version is decided.
            store.delete(newer.id)
        decisions = store.decide(overruled, "revise", note="Once more.", by="fleet")["human_decisions"]
    assert [one["note"] for one in decisions] == ["Lease one.", "Giá đã giảm.", "Once more."]


def test_an_unfinished_debate_reaches_its_decision_when_run_again(expected):
    for left in (expected[how] for how in ("failed", "interrupted") if how in expected):
        record = run(left["input"], context=left["context"], models=ScriptedModel(**left["script"]))
        assert record["decision"]["verdict"] == "NEEDS_REVISION"


def test_a_record_can_be_revised(expected):
    [earlier] = [record for record in expected["records"] if record["id"] == expected["ids"]["calibrated"]]
    graph = build_graph(models=ScriptedModel(rulings={"P1": "rework"}))
    record = graph.invoke({"revises": earlier, "reply": "It is cheaper now."}, context={"embedder": "off"})
    assert [(one["earlier_point"], one["resolved"]) for one in record["revision"]["resolutions"]] == [("O1", False)]


def test_a_calibration_opens_whole(stored):
    [file] = (stored / "home" / "calibrations").iterdir()
    written = json.loads(file.read_bytes())
    assert as_in(written, Calibration.model_validate(written).model_dump(mode="json")) == written


def test_verdicts_typed_into_a_batch_folder_are_read_and_survive_a_rerun(stored, cli):
    sheet = stored / "batch" / "results.csv"
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    rows[0] |= {"human_verdict": "reject", "human_note": "Typed in the sheet."}
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    assert cli("decide", "--from", sheet).exit_code == 0

    assert batch(["Sell the old van."], out=sheet.parent, models=ScriptedModel()).decided == 1
    with Store() as store:
        assert store.get(rows[0]["debate_id"])["human_decisions"][-1]["note"] == "Typed in the sheet."


def test_a_thread_paused_in_the_users_own_checkpointer_resumes(stored, expected):
    thread, model = {"configurable": {"thread_id": "van"}}, ScriptedModel()
    with SqliteSaver.from_conn_string(str(stored / "checkpoints.sqlite")) as saver:
        graph = build_graph(models=model, checkpointer=saver)
        assert graph.get_state(thread).next == ("human_review",)
        record = graph.invoke(Command(resume={"verdict": "REJECTED", "note": "Lease one.", "by": "fleet"}), thread)
    assert [(one["verdict"], one["by"]) for one in record["human_decisions"]] == [("REJECTED", "fleet")]
    paused = expected["thread"] | {"waiting": False, "human_decisions": record["human_decisions"]}
    assert as_in(paused, record) == paused
    assert not model.prompts


def test_a_server_takes_decisions_on_a_thread_that_the_release_paused(stored, expected):
    thread = {"configurable": {"thread_id": "van"}}

    async def decide_twice():
        served = await graph_for({}, SimpleNamespace(access_context="threads.create_run"))
        async with AsyncSqliteSaver.from_conn_string(str(stored / "checkpoints.sqlite")) as saver:
            graph = served.copy({"checkpointer": saver})
            (first,) = (await graph.ainvoke(Command(resume="reject"), thread))["human_decisions"]
            sent = {"human_decisions": [first, first | {"verdict": "APPROVED"}]}
            await graph.aupdate_state(thread, sent, as_node="human_review")
            return (await graph.aget_state(thread)).values

    record = Record.model_validate(asyncio.run(decide_twice()))
    assert record.id == expected["thread"]["id"]
    assert [one.verdict for one in record.human_decisions] == ["REJECTED", "APPROVED"]


def test_the_desk_shows_every_stored_decision_and_takes_conditions_on_old_debates(stored, server):
    with Store() as store:
        desk = open_desk(store, DeskOptions(settings={"model": "m"}))
        client, shown = create_app(desk, Access.at("127.0.0.1", ())).test_client(), 0
        for entry in (entry for entry in store.list() if entry.verdict):
            page = client.get(f"/debates/{entry.id}")
            notes = [one["note"] or "" for one in store.get(entry.id)["human_decisions"]]
            assert (page.status_code, [note for note in notes if note not in page.text]) == (200, [])
            shown += len(notes)
        assert shown > 1
        row = next(row for row in store.queue().rows if row.verdict in ("APPROVED", "NEEDS_REVISION", "REJECTED"))
        store.decide(row.id, "conditions", conditions=["Insure it."])
        assert "Insure it." in client.get("/conditions").text
