"""Pipes that close, fill up or never end."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

REVIEW = [sys.executable, "-m", "counterpoint.apps.cli", "review", "--preset", "fast"]


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--json", "--fail-on", "NEEDS_REVISION"], 1)])
def test_a_reader_that_leaves_changes_neither_the_exit_code_nor_the_reports(proposal, tmp_path, flags, code):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run([*REVIEW, proposal, "--html", "r.html", *flags], stdout=pipe, stderr=pipe)
    assert (done.returncode, "contradicts" in (tmp_path / "r.html").read_text("utf-8")) == (code, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_stdout_is_an_error_and_the_report_is_written(proposal, tmp_path):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*REVIEW, proposal, "--html", "r.html"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, (tmp_path / "r.html").exists()) == (2, True)
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write to standard output: No space left")


def test_endless_stdin_is_refused(spawn, proposal):
    process = spawn("review", "-", stdin=subprocess.PIPE)
    with suppress(BrokenPipeError):
        while True:
            os.write(process.stdin.fileno(), b"yes\n" * 2**16)
    assert (process.wait(), "had not ended" in process.stderr.read()) == (2, True)
