"""What takes real Postgres, Redis and workers. `make test-cluster` runs it; its name keeps it out of plain pytest."""

import json
import lzma
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from launcher import running
from scripts import PROPOSAL
from servers import ROOT, TOKENS, TOKENS_SETTING, server_environment, wait_until

DEBATES, SLOTS_PER_WORKER = 40, 10


def test_forty_debates_survive_a_killed_worker(served, url, model, ann, spawn, tmp_path):
    def about(received):
        return re.search(r"Shop (\d+)\.", received.prompt)[1], received.task.splitlines()[0]

    killed, cut_short = threading.Event(), []

    def hold_round_two(received):
        if "This is round 2" in received.task and not killed.is_set():
            cut_short.append(about(received))
            killed.wait(120)

    model.intercept = hold_round_two
    rows = [{"id": n, "proposal": f"{PROPOSAL}\n- Shop {n}."} for n in range(DEBATES)]
    (source := tmp_path / "in.json").write_text(json.dumps(rows))
    client = spawn("batch", source, "--out", tmp_path / "out", "--concurrency", DEBATES, "--server", url)
    # Both workers are full, each debate is past its openings, and the other half are queued.
    wait_until(lambda: len(cut_short) == 2 * SLOTS_PER_WORKER)
    (victim := served.workers[0]).kill()
    wait_until(lambda: victim not in served.workers)
    killed.set()

    _, progress = client.communicate(timeout=240)
    assert client.returncode == 0, progress
    records = [json.loads(line) for line in (tmp_path / "out/results.jsonl").read_text().splitlines()]
    assert sorted(int(record["source_id"]) for record in records) == list(range(DEBATES))
    assert len({record["id"] for record in records}) == DEBATES
    for record in records:
        assert record["decision"]["verdict"] == "NEEDS_REVISION"
        turns = [(turn["round"], turn["speaker"]) for turn in record["transcript"]]
        assert turns == [(1, "advocate"), (1, "critic"), (2, "advocate")]
    threads = ann.threads.search(limit=100)
    assert [[run["status"] for run in ann.runs.list(one["thread_id"])] for one in threads] == [["success"]] * DEBATES
    repeated = Counter(map(about, model.received)) - Counter(set(map(about, model.received)))
    assert repeated.total() == SLOTS_PER_WORKER
    assert set(repeated) <= set(cut_short)
    assert len(served.workers) == 2  # it was replaced


def test_a_run_that_lost_its_worker_does_not_spend_its_share_twice(served, cli, ask, url, model, proposal):
    killed = threading.Event()
    model.intercept = lambda received: killed.wait(120) and None
    (source := proposal.with_suffix(".json")).write_text(json.dumps([{"proposal": proposal.read_text()}]))
    cap = ask("review", proposal, "--estimate")["cost"][1]  # too little for a second share
    command = ("batch", source, "--out", proposal.with_name("out"), "--json", "--server", url, "--max-cost", cap)
    with ThreadPoolExecutor() as pool:
        batch = pool.submit(cli, *command)
        wait_until(lambda: len(model.received) == 2)
        for worker in served.workers:
            worker.kill()
        killed.set()
    assert (json.loads(batch.result().stdout)["not_started"], len(model.received)) == (1, 2)


@pytest.fixture
def data():
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o711)
        yield folder


@pytest.mark.parametrize(
    ("toml", "tokens", "said"), [('model = "house"', "", "needs tokens"), ("", TOKENS_SETTING, "needs a model")]
)
def test_the_launcher_needs_tokens_and_a_model(model, data, toml, tokens, said):
    environment = server_environment(data, model.url, toml, COUNTERPOINT_TOKENS=tokens)
    command = [sys.executable, "-m", "apps.serve", "--check"]
    refused = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120)
    assert (refused.returncode, said in refused.stderr) == (2, True)


def test_a_server_of_version_0_1_is_upgraded_keeps_to_loopback_and_stops_everything(cli, model, data, monkeypatch):
    """The dump is of one server, on which f7aa350 and then 9313cac held these debates from the command line."""
    rejected, paused, bobs = "d8d76233ac3d", "d78c9f685dfb", "d942c564248c"  # shop 1; shop 2; shop 1 for Bob
    row, approved, failed = "d5df761eb14a", "d24dbcbe6256", "d46bd185f3d4"  # a table's row; shop 1, twice more
    monkeypatch.syspath_prepend(ROOT)
    from apps.serve.services import postgres

    with postgres(data, 10) as address, psycopg.connect(address) as connection:
        connection.execute(lzma.decompress(Path(__file__).with_name("released_server.sql.xz").read_bytes()))
    toml = 'model = "house"\npreset = "fast"\nembedder = "off"'
    with running(data, server_environment(data, model.url, toml, COUNTERPOINT_TOKENS=TOKENS_SETTING)) as server:

        def ask(*args, user="ann"):
            monkeypatch.setenv("COUNTERPOINT_TOKEN", TOKENS[user])
            result = cli(*args, "--json", "--server", server.url)
            assert result.exit_code == 0, result.stderr
            return json.loads(result.stdout)

        def signed(record):
            return [(one["verdict"], one["by"], one["saw"]) for one in record["human_decisions"]]

        listed = {entry["id"]: entry["status"] for entry in ask("list")}
        assert listed == {paused: "waiting", row: "decided", approved: "decided", failed: "failed"}
        lans = [("REJECTED", "Lan", "NEEDS_REVISION")]
        assert signed(ask("show", rejected)) == signed(ask("show", approved)) == lans
        assert approved in [entry["id"] for entry in ask("list", "--pending")]
        assert signed(ask("show", bobs, user="bob")) == []
        assert signed(ask("decide", paused, "approve")) == [("APPROVED", "ann", "NEEDS_REVISION")]

        (proposal := data / "proposal.md").write_text(f"{PROPOSAL}\n- Shop 1.")
        assert signed(ask("review", proposal)) == lans
        assert ask("show", approved)["decision"]["verdict"] == "APPROVED"
        text = "Buy a van for $9,000. It pays back in a year.\nIt carries stock.\nIt saves hire.\nIt is used."
        (table := data / "rows.csv").write_text(f'Proposal,Email\n"{text}",lan@example.com\n')
        ask("batch", table, "--exclude", "Email", "--out", data / "out")
        assert signed(json.loads((data / "out/results.jsonl").read_text())) == [("APPROVED", "Minh", "NEEDS_REVISION")]

        started = server.launcher.children(recursive=True)
        listening = {one.laddr.ip for child in started for one in child.net_connections() if one.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
    assert server.launcher.returncode == 0
    wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in started))
