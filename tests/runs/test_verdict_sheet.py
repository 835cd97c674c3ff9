import os

import pytest
from scripts import PROPOSAL

from counterpoint.debate.verdict_words import read_verdict
from counterpoint.reports.words import Words
from counterpoint.runs import Store, run

FAST = {"model": "m", "preset": "fast", "retries": 0}


@pytest.fixture
def debate():
    return run({"proposal": PROPOSAL}, context=FAST)["id"]


@pytest.fixture
def send(cli, tmp_path, debate):
    """Saves a sheet of one row, and imports it."""

    def save_and_import(verdict, *flags, **cells):
        row = {"debate_id": debate, "human_verdict": verdict, **cells}
        (tmp_path / "sheet.csv").write_text(f"{','.join(row)}\n{','.join(row.values())}\n", "utf-8")
        return cli("decide", "--from", tmp_path / "sheet.csv", *flags)

    return save_and_import


def decisions(debate):
    with Store() as store:
        return [(one["verdict"], one["by"]) for one in store.get(debate)["human_decisions"]]


def test_a_verdict_that_is_changed_back_is_recorded(send, debate):
    for verdict in ("approve", "reject", "approve", "approve"):
        send(verdict)
    assert [verdict for verdict, _ in decisions(debate)] == ["APPROVED", "REJECTED", "APPROVED"]


def test_a_leftover_row_does_not_undo_a_later_decision(send, debate, cli, tmp_path):
    send("approve", "--by", "Lan")
    cli("decide", debate, "Không duyệt", "--by", "Minh")
    assert "changed since" in send("approve", "--by", "Lan").stderr
    os.utime(tmp_path / "sheet.csv", (0, 0))
    assert "changed since" in cli("decide", "--from", tmp_path / "sheet.csv", "--by", "Minh").stderr
    assert decisions(debate) == [("APPROVED", "Lan"), ("REJECTED", "Minh")]
    send("approve", "--by", "Lan", decided="REJECTED")
    assert decisions(debate)[-1] == ("APPROVED", "Lan")


def test_a_sheet_is_never_signed_with_the_importers_login(send, debate):
    assert "without a name: 1" in send("approve").stderr
    send("reject", "--by", "Lan")
    send("revise", "--by", "Lan", human_by="Minh")
    assert [by for _, by in decisions(debate)] == [None, "Lan", "Minh"]


@pytest.mark.parametrize(
    ("verdict", "words"),
    [
        ("APPROVED", ["Duyệt", "Đồng ý", "dong y", "Duye\u0323\u0302t.", "เห็นชอบ"]),
        ("REJECTED", ["Không duyệt", "KHÔNG ĐỒNG Ý", "ไม่ อนุมัติ"]),
        ("NEEDS_REVISION", ["needs-revision", "Send back", "Sửa lại"]),
    ],
)
def test_everyday_words_are_verdicts(verdict, words):
    assert {read_verdict(word) for word in words} == {verdict}


@pytest.mark.parametrize("language", ["en", "vi", "th"])
def test_the_words_of_a_report_are_verdicts(language):
    for code, words in Words(language)["answer"].items():
        if code not in ("FAILED", "NOT_STARTED"):
            job = "motion" if code in ("PROPONENT_WINS", "OPPONENT_WINS", "DRAW", "CONSENSUS") else "review"
            assert read_verdict(words, job) == read_verdict(code, job) == code


def test_an_error_offers_the_words_of_the_sheets_language(send):
    debate = run({"proposal": PROPOSAL}, context=FAST | {"language": "vi"})["id"]
    refused = send("để sau", debate_id=debate)
    assert (refused.exit_code, "từ chối (REJECTED)" in refused.stderr) == (2, True)


@pytest.mark.parametrize(("typed", "offered"), [("Để sau", "từ chối"), ("รอก่อน", "ไม่อนุมัติ")])
def test_an_error_offers_the_language_that_was_typed_on_an_english_proposal(send, typed, offered):
    assert offered in send(typed).stderr
