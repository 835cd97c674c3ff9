import os
import signal
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import settings
from loopback import Loopback

from counterpoint.models import catalog, rate_limits, retries

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the processes that tests start and interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

KEY = "sk-planted-0123456789abcdef"


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's keys, settings or stored debates."""
    kept = ("COUNTERPOINT_CACHE", "COUNTERPOINT_THREADS")
    for name in list(os.environ):
        if name.startswith(("COUNTERPOINT_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")) and name not in kept:
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / "counterpoint.toml").touch()
    monkeypatch.setenv("COUNTERPOINT_HOME", str(home))
    monkeypatch.setenv("COUNTERPOINT_CONFIG", str(home / "counterpoint.toml"))
    monkeypatch.setenv("LANGSMITH_CONFIG_FILE", str(home / "langsmith.json"))
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.001)
    monkeypatch.setattr(retries, "LONGEST_WAIT", 3)
    monkeypatch.setattr(rate_limits, "FIRST_GAP", 0.001)
    return home


class WordCounts:
    """Stands in for the embedder where a test is about something else."""

    name = "word-counts"

    def embed(self, texts, passages=False):
        rows = np.full((len(texts), 64), 1e-6, np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in text.lower().split():
                row[zlib.crc32(word.encode()) % 64] += 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture(autouse=True)
def quick_embedder(request, monkeypatch):
    if not request.node.get_closest_marker("real_embedder"):
        words = WordCounts()
        monkeypatch.setattr("counterpoint.nodes.run.embedder", lambda name: words)


@pytest.fixture
def configure(own_environment):
    """Writes counterpoint.toml."""
    return lambda text: (own_environment / "counterpoint.toml").write_text(text, "utf-8")


@pytest.fixture
def server(monkeypatch):
    """A loopback model server, which any `model` without a provider is sent to."""
    # Ports are reused, and what was learned about one test's server must not reach the next.
    monkeypatch.setattr(catalog, "_endpoints", {})
    monkeypatch.setattr(catalog, "_gates", {})
    with Loopback() as loopback:
        monkeypatch.setenv("OPENAI_BASE_URL", loopback.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield loopback


@pytest.fixture
def cli():
    """Runs a command in this process, and returns its exit_code, stdout and stderr."""
    from typer.testing import CliRunner

    from counterpoint.apps.cli.app import app

    return lambda *args, stdin=None: CliRunner().invoke(app, list(map(str, args)), stdin, catch_exceptions=False)


@pytest.fixture
def spawn():
    """Starts a command as a process of its own, and ends it after the test."""
    started = []

    def start(*args, **options):
        command = [sys.executable, "-m", "counterpoint.apps.cli", *map(str, args)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
