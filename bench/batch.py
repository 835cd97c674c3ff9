"""`counterpoint batch` against the ideal schedule, and how its time and memory grow with ten times the proposals."""

import argparse
import csv
import heapq
import json
import sys
import time
from collections import Counter
from pathlib import Path

from harness import (
    PROPOSAL_BYTES,
    Bench,
    Json,
    cpu_seconds,
    dollars,
    longest_chain,
    peak_megabytes,
    print_table,
)
from prose import proposal
from replies import MIX

CONCURRENCY = 20
REPLY_TOKENS = 150
"""Shorter than in compare.py, so that 800 debates take minutes. It makes our own time count for more."""
_ROUNDS = {"no objection": 1, "conceded": 2, "three rounds": 3}


def ideal_schedule(chains: list[float]) -> float:
    """Each debate starts, in the file's order, the moment that a place is free, and only its calls take time."""
    places = [0.0] * CONCURRENCY
    for chain in chains:
        heapq.heapreplace(places, places[0] + chain)
    return max(places)


def measure(bench: Bench, count: int, time_scale: float) -> Json:
    source, out = bench.folder / f"{count}.csv", bench.folder / f"out-{count}"
    with source.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "proposal"), *((n, proposal(n, PROPOSAL_BYTES)) for n in range(count))])
    bench.plan("bench", scenario="mix", reply_tokens=REPLY_TOKENS, time_scale=time_scale)
    command = [Path(sys.executable).with_name("counterpoint"), "batch", source, "--out", out, "--model", "bench"]
    began, seen = time.perf_counter(), Counter[str]()
    with (log := out.with_suffix(".log")).open("w") as progress:
        process = bench.start([*command, f"--concurrency={CONCURRENCY}"], progress, COUNTERPOINT_HOME=f"{out}-home")
    while process.poll() is None:
        seen |= {"memory": peak_megabytes(process.pid), "cpu": cpu_seconds(process.pid)}
        time.sleep(0.2)
    wall, calls = time.perf_counter() - began, bench.calls("bench")
    if process.returncode:
        raise SystemExit(f"The batch of {count} ended with code {process.returncode}:\n{log.read_text()[-2000:]}")
    _check(out, count)
    checks, calls = ([call for call in calls if (call["role"] == "clash") is wanted] for wanted in (True, False))
    chains = [longest_chain(call for call in calls if call["proposal"] == n) for n in range(count)]
    return {**seen, "count": count, "wall": wall, "chains": chains, "check": dollars(checks) / dollars(calls)}


def _check(out: Path, count: int) -> None:
    records = map(json.loads, (out / "results.jsonl").read_text("utf-8").splitlines())
    held = {int(record["source_id"]): (record["rounds"], record["warnings"]) for record in records}
    if astray := {n: held.get(n) for n in range(count) if held.get(n) != (_ROUNDS[MIX[n % len(MIX)]], [])}:
        raise SystemExit(f"These debates did not go as scripted: {astray}")
    if len(list(out.glob("reports/*.html"))) != count:
        raise SystemExit("Some reports were not written.")


def _row(run: Json) -> list[object]:
    ideal, count = ideal_schedule(run["chains"]), run["count"]
    return [
        count,
        f"{run['wall']:.1f}",
        f"{ideal:.1f}",
        f"{run['wall'] / ideal:.2f}",
        f"{run['wall'] / (sum(run['chains']) / CONCURRENCY):.2f}",
        f"{run['cpu']:.0f}",
        f"{run['memory']:.0f}",
        f"{run['check']:.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proposals", type=int, default=80, help="in the smaller batch")
    parser.add_argument("--time-scale", type=float, default=1, help="below 1, a faster server, for trying things")
    options = parser.parse_args()
    with Bench() as bench:
        small, large = (measure(bench, options.proposals * times, options.time_scale) for times in (1, 10))
        head = ["Proposals", "Wall, s", "Ideal schedule, s", "Wall / ideal", "Wall / no place ever idle"]
        print_table(
            [*head, "CPU, s", "Peak memory, MB", "Check for clashes / debates' cost"], map(_row, (small, large))
        )
        growth = 1000 * (large["memory"] - small["memory"]) / (9 * small["count"])
        print(f"\nTen times the proposals take {large['wall'] / small['wall']:.1f} times as long.")
        print(f"Memory grows by {growth:.0f} KB a proposal.")
        print(f"Preset balanced. In every ten debates: {dict(Counter(MIX))}.\n{bench.machine()}")


if __name__ == "__main__":
    main()
