"""The desk's guards and edge cases, which need no browser."""

import io
import socket
import threading
import tomllib
from datetime import date
from importlib.resources import files
from typing import get_args

import docx
import pytest
from bs4 import BeautifulSoup
from desk_forms import OWN, hand_in, outcome, text_of
from loopback import completion, error
from PIL import Image

from counterpoint.apps.desk.inbox import Failure
from counterpoint.debate.notices import Notice
from counterpoint.debate.provenance import DocumentText
from counterpoint.runs.locks import Lock

TOKEN = "0123456789abcdef"
PRICES = '[prices."m"]\ninput = 1000\noutput = 0'


@pytest.fixture
def client(open_app):
    return open_app().test_client()


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8400", 200),
        ("127.0.0.1", 200),
        ("[::1]:1", 200),
        ("example.com", 400),
        ("192.0.2.1", 400),
        ("[", 400),
    ],
)
def test_a_desk_on_loopback_answers_only_to_loopback(client, host, status):
    assert client.get("/", environ_overrides={"HTTP_HOST": host}).status_code == status


@pytest.mark.parametrize(
    "origin", [None, "null", "http://example.com", "http://localhost:1", "http://localhost.example"]
)
def test_a_form_from_elsewhere_is_refused(client, server, origin):
    assert client.post("/new", data={"text": "A plan"}, headers={"Origin": origin} if origin else {}).status_code == 403
    assert "No proposals yet" in text_of(client.get("/"))


def test_signing_in_leads_to_this_site_and_lasts_until_the_tokens_change(open_app, debated, monkeypatch, store):
    monkeypatch.setenv("COUNTERPOINT_TOKENS", f"finance:{TOKEN}")
    debate, app = debated("A plan"), open_app(other_names=["desk.example"])
    client = app.test_client()
    assert [
        client.get("/sign-in", headers={"Host": host}).status_code for host in ("desk.example", "other.example")
    ] == [200, 400]
    for then in ("//example.com", "/\\example.com", ".//example.com", "\t/example.com"):
        signed = client.post("/sign-in", query_string={"then": then}, data={"token": TOKEN}, headers=OWN)
        assert signed.location.replace(".//", "./") == "./example.com"
    client.post(f"/debates/{debate}", data={"verdict": "NEEDS_REVISION", "name": "somebody else"}, headers=OWN)
    assert store.entry(debate).decided_by == "finance"

    cookie = client.get_cookie("desk_session").value
    for tokens, status in ((f"finance:{TOKEN}", 200), (f"finance:{TOKEN}0", 303)):
        monkeypatch.setenv("COUNTERPOINT_TOKENS", tokens)
        restarted = open_app().test_client()
        restarted.set_cookie("desk_session", cookie)
        assert restarted.get("/").status_code == status


@pytest.mark.parametrize(
    ("flags", "tokens", "message"),
    [
        (["--host", "0.0.0.0"], "", "must sign in"),
        (["--allow-host", "desk.example"], "", "must sign in"),
        ([], "finance:short", "cannot be read"),
        (["--daily-cost", "0"], "", "above 0"),
        (["--daily-cost", "5"], "", "price of m is unknown"),
        (["--preset", "slow"], "", "preset"),
        (["--library", "nowhere"], "", "Check the path"),
        (["--precedents", "nowhere.csv"], "", "no file"),
    ],
)
def test_the_command_refuses_to_start(cli, server, monkeypatch, flags, tokens, message):
    monkeypatch.setenv("COUNTERPOINT_TOKENS", tokens)
    monkeypatch.setattr("counterpoint.apps.desk.app.create_server", lambda *_, **__: pytest.fail("It began to listen."))
    result = cli("desk", "--model", "m", *flags)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_second_desk_on_one_store_is_refused(cli, own_environment):
    lock = Lock(own_environment / "desk.lock")
    assert lock.take()
    assert "already open" in cli("desk", "--port", 0).stderr
    lock.release()


def test_a_taken_port_is_named(spawn, server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        _, errors = spawn("desk", "--model", "m", "--port", taken.getsockname()[1]).communicate()
    assert "Choose another --host or --port" in errors


def test_a_visitor_chooses_no_setting_and_no_path(client, server, tmp_path):
    (secret := tmp_path / "secret.md").write_text("The password")
    fields = {"model": "other", "library": str(tmp_path), "background": str(secret), "base_url": "x"}
    page = outcome(client, hand_in(client, (str(secret), "A plan"), **fields))
    assert text_of(page, "h1") == "A plan"
    assert {(one.body["model"], "password" in one.prompt) for one in server.received} == {("m", False)}
    assert secret.read_text() == "The password"


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"verdict": "DRAW"}, "Choose a decision"),
        ({"name": " "}, "Give your name"),
        ({"verdict": "APPROVED_WITH_CONDITIONS", "note": " "}, "Give your reason"),
        ({"verdict": "APPROVED_WITH_CONDITIONS", "note": "Fine.", "conditions": " "}, "at least one"),
        ({"note": "x" * 4001}, "too long"),
    ],
)
def test_an_incomplete_decision_is_not_saved(client, debated, store, fields, problem):
    debate = debated("A plan")
    response = client.post(
        f"/debates/{debate}", data={"verdict": "NEEDS_REVISION", "name": "Lead"} | fields, headers=OWN
    )
    assert problem in text_of(response, "#problem")
    assert store.get(debate)["human_decisions"] == []


def test_of_decisions_at_the_same_moment_one_is_saved_and_a_double_click_is_no_conflict(open_app, debated, store):
    debate, app, statuses = debated("A plan"), open_app(), []

    def decide(name):
        form = {"verdict": "NEEDS_REVISION", "name": name, "seen": 0}
        statuses.append(app.test_client().post(f"/debates/{debate}", data=form, headers=OWN).status_code)

    people = [threading.Thread(target=decide, args=(f"Lead {number}",)) for number in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for person in people:
            step(person)
    decide(store.entry(debate).decided_by)
    assert sorted(statuses) == [303, 303, 409, 409, 409]
    assert len(store.get(debate)["human_decisions"]) == 1


def test_separate_files_fail_alone(client):
    response = hand_in(client, ("a.md", "First plan"), ("a.md", "Second plan"), ("b.docx", "x"), files_are="separate")
    page = outcome(client, response)
    assert text_of(page, "#done") == "2 of 3 reviewed"
    assert text_of(page, ".detail").startswith("b.docx is damaged")


def test_a_sheet_that_is_handed_in_again_replaces_only_its_own_failures(client, server):
    server.intercept = lambda received: error(400, "Refused.")
    for name, van in (("today.csv", "Buy a van"), ("other.csv", "Rent a van")):
        outcome(client, hand_in(client, (name, f"Title,Proposal\nVan,{van}\nShop,\n")))
    server.intercept = lambda received: None
    outcome(client, hand_in(client, ("today.csv", "Title,Proposal\nVan,Buy a van\nShop,Open a shop\n")))
    assert text_of(client.get("/"), "#under-way") == "other.csv 2 failed"


def test_an_unclear_spreadsheet_can_be_mended_in_the_form(client):
    sheet = ("ideas.csv", "Idea,Team\nOpen a shop,Sales\n")
    assert "Name one with “Proposal column”" in text_of(hand_in(client, sheet), "#problem")
    assert text_of(outcome(client, hand_in(client, sheet, column="idea")), "h1") == "Open a shop"


def test_uploads_are_limited(client):
    assert hand_in(client, *[("a.md", "A plan")] * 120).status_code == 413
    assert "one upload may have 500" in text_of(hand_in(client, ("a.csv", "Proposal\n" + "A plan\n" * 501)))
    pasted = client.post("/new", data={"text": "a " * 1_100_000}, headers=OWN)
    assert "the limit is 2,000,000" in text_of(pasted, "#problem")


def test_a_readers_notice_reaches_the_report(client, monkeypatch):
    read = DocumentText("A plan", [Notice(text="A picture was not read.", needs_human=True)])
    monkeypatch.setattr("counterpoint.apps.desk.uploads.read_documents", lambda *_, **__: read)
    page = outcome(client, hand_in(client, ("a.md", "A"), ("b.md", "B")))
    assert "A picture was not read." in text_of(page, "#warnings")


def test_the_daily_cap_holds_across_a_restart(open_app, configure, server, store):
    configure(PRICES)
    client = open_app(daily_cost=1e6).test_client()
    outcome(client, hand_in(client, text="First plan"))
    spent, calls = store.get(store.list()[0].id)["usage"]["cost"], len(server.received)
    assert client.application.extensions["desk"].inbox.spent_on(str(date.today())) == pytest.approx(spent)

    client = open_app(daily_cost=spent * 1.01).test_client()
    assert "daily cost cap" in text_of(outcome(client, hand_in(client, text="Second plan")), "#problem")
    assert text_of(outcome(client, hand_in(client, text="First plan")), "h1") == "First plan"
    assert len(server.received) == calls


def test_an_unexpected_error_shows_none_of_its_text(client, monkeypatch):
    def crash(*_):
        raise RuntimeError("sk-secret")

    monkeypatch.setattr("counterpoint.apps.desk.app.LocalRunner.run", crash)
    page = outcome(client, hand_in(client, text="A plan"))
    assert "Try again" in text_of(page, "#problem")
    assert "sk-secret" not in page.text


def test_removing_an_upload_stops_its_debates(open_app, server, store):
    asked, released = threading.Event(), threading.Event()
    server.intercept = lambda _: asked.set() or (released.wait() and None)
    client = open_app(concurrency=1).test_client()
    response = hand_in(client, ("a.csv", "Proposal\nFirst plan\nSecond plan\n"))
    asked.wait()
    assert client.post(response.location, data={"action": "remove"}, headers=OWN).location == "/"
    released.set()
    outcome(client, hand_in(client, text="Third plan"))
    assert [row.title for row in store.queue().rows] == ["Third plan"]


def test_a_finished_upload_keeps_no_copy_of_its_text(client, own_environment):
    outcome(client, hand_in(client, text="A confidential plan"))
    assert b"confidential" not in (own_environment / "desk.sqlite").read_bytes()


@pytest.mark.parametrize(
    "query",
    ["page=-1", "page=" + "9" * 30, "sort=x&show=x", "since=x", "until=9999-12-31", "q=%00%25'", "saved=x", "lang=x"],
)
def test_a_mistyped_address_still_shows_the_queue(client, debated, query):
    debated("A plan")
    assert client.get(f"/?{query}").status_code == 200


def test_a_report_leads_back_to_its_page_of_the_queue(client, debated, monkeypatch):
    monkeypatch.setattr("counterpoint.apps.desk.queue.PAGE_ROWS", 1)
    debated("One plan"), debated("Another plan")
    queue = BeautifulSoup(client.get("/?q=plan&page=2").text, "html.parser")
    report = BeautifulSoup(client.get(queue.select_one(".result .title")["href"]).text, "html.parser")
    assert report.select_one(".back a")["href"] == "/?q=plan&page=2"
    assert [link["href"] for link in queue.select("[rel=prev], [data-show=waiting]")] == [
        "/?q=plan&show=waiting",
        "/?q=plan&page=1",
    ]


def test_every_word_is_in_every_language():
    tables = tomllib.loads(files("counterpoint.apps.desk").joinpath("words.toml").read_text(encoding="utf-8"))
    languages = tables.pop("languages")
    for entry in (entry for table in tables.values() for entry in table.values()):
        assert [words.count("{}") for words in entry] == [entry[0].count("{}")] * len(languages)
    assert set(get_args(Failure)) <= set(tables["failure"])
    # In a template, `ui.queue.items` would be the dictionary's method.
    assert not {key for table in tables.values() for key in table} & set(dir(dict))


def test_the_old_file_is_not_taken_for_a_new_version(client, debated):
    response = hand_in(client, ("plan.md", "A  plan"), address=f"/debates/{debated('A plan')}/next-version")
    assert "same text as before" in text_of(response, "#problem")


def test_the_cap_on_one_debate_holds(open_app, configure, server):
    configure(PRICES)
    client = open_app(settings={"max_cost": 0.01}).test_client()
    assert "max_cost" in text_of(outcome(client, hand_in(client, text="A plan")), "#problem")
    assert server.received == []


def test_a_spreadsheet_without_the_excluded_column_is_taken(open_app):
    client = open_app(exclude=["email"]).test_client()
    assert text_of(outcome(client, hand_in(client, ("a.csv", "Proposal\nOpen a shop\n"))), "h1") == "Open a shop"


def test_a_persons_reason_reaches_the_next_debate_as_a_past_decision(open_app, debated, server):
    client = open_app(settings={"precedents": "store"}).test_client()
    form = {"verdict": "REJECTED", "note": "We never advertise in May.", "name": "Lead"}
    client.post(f"/debates/{debated('Search ads in May')}", data=form, headers=OWN)
    outcome(client, hand_in(client, text="Radio ads in May"))
    assert "We never advertise in May." in server.received[-1].prompt


def test_an_excluded_column_reaches_no_model_in_a_new_version_or_among_several_files(open_app, server, store):
    client, sheet = open_app(exclude=["email"]).test_client(), "Proposal,Amount,Email\n{},{},a@example.com\n"
    outcome(client, hand_in(client, ("a.csv", sheet.format("Open a shop", 10))))
    address = f"/debates/{store.list()[0].id}/next-version"
    outcome(client, hand_in(client, ("b.csv", sheet.format("Open a stall", 5)), address=address))
    assert [(row.version, row.columns["Amount"]) for row in store.queue().rows] == [(2, "5")]
    many = hand_in(client, ("b.csv", "Proposal\nOne\nTwo\n"), address=f"/debates/{store.list()[0].id}/next-version")
    assert "this one alone" in text_of(many, "#problem")
    together = hand_in(client, ("plan.md", "A plan"), ("c.csv", sheet.format("Rent", 5)))
    assert "no model may see" in text_of(together, "#problem")
    assert not [received for received in server.received if "example.com" in received.prompt]


def test_a_half_saved_settings_file_fails_nothing_and_a_retry_reads_the_mended_one(open_app, configure):
    configure(f"max_cost = 0.01\n{PRICES}")
    client = open_app().test_client()
    configure("max_cost =")
    upload = hand_in(client, text="A plan")
    assert "too small for a decision" in text_of(outcome(client, upload), "#problem")
    configure(PRICES)
    client.post(upload.location, data={"action": "retry"}, headers=OWN)
    assert text_of(outcome(client, upload), ".answer") == "Needs revision"


@pytest.mark.parametrize(
    ("language", "label"), [("en", "Need a person"), ("vi", "Cần người xem xét"), ("th", "ต้องให้คนตรวจสอบ")]
)
def test_the_first_filter_is_for_those_that_need_a_person_not_for_all_undecided(client, debated, language, label):
    debated("Buy a van.\nIt costs $30,000.\nIt pays back in a year.\nWe start in May.")
    assert label in text_of(client.get("/", headers={"Accept-Language": language}), ".tile.waiting")


@pytest.mark.parametrize("pasted", ["", "Please see the files.\nThanks."])
def test_the_same_words_with_another_picture_are_not_signed_off(client, store, pasted):
    for shade in ("black", "white"):
        Image.new("RGB", (600, 400), shade).save(picture := io.BytesIO(), "PNG")
        (quote := docx.Document()).add_paragraph("The quote:")
        quote.add_picture(picture)
        quote.save(file := io.BytesIO())
        outcome(client, hand_in(client, ("request.md", "Buy a van"), ("quote.docx", file.getvalue()), text=pasted))
        assert store.get(store.list()[0].id)["human_decisions"] == []
        record = store.decide(store.list()[0].id, "approve", by="cfo")
    assert [one["file"] for one in record["passages"] if one["text"] == "Buy a van"] == ["request.md"]


def test_a_call_is_on_the_days_account_before_it_is_made(open_app, configure, server):
    configure(PRICES)
    client, seen = open_app(daily_cost=1e6).test_client(), []
    server.intercept = lambda _: seen.append(client.application.extensions["desk"].inbox.spent_on(str(date.today())))
    outcome(client, hand_in(client, text="A plan"))
    assert seen[0] > 0


def test_a_picture_handed_in_is_read_and_shown_as_such(open_app, server, own_environment, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(own_environment / "cache"))
    reading = '{"text": "Buy a van.", "unclear": ""}'
    server.intercept = lambda received: completion(received, reading) if received.role == "transcriber" else None
    Image.new("RGB", (600, 400)).save(picture := io.BytesIO(), "JPEG")
    client = open_app({"model": "gemini-3.8-flash"}).test_client()
    page = outcome(client, hand_in(client, ("photo.jpg", picture.getvalue())))
    assert (text_of(page, "h1"), "Model-read" in page.text) == ("Buy a van.", True)
