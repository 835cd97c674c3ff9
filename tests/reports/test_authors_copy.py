"""The author of a proposal reads none of the team's own documents."""

import re

import pytest

from counterpoint.debate.figures.figure import Figure, FigureInput
from counterpoint.debate.passages import Passage
from counterpoint.debate.record import HumanDecision
from counterpoint.reports.authors_copy import draft_note

HARMLESS = "Rebuild the forecast of 1,500 orders for Denmark and Sweden."


def copy_of(record, *versions):
    return " ".join(draft_note(record, *versions).split())


@pytest.fixture
def private(records):
    """A record that cites a payroll row, a contract, the operator's background and a past decision."""
    record = records("evidence")
    record.passages += [
        Passage(number=19, source="library", text="Name: Mai; Salary: 98,000", file="hr/payroll.xlsx", row=3),
        Passage(number=20, source="background", text="The board will close the Aarhus office. Lena Voss leaves."),
        Passage(number=21, source="library", text="บริษัทจะปิดสาขาเชียงใหม่ภายในสิ้นปีนี้", file="a.md"),
        Passage(number=22, source="library", text="Công ty sẽ đóng cửa chi nhánh Huế vào cuối năm.", file="b.md"),
    ]
    point = next(point for point in record.points if point.id == "O1")
    point.ruling.passages = [14, 19, 20]
    point.figure = Figure(
        expression="98000 * 3",
        value=294_000,
        inputs=[FigureInput(text="98000", value=98_000, status="stated", passage=19)],
    )
    record.warnings.append("board-minutes.pdf is a scan.")
    return record


def test_it_says_what_to_do_and_quotes_only_the_authors_own_text(private):
    copy, decision = copy_of(private), private.decision
    for said in (*decision.conditions, decision.recommendations[0], "We expect 1,500 orders"):
        assert said in copy
    assert not re.search("Mai|98|payroll|contract.pdf|five years|Aarhus|Autumn|No stock|Fees|minutes|294", copy)
    assert not re.search("Confidence|Token|Scores|marketing email", copy)


def test_reasons_that_rest_on_a_document_are_left_out_in_any_words(private):
    retold = "Somebody else has sole rights there."
    point = next(point for point in private.points if point.id == "O1")
    private.decision.headline = private.decision.summary = point.claim = retold
    point.ruling.reason = f"Indeed. {retold}"
    assert retold not in copy_of(private)


@pytest.mark.parametrize(
    "leak",
    [
        "Mai is paid more than that.",
        "One salary alone is 98.000 kroner.",
        "One salary alone is 98k.",
        "Three such salaries come to $294,000.",
        "Only 4% come back.",
        "The payroll shows otherwise.",
        "See merger-plan.docx for the reason.",
        "We will close the Aarhus office anyway.",
        "Ask Lena Voss.",
        "EITHER PARTY may end this agreement.",
        "The Autumn launch was turned down too.",
        "เพราะจะปิดสาขาเชียงใหม่ภายในไม่ช้า",
        "Vì sẽ đóng cửa chi nhánh Huế.",
    ],
)
def test_a_models_sentence_that_gives_a_document_away_is_left_out_wherever_it_stands(private, leak):
    decision, point = private.decision, next(point for point in private.points if point.id == "O1")
    for one in private.points:  # Nobody cites the documents, though the models were shown them.
        one.quotes, one.moves = [], []
        if one.ruling:
            one.ruling.passages = []
    private.points[0].figure, point.figure = point.figure, None
    text = f"{HARMLESS} {leak}"
    point.claim = point.ruling.action = text
    decision.conditions, decision.recommendations = [f"Also. {text}"], [f"Then. {text}"]
    point.ruling.reason = f"Indeed. {text}"
    copy = copy_of(private)
    assert leak not in copy
    assert copy.count(f"{HARMLESS} […]") == 5
    assert "internal documents" in copy


def test_a_conclusion_that_cites_nothing_is_screened_too(records):
    record = records("review")
    record.passages.append(Passage(number=14, source="library", text="Name: Mai; Salary: 98,000", row=3))
    record.decision.headline, record.decision.summary = (f"{HARMLESS} Mai is paid more.{end}" for end in ("", " So."))
    assert copy_of(record).count(f"{HARMLESS} […]") == 2


def test_an_objection_from_an_earlier_version_does_not_carry_that_versions_evidence(private, records):
    record = records("review")
    point = next(point for point in record.points if point.id == "O1")
    point.claim, point.carried_from, point.ruling.action = "Somebody has sole rights.", "O1", "Match Mai's 98,000."
    assert not re.search("sole rights|98,000", copy_of(record, [private]))


def test_without_documents_nothing_is_left_out(records):
    assert "…" not in copy_of(records("review"))


def test_it_drops_what_a_person_overruled(records):
    record = records("evidence")
    verdict = "APPROVED_WITH_CONDITIONS"
    record.human_decisions.append(HumanDecision(verdict=verdict, note="We bought the rights.", at="2026-03-02"))
    copy = copy_of(record)
    assert "We bought the rights." in copy
    assert record.decision.conditions[0] in copy
    assert "promised return" not in copy
