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


def said(view):
    return " ".join(shown(view, 1000).replace("▌", "").split())


def squeezed(text):
    return "".join(text.replace("▌", "").split())


@pytest.mark.parametrize("width", [30, 80])
def test_piped_output_fits_and_loses_nothing(record, width):
    text = "".join(shown(view, width) for view in (transcript_view(record), decision_view(record)))
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]| $", text, re.MULTILINE)
    assert max(map(cell_len, text.splitlines())) <= width
    parts = [record.decision.summary, *record.warnings, *record.decision.recommendations]
    for point in record.points:
        parts += [point.claim, *(move.reason for move in point.moves)]
        parts += [point.ruling.reason] if point.ruling else []
    assert [words for words in parts if squeezed(plain(words)) not in squeezed(text)] == []


def test_a_decision_is_brief_and_puts_its_ruling_beside_the_evidence(records):
    record = records("evidence")
    text = said(decision_view(record))
    assert f"Verdict: NEEDS_REVISION {record.decision.headline} Confidence: 92/100." in text
    assert "promises to. ¶ 16 (contract.pdf, Territory, page 4): The distributor" in text
    assert not re.search("Votes|rebuts|WINS|marketing email", text)
    record.warnings.append("A fallback answered.")
    assert "Warnings: A fallback answered. Verdict" in said(decision_view(record))


def test_a_pipe_gets_whole_lines_with_no_padding(records):
    record = records("evidence")
    assert record.decision.headline in shown(decision_view(record), width=100_000).splitlines()


def test_suggested_commands_reach_the_same_server(records):
    record = records("review")
    record.waiting = True
    text = " ".join(shown(decision_view(record, " --server http://127.0.0.1:1"), soft_wrap=True).split())
    assert text.count("counterpoint ") == text.count(" --server http://127.0.0.1:1") == 2


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("evidence", "¶ 6: Item: Paid social; Cost: $48,000"),
        ("evidence", "¶ 18 (sales.xlsx, row 7): Month: May"),
        ("evidence", "= 45,000; the proposal says: 120,000"),
        ("evidence", "O1, rebuts (at most condition)"),
        ("evidence", "Sweden rights · 2 found"),
        ("evidence", "Dissent (Judge 3, Note): Ask to see the consent wording."),
        ("evidence", "Votes: advocate 1, critic 1"),
        ("thai_motion", "Outcome: OPPONENT_WINS"),
        ("thai_motion", "Scores, out of 10 (critic): logic 8.0"),
        ("panel", "Not met: Payback within 12 months"),
        ("panel", "The judges split on the verdict."),
        ("revision", "Verdict: APPROVED Decided by finance · 2026-03-02 · The stock came early."),
        ("revision", "Resolved: P1"),
        ("reopened", "Needs a person again Until somebody decides, it counts as: NEEDS_REVISION"),
        ("reopened", "A person's decision: Approved · cfo · 2026-03-02 · Go ahead."),
        ("long_and_sound", "No objection was raised."),
    ],
)
def test_each_kind_of_debate_shows_its_own_parts(records, name, words):
    assert words in said(transcript_view(records(name))) + said(decision_view(records(name)))


def test_a_terminal_gets_only_our_own_styles(records, hostile_text):
    record = records("hostile")
    for view in (decision_view(record), turn_view(record.transcript[0])):
        text = shown(view, terminal=True)
        assert "\x1b[1m" in text
        assert not re.search("\x1b(\\[31m|]8)|\n# h", text)
        assert " ".join(plain(hostile_text).split()) in said(view)


def test_plain_spells_out_what_could_act():
    assert plain("a\x1b]0;b\x07\u202ec\ud800\r\nd\re\u200f") == "a\\x1b]0;b\\x07\\u202ec\\ud800\nd\ne"
    assert plain("น้ำ\u200bใจ\tTết 👩‍💻") == "น้ำ\u200bใจ\tTết 👩‍💻"


def test_a_small_cost_is_never_shown_as_zero():
    assert [money(cost) for cost in (None, 0, 0.00001, 0.0123, 1234.5)] == [
        *("unknown", "$0.00", "<$0.0001", "$0.0123", "$1,234.50")
    ]
    assert [duration(seconds) for seconds in (1.26, 59.99, 3725)] == ["1.3 s", "1 min 0 s", "1 h 2 min"]
