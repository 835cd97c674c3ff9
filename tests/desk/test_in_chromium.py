"""The desk as people use it."""

import re
import threading

import pytest
from browser import PHONE, needs_chromium, overflowing
from desk_forms import token_of
from loopback import completion, error
from pallets import FAST, Warehouse, order

from counterpoint.graph import ScriptedModel
from counterpoint.runs import Store, run

pytestmark = needs_chromium

PLAN = "Spring campaign\nWe will spend $20,000 on search ads."
SHEET = "Title,Proposal,Owner,Email\nChiến dịch Tết,Chi 200 triệu cho quảng cáo,Sales,a@example.com\nBlank,,Ops,\n"
HOSTILE = "</textarea></title>\"'><img src=x onerror=alert(1)><script>alert(2)</script> {{ 7*7 }} {0} %s \u202e"
TOKEN = "0123456789abcdef"


def file(name, content):
    return {
        "name": name,
        "mimeType": "text/plain",
        "buffer": content if isinstance(content, bytes) else content.encode(),
    }


def hand_in(page, text=None, files=(), together=False):
    if text:
        page.fill("[name=text]", text)
    if files:
        page.set_input_files("[name=files]", files)
    if together:
        page.check("[value=together]")
    press(page, ".upload .primary")
    if page.url.endswith("/confirm"):
        press(page, "#confirm .primary")


def press(page, selector):
    with page.expect_navigation():
        page.click(selector)


def download(page, selector=".download"):
    with page.expect_download() as started:
        page.click(selector)
    return started.value.suggested_filename, started.value.path().read_text("utf-8")


def decide(page, verdict, note=None, name=None):
    page.check(f"[value={verdict}]")
    for field, value in (("note", note), ("name", name)):
        if value:
            page.fill(f"#decide [name={field}]", value)
    with page.expect_navigation():
        page.click("#decide .primary")


def titles(page):
    return page.locator("#results .title").all_inner_texts()


@pytest.fixture
def held_judge(server):
    """The judge does not answer until this is set."""
    released = threading.Event()

    def hold(received):
        if received.role == "judge":
            released.wait()

    server.intercept = hold
    yield released
    released.set()


def test_from_upload_to_a_second_version(open_site, visit, server, script, held_judge, store, tmp_path):
    (tmp_path / "contract.md").write_text("# Agency contract\nSearch ads need the agency's consent.")
    script.turns["critic"] = [script.turns["critic"][0] | {"searches": ["agency consent"]}]
    site = open_site(settings={"library": [str(tmp_path / "contract.md")], "whole_library_tokens": 0})
    page = visit(site)
    page.click(".empty .primary")
    hand_in(page, files=[file("plan.md", PLAN), file("budget.csv", "Item,Cost\nAds,20000\n")], together=True)
    page.wait_for_selector(".feed :text('The figures show it.')")
    assert "Critic searched for agency consent" in page.inner_text(".feed")
    page.close()

    held_judge.set()
    page = visit(site)
    page.click(".result.waiting .title")
    assert page.inner_text(".answer") == "Needs revision"
    assert "Item: Ads; Cost: 20000" in page.inner_text("#text")
    decide(page, "NEEDS_REVISION", "There is no stock plan.", "Finance lead")
    assert "Decision saved: Needs revision" in page.inner_text("#saved")
    page.click("#saved :text('note')")
    press(page, "#release .primary")
    name, copy = download(page)
    assert name.startswith("Spring campaign (")
    assert "There is no stock plan." in copy
    assert not re.search("Tokens|Confidence|Scores", copy)

    page.click(".back a")
    assert "must look" not in page.inner_text("main")
    server.script = script.model_copy(update={"turns": {}, "judgements": []})
    page.click("#next-version summary")
    hand_in(page, files=[file("plan 2.md", PLAN + "\nStock arrives in March.")])
    page.wait_for_selector(".versions")
    assert page.locator(".versions a").all_inner_texts() == ["Version 1: Needs revision", "Version 2: Approved"]
    assert "There is no stock plan." in page.inner_text("#revision")
    page.click(".versions a >> nth=0")
    page.wait_for_selector("#newer")
    assert page.locator("#decide").count() == 0
    assert [(row.version, row.verdict) for row in store.queue().rows] == [(2, "APPROVED")]


def test_a_dropped_spreadsheet_keeps_its_columns_and_names_its_bad_row(open_site, visit, server):
    site = open_site(exclude=["email"])
    page = visit(f"{site}/new")
    dropped = "text => { const data = new DataTransfer(); data.items.add(new File([text], 'today.csv')); return data }"
    page.dispatch_event("h1", "drop", {"dataTransfer": page.evaluate_handle(dropped, SHEET)})
    page.dispatch_event("h1", "drop", {"dataTransfer": page.evaluate_handle(dropped.replace("today", "old"), "a")})
    page.set_input_files("[name=files]", [file("plan.md", PLAN)])
    assert page.locator(".chosen b").all_inner_texts() == ["today.csv", "old.csv", "plan.md"]
    page.click(".upload .primary")
    assert page.evaluate("document.activeElement.name") == "files_are"
    for _ in range(2):
        page.click(".chosen button >> nth=1")
    hand_in(page)
    page.wait_for_selector(".result")
    assert page.locator(".result .facts span").all_inner_texts() == ["Owner: Sales", "Email: a@example.com"]
    assert "today.csv, " in page.inner_text(".failed .detail")
    assert not [received for received in server.received if "example.com" in received.prompt]
    page.click(".failed [value=remove]")
    page.wait_for_url("**/debates/*")


def test_the_queue_keeps_its_filters_in_the_address_and_leads_to_the_next(open_site, visit, debated, script, store):
    for text in ("Chiến dịch Tết\nQuảng cáo cà phê ở Huế", "Kettle launch\nCà phê ở Huế", "Backup\nNew disks"):
        debated(text)
    script.judgements = [{"odds": {"NEEDS_REVISION": 100}}]
    debated("Newest and clear\nNothing to doubt.")
    page = visit(open_site())
    assert titles(page) == ["Backup", "Kettle launch", "Chiến dịch Tết", "Newest and clear"]
    page.fill("[name=q]", "hue PHE")
    page.select_option("[name=sort]", "oldest")
    press(page, ".narrowing button")
    assert page.url.endswith("/?q=hue+PHE&sort=oldest")
    assert titles(page) == ["Chiến dịch Tết", "Kettle launch"]

    page.click("#results .title")
    page.check("[value=APPROVED]")
    page.fill("[name=name]", "Trưởng phòng")
    page.click("#decide .primary")
    assert page.evaluate("document.activeElement.name") == "note"
    decide(page, "APPROVED", "The agency pays.")
    assert page.inner_text("h1") == "Kettle launch"
    decide(page, "NEEDS_REVISION")
    assert (page.input_value("[name=q]"), len(titles(page))) == ("hue PHE", 2)
    assert {row.decided_by for row in store.queue(text="hue").rows} == {"Trưởng phòng"}
    page.locator("[name=until]").press_sequentially("01252020")
    press(page, ".narrowing button")
    assert ("until=2020-01-25" in page.url, titles(page)) == (True, [])


def test_two_people_decide_at_once(open_site, visit, debated, store):
    debate = debated(PLAN)
    address = f"{open_site()}/debates/{debate}"
    first, second = visit(address), visit(address, java_script_enabled=False)
    decide(first, "REJECTED", "We tried it last year.", "Finance lead")
    decide(second, "APPROVED", "It is a small sum.", "Sales lead")
    assert "yours was not saved" in second.inner_text("#problem")
    assert "We tried it last year." in second.inner_text("#decided")
    assert [one["by"] for one in store.get(debate)["human_decisions"]] == ["Finance lead"]
    decide(second, "APPROVED")
    decisions = [(one["by"], one["note"]) for one in store.get(debate)["human_decisions"]]
    assert decisions == [("Finance lead", "We tried it last year."), ("Sales lead", "It is a small sum.")]


def test_a_killed_desk_resumes_and_repeats_no_call(spawn, visit, server, script, held_judge, configure):
    configure('model = "m"\nembedder = "off"')

    def start(port):
        process = spawn("desk", "--port", port)
        return process, re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())

    process, address = start(0)
    page = visit(f"{address[0]}new")
    hand_in(page, PLAN)
    page.wait_for_selector(".status :text('Judge')")
    process.kill()
    page.wait_for_selector("#offline")
    debaters = [received for received in server.received if received.role != "judge"]
    start(address[1])
    page.wait_for_selector("#offline", state="hidden")
    page.wait_for_selector(".feed :text('The figures show it.')")
    held_judge.set()
    assert page.inner_text(".answer") == "Needs revision"
    assert [received for received in server.received if received.role != "judge"] == debaters


def test_a_bad_file_and_a_failed_model_say_what_to_do(open_site, visit, server):
    page = visit(f"{open_site()}/new")
    hand_in(page)
    assert "Choose a file or paste the text" in page.inner_text("#problem")
    hand_in(page, PLAN, [file("scan.pdf", "not a PDF")])
    assert page.inner_text("#problem .detail").startswith("scan.pdf is damaged")
    assert page.input_value("[name=text]") == PLAN

    server.intercept = lambda received: error(401, f"Incorrect API key: {received.headers['authorization']}")
    hand_in(page)
    assert "provider turned the desk away" in page.inner_text("#problem")
    assert "sk-planted" not in page.content()
    server.intercept = lambda received: None
    page.click("#problem :text-is('Try again')")
    assert page.inner_text(".answer") == "Needs revision"


def test_hostile_text_in_every_field_and_file_name_stays_text(open_site, visit, script, held_judge, store):
    script.turns["critic"] = [{"points": [{"claim": HOSTILE, "remedy": "rework"}]}]
    site, name = open_site(), f"../../{HOSTILE.replace('/', '')}{'W' * 300}"
    page = visit(f"{site}/new", viewport=PHONE)

    def check():
        assert "<script>alert(2)" in page.inner_text("main") + "".join(page.locator("textarea").all_text_contents())
        assert (page.locator("script").count(), page.locator("img, [onerror]").count()) == (1, 0)
        assert overflowing(page) == []

    page.click(".upload summary")
    for field in ("column", "sheet", "encoding"):
        page.fill(f"[name={field}]", HOSTILE)
    hand_in(page, HOSTILE, [file(f"{name}.pdf", "damaged")])
    check()
    page.goto(f"{site}/new")
    cell = '"' + HOSTILE.replace('"', '""') + '"'
    hand_in(page, files=[file(f"{name}.csv", f"Title,Proposal,{cell}\n{cell},{cell},{cell}\n{cell},,{cell}")])
    check()
    page.click(".work .title")
    page.wait_for_selector(".feed :text('alert')")
    check()
    held_judge.set()
    page.wait_for_selector("#decide")
    decide(page, "REJECTED", HOSTILE, HOSTILE)
    check()
    page.fill("[name=q]", HOSTILE[:40])
    with page.expect_navigation():
        page.press("[name=q]", "Enter")
    page.click("#results .title")
    page.click(".download")
    press(page, "#release .primary")
    check()
    name, copy = download(page)
    assert not re.search("[/<\u202e]", name)
    assert "<script>" not in copy
    page.click(".back a")
    page.click("#next-version summary")
    page.fill("[name=reply]", HOSTILE)
    hand_in(page)
    page.wait_for_selector(".versions")
    check()


def test_each_refusal_in_a_browser(open_site, visit, debated, store, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_TOKENS", f"finance:{TOKEN}")
    monkeypatch.setattr("counterpoint.apps.desk.app.MOST_BYTES", 1000)
    debate, site = debated(PLAN), open_site()
    page = visit(f"{site}/debates/{debate}")
    for token, arrives in (("wrong", "#problem"), (TOKEN, "#decide")):
        assert "Spring" not in page.content()
        page.fill("[name=token]", token)
        page.press("[name=token]", "Enter")
        page.wait_for_selector(arrives)

    # Another port is another origin, though the browser sends it the same cookies.
    page.goto(f"{open_site()}/static/desk.js")
    page.route("**/form", lambda route: route.fulfill(content_type="text/html", body=form))
    form = f"<form method=post action={site}/debates/{debate}><button name=verdict value=NEEDS_REVISION>"
    page.goto(page.url.replace("desk.js", "form"))
    page.click("button")
    assert "came from another site" in page.inner_text("#problem")
    assert store.get(debate)["human_decisions"] == []

    page.goto(f"{site}/new")
    hand_in(page, files=[file("plan.md", PLAN * 100)])
    assert "too large" in page.inner_text("#problem")
    assert page.goto(f"{site}/debates/nothing").status == 404
    page.goto(f"{site}/debates/{debate}")
    decide(page, "NEEDS_REVISION")
    assert store.get(debate)["human_decisions"][0]["by"] == "finance"
    page.click(":text('Sign out')")
    page.wait_for_selector("[name=token]")
    assert "Spring" not in page.goto(site).text()


@pytest.mark.parametrize(("locale", "send_back"), [("vi-VN", "Trả lại để sửa"), ("th", "ส่งกลับไปแก้ไข")])
def test_the_pages_follow_the_browsers_language_and_fit_a_phone(open_site, visit, debated, locale, send_back):
    debated(PLAN)
    page = visit(open_site(), locale=locale, viewport=PHONE, color_scheme="dark")
    assert overflowing(page) == []
    page.click("#results .title")
    assert send_back in page.inner_text("#decide")
    assert overflowing(page) == []
    page.click(".languages [lang=en]")
    page.click(".bar .button")
    assert page.inner_text(".upload .primary") == "Start the review"


def test_what_is_tapped_is_large_enough(open_site, visit, debated):
    page = visit(f"{open_site()}/debates/{debated(PLAN)}", viewport=PHONE)
    targets = page.locator(":is(a, button):visible")
    boxes = [target.bounding_box() for target in targets.all()]
    decide(page, "NEEDS_REVISION", name="cfo")
    boxes += [target.bounding_box() for target in targets.all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 24


@pytest.fixture
def sign_in(visit):
    def sign_in(site, name):
        page = visit(site, viewport=PHONE)
        page.fill("[name=token]", token_of(name))
        press(page, ".card .primary")
        return page

    return sign_in


def release(page, text):
    page.fill("#release textarea", text)
    press(page, "#release .primary")
    assert overflowing(page) == []


def test_an_author_hands_in_reads_the_released_note_and_replies(open_site, people, sign_in, store):
    site = open_site()
    author, decider = sign_in(site, "lan"), sign_in(site, "finance")
    author.click(".empty .primary")
    hand_in(author, PLAN)
    author.click("#results a.title")
    assert "In review" in author.inner_text("#state")

    decider.reload()
    decider.click("#results .title")
    decide(decider, "NEEDS_REVISION", "The board will close that market.")
    decider.click("#unanswered")
    decider.click("#results .title")
    decider.click(".download")
    assert "The board will close" in decider.input_value("#release textarea")
    release(decider, "Choose another market.")

    author.reload()
    assert author.inner_text("#note .prose") == "Choose another market."
    assert download(author) == download(decider)
    assert "The board" not in author.content() + download(author)[1]
    assert overflowing(author) == []
    author.click("#next-version")
    author.fill("[name=reply]", "We will sell in Laos.")
    hand_in(author)
    author.wait_for_selector("#results :text('Version 2')")
    assert "In review" in author.inner_text("#results")
    assert [(row.version, row.handed_in_by) for row in store.queue().rows] == [(2, "lan")]


def test_a_proof_closes_a_condition_and_the_approval_stands(open_site, people, sign_in, store, server):
    site = open_site()
    author, decider = sign_in(site, "lan"), sign_in(site, "finance")
    author.click(".empty .primary")
    hand_in(author, PLAN)
    author.click("#results a.title")
    calls = len(server.received)

    decider.reload()
    decider.click("#results .title")
    decider.check("[value=APPROVED_WITH_CONDITIONS]")
    decider.click("#decide .primary")
    assert decider.evaluate("document.activeElement.name") == "conditions"
    decider.fill("[name=conditions]", "Get the agency's consent.\nInsure the stock.")
    decide(decider, "APPROVED_WITH_CONDITIONS", "Worth a try.")
    decider.click("#saved :text('note')")
    release(decider, "Send the agency's letter.")
    decider.click(".back a")
    decider.click("#condition-1 summary")
    decider.fill("#condition-1 [name=owner]", "Lan")
    decider.fill("#condition-1 [name=due]", "2020-01-31")
    press(decider, "#condition-1 .primary")

    author.reload()
    author.fill("[name=proof]", HOSTILE)
    author.set_input_files("[name=file]", file("letter.html", "<script>alert(1)</script>We consent."))
    press(author, "#proofs .primary")
    assert "letter.html" in author.inner_text("#proofs")

    decider.click(".brand")
    press(decider, ":text('Overdue: 1')")
    assert all(words in decider.inner_text(".failed") for words in ("consent", "Lan", "Proofs received: 1"))
    decider.click(".failed .title")
    assert download(decider, "#proofs a")[1].endswith("We consent.")
    for number, status in ((1, "met"), (2, "waived")):
        decider.click(f"#condition-{number} summary")
        decider.select_option(f"#condition-{number} [name=status]", status)
        decider.fill(f"#condition-{number} [name=proof]", "letter.html")
        assert overflowing(decider) == []
        press(decider, f"#condition-{number} .primary")
    assert re.search(r"Met\s+finance · 20", decider.inner_text("#condition-1"))

    author.reload()
    assert "still open: 0 of 2" in author.inner_text("#proofs")
    assert ([one.final_verdict for one in store.list()], len(server.received)) == (["APPROVED_WITH_CONDITIONS"], calls)


def test_a_changed_contract_marks_its_approval_which_goes_back_to_a_person(
    open_site, visit, server, script, tmp_path, monkeypatch
):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path / "cache"))
    (contract := tmp_path / "bays.md").write_text("Bay 2 holds five pallets for any team.")
    check = {"commitment": "Four pallets", "rule": "Five fit", "passages": ["L1"], "status": "met"}
    server.script, settings = ScriptedModel(judgements=[{"checks": [check]}]), {"library": [str(contract)]}
    run({"proposal": "Store four pallets in bay 2."}, context={"model": "m", **settings})
    page = visit(f"{open_site(settings=settings)}/changes", viewport=PHONE)
    assert "Nothing that an approval cites" in page.inner_text("main")

    contract.write_text("Bay 2 holds three pallets for any team.")
    page.reload()
    assert ("five pallets" in page.inner_text(".old"), "three pallets" in page.inner_text(".new")) == (True, True)
    assert overflowing(page) == []
    page.click(".change a")
    assert "three pallets" in page.inner_text("#changed")
    server.script = script.model_copy(update={"judgements": []})
    page.click("#changed button")
    page.wait_for_selector("#person")
    assert (page.inner_text(".answer"), page.locator("#changed").count()) == ("Needs revision", 0)


def test_a_question_is_answered_and_kept_within_the_days_cap(open_site, visit, debated, server, store, configure):
    configure('[prices."m"]\ninput = 1000\noutput = 0')
    debate = debated(PLAN)
    before = store.get(debate)
    server.intercept = lambda received: completion(received, '{"passages": [2], "answer": "Half would still lose."}')
    for cap, selector, words in ((1e6, "#questions article", "Half would still lose."), (1e-6, "#problem", "cost cap")):
        page = visit(f"{open_site(daily_cost=cap)}/debates/{debate}")
        page.fill("[name=question]", "What if we spend half?")
        press(page, "#questions button")
        assert words in page.inner_text(selector)
    assert page.input_value(".kept textarea") == "What if we spend half?"
    page.go_back()
    assert "$20,000 on search ads" in page.inner_text("#questions blockquote")
    assert store.get(debate) == before


def test_an_approval_against_the_debate_is_checked_and_its_clash_is_linked(open_site, visit, server, store):
    server.intercept = Warehouse(server)
    run({"proposal": order("tea", 4)}, context=FAST)
    refused = run({"proposal": order("rice", 4, "It is doubtful.")}, context=FAST)["id"]
    page = visit(address := f"{open_site(settings=FAST)}/debates/{refused}")
    decide(page, "APPROVED", "No doubt.", "cfo")
    while not store.get(refused)["decision"]["clashes"]:
        page.wait_for_timeout(20)
    page.goto(address)
    press(page, "aside :text('Order tea')")
    assert page.inner_text("h1") == "Order tea"


def test_a_choice_among_bids_is_kept_and_stays_out_of_the_queue(open_site, visit, server, store):
    server.script = ScriptedModel()
    page = visit(open_site(), viewport=PHONE)
    page.click(":text('Choose among bids')")
    bids = [file("a.md", "We paint it for $900."), file("b.csv", "Item,Cost\nPaint,500\nLabour,600\n")]
    hand_in(page, "Paint the shop.", bids[:1])
    assert "two files or more" in page.inner_text("#problem")
    hand_in(page, files=bids)
    assert page.inner_text(".answer") in ("a.md", "b.csv")
    assert all(words in server.received[-1].prompt for words in ("Paint the shop.", "a.md", "b.csv"))
    assert (overflowing(page), store.list()) == ([], [])
    page.click(".brand")
    page.click(":text('Choose among bids')")
    page.click("#earlier .title")
    page.wait_for_selector("table.options")

    page.go_back()
    assert overflowing(page) == []
    page.evaluate("() => { window.confirm = () => true }")
    page.click("#earlier button")
    page.wait_for_selector("#earlier", state="detached")
    with Store(store.database.path.with_name("choices")) as options:
        assert options.list() == []
    assert b"Paint" not in store.database.path.with_name("desk.sqlite").read_bytes()
