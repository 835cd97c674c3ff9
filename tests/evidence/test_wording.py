import unicodedata

import pytest

from counterpoint.evidence.wording import changes_figure, clauses, own_words, reverses, tidy


@pytest.mark.parametrize(
    ("text", "earlier", "changed"),
    [
        ("The budget is $80,000.", "The budget is $50,000.", True),
        ("Churn is 3%.", "Churn is 30%.", True),
        ("It costs $2m.", "It costs too much.", True),
        ("It takes six months.", "It takes three months.", True),
        ("It takes six months.", "It takes 3 months.", True),
        ("Cần sáu tháng.", "Cần ba tháng.", True),
        ("Ngân sách 3 tỷ đồng.", "Ngân sách 2 tỷ đồng.", True),
        ("ใช้เวลาหกเดือน", "ใช้เวลาสามเดือน", True),
        ("งบ ๕ ล้านบาท", "งบ 3 ล้านบาท", True),
        ("The budget is $50K.", "The budget is $50,000.", False),
        ("The budget is small.", "The budget of $50,000 is small.", False),
        ("It cuts 25 jobs.", "It cuts twenty-five jobs.", False),
        ("It costs fifty thousand.", "It costs 50,000.", False),
        ("No one owns it.", "It has no owner after 2027.", False),
        ("Passage 4 has no owner [4].", "Passage 3 has no owner.", False),
        ("Ngân sách 2.000 triệu.", "Ngân sách 2 tỷ.", False),
        ("Cần 25 người.", "Cần hai mươi lăm người.", False),
        ("ต้องใช้ 25 คน", "ต้องใช้ยี่สิบห้าคน", False),
        ("งบ ๓ ล้านบาท", "งบ 3,000,000 บาท", False),
    ],
)
def test_a_figure_changes_only_with_its_value(text, earlier, changed):
    assert changes_figure(text, earlier) is changed


@pytest.mark.parametrize(
    ("one", "other", "reversed_"),
    [
        ("The plan has a rollback step.", "The plan has no rollback step.", True),
        ("The budget covers training.", "The budget doesn't cover training.", True),
        ("The vendor can meet the date.", "The vendor cannot meet the date.", True),
        ("The team is not ready.", "The team is ready.", True),
        ("The date is realistic.", "The date is unrealistic.", True),
        ("The rollback step is present.", "The rollback step is missing.", True),
        ("The price is too high.", "The price is too low.", True),
        ("Costs are overestimated here.", "Costs are underestimated here.", True),
        ("Kế hoạch có bước sao lưu.", "Kế hoạch không có bước sao lưu.", True),
        ("Giá bán quá cao.", "Giá bán quá thấp.", True),
        ("แผนนี้มีการสำรองข้อมูล", "แผนนี้ไม่มีการสำรองข้อมูล", True),
        ("ราคาสูงเกินไป", "ราคาต่ำเกินไป", True),
        ("The plan lacks a rollback step.", "The plan has no rollback step.", False),
        ("The date is not realistic.", "The date is unrealistic.", False),
        ("The server is overloaded.", "The server cannot cope.", False),
        ("High fees eat the margin.", "Fees leave a low margin.", False),
        ("Kế hoạch chưa có bước sao lưu.", "Kế hoạch thiếu bước sao lưu.", False),
        ("แผนนี้ขาดการสำรองข้อมูล", "แผนนี้ไม่มีการสำรองข้อมูล", False),
    ],
)
def test_a_denial_or_an_opposite_reverses_either_way(one, other, reversed_):
    assert reverses(one, other) is reverses(other, one) is reversed_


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
