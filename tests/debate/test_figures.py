import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from counterpoint.debate.figures import Figure, check_figure

PASSAGES = {2: "The budget is $20,000, for a 3.5x return.", 3: "We expect 50K clicks, and 2% will order."}


def check(expression, claimed=None, passages=PASSAGES, language="en"):
    return check_figure(expression, claimed, passages, language)


def test_a_false_claim_is_shown_with_its_inputs():
    figure = check("50000 * 0.02 * 12", "3.5 * 20000")
    assert (figure.value, figure.claimed_value, figure.holds) == (12000, 70000, False)
    assert [(i.status, i.passage) for i in figure.inputs] == [("stated", 3), ("stated", 3), ("assumed", None)]
    assert figure.describe() == (
        "50000 * 0.02 * 12 = 12,000; the proposal's figure of 70,000 (as the speaker reports it) does not hold; "
        "stated: 50000, 0.02; assumed: 12"
    )


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("50K * 2% * $12", 12000),
        ("50,000 clicks × 2% x $12 per order", 12000),
        ("3.5x20000", 70000),
        ("3.5x * $20,000 ÷ 7", 10000),
        ("100 * (1-2%)", 98),
        ("10 -2", 8),
        ("-2^2", -4),
        ("1e-3 * 1000", 1),
        ("2 tỷ - 500 triệu", 1.5e9),
        ("$900/month * 12 months", 10800),
    ],
)
def test_arithmetic_as_models_write_it(expression, value):
    figure = check(expression)
    assert (figure.value, figure.holds, figure.problem) == (value, None, None)


@pytest.mark.parametrize(
    ("expression", "claimed", "holds"),
    [
        ("1234000", "$1.2m", True),
        ("1260000", "$1.2m", False),
        ("1234000", "1.20m", False),
        ("10 / 3", "3.33", True),
        ("10 / 3", "3.4", False),
        ("12340", "about 12,000", True),
        ("12340", "12,341", False),
        ("19000", "20000", False),
        ("600000", "1m", False),
        ("0.015", "15%", False),
        ("0.015", "2%", False),
        ("12000 / 20000 * 100", "60%", True),
        ("12000 / 20000", "60%", True),
        ("69500", "3.5 * 20000", True),
        ("68000", "3.5 * 20000", False),
        ("11000 - 18000", "-$7,000", True),
        ("0.3", "0", False),
        ("2 * 3 = 7", None, False),
    ],
)
def test_rounding_follows_the_claims_precision(expression, claimed, holds):
    assert check(expression, claimed).holds is holds


@pytest.mark.parametrize(
    ("expression", "passage", "status"),
    [
        ("15%", "1.5% convert", "assumed"),
        ("2 * 50", "2% convert", "assumed"),
        ("2 / 100", "2% convert", "stated"),
        ("4 * 10", "Four batches", "stated"),
        ("4 * 10", "four million cards", "assumed"),
    ],
)
def test_an_input_is_stated_only_at_its_own_value(expression, passage, status):
    assert check(expression, passages={1: passage}).inputs[0].status == status


def test_an_ambiguous_number_stays_unverified():
    figure = check("1250 * 2", "2500", {4: "1.250 units"}, None)
    assert (figure.value, figure.holds, figure.inputs[0].status) == (2500, None, "ambiguous")
    assert "passage 4" in figure.problem
    figure = check("1.250 * 2", "2500", {}, "vi")
    assert (figure.value, figure.holds, figure.inputs[0].value) == (None, None, None)
    assert "1,250 or 1.25" in figure.problem


def test_a_passage_settles_the_expressions_spelling():
    assert check("1.250 * 2", "2500", {1: "1.250 đơn hàng"}, "vi").holds is True


def test_a_claim_that_is_not_a_value_leaves_the_result():
    figure = check("2 * 3", "at least 5")
    assert (figure.value, figure.holds) == (6, None)
    assert figure.problem.startswith("the claim")


@pytest.mark.parametrize(
    "expression",
    [
        *["", "print(1)", "(1).real", "sqrt(16)", "3 dozen", "2(3)", "7 // 2", "n0 + 1", "1 +", "1\n\x1b[31m"],
        *["9**9**9**9", "1/0", "0/0", "0^-1", "(-8)^0.5", "(" * 199 + "1", "1+" * 100_000 + "1"],
    ],
    ids=lambda expression: expression[:12],
)
def test_anything_else_is_unverified(expression):
    figure = check(expression, "1")
    assert (figure.value, figure.holds) == (None, None)
    assert figure.problem in figure.describe()
    assert figure.describe().isprintable()


PIECES = st.sampled_from([*"0159๕.,+-*/^()%kxe= $万İı", "000", "e99", " tỷ", " mİllion", "9" * 30])
TEXTS = st.lists(PIECES, max_size=12).map("".join) | st.text(max_size=20)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS, TEXTS, st.sampled_from([None, "en", "vi"]))
def test_any_text_gives_a_figure_that_can_be_stored(expression, claimed, passage, language):
    figure = check(expression, claimed, {1: passage}, language)
    assert (figure.value is not None) or figure.problem
    assert Figure.model_validate_json(json.dumps(figure.model_dump(), allow_nan=False)) == figure


@pytest.mark.parametrize(
    ("expression", "claimed"),
    [
        ("$120,000 / $5,000 per month", "24 years"),
        ("$120,000 / $5,000 per month", "2 years"),
        ("120 triệu / 5 triệu/tháng", "2 năm"),
        ("120,000 บาท / 5,000 บาทต่อเดือน", "24 ปี"),
        ("120000 / 5000", "2 years"),
        ("$200 * 2", "€400"),
        ("12 * 50", "600 triệu"),
        ("30 / 50", "60"),
        ("11000 - 18000", "$7,000"),
        ("19000", "about 20,000"),
        ("0 - 2", "10-12 months"),
        ("11", "10 - 12 tháng"),
        ("11", "๑๐–๑๒ เดือน"),
        ("11000", "$10,000 - $12,000"),
        ("800 - 5000", "$(4,200)"),
        ("5000 - 800", "(4.200 đồng)"),
    ],
)
def test_a_claim_with_a_second_reading_is_unverified(expression, claimed):
    figure = check(expression, claimed, {})
    assert figure.holds is None
    assert figure.value is not None
    assert figure.problem.startswith("the claim")


@pytest.mark.parametrize(
    "expression",
    [
        *["$200 + 10%", "200 triệu - 10 phần trăm", "200 บาท + ร้อยละ 10", "200 + (5% + 5%)", "$1 + 10%"],
        *["10-12 months", "$500 * 10 - 12 months", "2-3 triệu", "10 – 12", "1-2%", "10%-12%", "10 - 12 วัน"],
        *["$(4,200) + 100", "100 + ($4,200)", "(4,200 บาท)", "2 + 3 million", "1/2 triệu"],
        *["$5,000 per month * 2 years", "$100 + €50", "5 triệu/tháng * 2 năm", "100 USD + 500đ", "(12 + 48) / 2"],
    ],
)
def test_an_expression_with_a_second_reading_has_no_value(expression):
    figure = check(expression, "60%", {})
    assert (figure.value, figure.holds) == (None, None)


@pytest.mark.parametrize(
    ("expression", "claimed", "holds"),
    [
        ("$120,000 / $5,000 per month", "24 months", True),
        ("$120,000 / $5,000 per month", "6 months", False),
        ("120,000 บาท / 5,000 บาทต่อเดือน", "24 เดือน", True),
        ("$200 * (1 + 10%)", "$220", True),
        ("$200 + 10% * $200", "$200", False),
        ("150 / 50", "300%", True),
        ("21% + 7%", "28%", True),
        ("30 / 50 × 100", "60%", True),
        ("100 x 30 / 50", "60%", True),
        ("30 / 50 * 100%", "60%", True),
        ("30 / 50 × 100", "70%", False),
        ("50000-20000", "30000", True),
    ],
)
def test_what_has_one_reading_is_still_judged(expression, claimed, holds):
    assert check(expression, claimed, {}).holds is holds


def test_the_cited_passages_give_the_unit_that_an_expression_leaves_out():
    passages = {1: "It costs $120,000 and saves $5,000 a month."}
    verdicts = [check("120000 / 5000", claimed, passages).holds for claimed in ("24 months", "9 months", "24 years")]
    assert verdicts == [True, False, None]


def test_numbers_are_linked_to_the_nearest_passage_of_the_whole_text():
    text = {1: "We have 300 shops.", 2: "## 4. Costs", 7: "Each pays $45 a month.", 8: "All 300 bring $170,000."}
    figure = check_figure("300 * 45 * 12 * 4 / 4", "$170,000", {7: text[7]}, "en", whole_text=text)
    assert [(i.text, i.status, i.passage) for i in figure.inputs] == [
        ("300", "stated", 8),
        ("45", "stated", 7),
        ("4", "assumed", None),
    ]
    assert "the proposal's figure of 170,000 (passage 8) does not hold" in figure.describe()


@pytest.mark.parametrize(
    ("expression", "assumed"),
    [("45 * 12 / 1,000 * (1 - 45 / 100)", []), ("45 * $12", ["$12"]), ("1000 * 45 + 12", ["1000", "12"])],
)
def test_a_conversion_is_no_assumption(expression, assumed):
    inputs = check(expression, passages={1: "Each pays $45 a month."}).inputs
    assert [i.text for i in inputs if i.status == "assumed"] == assumed


def test_a_description_shows_percentages_and_whose_figure_it_is():
    assert check("30 / 50 × 100 = 70%").describe().startswith("30 / 50 × 100 = 60%; the speaker's own figure of 70%")


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("60000 * (2.2 - 2.0) / 100", "Of 60,000 visits, orders rose from 2.0 to 2.2 per cent."),
        ("900 * 2000000 / 1000000 - 140", "900 đơn, mỗi đơn 2.000.000 đồng, trừ 140 triệu đồng."),
    ],
)
def test_a_number_is_stated_in_the_scale_that_the_calculation_converts_to(expression, text):
    figure = check_figure(expression, None, {1: text}, None)
    assert {one.status for one in figure.inputs} == {"stated"}
