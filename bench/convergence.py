"""What the embedder costs: its load, the delay that this puts on other debates, a check, and its memory.

python bench/convergence.py [EMBEDDER]
"""

import json
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import peak_megabytes

from counterpoint.debate.settings import DEFAULT_EMBEDDER
from counterpoint.evidence.embedder import embedder
from counterpoint.evidence.repeats import find_repeats

CASES = Path(__file__).parents[1] / "tests" / "support" / "close-repeats.jsonl"
TICK_SECONDS = 0.005


def main(name: str) -> None:
    model, delays = embedder(name), list[float]()
    start, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(model.embed, ["Loaded?"])
        while not loading.done():
            before = time.perf_counter()
            time.sleep(TICK_SECONDS)
            delays.append(time.perf_counter() - before - TICK_SECONDS)
        loading.result()
    print(f"Load: {time.perf_counter() - start:.1f} s ({time.process_time() - cpu:.1f} s of CPU)")
    print(f"Another thread waits: median {statistics.median(delays) * 1000:.0f} ms, most {max(delays):.2f} s")

    cases = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
    checks: list[float] = []
    for topic in dict.fromkeys(case["topic"] for case in cases):
        own = [case for case in cases if case["topic"] == topic]
        latest = [case["latest"][0] for case in own if case["kind"] in {"maintained", "near_miss"}]
        start = time.process_time()
        find_repeats(model, topic, own[0]["earlier"], latest)
        checks.append(time.process_time() - start)
    print(f"Check of 8 texts against 4, none cached: median {statistics.median(checks):.2f} s of CPU")
    print(f"Peak memory: {peak_megabytes(os.getpid()):.0f} MB. Load average {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else DEFAULT_EMBEDDER)
