"""How an upload is read, what it corrects or mends, and what it may spend."""

import itertools
import re
import threading

import pytest
from desk_forms import OWN, hand_in, outcome, text_of
from loopback import error
from made_files import pdf, saved, workbook

SIX = "Proposal\n" + "".join(f"Open shop number {number}\n" for number in range(6))
APPROVE = {"verdict": "APPROVED", "name": "cfo", "note": "Fine."}


@pytest.fixture
def client(open_app):
    return open_app().test_client()


@pytest.fixture
def held(server):
    """No call is answered until `released` is set."""
    asked, released = threading.Event(), threading.Event()
    server.intercept = lambda _: asked.set() or (released.wait() and None)
    yield asked, released
    released.set()


def test_nothing_is_spent_on_a_sheet_until_its_reading_is_confirmed(open_app, client, server, store):
    response = hand_in(client, ("a.csv", SIX), confirmed=False)
    assert text_of(client.get(response.location), "h1") == "Proposals found: 6"
    open_app().extensions["desk"].worker.start_due()
    assert "Not started" in text_of(client.get("/"), "#under-way")
    assert server.received == []
    left_out = dict.fromkeys("2345", "leave_out")
    assert (
        text_of(outcome(client, client.post(response.location, data=left_out, headers=OWN)), "#done")
        == "2 of 2 reviewed"
    )
    assert store.queue().total == 2


def test_a_sheet_of_six_with_a_note_is_a_question(client, store):
    assert "may hold several proposals" in text_of(hand_in(client, ("a.csv", SIX), text="For today."), "#problem")
    outcome(client, hand_in(client, ("a.csv", SIX), text="For today.", files_are="together"))
    assert store.queue().total == 1


def test_a_next_version_that_waits_or_runs_stops_a_decision_and_another_upload(open_app, debated, store, request):
    first, client = debated("A plan"), open_app(concurrency=1).test_client()
    asked, released = request.getfixturevalue("held")
    hand_in(client, text="Something else")
    asked.wait()
    address = f"/debates/{first}/next-version"
    upload = hand_in(client, text="A better plan", address=address)
    refused = client.post(f"/debates/{first}", data=APPROVE, headers=OWN)
    assert (refused.status_code, "Fine." in text_of(refused, "#problem")) == (409, True)
    assert hand_in(client, text="A much better plan", address=address).status_code == 409
    released.set()
    outcome(client, upload)
    assert "newer version" in text_of(hand_in(client, text="A much better plan", address=address), "#problem")
    assert [(row.version, row.human_verdict) for row in store.queue(text="plan").rows] == [(2, None)]


def test_a_known_text_is_refused_as_a_next_version(client, debated, store):
    debated("Buy a van")
    outcome(client, hand_in(client, text="A better plan", address=f"/debates/{debated('A plan')}/next-version"))
    for text in ("Buy a van", "A plan"):
        response = hand_in(client, text=text, address=f"/debates/{store.list()[0].id}/next-version")
        assert "reviewed already" in text_of(response, "#problem")


def test_a_corrected_row_is_a_new_version_and_a_reused_id_is_not(client, store):
    sheet = "Id,Proposal,Amount\nP1,Open a shop,{}\nP2,{},5\nP3,Hire a driver,7\n"
    outcome(client, hand_in(client, ("a.csv", sheet.format(100, "Buy a van"))))
    outcome(client, hand_in(client, ("b.csv", sheet.format(10, "Train the night shift"))))
    assert sorted((row.title, row.version, row.columns["Amount"]) for row in store.queue().rows) == [
        ("Buy a van", 1, "5"),
        ("Hire a driver", 1, "7"),
        ("Open a shop", 2, "10"),
        ("Train the night shift", 1, "5"),
    ]


def test_the_sender_can_say_that_a_changed_row_is_a_new_proposal(client, store):
    outcome(client, hand_in(client, ("a.csv", "Id,Proposal,Amount\n1,Buy paper,100\n")))
    asked = hand_in(client, ("a.csv", "Id,Proposal,Amount\n1,Buy paper,120\n"), confirmed=False)
    assert "Next version of" in text_of(client.get(asked.location), "select")
    outcome(client, client.post(asked.location, data={"2": "new"}, headers=OWN))
    assert [row.version for row in store.queue().rows] == [1, 1]


@pytest.mark.parametrize(
    ("first", "mended"),
    [
        (
            [("a.csv", "Proposal,Team\nBuy a van,Ops\n,Sales\n")],
            ("a.csv", "Proposal,Team\nBuy a van,Ops\nOpen a shop,HR\n"),
        ),
        (
            [("a.csv", "Title,Proposal\nVan,Buy a van\nShop,\n")],
            ("b.csv", "Title,Proposal\nVan,Buy a van\nShop,Open one\n"),
        ),
        ([("a.csv", "Id,Proposal,Team\n1,Buy a van,Ops\n2,,HR\n")], ("b.csv", "Id,Proposal,Team\n2,Open a shop,HR\n")),
        ([("a.md", "Buy a van"), ("b.md", "")], ("b.md", "Open a shop")),
    ],
    ids=["no title", "renamed", "the row alone", "one file of several"],
)
def test_a_mended_upload_clears_its_failure(client, first, mended):
    outcome(client, hand_in(client, *first, files_are="separate"))
    assert "Failed" in text_of(client.get("/"), "#under-way")
    outcome(client, hand_in(client, mended))
    assert "under-way" not in client.get("/").text


@pytest.mark.parametrize("has_failed", [False, True])
def test_stop_and_remove_leaves_nothing_in_the_store(client, server, store, held, has_failed):
    asked, _ = held
    if has_failed:
        server.intercept = lambda _: error(400, "Refused.")
    upload = hand_in(client, text="A confidential plan")
    outcome(client, upload) if has_failed else asked.wait()
    assert len(store.list()) == 1
    client.post(upload.location, data={"action": "remove"}, headers=OWN)
    with store.database.reading() as connection:
        assert [line for line in connection.iterdump() if line.startswith("INSERT")] == []


def test_a_days_cap_gives_some_verdicts_and_is_named(open_app, configure, debated, store):
    configure('[prices."m"]\ninput = 1000\noutput = 0')
    cost = store.get(debated("Open shop number 9"))["usage"]["cost"]
    client = open_app(daily_cost=4.5 * cost).test_client()
    outcome(client, hand_in(client, ("a.csv", SIX)))
    verdicts = store.queue().total - 1
    assert verdicts in (3, 4)
    assert text_of(client.get("/"), "#under-way") == f"a.csv {6 - verdicts} held back by the daily cost cap"


def test_a_providers_long_wait_is_shown(client, server, monkeypatch):
    monkeypatch.setattr("counterpoint.models.retries.LONGEST_WAIT", 300)
    server.intercept = lambda _: error(429, "Slow down.", {"retry-after": "120"})
    upload = hand_in(client, text="A plan")
    while not re.search(r"provider, 1\d\d seconds more", page := text_of(client.get(upload.location))):
        assert "Stop and remove" in page


def test_how_to_mend_a_row_is_in_the_pages_language(client):
    client.get("/?lang=vi")
    page = outcome(client, hand_in(client, ("a.csv", "Title,Proposal\nA,Buy\nB,\n")))
    assert "hãy điền vào" in text_of(page, ".failed [lang=vi]")


@pytest.mark.parametrize(
    ("name", "content", "fields", "fix"),
    [
        ("a.md", "", {}, "ไฟล์ว่างเปล่า"),
        ("a.pdf", "no PDF", {}, "เสียหาย"),
        ("a.pdf", pdf("", password="x"), {}, "รหัสผ่าน"),
        ("a.json", "{", {}, "ผิดรูปแบบ"),
        ("a.md", b"\xff\xfa plan", {"encoding": "utf-8"}, "“การเข้ารหัส”"),
        ("a.csv", "Idea,Team\nOpen a shop,Sales\n", {}, "“คอลัมน์ของข้อเสนอ”"),
        ("a.csv", "Id,Id,Proposal\n1,2,Buy a van\n", {"id-column": "id"}, "ชื่อซ้ำ"),
        ("a.csv", "Id,Proposal\n1,Buy a van\n", {"id-column": "code"}, "“คอลัมน์รหัส”"),
        ("a.csv", 'Id,Proposal\n1,"Buy a van\n', {}, "เครื่องหมายคำพูด"),
        ("a.csv", "Id,Proposal\n", {}, "แถวหัวตาราง"),
        ("a.xlsx", saved(workbook(A=[["Proposal"], ["Buy a van"]])), {"sheet": "B"}, "“แผ่นงาน”"),
        ("a.xlsx", saved(workbook(A=[["Proposal"], ["=1+1"]])), {}, "สูตร"),
        ("a.csv", "Proposal\n" + "A plan\n" * 501, {}, "ใหญ่เกินไป"),
    ],
    ids=itertools.count(),
)
def test_how_to_mend_a_file_is_in_the_pages_language_and_names_no_flag(client, name, content, fields, fix):
    page = hand_in(client, (name, content), address="/new?lang=th", **fields)
    assert fix in text_of(page, ".detail [lang=th]")
    assert "--" not in text_of(page, ".detail")


def test_a_field_that_the_advice_names_is_in_that_form(client, debated):
    sheet, address = ("a.csv", "Idea,Team\nOpen a shop,Sales\n"), f"/debates/{debated('A plan')}/next-version"
    page = hand_in(client, sheet, address=address)
    assert all("Proposal column" in text_of(page, part) for part in ("#problem", "form.upload"))
    page = hand_in(client, ("a.md", "Café"), ("b.md", "A bid"), address="/choose", encoding="ascii")
    assert all("Encoding" in text_of(page, part) for part in ("#problem", "form.upload"))


def test_a_reports_warning_is_in_the_pages_language_and_names_no_flag(client):
    client.get("/?lang=vi")
    page = outcome(client, hand_in(client, ("a.md", "Open a café in Orléans".encode("cp1252"))))
    assert "“Bảng mã”" in text_of(page, "#warnings [lang=vi]")
    assert "--" not in text_of(page, "#warnings")
