"""What takes real Postgres, Redis and workers. `make test-cluster` runs it; its name keeps it out of plain pytest."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

import httpx
import psutil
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
    os.kill(served.workers[0].pid, signal.SIGKILL)
    served.workers[0].wait()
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


def test_the_launcher_needs_tokens_keeps_to_loopback_and_stops_everything(model):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o711)
        command = [sys.executable, "-m", "apps.serve", "--workers", "1", "--port", "0", "--data", folder]
        environment = server_environment(folder, model.url, 'model = "house"')
        refused = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120)
        assert (refused.returncode, "COUNTERPOINT_TOKENS" in refused.stderr) == (2, True)

        environment["COUNTERPOINT_TOKENS"] = TOKENS_SETTING
        with psutil.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as launcher:
            try:
                url = re.search(r"http://[\d.:]+\d", launcher.stdout.readline())[0]
                started = launcher.children()
                listening = [one for child in started for one in child.net_connections() if one.status == "LISTEN"]
                assert [one.laddr.ip for one in listening] == ["127.0.0.1"] * 3
                (worker,) = [child for child in started if "apps.serve.worker" in child.cmdline()]
                worker.kill()
                headers = {"Authorization": f"Bearer {TOKENS['ann']}"}
                assert httpx.post(f"{url}/threads", json={}, headers=headers, timeout=120, trust_env=False).is_success
                started = launcher.children(recursive=True)
            finally:
                launcher.send_signal(signal.SIGINT)
        assert launcher.returncode == 0
        assert [child for child in started if child.is_running()] == []
        assert "database system is shut down" in (folder / "postgres.log").read_text()


def test_a_worker_without_tokens_admits_nobody(served, url):
    for worker in served.workers:
        worker.kill()
        worker.wait()
    del served.environment["COUNTERPOINT_TOKENS"]
    served.add_worker()
    for headers in ({}, {"Authorization": f"Bearer {TOKENS['ann']}"}):
        assert httpx.post(f"{url}/threads", json={}, headers=headers, trust_env=False).status_code == 401
