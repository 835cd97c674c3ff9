import re
import time
import tomllib
from importlib.resources import files
from typing import get_args

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from rich.console import Console

from counterpoint.debate import ledger, usage
from counterpoint.debate import record as schema
from counterpoint.debate.errors import InputError
from counterpoint.debate.passages import Passage
from counterpoint.reports import to_html, to_markdown
from counterpoint.reports.terminal import transcript_view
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
        ("review", "1,500 × 30 = 45,000 the proposal says: 120,000 [10] Does not match"),
        ("panel", "45000 ÷ 60000 = 75% said to be: 75% Matches 45000 assumed 60000 assumed"),
        ("vietnamese", "50000 × 25000 = 1.250.000.000 Đã tính"),
    ],
)
def test_a_figure_says_what_code_found(records, name, figure):
    assert text_of(page_of(records(name)).select_one(".thread .sum")) == figure


def test_warnings_come_first_and_a_person_has_the_last_word(records):
    page = page_of(records("hostile"))
    assert [part["id"] for part in page.select("main > [id]")][:2] == ["warnings", "decision"]
    assert [text_of(answer) for answer in page.select(".answer")] == ["Approved"]
    assert page.title.string.startswith("Approved: ")
    flagged = records("panel")
    assert "must look" in to_html(flagged)
    flagged.human_decisions = records("hostile").human_decisions
    assert not re.search("must look|Needs a person", to_html(flagged) + to_markdown(flagged))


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
    ours = {"h1", "h2", "h3", "h4", "p", "strong", "blockquote", "ul", "li"}
    assert {element.name for element in page.find_all()} <= ours
    assert not re.search(r"@\w|#\d|\x1b|\u202e", page.get_text())


@pytest.mark.parametrize("text", ["1. one", "2) two", "- dash", "+ plus", "---", "===", "> quote", "    code", "a \\"])
def test_a_summary_stays_a_paragraph_in_markdown(records, text):
    record = records("review")
    record.decision.headline, record.decision.summary = "Send it back.", text
    paragraph = markdown_page_of(record).find("h2", string="In short").find_next_sibling()
    assert (paragraph.name, paragraph.get_text()) == ("p", text.strip())


def test_the_first_screen_says_it_once(records):
    record = records("evidence")
    page = page_of(record)
    assert text_of(page.select_one("#odds ul")) == "Needs revision 80% Rejected 12% Approved with conditions 8%"
    page.select_one("#odds ul").decompose()
    first = text_of(page.select_one(".masthead")) + " " + text_of(page.find(id="decision"))
    assert record.decision.headline in first
    assert "92 in 100 reviewers to withhold approval" in first
    assert "Nobody else may sell the kettle in Sweden" in first
    assert "contract.pdf, Territory, page 4" in first
    for whole in (text_of(page), text_of(markdown_page_of(record))):
        assert [whole.count(said) for said in (*record.decision.conditions, record.decision.summary)] == [1, 1]


def test_a_thai_ruling_with_no_full_stop_is_whole_on_the_first_screen(records):
    record = records("thai_motion")
    ruling = next(point.ruling for point in record.points if point.id == "O1")
    ruling.reason *= 12
    assert text_of(page_of(record).select_one(".ground p")) == ruling.reason


def test_the_first_screen_quotes_the_clause_that_decided(records):
    record = records("review")
    ruling = next(point.ruling for point in record.points if point.id == "O1")
    ruling.reason, ruling.passages = "It will not return twice its cost in margin.", [1, 2, 9, 10, 13]
    assert [text_of(cite) for cite in page_of(record).select(".ground blockquote a")] == ["[10]"]


def test_what_a_rework_finding_asks_for_is_what_to_do_next(records):
    record = records("review")
    finding = next(point for point in record.points if point.id == "O1")
    finding.kind, finding.moves = "finding", []
    finding.ruling.reason, finding.ruling.action = finding.claim, "Get a second quote."
    assert text_of(page_of(record).select_one("#next li")) == "Get a second quote."
    assert "What to do next Get a second quote." in text_of(markdown_page_of(record))


def test_an_overruled_result_does_not_lead_the_report(records):
    record = records("vietnamese")
    record.subject.language, record.decision.headline = "en", "Approve, once it is registered."
    record.human_decisions.append(schema.HumanDecision(verdict="REJECTED", note="No budget.", at="2026-03-02"))
    page = page_of(record)
    assert [text_of(one) for one in page.select(".headline")] == ["No budget."]
    assert not page.select(".conditions, #why, #next")
    assert "## Conditions" not in to_markdown(record)


@pytest.mark.parametrize("language", ["en", "vi", "th"])
def test_a_reopened_decision_needs_a_person_again_and_keeps_their_word(records, language):
    record, words = records("reopened"), Words(language)
    record.subject.language = language
    page = page_of(record)
    assert text_of(page.select_one(".answer")) == words["say"]["reopened"]
    for whole in (text_of(page.find(id="decision")), text_of(markdown_page_of(record))):
        assert f"{words['say']['until_then']}: {words['answer']['NEEDS_REVISION']}" in whole
        assert f"{words['answer']['APPROVED']} · cfo · 2026-03-02 · Go ahead." in whole
        assert words["reason"]["contradicts_person"] in whole


@pytest.mark.parametrize(
    ("url", "links"),
    [("https://wiki.example/a_(b)>?q=1", ["https://wiki.example/a_%28b%29%3E?q=1"]), ("javascript:alert(1)", [])],
)
def test_a_citation_has_its_line_and_address_and_links_only_to_the_web(records, url, links):
    record = records("evidence")
    record.passages[15].url, record.passages[15].line = url, 12
    for page in (page_of(record), markdown_page_of(record)):
        assert "contract.pdf, Territory, page 4, line 12" in text_of(page)
        assert sorted({link["href"] for link in page.select("a:not([href^='#'])")}) == links
    assert url in text_of(page_of(record).select_one(".ground cite"))


@pytest.mark.parametrize(("outcome", "grounds"), [("OPPONENT_WINS", ["O1"]), ("PROPONENT_WINS", ["S1"]), ("DRAW", [])])
def test_a_motions_first_screen_has_the_winners_points_and_does_not_quote_the_motion(records, outcome, grounds):
    record = records("thai_motion")
    record.scorecard.outcome, record.decision.deciding_points = outcome, ["S1", "O1"]
    for point in record.points:
        point.ruling.passages = [1]
    page = page_of(record)
    assert [text_of(tag) for tag in page.select(".ground .tag")] == grounds
    assert not [quote for quote in page.select("blockquote") if record.subject.text in quote.get_text()]


def test_a_date_is_the_readers_own(records, monkeypatch):
    record = records("revision")
    record.human_decisions[-1].at = "2026-03-02T23:30:00+00:00"
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "ICT-7")
        time.tzset()
        decided = text_of(page_of(record).select_one("#decided .eyebrow"))
    time.tzset()
    assert decided == "Decided by finance · 2026-03-03"


def test_scores_and_votes_stay_in_the_transcript(records):
    page = page_of(records("review"))
    assert "Votes" in text_of(page.select_one("details#transcript").extract())
    assert not re.search("Persuasiveness|[Vv]otes|wins", text_of(page) + to_markdown(records("review")))


def test_a_record_without_scores_keeps_its_votes(records):
    record = records("review")
    record.scorecard.proponent = record.scorecard.opponent = None
    with (console := Console(width=200)).capture() as printed:
        console.print(transcript_view(record))
    for whole in (text_of(page_of(record)), printed.get()):
        assert "Votes" in whole
        assert "persuasiveness" not in whole.lower()


def test_only_cited_evidence_is_shown_and_apart_from_the_proposal(records):
    record = records("evidence")
    page = page_of(record)
    assert [text_of(place) for place in page.select("#evidence p > b")] == [
        *("contract.pdf, Territory, page 4", "sales.xlsx, row 7")
    ]
    assert (
        text_of(page.select_one("#precedents .passage"))
        == "14 Autumn launch Rejected No stock. 2026-01-05 · a1 O2 Condition"
    )
    assert len(page.select("#text .passage")) == 12
    for whole in (text_of(page), text_of(markdown_page_of(record))):
        assert "Uncited" not in whole
        for said in ("Sweden rights", "Repeat orders: 4%", "would grant only", "Item: Paid social", "No stock."):
            assert said in whole


def test_code_keeps_its_indentation_and_a_passage_its_file(records):
    record, code = records("review"), "if late:\n    wait(<b>)\n```x"
    record.passages[8] = Passage(number=9, source="proposal", text=f"```py\n{code} y\n```", file="plan.md")
    page = page_of(record)
    assert {block.string for block in page.select("pre")} == {f"{code} y"}
    assert markdown_page_of(record).select_one("blockquote pre").get_text() == f"{code} y\n"
    assert [text_of(page.select_one(place)) for place in (".file", "#O1 cite")] == ["plan.md"] * 2


def test_objections_come_before_the_proposal_and_a_report_can_link_back(records):
    page = BeautifulSoup(to_html(records("review"), index="../index.html"), "html.parser")
    assert page.select_one("#objections ~ #text")
    assert page.a["href"] == "../index.html"


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("It makes a yearly loss of $1,682,000", "It makes a yearly loss of…"),
        ("It makes a loss of $1.6 million a year", "It makes a loss of…"),
        ("แผนนี้จะขาดทุนรวมทั้งสิ้น1,682,000บาท", "แผนนี้จะขาดทุนรวมทั้งสิ้น…"),
        ("It makes a considerable shortfall", "It makes a considerable…"),
    ],
)
def test_a_text_is_never_cut_in_a_number(text, short):
    assert one_line(text, 29) == short


@pytest.mark.parametrize("language", ["en", "vi", "th"])
def test_a_resolved_objection_has_one_state_and_a_persons_reason_is_not_the_critics(records, language):
    record, words = records("revision"), Words(language)
    record.subject.language = language
    point = next(point for point in record.points if point.id == "P1")
    point.carried_from = "person"
    point.ruling.dissent = [point.ruling.model_copy(update={"ruling": "dismissed"})]
    page, resolved, persons = page_of(record), words["status"]["resolved"], words["say"]["persons_reason"]
    assert text_of(page.select_one("#P1 header")).startswith(f"P1 {resolved} {persons} · {words['say']['asks']}")
    assert text_of(page.select_one("#p10 .tag")) == f"P1 {resolved}"
    markdown = text_of(markdown_page_of(record))
    assert f"P1: {resolved} {persons}: " in markdown
    for whole in (text_of(page), markdown):
        assert words["ruling"]["dismissed"] not in whole
        assert words["status"]["open"] not in whole


@pytest.mark.parametrize(
    ("language", "of_a_debate"),
    [
        ("en", "debat|advocate|critic|objection|round|sides|transcript|votes"),
        ("vi", "tranh luận|ủng hộ|phản biện|phản đối|vòng|hai bên|phiếu"),
        ("th", "อภิปราย|ฝ่าย|คัดค้าน|รอบที่"),
    ],
)
def test_a_solo_review_has_a_full_report_that_speaks_of_no_debate(records, language, of_a_debate):
    record = records("solo")
    record.subject.language = language
    decided = record.model_copy(update={"human_decisions": records("revision").human_decisions})
    for one in (record, decided):
        for whole in (text_of(page_of(one).main), text_of(markdown_page_of(one))):
            assert all(said in whole for said in (record.points[0].claim, "Rebuild the forecast.", "We expect 1,500"))
            assert not re.findall(of_a_debate, whole, re.IGNORECASE)
