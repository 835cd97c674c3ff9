"""Stored debates against a faulty server, with workers killed at random moments.

    python bench/soak.py [--debates 500] [--seed 1]

The replies are scripted, so this shows what is lost or repeated, and nothing about the quality of a decision.
The seed fixes each request's faults and the number of requests between kills. Needs Linux.
"""

import argparse
import gc
import json
import multiprocessing
import os
import random
import re
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from counterpoint.runs import BatchResult, batch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from loopback import HANG_UP, Loopback, Received, Response, completion, error
from scripts import PROPOSAL, move, point, settled, turn

SETTINGS = {"model": "m", "max_rounds": 2, "judges": 2, "timeout": 5}
FAULTY_SHARE, DOOMED_EVERY, WORKERS, HANG_SECONDS, MOST_GROWTH = 0.2, 50, 2, 120, 0.05
OBJECTION = turn(point("No owner is named.", "condition"))
SCRIPTS = [
    settled(turns={}),
    settled(),
    settled(rulings={"O1": "fatal"}),
    settled(rulings={"O1": ["rework", "note"]}),
    settled(turns={"advocate": [{}, turn(move("rebut", "O1"))], "critic": [OBJECTION]}, rulings={"O1": "condition"}),
]
# By the words that an error must use for it.
FAULTS = {
    "answered 429": lambda _: error(429, "Slow down.", {"Retry-After": "0"}),
    "answered 503": lambda _: error(503, "Busy."),
    "dropped the connection": lambda _: HANG_UP,
    "did not answer in time": lambda _: time.sleep(SETTINGS["timeout"] + 2) or HANG_UP,
    "Log in": lambda _: Response("<html>Log in</html>"),
    "no choices": lambda _: Response({"choices": []}),
    "Upstream failed": lambda _: error(200, "Upstream failed."),
    "prose": lambda received: completion(received, "APPROVED, with no objections."),
    "empty": lambda received: completion(received, None, reasoning_content='{"points": []}'),
    "cut off": lambda received: completion(received, '{"points": [], "rulings": [', "length"),
    "refused": lambda received: completion(received, None, refusal="No."),
}
PASSING = [cause for cause in FAULTS if cause != "refused"]


class Adversary:
    """Serves the faults, and notices a request whose reply is known to be stored. A key is (debate, speaker, round)."""

    def __init__(self, seed: int, faulty: bool) -> None:
        self.seed, self.faulty, self.lock = seed, faulty, threading.Lock()
        self.asked, self.served = Counter(), Counter()
        self.last_fault, self.journalled, self.decided, self.repeated = {}, set(), set(), []

    def __call__(self, received: Received) -> object:
        if received.task.startswith("You are the clash checker"):  # It is no debate's call, though it names them.
            return completion(received, '{"clashes": []}')
        number = int(re.search(r"Proposal (\d+)", received.prompt)[1])
        speaker = re.match(r"You are (judge \d+|the \w+)(?:.*?round (\d+))?|", received.task)
        key = (number, speaker[1], speaker[2])
        with self.lock:
            self.asked[key] += 1
            if key in self.journalled or number in self.decided:
                self.repeated.append(key)
            dice = random.Random(f"{self.seed} {key} {self.asked[key]}")
            fault = dice.choice(PASSING) if self.faulty and dice.random() < FAULTY_SHARE else None
            if self.faulty and number % DOOMED_EVERY == 7 and key[1] == "judge 2":
                fault = "refused"
            self.last_fault[key] = fault
            self.served[fault] += 1
        if fault:
            return FAULTS[fault](received)
        # The last line tells which request a reply in the journal answered.
        return completion(received, f"{SCRIPTS[number % len(SCRIPTS)].reply_to(received.prompt)}\n{json.dumps(key)}")

    def read_store(self, home: Path) -> None:
        with closing(sqlite3.connect(home / "debates.sqlite", timeout=30)) as store:
            replies = store.execute("SELECT reply FROM attempts WHERE reply IS NOT NULL").fetchall()
            titles = store.execute("SELECT title FROM debates WHERE verdict IS NOT NULL").fetchall()
        with self.lock:
            self.journalled |= {tuple(json.loads(reply.splitlines()[-1])) for (reply,) in replies}
            self.decided |= {int(re.search(r"\d+", title)[0]) for (title,) in titles}

    def is_true_cause(self, number: int, message: str) -> bool:
        return any(key[0] == number and fault and fault in message for key, fault in self.last_fault.items())


def work(url: str, home: Path, numbers: range, out: Path) -> None:
    """The command that is run, killed and run again. It writes a line for each debate."""
    os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="none", COUNTERPOINT_CONFIG=os.fspath(home / "empty.toml"))
    with out.open("w", buffering=1) as lines:
        counter = iter(range(len(numbers)))

        def note(result: BatchResult) -> None:
            line: dict[str, Any] = {"number": numbers[int(result.source_id) - 1], "error": str(result.error)}
            if record := result.record:
                line["result"] = [record[part] for part in ("decision", "scorecard", "points", "stop_reason")]
            if next(counter) % 10 == 0:
                gc.collect()
            line["memory"] = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
            print(json.dumps(line), file=lines)

        proposals = [f"Proposal {number}\n\n{PROPOSAL}" for number in numbers]
        batch(proposals, context=SETTINGS, home=home, concurrency=16, on_result=note)


def run(adversary: Adversary, shares: list[range], kills: bool) -> tuple[list[dict[str, Any]], int]:
    """One worker for each share, all on one new store. Returns their last lives' lines, and the number of kills."""
    processes, dice, killed = multiprocessing.get_context("forkserver"), random.Random(adversary.seed), 0
    processes.set_forkserver_preload(["counterpoint.runs", "genai_prices.data", "openai.resources.chat"])
    with Loopback() as server, tempfile.TemporaryDirectory() as folder:
        server.intercept, home = adversary, Path(folder)
        (home / "empty.toml").touch()

        def start(index: int) -> Any:
            arguments = (server.url, home, shares[index], home / f"{index}.jsonl")
            (worker := processes.Process(target=work, args=arguments, daemon=True)).start()
            return worker

        workers, next_kill, seen, moved = [start(index) for index in range(len(shares))], 50, 0, time.monotonic()
        while alive := [index for index, worker in enumerate(workers) if worker.is_alive()]:
            time.sleep(dice.uniform(0, 0.05))
            server.received.clear()
            if (requests := sum(adversary.served.copy().values())) > seen:
                seen, moved = requests, time.monotonic()
            if time.monotonic() - moved > HANG_SECONDS:
                sys.exit(f"FAILED: no request for {HANG_SECONDS} s")
            if kills and requests >= next_kill:
                workers[index := dice.choice(alive)].kill()
                workers[index].join()
                adversary.read_store(home)
                workers[index], killed, next_kill = start(index), killed + 1, requests + dice.randint(20, 150)
        if any(worker.exitcode for worker in workers):
            sys.exit("FAILED: a worker crashed")
        return [json.loads(line) for file in home.glob("*.jsonl") for line in file.read_text().splitlines()], killed


def soak(title: str, seed: int, shares: list[range], kills: bool, expected: dict[int, Any]) -> tuple[bool, list[float]]:
    adversary = Adversary(seed, faulty=True)
    lines, killed = run(adversary, shares, kills)
    same = sum(line.get("result") == expected[line["number"] % len(SCRIPTS)] for line in lines)
    failed = [line for line in lines if "result" not in line]
    untrue = [line for line in failed if not adversary.is_true_cause(line["number"], line["error"])]
    total, requests = sum(map(len, shares)), adversary.served.total()
    print(f"{title}: {total} debates, {requests} requests, {1 - adversary.served[None] / requests:.1%} faulty")
    print(f"  decided as without faults: {same}; failed with the true cause: {len(failed) - len(untrue)}")
    print(f"  otherwise: {total - same - len(failed) + len(untrue)}", *(line["error"] for line in untrue), sep="\n    ")
    if kills:
        print(f"  kills: {killed}; replies found in the journal after one: {len(adversary.journalled)}")
        print(f"  stored calls repeated: {len(adversary.repeated)}", *adversary.repeated)
    passed = same + len(failed) - len(untrue) == total and not adversary.repeated
    return passed, [line["memory"] for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debates", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    lines, _ = run(Adversary(given.seed, faulty=False), [range(len(SCRIPTS))], kills=False)
    if errors := [line["error"] for line in lines if "result" not in line]:
        sys.exit(f"FAILED without any fault: {errors[0]}")
    expected = {line["number"]: line["result"] for line in lines}
    shares = [range(index, given.debates, WORKERS) for index in range(WORKERS)]
    survived, _ = soak(f"{WORKERS} workers, killed", given.seed, shares, True, expected)
    # A killed worker starts afresh, so a leak shows only in one that lives on.
    lasted, memory = soak("1 worker, left alone", given.seed, [range(given.debates)], False, expected)
    fifth = len(memory) // 5
    peaks = [max(memory[n * fifth : (n + 1) * fifth]) for n in range(5)]
    print(f"  most resident memory in each fifth, MB: {', '.join(f'{peak:.0f}' for peak in peaks)}")
    sys.exit(0 if survived and lasted and peaks[-1] <= peaks[1] * (1 + MOST_GROWTH) else "FAILED")


if __name__ == "__main__":
    main()
