"""What a library costs: indexing, opening and searching, at 1 MB and at 10 MB.

python bench/library.py [--megabytes 1 10] [--embed-all]

Embedding 10 MB takes long, so the model's pace is measured on a sample, and the large libraries are given random
vectors of the same size. Queries always go through the model. --embed-all embeds everything with it.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from harness import Json, peak_megabytes, print_table
from prose import proposal, sentence

from counterpoint.debate.settings import DEFAULT_EMBEDDER
from counterpoint.evidence import open_library
from counterpoint.evidence.embedder import Vectors, embedder

FILE_BYTES = 25_000
SAMPLE_MEGABYTES = (0.05, 0.2)
QUERIES = 30
DIMENSIONS = 384


class RandomPassageVectors:
    """The model for queries, and random vectors for passages."""

    name = "random"

    def embed(self, texts: Sequence[str], *, passages: bool = False) -> Vectors:
        if not passages:
            return embedder(DEFAULT_EMBEDDER).embed(texts)
        return np.random.default_rng().standard_normal((len(texts), DIMENSIONS), np.float32)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Wall and CPU seconds."""
    wall_before, cpu_before = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall_before, time.process_time() - cpu_before


def measure(stage: str, folder: str, vectors: str) -> Json:
    """One stage, in a process that has done nothing else."""
    model = embedder(DEFAULT_EMBEDDER) if vectors == "model" else RandomPassageVectors()
    if stage == "index" and vectors == "model":
        model.embed(["Load the model first."])
    figures: Json = {stage: timed(lambda: open_library([folder], model))}
    figures[f"{stage} memory"] = peak_megabytes(os.getpid())
    if stage == "open":
        assert "torch" not in sys.modules, "an unchanged library loaded the embedder"
        library, rng = open_library([folder], model), random.Random(0)
        library.search("Load the model first.")
        searches = [timed(lambda: library.search(sentence(rng))) for _ in range(QUERIES)]
        figures["search"] = [statistics.median(column) for column in zip(*searches, strict=True)]
        figures["slowest"] = max(searches)
    return figures


def run(megabytes: float, vectors: str, stages: Sequence[str]) -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch, "library"), Path(scratch, "cache")
        folder.mkdir()
        for number in range(round(megabytes * 1e6 / FILE_BYTES)):
            (folder / f"{number}.md").write_text(proposal(number, FILE_BYTES))
        figures: Json = {}
        for stage in stages:
            command = [sys.executable, __file__, "--stage", stage, str(folder), vectors]
            figures |= json.loads(subprocess.check_output(command, env=os.environ | {"COUNTERPOINT_CACHE": str(cache)}))
        return figures | {"disk": sum(path.stat().st_size for path in cache.rglob("*.sqlite")) / 1e6}


def main(sizes: Sequence[float], embed_all: bool) -> None:
    runs = [run(size, "model" if embed_all else "random", ["index", "open"]) for size in sizes]
    times = {
        "index": "Indexing" if embed_all else "Indexing, without the model's work",
        "open": "Opening it unchanged, in a new process",
        "search": f"A search, median of {QUERIES}",
        "slowest": "The slowest search",
    }
    amounts = {"index memory": "Peak memory indexing", "open memory": "Peak memory open", "disk": "Index on disk"}
    rows = [[f"{label}, s", *("{:.2f} ({:.2f})".format(*own[key]) for own in runs)] for key, label in times.items()]
    rows += [[f"{label}, MB", *(f"{own[key]:.0f}" for own in runs)] for key, label in amounts.items()]
    print_table(["Wall time (CPU time)", *(f"{size:g} MB" for size in sizes)], rows)
    growth = runs[-1]["index"][1] / runs[0]["index"][1]
    print(f"\n{sizes[-1] / sizes[0]:g} times the text takes {growth:.1f} times the CPU to index.")
    for size in () if embed_all else SAMPLE_MEGABYTES:
        wall, cpu = run(size, "model", ["index"])["index"]
        print(f"Indexing {size:g} MB with the model: {wall / size:.0f} s ({cpu / size:.0f} s) for each MB.")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[1]:.1f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--embed-all", action="store_true")
    parser.add_argument("--stage", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.stage:
        print(json.dumps(measure(*options.stage)))
    else:
        main(options.megabytes, options.embed_all)
