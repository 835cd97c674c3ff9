"""The pages, opened from disk in real Chromium."""

from dataclasses import replace

import pytest
from browser import LAPTOP, PHONE, chromium, needs_chromium, overflowing

from counterpoint.reports import to_html
from counterpoint.reports.index import index_pieces
from counterpoint.reports.results import Row

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page(offline=True)


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page. The test fails if the page asks for anything else, opens a dialog or logs an error."""
    path, events = tmp_path / "page.html", []

    def note(event):
        events.append(event.url if type(event).__name__ == "Request" else str(event))

    def show(html, size=LAPTOP, media="screen", color_scheme="light"):
        path.write_text(html, encoding="utf-8")
        tab.set_viewport_size(size)
        tab.emulate_media(media=media, color_scheme=color_scheme)
        tab.goto("about:blank")
        tab.goto(path.as_uri())
        return tab

    names = ("request", "console", "pageerror", "dialog")
    for name in names:
        tab.on(name, note)
    yield show
    for name in names:
        tab.remove_listener(name, note)
    assert set(events) - {(tmp_path / "report.html").as_uri()} == {path.as_uri()}


def sources(page):
    return [text.split(".")[0] for text in page.locator("tbody tr:visible td:first-child small").all_inner_texts()]


def test_a_report_fits_a_phone(show, record):
    assert overflowing(show(to_html(record), PHONE)) == []


@pytest.mark.parametrize("name", ["evidence", "vietnamese", "thai_motion"])
def test_the_first_screen_holds_the_decision(show, records, name):
    page = show(to_html(records(name)))
    for part in (".answer", "#why", "#next"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= LAPTOP["height"]


def test_a_marked_passage_leads_to_its_objection_and_back(show, records):
    page = show(to_html(records("review")))
    page.click("#p13 .tag")
    assert page.get_attribute(":target", "id") == "O2"
    page.click("#O2 blockquote a")
    assert page.get_attribute(":target", "id") == "p13"


def test_hostile_text_stays_text(show, records, hostile_text):
    record = records("hostile")
    rows = [Row.of(hostile_text, record, hostile_text, False), Row.failed(hostile_text, hostile_text, hostile_text)]
    for html, scripts in ((to_html(record), 0), ("".join(index_pieces(rows)), 1)):
        page = show(html, PHONE)
        assert page.locator("script, img, [onerror]").count() == scripts
        assert "<script>alert(1)</script>" in page.inner_text("main")
        assert "\u202e" not in page.content()
        assert overflowing(page) == []


def test_dark_mode_is_dark_but_paper_is_not_and_shows_folded_text(show, records):
    html = to_html(records("long_and_sound"))
    ink = "() => Number(getComputedStyle(document.body).color.match(/\\d+/)[0])"
    page = show(html, color_scheme="dark")
    assert page.evaluate(ink) > 200
    assert "Step 2.39" not in page.inner_text("main")
    page = show(html, media="print", color_scheme="dark")
    assert page.evaluate(ink) < 60
    assert "Step 2.39" in page.inner_text("main")


def test_the_index_sorts(show, rows):
    page = show("".join(index_pieces(rows)))
    page.click("th:has-text('Model cost')")
    cheapest_first = ["hostile", "thai_motion", "vietnamese", "long_and_sound", "review", "revision", "panel"]
    assert sources(page) == [*cheapest_first, "scan"]
    page.click("th:has-text('Model cost')")
    assert sources(page) == [*reversed(cheapest_first), "scan"]
    page.click("th:has-text('Verdict')")
    assert sources(page)[:5] == ["scan", "thai_motion", "panel", "review", "vietnamese"]


def test_the_index_filters_on_a_phone(show, rows):
    page = show("".join(index_pieces(rows)), PHONE)
    assert overflowing(page) == []
    for group, expected in {"NEEDS_REVISION": ["review"], "waiting": ["panel"], "FAILED": ["scan"]}.items():
        page.click(f"[data-filter={group}]")
        assert sources(page) == expected
    page.fill("input", "chien dich tet")
    assert (sources(page), page.is_visible("#empty")) == ([], True)
    page.click("[data-filter=all]")
    assert (sources(page), page.is_visible("#empty")) == (["vietnamese"], False)


def test_the_index_finds_words_in_any_order_and_keeps_them_across_a_visit_to_a_report(show, rows, records, tmp_path):
    (tmp_path / "report.html").write_text(to_html(records("vietnamese"), index="page.html"), encoding="utf-8")
    rows[3].report = "report.html"
    page = show("".join(index_pieces(rows)))
    page.fill("input", "hoa tan  tet")
    page.click("a.title:visible")
    page.wait_for_selector("#decision")
    page.go_back()
    assert (page.input_value("input"), sources(page)) == ("hoa tan  tet", ["vietnamese"])
    page.click("[data-filter=APPROVED_WITH_CONDITIONS]")
    page.click("th >> nth=0")
    page.click("a.title:visible")
    page.click(".back a")
    assert (page.input_value("input"), len(sources(page))) == ("hoa tan  tet", 1)
    assert page.locator("[aria-sort], [data-filter=APPROVED_WITH_CONDITIONS][aria-pressed=true]").count() == 2


def test_a_wide_table_keeps_each_figure_under_its_heading_on_a_phone(show, records):
    record = records("review")
    record.passages[3].text, record.passages[4].text = "| Item | Quarter | Orders | Cost |", "|---|---|---|---|"
    record.passages[5].text = "| Paid social in both markets | Second | 1,500 | $48,000 |"
    page = show(to_html(record), PHONE)
    heading, figure = (page.locator(cell).bounding_box() for cell in ("#p4 th >> nth=3", "#p6 td:has-text('$48')"))
    assert (heading["x"], heading["width"]) == (figure["x"], figure["width"])


@pytest.mark.parametrize(
    ("typed", "found"),
    [('"Office lease",', ["a"]), ("45,000", ["a"]), ("IT", ["b"]), ("Owner", []), ("เช่าสำนัก", ["c"])],
)
def test_the_search_takes_words_as_people_type_them(show, typed, found):
    titles = {"a": "Office lease with items for 45000", "b": "New IT desk", "c": "เช่า\u200bสำนักงาน"}
    page = show("".join(index_pieces(Row.failed(id, title, "No.", {"Owner": "x"}) for id, title in titles.items())))
    page.fill("input", typed)
    assert sources(page) == found


@pytest.mark.parametrize(("typed", "found"), [("agency", 1), ("cfo", 1), ("decided", 0)])
def test_the_search_finds_a_persons_name_and_reason_but_not_their_label(show, rows, typed, found):
    row = replace(rows[0], decided="APPROVED", final_verdict="APPROVED", decided_by="cfo", decided_note="Agency pays.")
    page = show("".join(index_pieces([row])))
    page.fill("input", typed)
    assert len(sources(page)) == found


def test_titles_sort_by_the_alphabet_of_the_page(show, rows):
    titles = ["Ăn trưa", "Áo mưa", "Dự án", "Đào tạo"]
    page = show("".join(index_pieces(replace(rows[3], title=title) for title in titles)))
    page.click("th >> nth=0")
    assert page.locator(".title").all_inner_texts() == ["Áo mưa", "Ăn trưa", "Dự án", "Đào tạo"]


def test_paper_has_every_column_of_a_wide_table(show, records):
    record = records("review")
    record.passages[3].text, record.passages[5].text = "| September " * 13 + "|", "| 1,250,000 " * 13 + "|"
    page = show(to_html(record), {"width": 680, "height": 900}, media="print")
    last, sheet = (page.locator(part).bounding_box() for part in ("#p6 td >> nth=-1", "#text .document"))
    assert last["x"] + last["width"] <= sheet["x"] + sheet["width"]


def test_what_is_tapped_is_large_enough(show, records, rows):
    for html, targets in ((to_html(records("review")), "a:visible"), ("".join(index_pieces(rows)), "a, button")):
        boxes = [target.bounding_box() for target in show(html, PHONE).locator(targets).all()]
        assert min(min(box["width"], box["height"]) for box in boxes) >= 24
