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


def test_copies_take_one_place_and_the_newest_edition_comes_first(folder):
    for name, limit in {
        "old/rates.md": 90,
        "rates 2025.md": 110,
        "rates 2026.md": 165,
        "rates 2026 (1).md": 165,
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"# Rates\n\nThe hotel limit is ${limit}.\n\nTrains are second class.")
    library = open_library([folder])
    assert [found.text[-5:] for found in library.search("hotel limit")] == ["$165.", " $90."]
    assert len(library.search("trains")) == 1


def test_like_passages_of_different_documents_or_sections_are_all_found(folder):
    for name in ("alder", "birch"):
        (folder / f"{name}.md").write_text(f"# {name}\n## Allowed\nSubletting.\n## Forbidden\nSubletting.")
    assert len(open_library([folder]).search("subletting")) == 4
