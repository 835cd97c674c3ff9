import io
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from counterpoint.reports.terminal import decision_view, plain, transcript_view, turn_view
from counterpoint.reports.text import duration, money


def shown(view, width=80, terminal=False, **options):
    console = Console(
        file=io.StringIO(), width=width, force_terminal=terminal, color_system="256" if terminal else None
    )
    console.print(view, **options)
    return console.file.getvalue()


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("width", [30, 80])
def test_piped_output_is_plain_fits_and_loses_nothing(record, width):
    text = "".join(shown(view, width) for view in (transcript_view(record), decision_view(record)))
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2500-\u259f]| $", text, re.MULTILINE)
    assert max(map(cell_len, text.splitlines())) <= width
    said = [record.decision.summary, *record.warnings, *record.decision.recommendations]
    for point in record.points:
        said += [point.claim, *(move.reason for move in point.moves)]
        said += [point.ruling.reason] if point.ruling else []
    assert [words for words in said if squeezed(plain(words)) not in squeezed(text)] == []


def test_a_decision_is_brief_and_puts_its_ruling_beside_the_evidence(records):
    record = records("evidence")
    text = shown(decision_view(record), soft_wrap=True)
    assert len(text.split()) <= 120
    assert f"Verdict: NEEDS_REVISION\n{record.decision.headline}\nConfidence: 92/100, the odds against" in text
    assert "(NEEDS_REVISION 80, REJECTED 12, APPROVED_WITH_CONDITIONS 8)" in text
    assert "promises to.\n  > [16, contract.pdf, Territory, page 4] …Nobody else may sell" in text
    assert f"1 condition, 2 recommendations: counterpoint show {record.id} --transcript" in text
    assert not re.search("Votes|winner|logic|WINS", text)
    record.warnings.append("A fallback answered.")
    assert shown(decision_view(record)).startswith("Warning: A fallback answered.\n")


def test_suggested_commands_reach_the_same_server(records):
    record = records("review")
    record.waiting = True
    text = " ".join(shown(decision_view(record, " --server http://127.0.0.1:1"), soft_wrap=True).split())
    assert text.count("counterpoint ") == text.count(" --server http://127.0.0.1:1") == 2


def test_the_transcript_has_every_ruling_search_and_score(records):
    text = shown(transcript_view(records("evidence")), soft_wrap=True)
    ruling = text[text.index("O1 rework") : text.index("O2 condition")]
    assert "> [6] Item: Paid social; Cost: $48,000" in ruling
    assert "> [18, sales.xlsx, row 7] Month: May" in ruling
    assert "= 45,000; the proposal's figure of 120,000" in ruling
    assert "rebuts O1 (at most condition)" in text
    assert "critic, round 1: Sweden rights (2 found)" in text
    assert "Dissent (arbitrator 3: note): Ask to see the consent wording. [11]" in text
    assert "Votes: " in text


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("thai_motion", "Outcome: OPPONENT_WINS"),
        ("panel", "    F2 condition (arbitrator 2, a judge's finding, repeats F1)"),
        ("panel", "  - not met: Payback within 12 months"),
        ("panel", "Needs a person: yes. The judges split on the verdict."),
        ("revision", "Verdict: APPROVED\nDecided by finance on 2026-03-02: The stock came early."),
        ("revision", "  - resolved: P1 (was O1)"),
        ("long_and_sound", "  No objection was raised."),
    ],
)
def test_each_kind_of_debate_shows_its_own_parts(records, name, line):
    views = (transcript_view(records(name)), decision_view(records(name)))
    assert "\n" + line in "".join(shown(view, soft_wrap=True) for view in views)


def test_a_terminal_gets_only_our_own_styles(records):
    text = shown(decision_view(records("hostile")), terminal=True, soft_wrap=True)
    assert "\x1b[1;33mNEEDS_REVISION" in text
    assert "[bold]b[/bold] [/]" in text
    assert "\x1b[31m" not in text
    assert "\n# h" not in text


def test_thai_wraps_between_syllables(records):
    lines = shown(turn_view(records("thai_motion").transcript[1]), width=44).strip().splitlines()[1:]
    assert len(lines) > 2
    assert not [line for line in lines if line[-1] in "เแโใไ" or re.match(" *[ะ-ฺ็-๎]", line)]


def test_plain_spells_out_what_could_act():
    assert plain("a\x1b]0;b\x07\u202ec\ud800\r\nd\re\u200f") == "a\\x1b]0;b\\x07\\u202ec\\ud800\nd\ne"
    assert plain("น้ำ\u200bใจ\tTết 👩‍💻") == "น้ำ\u200bใจ\tTết 👩‍💻"


def test_a_small_cost_is_never_shown_as_zero():
    assert [money(cost) for cost in (None, 0, 0.00001, 0.0123, 1234.5)] == [
        *("unknown", "$0.00", "<$0.0001", "$0.0123", "$1,234.50")
    ]
    assert [duration(seconds) for seconds in (1.26, 59.99, 3725)] == ["1.3 s", "1 min 0 s", "1 h 2 min"]
