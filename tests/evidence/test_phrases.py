import unicodedata

import pytest

from counterpoint.evidence.phrases import changes_figure, clauses, own_words, tidy


@pytest.mark.parametrize(
    ("text", "earlier", "changed"),
    [
        ("The budget is $80,000.", "The budget is $50,000.", True),
        ("Churn is 3%.", "Churn is 30%.", True),
        ("It costs $2m.", "It costs too much.", True),
        ("Ngân sách 3 tỷ đồng.", "Ngân sách 2 tỷ đồng.", True),
        ("งบ ๕ ล้านบาท", "งบ 3 ล้านบาท", True),
        ("The budget is $50K.", "The budget is $50,000.", False),
        ("The budget is small.", "The budget of $50,000 is small.", False),
        ("No one owns it.", "It has no owner after 2027.", False),
        ("Passage 4 has no owner [4].", "Passage 3 has no owner.", False),
        ("Ngân sách 2.000 triệu.", "Ngân sách 2 tỷ.", False),
        ("งบ ๓ ล้านบาท", "งบ 3,000,000 บาท", False),
    ],
)
def test_a_figure_changes_only_with_its_value(text, earlier, changed):
    assert changes_figure(text, earlier) is changed


@pytest.mark.parametrize(
    ("text", "other", "left"),
    [
        ("Logs are kept without encryption.", "Logs are kept without a time limit.", "encryption"),
        ("It costs $50K in all.", "It costs $50,000 in all.", ""),
        ("Too slow.", "Too costly.", "slow"),
        ("ข้อเสนอนี้ไม่ได้รวมภาษี", "ข้อเสนอนี้ไม่ได้รวมค่าแรง", "ภาษี"),
        ("", "Anything.", ""),
    ],
)
def test_own_words_are_those_not_shared(text, other, left):
    assert own_words(text, other) == left


def test_clauses_leave_figures_whole():
    assert clauses("No: it costs $1,250.50, or more. Why?") == ["No:", "it costs $1,250.50,", "or more.", "Why?"]
    assert clauses("ไม่เห็นด้วย งบ 3 ล้านบาท") == ["ไม่เห็นด้วย", "งบ 3 ล้านบาท"]


def test_tidy_gives_one_spelling():
    assert tidy(unicodedata.normalize("NFD", " Kế  hoạch\n isn’t")) == "Kế hoạch isn't"
