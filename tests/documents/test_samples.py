"""Files that once were misread. expected.json says what the text of each must and must not hold."""

import json
from pathlib import Path

import pytest

from counterpoint.documents import read_proposals

SAMPLES = Path(__file__).with_name("samples")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))
HIDING = {"covered-text.pdf", "hidden-row-column.xlsx", "hidden-text.docx", "invisible-mode.pdf"}


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"formula-zero.xlsx"}))
def test_a_sample_reads_as_it_looks(name):
    proposals = read_proposals(SAMPLES / name)
    text = "\n".join(proposal.text for proposal in proposals)
    assert [proposal.error for proposal in proposals if proposal.error] == []
    assert [part for part in EXPECTED[name]["must_contain"] if part not in text] == []
    assert [part for part in EXPECTED[name]["must_not_contain"] if part in text] == []
    assert any(notice.needs_human for proposal in proposals for notice in proposal.text.notices) == (name in HIDING)


def test_a_placeholder_zero_is_not_a_budget():
    (proposal,) = read_proposals(SAMPLES / "formula-zero.xlsx")
    assert "C2 is a formula with no saved value" in proposal.error
