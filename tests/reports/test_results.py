import csv
import io
from pathlib import Path, PureWindowsPath

import pytest
from bs4 import BeautifulSoup
from rich.console import Console

from counterpoint.evidence.file_kinds import kind_by_content
from counterpoint.reports import to_html, to_markdown
from counterpoint.reports.index import index_pieces
from counterpoint.reports.results import Row, results_csv
from counterpoint.reports.terminal import decision_view


def read(rows):
    return list(csv.DictReader(io.StringIO(results_csv(rows).decode("utf-8-sig"), newline="")))


def index_of(rows):
    return BeautifulSoup("".join(index_pieces(rows)), "html.parser")


def test_the_csv_is_ready_for_excel_and_for_a_persons_verdict(rows, records):
    assert results_csv(rows).startswith(b"\xef\xbb\xbfsource_id,")
    cells = {row["source_id"]: row for row in read(rows)}
    assert len(cells) == len(rows)
    assert cells["vietnamese.docx"]["title"] == "Chiến dịch Tết cho cà phê hòa tan"
    assert cells["thai_motion.docx"]["verdict"] == "OPPONENT_WINS"
    assert cells["review.docx"]["debate_id"] == records("review").id
    assert cells["revision.docx"]["decided"] == "APPROVED"
    assert {(row["human_verdict"], row["human_note"]) for row in cells.values()} == {("", "")}


def test_a_failure_has_no_verdict_and_an_unknown_cost_is_not_zero(records):
    rows = [Row.failed("a", "A", "It broke."), Row.of("b", records("review"), "b.html", False)]
    failed, unpriced = read(rows)
    assert (failed["verdict"], failed["needs_human"], failed["error"]) == ("", "", "It broke.")
    assert unpriced["cost"] == "unknown"
    assert index_of(rows).find(id="totals").string.endswith(": unknown")


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r =1", "＝1", "a;=1;b", 'a;"=1', "a\n=1"])
def test_no_cell_becomes_a_formula_whatever_the_list_separator(text, delimiter):
    data = results_csv([Row.failed(text, text, text)]).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(data, newline=""), delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))]


def test_a_row_stays_small(records):
    record = records("thai_motion")
    record.decision.summary *= 100
    record.subject.title *= 100
    assert len(repr(Row.of("row 1", record, "reports/row-1.html", False)).encode()) < 2048


def test_the_index_puts_people_first_and_counts_only_new_spending(rows):
    page = index_of(rows)
    sources = [row.select_one("td > small").string.split(".")[0] for row in page.select("tbody tr")]
    assert sources[:2] == ["panel", "scan"]
    assert page.find(id="totals").string.endswith("From an earlier run: 1 · Model cost of the new decisions: $2.60")
    assert page.select_one("[data-filter=waiting] b").string == "1"


@pytest.mark.parametrize(
    ("report", "link"),
    [("javascript:x", "./javascript%3Ax"), ("a #1?.html", "./a%20%231%3F.html"), (PureWindowsPath("r/a"), "./r/a")],
)
def test_a_link_is_always_a_relative_path(records, report, link):
    assert index_of([Row.of("a", records("review"), report, False)]).a["href"] == link


def test_the_index_follows_most_rows_language(rows):
    thai = [row for row in rows if row.language == "th"]
    assert index_of(thai * 2 + rows[:1]).h1.string == "สรุปผลการพิจารณาข้อเสนอ"
    assert not index_of([]).find(id="empty").has_attr("hidden")


def test_the_batchs_files_hold_the_sources_columns_and_the_conditions(records):
    record = records("evidence")
    rows = [
        Row.of("a", record, "a.html", False, {"Owner": "Sales", "Cost": "$60,000"}),
        Row.failed("b", "B", "It broke.", {"=Region": "=1+1"}),
    ]
    decided, failed = read(rows)
    assert (decided["Owner"], decided["Cost (source)"], decided["cost"]) == ("Sales", "$60,000", "unknown")
    assert (decided["headline"], [decided["conditions"]]) == (record.decision.headline, record.decision.conditions)
    assert (failed["Owner"], failed["'=Region"]) == ("", "'=1+1")
    for said in ("Owner: Sales", record.decision.headline, *record.decision.conditions):
        assert said in index_of(rows).get_text()


def test_a_decided_row_needs_nobody_and_says_who_decided(records):
    (row,) = read([Row.of("a", records("hostile"), "a.html", False)])
    assert (row["needs_human"], row["decided"], row["decided_at"][:10]) == ("no", "APPROVED", "2026-03-02")


def test_the_index_shows_notices_and_warnings_as_text(records):
    record = records("review")
    record.warnings.append("A picture was not read.")
    page = "".join(index_pieces([Row.of("a", record, "a.html", False)], ["Two rows are hidden."]))
    assert "A picture was not read." in page
    assert "Two rows are hidden." in page


def test_a_reopened_row_needs_a_person_again_and_keeps_their_word(records):
    rows = [Row.of("a", records("reopened"), "a.html", False)]
    (row,) = read(rows)
    assert (row["needs_human"], row["final_verdict"], row["decided"]) == ("yes", "NEEDS_REVISION", "APPROVED")
    assert "contradicts_person" in row["needs_human_reasons"]
    shown = index_of(rows).select_one("[data-groups='all NEEDS_REVISION waiting']").get_text()
    assert all(words in shown for words in ("Needs a person again", "Decided by cfo: Approved", "Go ahead."))


def test_an_overruled_row_leads_with_the_persons_reason(records):
    record = records("reopened")
    record.reopens = 0
    shown = index_of([Row.of("a", record, "a.html", False)]).select_one("tbody td").get_text()
    assert ("Go ahead." in shown, record.decision.headline in shown) == (True, False)


def test_a_library_knows_everything_that_we_write(records, rows):
    record = records("thai_motion")
    with (console := Console(width=100_000)).capture() as printed:
        console.print(decision_view(record))
    pages = [to_html(record), "".join(index_pieces(rows)), printed.get()]
    annotated = to_markdown(record) + "\nA note that somebody added."
    for data in (*(text.encode() for text in (*pages, annotated)), results_csv(rows)):
        assert kind_by_content(Path("notes.txt"), data, data) == "ignored"
