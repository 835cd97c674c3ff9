"""Small libraries, model-written after public bug reports, in each of which one kind of passage was lost."""

import json
from pathlib import Path

import pytest

from counterpoint.evidence import open_library

LIBRARIES = Path(__file__).parent / "libraries"
CASES = json.loads((LIBRARIES / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_the_answer_is_whole_in_one_of_the_top_eight(case, tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path))
    library = open_library([LIBRARIES / case["case"], LIBRARIES / "office-notes.md"])
    texts = [found.text for found in library.search(case["query"], 8)]
    assert any(all(part in text for part in case["must_hold"]) for text in texts), texts
    assert not any(part in text for part in case["must_not_hold"] for text in texts)
    assert not library.gaps
