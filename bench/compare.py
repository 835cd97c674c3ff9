"""Counterpoint beside CrewAI, AutoGen and a bare `openai` loop: time, cost, CPU, cold start and memory."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median

from harness import (
    HERE,
    PROPOSAL_BYTES,
    Bench,
    Contender,
    Json,
    cpu_seconds,
    dollars,
    longest_chain,
    peak_megabytes,
    print_table,
    total,
)
from prose import proposal

PEERS = {"CrewAI": "crew", "AutoGen": "autogen_team", "Bare loop": "bare_loop"}
MODEL = "gpt-6.2-sol"
REPLY_TOKENS = 288


@dataclass(frozen=True)
class Case:
    title: str
    scenario: str
    ends: tuple[int, str, int]
    """Its rounds, its reason to stop and its calls."""


CASES = [
    Case("No objection", "no objection", (1, "consensus", 3)),
    Case("A conceded objection", "conceded", (2, "consensus", 4)),
    Case("The same as a close call, with a second judge", "close", (2, "consensus", 5)),
    Case("Argued for three rounds", "three rounds", (3, "max_rounds", 7)),
]
# A process for each, so that all take about as long as a peer. The first case of each is its cold start.
LANES = {
    "Counterpoint, a conceded objection": [CASES[1], CASES[2]],
    "Counterpoint, three rounds": [CASES[3]],
    "": [CASES[0]],
}

Runs = dict[tuple[Case | str, int], list[Json]]
"""By case or peer, and by the length of the judges' replies in turns."""


def hold(contender: Contender, who: Case | str, number: int, time_scale: float, judges_factor: int = 1) -> Json:
    """One debate, on a text that nobody has embedded or cached yet. It must go as its scenario says."""
    text = proposal(number, PROPOSAL_BYTES)
    pace: Json = {"time_scale": time_scale, "reply_tokens": REPLY_TOKENS, "judges_factor": judges_factor}
    if isinstance(who, str):
        run = contender.debate(text, mark_after=text.strip(), **pace)
        found, wanted = len(run["calls"]), 7
    else:
        run = contender.debate(text, scenario=who.scenario, **pace)
        record = run["outcome"]
        compared = any(novelty["pairs"] for novelty in record["novelty"])
        found = (record["rounds"], record["stop_reason"], len(run["calls"]), record["warnings"], compared)
        wanted = (*who.ends, [], who.scenario == "three rounds")
    # A judge with many points to rule on needs more for its JSON alone, and is timed and billed for it.
    lengths = {call["written"] for call in run["calls"] if call["role"] != "judge"}
    if found != wanted or lengths != {REPLY_TOKENS}:
        raise SystemExit(f"{who} gave {found} for {wanted}, with replies of {lengths} tokens.")
    return run


def measure(bench: Bench, repeats: int, time_scale: float) -> tuple[Runs, list[list[str]]]:
    lanes: dict[str, list[Case] | list[str]] = {**{name: [name] for name in PEERS}, **LANES}
    contenders, cold, runs = (
        dict[str, Contender](),
        dict[str, Json](),
        defaultdict[tuple[Case | str, int], list[Json]](list),
    )
    for name, lane in lanes.items():  # One at a time, since starting is all CPU.
        if name in PEERS:
            contenders[name] = Contender(bench, PEERS[name], HERE.parent / ".venv-peers/bin/python")
        else:
            contenders[name] = Contender(bench, "ours", like=MODEL)
        cold[name] = hold(contenders[name], lane[0], 0, 0) | {"cpu": cpu_seconds(contenders[name].pid)}
        for place, who in enumerate(lane):
            hold(contenders[name], who, 100 * place + 1, 0)

    def work(name: str) -> None:
        for number, factor in enumerate([1] * repeats + ([] if name in PEERS else [2]), 2):
            for place, who in enumerate(lanes[name]):
                runs[who, factor].append(hold(contenders[name], who, 100 * place + number, time_scale, factor))

    with ThreadPoolExecutor(len(lanes)) as pool:
        started = []
        for name in lanes:
            started.append(pool.submit(work, name))
            time.sleep(0.8 * time_scale)  # Every call takes as long, so lanes that start apart wake apart.
        for lane in started:
            lane.result()
    return runs, [_footprint(name, contenders[name], cold[name]) for name in lanes if name]


def _footprint(name: str, contender: Contender, cold: Json) -> list[str]:
    return [name, f"{cold['cpu']:.1f}", f"{peak_megabytes(contender.pid):.0f}"]


def report(runs: Runs) -> None:
    def middle(who: Case | str, figure: str | Callable[[list[Json]], float], factor: int = 1) -> float:
        return median(run[figure] if isinstance(figure, str) else figure(run["calls"]) for run in runs[who, factor])

    def cold_dollars(calls: list[Json]) -> float:
        return dollars(calls, cold=True)

    def usage(who: Case | str) -> list[str]:
        keys = ("prompt_tokens", "cached", "cache_writes", "written")
        return [
            who if isinstance(who, str) else who.title,
            f"{middle(who, len):.0f}",
            f"{middle(who, 'wall'):.1f}",
            *(f"{middle(who, lambda calls, key=key: total(calls, key)):,.0f}" for key in keys),
            f"{100 * middle(who, dollars):.2f}",
            f"{1000 * middle(who, 'cpu'):.0f}",
        ]

    def ratios(case: Case, factor: int) -> list[str]:
        chain = middle(case, longest_chain, factor)
        figures = ("wall", dollars, cold_dollars)
        to_best = (middle(case, figure, factor) / min(middle(peer, figure) for peer in PEERS) for figure in figures)
        return [case.title, *(f"{ratio:.2f}" for ratio in to_best), f"{middle(case, 'wall', factor) / chain:.3f}"]

    head = ["Wall / fastest peer", "Cost / cheapest peer", "The same, cache cold", "Wall / longest chain"]
    print_table(["Default settings", *head], (ratios(case, 1) for case in CASES))
    print_table(["Our judges' replies twice as long", *head], (ratios(case, 2) for case in CASES))
    tokens = ["Prompt tokens", "Read from the cache", "Written to it", "Reply tokens"]
    print_table(["One debate", "Calls", "Wall, s", *tokens, "Cost, cents", "CPU, ms"], map(usage, [*PEERS, *CASES]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="debates that each figure is the median of")
    parser.add_argument("--time-scale", type=float, default=1, help="below 1, a faster server, for trying things")
    options = parser.parse_args()
    with Bench() as bench:
        runs, footprints = measure(bench, options.repeats, options.time_scale)
        report(runs)
        print_table(["A new process", "CPU to the first decision, s", "Peak memory, MB"], footprints)
        print(f"\n{bench.machine()}")


if __name__ == "__main__":
    main()
