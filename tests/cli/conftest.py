import pytest
from scripts import PROPOSAL, settled


@pytest.fixture
def proposal(tmp_path, server, monkeypatch):
    server.script = settled()
    monkeypatch.setenv("COUNTERPOINT_MODEL", "m")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan.md").write_text(PROPOSAL)
    return "plan.md"
