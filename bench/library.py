"""What a library costs, by CPU time: indexing it, beside a release, and searching it at ten times its size.

python bench/library.py LIBRARY [--release CHECKOUT] [--every N]

Indexing is `counterpoint search` on an empty cache, less the same on a library of one line. --every takes each Nth
file for that. The release's checkout needs its own .venv. For growth, the library is copied with another word in each
sentence of its Markdown and text, and gets random vectors, which cost a search the same.
"""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from harness import Json, peak_megabytes, print_table

from counterpoint.evidence import open_library
from counterpoint.evidence.embedder import Vectors

QUERIES, DIMENSIONS, TIMES = 40, 384, 10


class RandomVectors:
    name = "random"

    def embed(self, texts: Sequence[str], *, passages: bool = False) -> Vectors:
        return np.random.default_rng(0).standard_normal((len(texts), DIMENSIONS), np.float32)


def copy(files: Sequence[Path], root: Path, folder: Path, mark: str = "") -> None:
    """A mark ends each sentence, so that no copy shares its passages with another."""
    for file in files:
        (target := folder / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
        if mark and file.suffix in (".md", ".txt"):
            target.write_text(re.sub(r"(?<=\w)\.(?=\s)", f" {mark}.", file.read_text("utf-8")), "utf-8")


def indexing_seconds(scripts: Path, folder: Path) -> float:
    """The CPU time of one installation's first search, its child processes included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [scripts / "counterpoint", "search", "leave", "--library", folder]
    with tempfile.TemporaryDirectory() as cache:
        done = subprocess.run(command, env=os.environ | {"COUNTERPOINT_CACHE": cache}, cwd=cache, capture_output=True)
    if done.returncode or b"by wording alone" in done.stderr:
        raise SystemExit(done.stderr.decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def searching(folder: str) -> Json:
    """Opens a library and searches it for its own titles, in a process that has done nothing else."""
    idle, start = peak_megabytes(os.getpid()), time.process_time()
    library = open_library([folder], RandomVectors())
    opening, searches = time.process_time() - start, list[float]()
    for title in list(library.titles.values())[:QUERIES]:
        start = time.process_time()
        library.search(title, 8)
        searches.append(time.process_time() - start)
    return {
        "Opening it in a new process, s": opening,
        f"A search, median of {QUERIES}, ms": 1000 * statistics.median(searches),
        "Peak memory over an idle process, MB": peak_megabytes(os.getpid()) - idle,
    }


def growth(files: Sequence[Path], root: Path, scratch: Path, times: int) -> Json:
    folder, environment = scratch / f"times-{times}", os.environ | {"COUNTERPOINT_CACHE": str(scratch / "cache")}
    for number in range(times):
        copy(files, root, folder / f"part-{number}", f"part{number}")
    command = [sys.executable, __file__, str(folder), "--search-only"]
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)  # It builds the index.
    return json.loads(subprocess.check_output(command, env=environment))


def main(root: Path, release: Path | None, every: int) -> None:
    files = sorted(path for path in root.rglob("*") if path.is_file())
    with tempfile.TemporaryDirectory() as scratch:
        copy(sample := files[::every], root, folder := Path(scratch, "sample"))
        print(f"Indexing {len(sample)} of {len(files)} files, {sum(f.stat().st_size for f in sample) / 1e6:.2f} MB.")
        Path(scratch, "line.md").write_text("Leave is paid.")
        net: list[float] = []
        for scripts in [Path(sys.executable).parent, *([release.absolute() / ".venv/bin"] if release else [])]:
            whole, start = (indexing_seconds(scripts, library) for library in (folder, Path(scratch, "line.md")))
            net.append(whole - start)
            print(f"{scripts}: {net[-1]:.0f} s, and {start:.0f} s to start and load the embedder.", flush=True)
        print(f"This checkout takes {net[0] / net[-1]:.2f} of the release's time." if release else "", flush=True)
        once, many = (growth(files, root, Path(scratch), times) for times in (1, TIMES))
    rows = [[name, f"{once[name]:.1f}", f"{many[name]:.1f}", f"{many[name] / once[name]:.1f}"] for name in once]
    print_table(["CPU time and memory", "The library", f"{TIMES} times it", "Growth"], rows)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[1]:.1f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--search-only", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.search_only:
        print(json.dumps(searching(options.library)))
    else:
        main(options.library, options.release, options.every)
