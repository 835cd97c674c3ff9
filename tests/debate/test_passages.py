import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterpoint.debate.language import detect_language, language_code
from counterpoint.debate.passages import MAX_PASSAGE_CHARS, MAX_SENTENCE_CHARS, split_passages


def texts(text):
    return [passage.text for passage in split_passages({"proposal": text})]


def test_passages_follow_lines_bullets_and_rows():
    assert texts("# Plan\n\n- one\n- two\n| ads | 5 |\nงบประมาณ\nระยะเวลา") == [
        "# Plan",
        "- one",
        "- two",
        "| ads | 5 |",
        "งบประมาณ",
        "ระยะเวลา",
    ]


def test_a_wrapped_sentence_is_one_passage():
    wrapped = "The campaign will run from June to August and is expected to\nreturn its budget."
    assert texts(wrapped + "\nnext comes a new line.") == [wrapped, "next comes a new line."]


@pytest.mark.parametrize(
    "sentence",
    [
        "No refund on a large order may be promised without written approval by our\nFinance Director, up to\n$2,500.",
        "Chi phí vận chuyển cho các đơn hàng tại khu vực phía nam do công ty\nSao Bắc chịu.",
        "The distributor must not\fsell in Canada.",
        "The distributor and each of its agents must not sell the products outside\fCanada or Mexico.",
        f"It costs {'a great deal, ' * 50}says Mr. Lee, e.g. in winter.",
        f"| Kestrel | {'It delivers. ' * 50}| $14,000 |",
    ],
)
def test_no_line_page_or_limit_cuts_a_sentence(sentence):
    assert texts(f"First.\n{sentence}\nLast.") == ["First.", sentence.replace("\f", "\n"), "Last."]


def test_a_long_paragraph_is_cut_between_sentences_and_each_piece_knows_its_page():
    passages = split_passages({"proposal": "It is long. " * 50 + "And it\fgoes on. " + "So on. " * 100})
    assert all(p.text.endswith(".") and len(p.text) <= MAX_PASSAGE_CHARS for p in passages)
    assert [p.page for p in passages] == [1, 1, 2]


def test_a_title_does_not_run_into_the_paragraph_below_it():
    lines = ["Submitted by the Northern Account Manager, 14 October 2026", "We ask for samples. " * 5 + "That is all."]
    assert texts("\n".join(lines)) == lines


def test_short_lower_case_lines_stay_apart():
    assert texts("budget: 5000\nowner: sales") == ["budget: 5000", "owner: sales"]


def test_pages_and_sources_are_numbered_through():
    passages = split_passages({"proposal": "One.\fTwo.", "background": "Three."})
    assert [(p.number, p.source, p.page) for p in passages] == [
        (1, "proposal", 1),
        (2, "proposal", 2),
        (3, "background", None),
    ]


@given(
    st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n", "ก" * 300, "เรา", "- ", "\f", "预算。" * 90])).map(
        "".join
    )
)
def test_every_character_is_in_one_verbatim_passage(text):
    found = texts(text)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(piece in text.replace("\f", "\n") and 0 < len(piece) <= MAX_SENTENCE_CHARS for piece in found)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("AI should take part in ethical decisions", "en"),
        ("Open a shop in Đà Nẵng with the budget left over from the spring campaign.", "en"),
        ("Đề nghị cấp 120 triệu đồng cho chiến dịch marketing", "vi"),
        ("ขออนุมัติงบ Facebook Ads 3 ล้านบาท", "th"),
        ("Chạy campaign retargeting, budget 200tr", "vi"),
        ("Booking KOL livestream TikTok cho launch Q3, budget 150tr", "vi"),
        ("ยิงแอด campaign retargeting Facebook budget 200k", "th"),
        ("Launch a phở stall at the market", "en"),
        ("Đà Nẵng store launch and retargeting campaign, owner Nguyễn Hương, budget from last spring", "en"),
        ("Retargeting campaign, budget 200k", None),
        ("申请五万元预算", "zh"),
        ("Wir beantragen ein Budget für die Kampagne", None),
    ],
)
def test_language_is_recognised_or_left_to_the_model(text, code):
    assert detect_language(text) == code


def test_languages_go_by_name_or_code():
    assert [language_code(name) for name in ("Thai", "vi-VN", "Tiếng Việt", "German")] == ["th", "vi", "vi", "German"]


@pytest.mark.parametrize(
    "code", ["```swift\nfunc f() {\n\n    g()\n}\n```", "~~~\n  a\n    b\n~~~", "    if a:\n        b\n\n    c"]
)
def test_a_code_block_is_one_passage_with_its_indentation(code):
    assert texts(f"Like this:\n\n{code}\n\nThat is all.") == ["Like this:", code, "That is all."]


def test_underlined_titles_and_indented_bullets_are_no_code():
    lines = ["One", "~~~", "Text.", "Two", "~~~", "Steps:", "- first", "- second"]
    assert texts("One\n~~~\nText.\nTwo\n~~~\nSteps:\n\n    - first\n    - second") == lines


def test_a_very_long_code_block_is_cut_between_lines():
    code = "```\n" + "    call(argument)\n" * 500 + "```"
    assert "\n".join(pieces := texts(code)) == code
    assert 1 < len(pieces) < 5


def test_a_row_knows_its_own_tables_header():
    passages = split_passages({"proposal": "| Item | Cost |\n| Van | 5 |\nText.\n| Year | Gain |\n| 1 | 2 |"})
    assert [p.header for p in passages] == [None, "| Item | Cost |", None, None, "| Year | Gain |"]


def test_passages_keep_their_file_and_its_pages():
    passages = split_passages(
        {"proposal": "# File: a.pdf\nOne.\fTwo.\n# File: b.md\nThree."}, {"proposal": [(0, "a.pdf"), (2, "b.md")]}
    )
    assert [(p.file, p.page) for p in passages] == [("a.pdf", 1), ("a.pdf", 2), ("b.md", None)]
