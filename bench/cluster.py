"""Throughput of one worker and of two, against a model that takes a fixed time; and what a debate costs the servers.

Run it with `make bench-cluster`. The replies are scripted, so it says nothing about the quality of a decision.
"""

import argparse
import asyncio
import math
import os
import tempfile
import time
from pathlib import Path

import psutil
import psycopg
from launcher import Cluster, running
from loopback import Loopback
from scripts import move, point, turn
from servers import TOKENS, TOKENS_SETTING, server_environment

from counterpoint.apps.server.remote_runner import RemoteRunner
from counterpoint.graph import ScriptedModel

PROPOSAL = "\n\n".join(
    f"Shop {n} gets a campaign. " + "The plan holds if orders grow as before. " * 7 for n in range(15)
)
WORDS = "The figures do not bear this out as they stand. " * 6
SCRIPT = ScriptedModel(
    turns={
        "advocate": [
            turn(*(point(f"Strength {n}. {WORDS}") for n in range(3))),
            *[turn(*(move("rebut", f"O{n}", WORDS) for n in (1, 2, 3)))] * 2,
        ],
        "critic": [
            turn(*(point(f"Risk {n}. {WORDS}", "rework") for n in range(3))),
            *[turn(*(move("maintain", f"O{n}", WORDS) for n in (1, 2, 3)))] * 2,
        ],
    },
    rulings={"O1": "rework"},
)


def family(pid: int) -> list[psutil.Process]:
    return [process := psutil.Process(pid), *process.children(recursive=True)]


def cpu_seconds(cluster: Cluster) -> dict[str, float]:
    workers, used = {worker.pid for worker in cluster.workers}, {"workers": 0.0, "Postgres and Redis": 0.0}
    for child in cluster.launcher.children():
        kind = "workers" if child.pid in workers else "Postgres and Redis"
        used[kind] += sum(sum(process.cpu_times()[:4]) for process in family(child.pid))
    return used


def database_bytes(cluster: Cluster) -> int:
    with psycopg.connect(cluster.workers[0].environ()["DATABASE_URL"]) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]


async def hold(url: str, debates: int) -> list[dict]:
    runner, batch = RemoteRunner(url, {"stop_early": False}), time.time()
    return await asyncio.gather(*(runner.run({"proposal": f"{batch} {n}\n\n{PROPOSAL}"}) for n in range(debates)))


def measure(cluster: Cluster, model: Loopback, options: argparse.Namespace) -> float:
    model.intercept = lambda _: time.sleep(0.3)
    asyncio.run(hold(cluster.url, 1))  # waits for the start
    asyncio.run(hold(cluster.url, options.jobs * len(cluster.workers)))  # warms every worker
    model.intercept = lambda _: time.sleep(options.latency)
    cpu, stored, began = cpu_seconds(cluster), database_bytes(cluster), time.monotonic()
    records = asyncio.run(hold(cluster.url, debates := options.debates))
    seconds = time.monotonic() - began
    used = ", ".join(f"{kind} {(now - cpu[kind]) / debates:.2f} s" for kind, now in cpu_seconds(cluster).items())
    memory = [sum(process.memory_info().rss for process in family(one.pid)) >> 20 for one in cluster.workers]
    usage = records[0]["usage"]
    print(f"{len(cluster.workers)} x {options.jobs} slots: {debates} debates in {seconds:.1f} s")
    steps = records[0]["transcript"][-1]["step"] + 1  # the judges take one more
    waves = math.ceil(debates / (len(cluster.workers) * options.jobs))
    print(f"  The model's latency alone accounts for {waves * steps * options.latency:.0f} s")
    print(f"  {60 * debates / seconds:.1f} a minute, at a load average of {os.getloadavg()[0]:.1f}")
    print(f"  A debate: {usage['calls']} calls, {usage['prompt_tokens']} + {usage['completion_tokens']} tokens")
    print(f"  CPU a debate: {used}. Database: {(database_bytes(cluster) - stored) // debates >> 10} KB a debate")
    print(f"  Resident MB by worker: {memory}. Warnings: {records[0]['warnings']}", flush=True)
    return debates / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debates", type=int, default=16)
    parser.add_argument("--jobs", type=int, default=4, help="debates at a time in each worker")
    parser.add_argument("--latency", type=float, default=6, help="seconds for each call")
    options = parser.parse_args()
    os.environ["COUNTERPOINT_TOKEN"] = TOKENS["ann"]
    with tempfile.TemporaryDirectory() as name, Loopback() as model:
        (folder := Path(name)).chmod(0o711)
        model.script = SCRIPT
        environment = server_environment(folder, model.url, 'model = "bench"', COUNTERPOINT_TOKENS=TOKENS_SETTING)
        rates = []
        for workers in (1, 2):
            with running(folder, environment, workers, options.jobs) as cluster:
                rates.append(measure(cluster, model, options))
        print(f"Two workers over one: {rates[1] / rates[0]:.2f}")


if __name__ == "__main__":
    main()
