import re
import tomllib
from importlib.resources import files
from typing import get_args

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from counterpoint.debate import ledger, usage
from counterpoint.debate import record as schema
from counterpoint.debate.errors import InputError
from counterpoint.reports import to_html, to_markdown
from counterpoint.reports.text import one_line
from counterpoint.reports.words import Words


def page_of(record):
    return BeautifulSoup(to_html(record), "html.parser")


def markdown_page_of(record):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return BeautifulSoup(markdown.render(to_markdown(record)), "html.parser")


def text_of(element):
    return " ".join(element.get_text().split())


def test_every_point_is_shown_once_from_claim_to_ruling(record):
    page, markdown = page_of(record), text_of(markdown_page_of(record)).replace("\u2060", "")
    assert sorted(thread["id"] for thread in page.select(".thread")) == sorted(point.id for point in record.points)
    for point in record.points:
        opinions = [point.ruling, *point.ruling.dissent] if point.ruling else []
        for words in (point.claim, *(one.reason for one in (*point.moves, *opinions))):
            assert one_line(words) in text_of(page.find(id=point.id))
            assert one_line(words) in markdown


def test_every_link_leads_somewhere_on_the_page(record):
    page = page_of(record)
    targets = ["#" + element["id"] for element in page.select("[id]")]
    assert len(targets) == len(set(targets))
    assert {link["href"] for link in page.select("a")} <= set(targets)


@pytest.mark.parametrize("render", [to_html, to_markdown])
def test_a_dict_renders_like_a_record_and_anything_else_is_refused(records, render):
    record = records("review")
    assert render(record.model_dump(mode="json")) == render(record)
    with pytest.raises(InputError, match="not a debate's record"):
        render({"error": "It failed."})


def test_only_disputed_passages_are_marked(records):
    page = page_of(records("review"))
    marked = {passage["id"]: [tag["href"] for tag in passage.select("a")] for passage in page.select(".disputed")}
    assert marked == {"p9": ["#O1"], "p10": ["#O1"], "p13": ["#O2"]}


def test_a_repeat_stands_under_its_original(records):
    assert [repeat["id"] for repeat in page_of(records("panel")).select("#F1 .thread")] == ["F2", "F3"]


def test_a_long_text_folds_what_nobody_cited(records):
    page = page_of(records("long_and_sound"))
    assert len(page.select(".passage")) == 120
    assert [passage["id"] for passage in page.select(".document > .passage")] == ["p50"]
    assert [text_of(mark) for mark in page.select(".page")] == ["Page 1", "Page 2", "Page 3"]


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("review", "1,500 * 30 = 45,000 claimed: 120,000 Does not match"),
        ("panel", "45000 / 60000 = 75% claimed: 75% Matches 45000 assumed 60000 assumed"),
        ("vietnamese", "50000 * 25000 = 1.250.000.000 Đã tính"),
    ],
)
def test_a_figure_says_what_code_found(records, name, figure):
    assert text_of(page_of(records(name)).select_one(".thread .sum")) == figure


def test_warnings_come_first_and_a_person_has_the_last_word(records):
    page = page_of(records("hostile"))
    assert [part["id"] for part in page.select("main > [id]")][:3] == ["warnings", "decided", "decision"]
    assert page.title.string.startswith("Approved: ")


def test_a_pause_before_resuming_is_left_out_of_the_timeline(records):
    record = records("long_and_sound")
    for call, started in zip(record.calls, (0, 0, 86_400), strict=True):
        call.started, call.seconds = started, 10
    assert page_of(record).select(".timeline i")[-1]["style"] == "left: 50.0%; width: 50.0%"


@pytest.mark.parametrize(
    ("language", "verdict"),
    [("vi", "Từ chối"), ("th", "ไม่อนุมัติ"), ("th-TH", "ไม่อนุมัติ"), ("fr", "Rejected"), (None, "Rejected")],
)
def test_labels_follow_the_language(records, language, verdict):
    record = records("panel")
    record.subject.language = language
    page = page_of(record)
    assert text_of(page.select_one(".answer")) == verdict
    assert ("The judges split" in text_of(page)) == (verdict == "Rejected")
    assert verdict in to_markdown(record)


def test_every_code_has_its_words_in_every_language():
    tables = tomllib.loads(files("counterpoint.reports").joinpath("words.toml").read_text(encoding="utf-8"))
    languages = tables.pop("languages")
    for entry in (entry for table in tables.values() for entry in table.values()):
        assert [words.count("{}") for words in entry] == [entry[0].count("{}")] * len(languages)
    for table, codes in [
        *(("answer", schema.Verdict), ("answer", schema.Outcome), ("meaning", schema.Verdict)),
        *(("reason", schema.ReasonCode), ("stop", schema.StopReason), ("status", schema.CriterionStatus)),
        *(("ruling", ledger.Ruled), ("status", ledger.Status), ("move", ledger.MoveName), ("role", usage.Role)),
    ]:
        assert set(get_args(codes)) <= set(Words("en")[table])


def test_hostile_text_adds_no_markup_to_markdown(records):
    record = records("hostile")
    page = markdown_page_of(record)
    ours = {
        "h1",
        "h2",
        "h3",
        "h4",
        "p",
        "strong",
        "blockquote",
        "ul",
        "li",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert {element.name for element in page.find_all()} <= ours
    assert not re.search(r"@\w|#\d|\x1b|\u202e", page.get_text())


@pytest.mark.parametrize("text", ["1. one", "2) two", "- dash", "+ plus", "---", "===", "> quote", "    code", "a \\"])
def test_a_summary_stays_a_paragraph_in_markdown(records, text):
    record = records("review")
    record.decision.summary = text
    paragraph = markdown_page_of(record).find("h2", string="Why").find_next_sibling()
    assert (paragraph.name, paragraph.get_text()) == ("p", text.strip())
