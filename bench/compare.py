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
    against,
    children,
    dollars,
    longest_chain,
    peak_megabytes,
    print_table,
    total,
)
from prose import proposal

PEERS = {"CrewAI": "crew", "AutoGen": "autogen_team", "Bare loop": "bare_loop"}
CHAIN_TARGET, CPU_TARGET = 1.05, 0.25
REPLY_TOKENS = 288


@dataclass(frozen=True)
class Case:
    title: str
    preset: str
    scenario: str
    ends: tuple[int, str]
    wall_target: float
    cost_target: float | None = None
    turn_order: str = "alternating"


CASES = [
    Case("No objection", "fast", "no objection", (1, "consensus"), 0.32, 0.65),
    Case("No objection", "balanced", "no objection", (1, "consensus"), 0.32, 0.95),
    Case("Settled in round 2", "fast", "settled", (2, "consensus"), 0.60, 1.00),
    Case("Settled in round 2", "balanced", "settled", (2, "consensus"), 0.60, 1.35),
    Case("Three rounds, alternating", "balanced", "three rounds", (3, "max_rounds"), 0.90),
    Case("Three rounds, simultaneous", "balanced", "three rounds", (3, "max_rounds"), 0.60, None, "simultaneous"),
]
# A process for each, so that all take about as long as a peer. The first case of each is its cold start.
LANES = {
    "Counterpoint, `fast`": [CASES[2], CASES[0]],
    "Counterpoint, `balanced`": [CASES[4], CASES[1]],
    "": [CASES[5], CASES[3]],
}

Runs = dict[tuple[Case | str, int], list[Json]]
"""By case or peer, and by the length of the judges' replies in turns."""


def hold(contender: Contender, who: Case | str, number: int, time_scale: float, judges_factor: int = 1) -> Json:
    """One debate, on a text that nobody has embedded or cached yet. It must go as its scenario says."""
    text = proposal(number, PROPOSAL_BYTES)
    pace: Json = {"time_scale": time_scale, "reply_tokens": REPLY_TOKENS, "judges_factor": judges_factor}
    if isinstance(who, str):
        run = contender.debate(text, **pace)
        found, wanted = len(run["calls"]), 7
    else:
        run = contender.debate(
            text, {"preset": who.preset, "turn_order": who.turn_order}, scenario=who.scenario, **pace
        )
        record = run["outcome"]
        compared = any(novelty["pairs"] for novelty in record["novelty"])
        found = (record["rounds"], record["stop_reason"], record["warnings"], compared)
        wanted = (*who.ends, [], who.scenario == "three rounds")
    lengths = {call["written"] / (judges_factor if call["role"] == "judge" else 1) for call in run["calls"]}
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
        peer = (PEERS[name], HERE.parent / ".venv-peers/bin/python") if name in PEERS else ("ours",)
        contenders[name] = Contender(bench, *peer)
        cold[name] = hold(contenders[name], lane[0], 0, 0)
        for who in lane:
            hold(contenders[name], who, 1, 0)

    def work(name: str) -> None:
        for number, factor in enumerate([1] * repeats + ([] if name in PEERS else [2]), 2):
            for who in lanes[name]:
                runs[who, factor].append(hold(contenders[name], who, number, time_scale, factor))

    with ThreadPoolExecutor(len(lanes)) as pool:
        started = []
        for name in lanes:
            started.append(pool.submit(work, name))
            time.sleep(0.8 * time_scale)  # Every call takes as long, so lanes that start apart wake apart.
        for lane in started:
            lane.result()
    return runs, [_footprint(name, contenders[name], cold[name]) for name in lanes if name]


def _footprint(name: str, contender: Contender, cold: Json) -> list[str]:
    embedder = sum(map(peak_megabytes, children(contender.pid)))
    return [
        name,
        f"{cold['calls'][0]['arrived'] - contender.started:.1f}",
        f"{cold['finished'] - contender.started:.1f}",
        f"{peak_megabytes(contender.pid):.0f}" + (f" + {embedder:,.0f} for the embedder" if embedder else ""),
    ]


def report(runs: Runs) -> None:
    def middle(who: Case | str, figure: str | Callable[[list[Json]], float], factor: int = 1) -> float:
        return median(run[figure] if isinstance(figure, str) else figure(run["calls"]) for run in runs[who, factor])

    def usage(who: Case | str) -> list[str]:
        sent, cached = (middle(who, lambda calls, key=key: total(calls, key)) for key in ("prompt_tokens", "cached"))
        return [
            who if isinstance(who, str) else f"{who.title}, `{who.preset}`",
            f"{middle(who, len):.0f}",
            f"{middle(who, 'wall'):.1f}",
            f"{sent:,.0f} ({cached:,.0f})",
            f"{100 * middle(who, dollars):.2f}",
            f"{1000 * middle(who, 'cpu'):.0f}",
            "" if isinstance(who, str) else f"{1000 * middle(who, 'embedding'):.0f}",
        ]

    wall, cost = (min(middle(peer, figure) for peer in PEERS) for figure in ("wall", dollars))

    def ratios(case: Case, factor: int) -> list[str]:
        chain = middle(case, lambda calls: longest_chain(calls, case.turn_order == "simultaneous"), factor)
        own, has_targets = middle(case, "wall", factor), factor == 1
        return [
            f"{case.title}, `{case.preset}`",
            against(own / wall, case.wall_target if has_targets else None),
            against(middle(case, dollars, factor) / cost, case.cost_target if has_targets else None, 3),
            against(own / chain, CHAIN_TARGET, 3),
            *([against(middle(case, "cpu") / middle("CrewAI", "cpu"), CPU_TARGET)] if has_targets else []),
        ]

    head = ["Wall / fastest peer", "Cost / cheapest peer", "Wall / longest chain"]
    print_table(["Scenario", *head, "CPU / CrewAI"], (ratios(case, 1) for case in CASES))
    print_table(["Our judges' replies twice as long", *head], (ratios(case, 2) for case in CASES))
    head = ["One debate", "Calls", "Wall, s", "Prompt tokens (cached)", "Cost, cents", "CPU, ms", "Embedder's CPU, ms"]
    print_table(head, map(usage, [*PEERS, *CASES]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="debates that each figure is the median of")
    parser.add_argument("--time-scale", type=float, default=1, help="below 1, a faster server, for trying things")
    options = parser.parse_args()
    with Bench() as bench:
        runs, footprints = measure(bench, options.repeats, options.time_scale)
        report(runs)
        print_table(
            ["From cold", "First request, s", "First decision, instant server, s", "Peak memory, MB"], footprints
        )
        print(f"\n{bench.machine()}")


if __name__ == "__main__":
    main()
