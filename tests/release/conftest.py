"""Each folder named by a version holds what that release stored, as written by freeze.py."""

import json
import shutil
from pathlib import Path

import pytest

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/stored.zip"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def stored(release, tmp_path, monkeypatch):
    """A copy of the release's files, with its store as the user's own."""
    shutil.unpack_archive(release / "stored.zip", tmp_path)
    monkeypatch.setenv("COUNTERPOINT_HOME", str(tmp_path / "home"))
    return tmp_path


@pytest.fixture
def expected(stored):
    """What the release itself read from those files."""
    return json.loads((stored / "expected.json").read_bytes())
