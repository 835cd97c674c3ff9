"""What the embedder costs: its load, a check, its memory, and the delay that it puts on this process.

python bench/convergence.py [EMBEDDER]
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from counterpoint.debate.settings import DEFAULT_EMBEDDER
from counterpoint.evidence.embedder import embedder
from counterpoint.evidence.repeats import find_repeats

CASES = Path(__file__).parents[1] / "tests" / "support" / "close-repeats.jsonl"


def seconds_to_run(script: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"from counterpoint.evidence.embedder import embedder; {script}"], check=True)
    return time.perf_counter() - start


def main(name: str) -> None:
    idle = seconds_to_run("import time; time.sleep(1)")
    loading = seconds_to_run(f"import time; embedder({name!r}).warm(); time.sleep(1)")
    print(f"A process that ends during the load takes {loading / idle:.2f} times as long as one with no embedder")

    start, longest = time.perf_counter(), 0.0
    model = embedder(name)
    model.warm()
    while not model.ready and time.perf_counter() - start < 120:
        before = time.perf_counter()
        time.sleep(0.005)
        longest = max(longest, time.perf_counter() - before - 0.005)
    model.embed(["Loaded?"])
    print(f"Load: {time.perf_counter() - start:.1f} s, holding up this process for at most {longest * 1000:.0f} ms")

    cases = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
    checks: list[float] = []
    for topic in dict.fromkeys(case["topic"] for case in cases):
        own = [case for case in cases if case["topic"] == topic]
        latest = [case["latest"][0] for case in own if case["kind"] in {"maintained", "near_miss"}]
        start = time.perf_counter()
        find_repeats(model, topic, own[0]["earlier"], latest)
        checks.append(time.perf_counter() - start)
    print(
        f"Check of 8 texts against 4, none cached: median {statistics.median(checks):.2f} s, most {max(checks):.2f} s"
    )

    passages = [f"{number}. {' '.join(cases[number % 40]['earlier'])}" for number in range(200)]
    start = time.perf_counter()
    model.embed(passages)
    print(f"Passages: {sum(map(len, passages)) / 1000 / (time.perf_counter() - start):.0f} KB/s")

    for children in Path("/proc/self/task").glob("*/children"):  # Linux only.
        for child in children.read_text().split():
            peak = Path(f"/proc/{child}/status").read_text().split("VmHWM:")[1].split()[0]
            print(f"Worker's peak memory: {int(peak) / 1024:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else DEFAULT_EMBEDDER)
