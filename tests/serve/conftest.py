import json
import os
import tempfile
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client
from loopback import Loopback
from scripts import PROPOSAL, settled
from servers import TOKENS, TOKENS_SETTING, dev_server, server_environment

OPERATORS_TOML = """
model = "house"
preset = "fast"
retries = 0
embedder = "off"

[prices.house]
input = 1
output = 2

[limits]
input_bytes = 5000
max_cost = 0.5
"""


@pytest.fixture(scope="session")
def model_server():
    with Loopback() as loopback:
        yield loopback


@pytest.fixture
def model(model_server):
    model_server.script, model_server.intercept = settled(), lambda _: None
    model_server.received.clear()
    return model_server


def _cluster(folder, environment):
    from launcher import running

    quick_recovery = {"LEASE_DURATION_SECONDS": "10", "HEARTBEAT_INTERVAL_SECONDS": "2", "REAPER_INTERVAL_SECONDS": "1"}
    return running(folder, environment | quick_recovery, workers=2)


@pytest.fixture(scope="module")
def folder():
    """The server's folder. Not one of pytest's, which root's Postgres, running as another user, could not enter."""
    with tempfile.TemporaryDirectory() as name:
        (path := Path(name)).chmod(0o711)
        yield path


@pytest.fixture(scope="module")
def served(model_server, folder):
    """A server with tokens: `langgraph dev`, or under `make test-cluster` Aegra on Postgres and Redis."""
    variables = {"COUNTERPOINT_TOKENS": TOKENS_SETTING, "COUNTERPOINT_CACHE": str(folder / "cache")}
    environment = server_environment(folder, model_server.url, OPERATORS_TOML, **variables)
    with (_cluster if os.environ.get("TEST_CLUSTER") else dev_server)(folder, environment) as server:
        yield server


@pytest.fixture
def operate(served, folder):
    """Adds lines to the running server's counterpoint.toml, for one test."""
    path = folder / "counterpoint.toml"
    yield lambda lines: path.write_text(f"{lines}\n{OPERATORS_TOML}")
    path.write_text(OPERATORS_TOML)


@pytest.fixture
def ask(cli, url):
    """Runs a command against the server, and returns what it printed."""

    def run(*args):
        result = cli(*args, "--json", "--server", url)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture
def url(served, monkeypatch):
    """The server's address, for a command line that holds Ann's token."""
    monkeypatch.setenv("COUNTERPOINT_TOKEN", TOKENS["ann"])
    return getattr(served, "url", served)


@pytest.fixture
def ann(url):
    with get_sync_client(url=url, api_key=None, headers={"Authorization": f"Bearer {TOKENS['ann']}"}) as client:
        yield client


@pytest.fixture
def bob(url):
    with get_sync_client(url=url, api_key=None, headers={"Authorization": f"Bearer {TOKENS['bob']}"}) as client:
        yield client


@pytest.fixture
def operators_toml():
    return OPERATORS_TOML


@pytest.fixture
def proposal(request, tmp_path):
    """A file that no other test has submitted."""
    (path := tmp_path / "proposal.md").write_text(f"{PROPOSAL}\n- For {request.node.name}.")
    return path
