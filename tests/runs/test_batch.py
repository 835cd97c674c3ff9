import csv
import json
import os
import threading
from types import SimpleNamespace

import pytest
from loopback import error
from scripts import PROPOSAL

from counterpoint.documents import Proposal
from counterpoint.graph import AccessError, InputError, ScriptedModel
from counterpoint.reports.results import COLUMNS
from counterpoint.runs import Store, batch, estimate, runner
from counterpoint.runs.runner import roster_for

FAST = {"model": "gpt-4.1", "preset": "fast", "retries": 0}


def texts(count):
    return [f"{PROPOSAL}\nVersion {number}." for number in range(count)]


def results(folder):
    return {
        row["source_id"]: row for row in map(json.loads, (folder / "results.jsonl").read_text("utf-8").splitlines())
    }


def test_results_are_written_as_they_finish_and_a_rerun_does_only_what_is_missing(server, tmp_path):
    written = []

    def look(received):
        if "Version 2." in received.prompt:
            written.append(first_is_written.wait(20))
        return "Version 1." in received.prompt and error(500, "down")

    server.intercept, first_is_written = look, threading.Event()
    options = {"context": FAST, "concurrency": 1, "on_result": lambda _: results(tmp_path) and first_is_written.set()}
    totals = batch([*texts(3), " "], out=tmp_path, **options)
    assert (set(written), totals.decided, totals.failed, totals.model_failures) == ({True}, 2, 2, 1)
    assert "down" in results(tmp_path)["2"]["error"]

    server.intercept = lambda received: None
    totals = batch([*texts(2), "Changed.\nb\nc\nd"], out=tmp_path, context=FAST)
    assert (totals.decided, totals.from_store) == (3, 1)
    assert totals.cost == pytest.approx(
        sum(row["usage"]["cost"] for row in results(tmp_path).values() if not row["from_store"])
    )


def test_concurrency_is_used_and_bounded(server):
    together, running, most = threading.Barrier(3, timeout=20), set(), []

    def watch(received):
        version = received.prompt.partition("Version ")[2][:1]
        running.add(version)
        most.append(len(running))
        if received.role == "judge":
            together.wait()
            running.remove(version)

    server.intercept = watch
    assert batch(texts(6), context=FAST, concurrency=3).decided == 6
    assert max(most) == 3


@pytest.mark.parametrize(
    ("context", "at_a_time"),
    [
        ({"model": "local"}, 1),
        ({"model": "ollama:x"}, 1),
        ({"model": "vllm:x"}, 8),
        ({"model": "local", "roles": {"critic": {"model": "vllm:x"}}}, 8),
    ],
)
def test_the_default_concurrency_follows_the_models(context, at_a_time):
    assert roster_for(context, None).concurrency == at_a_time


def test_debates_in_one_slot_do_not_interleave(server, tmp_path, monkeypatch):
    config = tmp_path / "counterpoint.toml"
    config.write_text(f"[providers.mine]\nbase_url = '{os.environ['OPENAI_BASE_URL']}'\nconcurrency = 1")
    monkeypatch.setenv("COUNTERPOINT_CONFIG", str(config))
    assert batch(texts(4), context=FAST | {"model": "mine:x"}).decided == 4
    versions = [received.prompt.partition("Version ")[2][:1] for received in server.received]
    assert versions == sorted(versions)


def test_a_bad_key_stops_the_batch_at_once(server, tmp_path):
    server.intercept = lambda received: error(401, "Incorrect API key")
    with pytest.raises(AccessError, match="OPENAI_API_KEY"):
        batch(texts(20), out=tmp_path, context=FAST, concurrency=2)
    assert len(server.received) <= 4
    assert ["error" in row for row in results(tmp_path).values()] == [True] * 20


@pytest.mark.parametrize("has_folder", [True, False])
def test_an_interrupted_fresh_batch_pays_nothing_twice(server, tmp_path, has_folder):
    options = {"out": tmp_path if has_folder else None, "context": FAST, "concurrency": 1}
    batch(texts(3), **options)
    calls = len(server.received)

    server.intercept = lambda received: "Version 2." in received.prompt and error(401, "Incorrect API key")
    with pytest.raises(AccessError):
        batch(texts(3), **options, fresh=True)
    server.intercept, before = lambda received: None, len(server.received)
    assert (batch(texts(3), **options, fresh=True).from_store, len(server.received) - before) == (2, calls / 3)
    assert batch(texts(3), **options, fresh=True).from_store == 0


def test_a_second_batch_cannot_write_to_the_same_folder(tmp_path):
    def start_another(result):
        with pytest.raises(InputError, match="Another batch is writing"):
            batch(texts(2), out=tmp_path, context=FAST)

    batch(texts(2), out=tmp_path, context=FAST, on_result=start_another)
    assert len((tmp_path / "results.jsonl").read_text("utf-8").splitlines()) == 2
    assert batch(texts(2), out=tmp_path, context=FAST).from_store == 2


def test_a_damaged_record_or_a_crash_fails_only_its_own_row(tmp_path, monkeypatch):
    batch(texts(1), context=FAST)
    with Store() as store, store.database.writing() as connection:
        connection.execute("UPDATE debates SET record = '{'")
    real_run = runner.LocalRunner.run

    def crashing(self, given, *more):
        if "Version 1." in given["proposal"]:
            raise KeyError("a bug")
        return real_run(self, given, *more)

    monkeypatch.setattr(runner.LocalRunner, "run", crashing)
    totals = batch(texts(3), out=tmp_path, context=FAST, concurrency=1)
    assert (totals.decided, totals.failed) == (1, 2)
    assert ("damaged" in results(tmp_path)["1"]["error"], "unexpected" in results(tmp_path)["2"]["error"]) == (
        True,
        True,
    )


def test_the_cost_cap_holds_for_the_whole_batch():
    cap = 3 * estimate({"proposal": texts(1)[0]}, context=FAST).likely_cost
    errors = []
    totals = batch(texts(12), context=FAST, max_cost=cap, on_result=lambda result: errors.append(str(result.error)))
    assert 2 < totals.decided < 12
    assert totals.cost <= cap
    assert sum("cap of" in message for message in errors) == totals.not_started


def test_awkward_ids_neither_collide_nor_leave_the_folder(tmp_path):
    ids = ["../../evil", "/etc/passwd", "a/b", "a_b", "A_B", "..", "CON", "ข้อเสนอ", "x" * 500]
    batch([Proposal(name, name, PROPOSAL) for name in ids], out=tmp_path / "deep" / "out", context=FAST)
    reports = [path for path in tmp_path.rglob("*.html") if path.name != "index.html"]
    assert [path.parent for path in reports] == [tmp_path / "deep" / "out" / "reports"] * len(ids)
    assert set(results(tmp_path / "deep" / "out")) == set(ids)


def test_a_verdict_on_a_row_that_was_never_decided_says_so(tmp_path, cli):
    (tmp_path / "results.csv").write_text("source_id,human_verdict,debate_id\na,approved,\n")
    assert "never decided" in cli("decide", "--from", tmp_path / "results.csv").stderr


def test_verdicts_typed_into_the_sheet_survive_a_rerun_and_are_read_back(tmp_path, cli):
    batch(texts(2), out=tmp_path, context=FAST)
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines()))

    def save_as_excel_does(*verdicts):
        with (tmp_path / "results.csv").open("w", encoding="cp874", newline="") as sheet:
            writer = csv.DictWriter(sheet, rows[0], delimiter=";")
            writer.writeheader()
            writer.writerows(
                row | {"human_verdict": v, "human_note": "ยอมรับความเสี่ยงได้"}
                for row, v in zip(rows, verdicts, strict=True)
            )

    save_as_excel_does("approved", "maybe")
    refused = cli("decide", "--from", tmp_path / "results.csv")
    assert (refused.exit_code, "'maybe' is not a verdict" in refused.stderr) == (2, True)

    save_as_excel_does(" อนุมัติ ", "")
    batch(texts(2), out=tmp_path, context=FAST)
    [record] = json.loads(cli("decide", "--from", tmp_path / "results.edited-1.csv", "--json").stdout)
    assert [(one["verdict"], one["note"]) for one in record["human_decisions"]] == [("APPROVED", "ยอมรับความเสี่ยงได้")]
    assert "No new verdicts" in cli("decide", "--from", tmp_path / "results.edited-1.csv").stdout


@pytest.mark.parametrize("flags", [[], ["--exclude", "Chủ trì"]])
def test_an_unreadable_row_keeps_its_own_columns(tmp_path, cli, flags):
    source = tmp_path / "plans.csv"
    source.write_text("Title,Proposal,Chủ trì,note\nVan,Buy a van.,Lan,\nEmpty,,Minh,Late\n", "utf-8")
    cli("batch", source, "--out", tmp_path / "out", "--model", "m", "--preset", "fast", *flags)
    rows = list(csv.reader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines()))
    assert [row[len(COLUMNS) :] for row in rows] == [["Chủ trì", "note"], ["Lan", ""], ["Minh", "Late"]]


@pytest.mark.parametrize(("count", "loads"), [(1, []), (2, [["Load."]])])
def test_only_a_batch_of_many_loads_the_embedder_before_a_debate_needs_it(monkeypatch, count, loads):
    asked, before = [], set(threading.enumerate())
    monkeypatch.setattr(runner, "_MANY_DEBATES", 2)
    monkeypatch.setattr("counterpoint.nodes.run.embedder", lambda _: SimpleNamespace(embed=asked.append))
    batch(texts(count), models=ScriptedModel())
    for thread in set(threading.enumerate()) - before:
        if "_load_embedder" in thread.name:
            thread.join()
    assert asked == loads
