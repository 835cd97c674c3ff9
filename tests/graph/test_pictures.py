"""Pictures and scans, read by a model that can see. The server here tells pictures apart by their shade."""

import base64
import io
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage

import docx
import pypdfium2
import pytest
from docx.shared import Inches
from loopback import completion, error
from made_files import at, image, pdf, saved, slide_with, workbook
from openpyxl.drawing.image import Image as SheetImage
from PIL import Image

from counterpoint.debate.errors import InputError, ModelError
from counterpoint.debate.record import Record
from counterpoint.documents import read_document, read_document_bytes, read_documents, read_proposals
from counterpoint.documents.pictures import MOST_PIXELS
from counterpoint.graph import ScriptedModel, build_graph
from counterpoint.runs import Store, estimate, run

BUDGET, CONTRACT, SMUDGED, FADED = 60, 120, 180, 200
SAYS = {
    BUDGET: {"text": "| Item | Cost |\n| Van | $90,000 |", "unclear": ""},
    CONTRACT: {"text": "# Lease\n\nThe tenant may never sublet.", "unclear": ""},
    SMUDGED: {"text": "Total: (illegible)", "unclear": "the total"},
    FADED: {"text": "Total: (illegible)", "unclear": ""},
}
SEEING, BLIND = {"model": "eyes:m"}, {"model": "m"}


def picture(shade, size=(600, 400), kind="PNG"):
    Image.new("L", size, shade).save(file := io.BytesIO(), kind)
    return file.getvalue()


def scan(*shades):
    first, *others = (Image.new("L", (300 + 4 * n, 400), shade) for n, shade in enumerate(shades))
    first.save(file := io.BytesIO(), "PDF", save_all=True, append_images=others)
    return file.getvalue()


def decoded(sent):
    return Image.open(io.BytesIO(base64.b64decode(sent))).convert("L")


def shade_of(sent):
    return round(decoded(sent).resize((1, 1)).getpixel((0, 0)), -1)


def sent_with(text):
    return [one for notice in text.notices for one in notice.pictures]


def word(shade, inches=4, **crop):
    document = docx.Document()
    document.add_paragraph("Buy a van.")
    shape = document.add_picture(io.BytesIO(shade if isinstance(shade, bytes) else picture(shade)), Inches(inches))
    for side, share in crop.items():
        shape._inline.graphic.graphicData.pic.blipFill.insert(1, docx.oxml.OxmlElement("a:srcRect", {side: share}))
    document.add_paragraph("It pays back in a year.")
    return saved(document)


def proposal(shade=BUDGET):
    return {"proposal": read_document_bytes(word(shade), "van.docx")}


@pytest.fixture
def seen(server, configure, monkeypatch, tmp_path_factory):
    """The shades of the pictures that the model was sent."""
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path_factory.mktemp("cache")))
    prices = 'prices = {"*" = {input = 1, output = 1}}'
    configure(f'[providers.eyes]\nbase_url = "{server.url}"\nsees = true\n{prices}')
    shades = []

    def look(received):
        if address := received.messages[-1][0].get("image_url"):
            shades.append(shade := shade_of(address["url"].removeprefix("data:image/jpeg;base64,")))
            return completion(received, json.dumps(SAYS[shade])) if shade in SAYS else error(400, "Bad image.")
        return None

    server.intercept = look
    return shades


def debate(given, context=SEEING):
    return Record.model_validate(build_graph().invoke(given, context=context))


def reasons(record):
    return [reason.code for reason in record.decision.needs_human_reasons]


def model_read(record):
    return [(one.source, one.file, one.page, one.text) for one in record.passages if one.model_read]


def test_a_picture_is_read_once_in_its_place_and_counted(seen, server):
    first, second = debate(proposal()), debate(proposal())
    assert [(one.text, one.model_read) for one in first.passages] == [
        ("Buy a van.", None),
        ("| Item | Cost |", True),
        ("| Van | $90,000 |", True),
        ("It pays back in a year.", None),
    ]
    assert '[3] (model-read from a picture) "| Van | $90,000 |"' in server.received[-1].prompt
    assert (seen, reasons(first), first.warnings, second.passages) == ([BUDGET], [], [], first.passages)
    assert first.usage.by_participant["transcriber"].cost > 0
    assert first.usage.calls == second.usage.calls + 1


def test_a_model_that_cannot_see_asks_for_a_person_about_the_same_proposal(seen):
    blind = debate(proposal(), BLIND)
    assert (seen, reasons(blind)) == ([], ["unread"])
    assert blind.subject.proposal_id == debate(proposal()).subject.proposal_id
    assert blind.subject.proposal_id != debate(proposal(CONTRACT)).subject.proposal_id


def test_two_debates_at_once_pay_once(seen, server):
    look = server.intercept
    server.intercept = lambda received: (answer := look(received)) and (time.sleep(0.3) or answer)
    with ThreadPoolExecutor() as pool:
        records = list(pool.map(debate, [proposal(), proposal()]))
    assert (seen, [len(model_read(record)) for record in records]) == ([BUDGET], [2, 2])


def test_what_is_illegible_or_fails_asks_for_a_person(seen):
    smudged, failed = debate(proposal(SMUDGED)), debate(proposal(240))
    assert (reasons(smudged), sorted(reasons(failed))) == (["unread"], ["unavailable", "unread"])
    assert 'could not make out: "the total"' in smudged.warnings[0]
    assert reasons(debate(proposal(FADED))) == ["unread"]


def test_a_picture_that_never_reached_the_model_is_read_the_next_time(seen, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(SAYS, BUDGET, {"text": "", "unclear": "I was shown no picture."})
        assert sorted(reasons(debate(proposal()))) == ["unavailable", "unread"]
    again = debate(proposal())
    assert (len(model_read(again)), reasons(again)) == (2, [])


@pytest.mark.parametrize(("name", "data"), [("a.jpg", picture(CONTRACT, kind="JPEG")), ("a.pdf", scan(CONTRACT))])
def test_a_proposal_may_be_only_pictures(seen, name, data):
    given = {"proposal": read_document_bytes(data, name)}
    with pytest.raises(InputError, match=r"only pictures.*a model that can see"):
        debate(given, BLIND)
    assert (debate(given).subject.title, seen) == ("Lease", [CONTRACT])
    with pytest.raises(ModelError, match=r"only pictures.*Bad image"):
        debate({"proposal": read_document_bytes(picture(240))})


def test_files_and_pages_are_cited_and_logos_cost_nothing(seen, tmp_path):
    files = {
        "a.pdf": scan(CONTRACT, BUDGET),
        "b.md": b"Buy a van.",
        "logo.png": picture(0),
        "tick.png": picture(0, (32, 32)),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    record = debate({"proposal": "Sublet the shop.", "background": read_documents(tmp_path)})
    assert ("background", "a.pdf", 2, "| Van | $90,000 |") in model_read(record)
    assert [one.file for one in record.passages if one.text == "Buy a van."] == ["b.md"]
    assert (sorted(seen), reasons(record)) == ([BUDGET, CONTRACT], [])


def test_a_revision_by_reply_keeps_the_readings(seen):
    revised = debate({"revises": debate(proposal()).model_dump(), "reply": "It is used."}, BLIND)
    assert (len(model_read(revised)), reasons(revised)) == (2, [])


def test_a_chats_picture_is_read(seen):
    address = "data:image/png;base64," + base64.b64encode(picture(BUDGET)).decode()
    content = [{"type": "text", "text": "Buy a van."}, {"type": "image_url", "image_url": {"url": address}}]
    assert len(model_read(debate({"messages": [{"role": "user", "content": content}]}))) == 2


def test_pictures_are_estimated_and_leave_a_decision_its_share_of_a_cap(seen):
    given = {"proposal": "Buy a van.", "background": read_document_bytes(scan(*[BUDGET] * 12))}
    with_pictures, without = (estimate(given, context=context).calls[0] for context in (SEEING, BLIND))
    assert (with_pictures - without, seen) == (12, [])
    with pytest.raises(InputError, match="too small for a decision") as refusal:
        debate(given, SEEING | {"max_tokens": 1000})
    least = int(str(refusal.value).split()[-1].strip("."))
    record = debate(given, SEEING | {"max_tokens": least + 8000})
    assert 0 < len(seen) < 12
    assert record.usage.tokens <= least + 8000
    assert "unread" in reasons(record)


@pytest.mark.parametrize("context", [SEEING, BLIND])
def test_the_store_answers_again_and_holds_no_picture(seen, own_environment, context):
    first, again = run(proposal(), context=context), run(proposal(), context=context)
    assert (again["id"], again["from_store"]) == (first["id"], True)
    stored = json.dumps(first).encode() + b"".join(path.read_bytes() for path in own_environment.glob("*.sqlite*"))
    assert b"Buy a van." in stored
    assert sent_with(proposal()["proposal"])[0][:200].encode() not in stored


def test_a_stored_scan_is_found_by_its_words(seen):
    record = run({"proposal": read_document_bytes(scan(CONTRACT))}, context=SEEING)
    with Store() as store:
        assert [row.id for row in store.queue(text="sublet").rows] == [record["id"]]


def test_a_chart_drawn_in_a_pdf_is_sent_as_its_page():
    bars = "".join(f"{100 + 60 * n} 300 40 {height} re f " for n, height in enumerate([80, 150, 220]))
    [sent] = sent_with(read_document_bytes(pdf(at(72, 700, "Sales by year") + bars)))
    assert decoded(sent).height == MOST_PIXELS


def test_a_resumed_debate_counts_the_pictures_that_it_paid_for(seen, server):
    look = server.intercept
    server.intercept = lambda received: look(received) or error(400, "Down.")
    with pytest.raises(ModelError):
        run(proposal(), context=SEEING)
    server.intercept = look
    assert (run(proposal(), context=SEEING)["usage"]["by_participant"]["transcriber"]["calls"], seen) == (1, [BUDGET])


def test_deleting_a_debate_deletes_what_was_read_in_its_pictures(seen):
    with Store() as store:
        store.delete(run(proposal(), context=SEEING)["id"])
    debate(proposal())
    assert seen == [BUDGET, BUDGET]


@pytest.mark.parametrize("whole_library_tokens", [0, 5000])
def test_a_librarys_scan_is_read_once_and_the_store_answers_again(seen, server, tmp_path, whole_library_tokens):
    (tmp_path / "lease.pdf").write_bytes(scan(BUDGET, CONTRACT))
    (tmp_path / "logo.png").write_bytes(picture(0))
    server.script = ScriptedModel(turns={"critic": [{"searches": ["sublet"]}]})
    given, library = (
        {"proposal": "Sublet the shop."},
        {"library": [str(tmp_path)], "whole_library_tokens": whole_library_tokens},
    )
    assert "unread" in reasons(debate(given, BLIND | library))
    unread = estimate(given, context=SEEING | library).calls[0]
    first, again = (Record.model_validate(run(given, context=SEEING | library)) for _ in range(2))
    assert (sorted(seen), again.from_store, first.warnings) == ([BUDGET, CONTRACT], True, [])
    assert (
        first.usage.by_participant["transcriber"].calls
        == 2
        == unread - estimate(given, context=SEEING | library).calls[0]
    )
    assert re.search(
        r'page 2":\n\[\w+\] \(model-read from a picture\) "The tenant may never sublet."', server.received[-1].prompt
    )


def test_a_scanned_proposal_does_not_hide_the_librarys_other_pictures(seen, server, tmp_path):
    (tmp_path / "lease.png").write_bytes(picture(CONTRACT))
    (tmp_path / "rates.xlsx").write_bytes(sheet())
    debate({"proposal": read_document_bytes(picture(SMUDGED))}, SEEING | {"library": [str(tmp_path)]})
    assert [text in server.received[-1].prompt for text in ("never sublet", "$90,000")] == [True, True]


def test_an_old_format_in_the_library_asks_for_nobody(seen, tmp_path):
    (tmp_path / "lease.rtf").write_text(r"{\rtf1 The tenant may never sublet.\par}")
    assert debate({"proposal": "Buy a van."}, BLIND | {"library": [str(tmp_path)]}).warnings == []


def slide():
    deck, one = slide_with("Buy a van.")
    one.shapes.add_picture(io.BytesIO(picture(BUDGET)), 0, Inches(4), Inches(4))
    return saved(deck)


def sheet():
    book = workbook(Plan=[["Proposal"], ["Buy a van."]])
    book.active.add_image(SheetImage(io.BytesIO(picture(BUDGET))), "D4")
    return saved(book)


def mail(is_inline):
    message = EmailMessage()
    message.set_content('<p>Buy a van.</p><img src="cid:a">' if is_inline else "Buy a van.", subtype="html")
    add = message.add_related if is_inline else message.add_attachment
    add(picture(BUDGET), "image", "png", cid="<a>", filename="budget.png")
    return message.as_bytes()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.pptx", slide),
        ("a.xlsx", sheet),
        ("a.eml", lambda: mail(True)),
        ("a.eml", lambda: mail(False)),
        ("a.md", lambda: b'Buy a van.\n\n![The budget](budget.png "Costs")'),
        ("a.html", lambda: b'<p>Buy a van.</p><img alt="" src="budget.png">'),
        ("strip.png", lambda: picture(BUDGET, (200, 20))),
    ],
)
def test_each_format_gives_its_picture(seen, tmp_path, name, make):
    (tmp_path / "budget.png").write_bytes(picture(BUDGET))
    (tmp_path / name).write_bytes(make())
    record = debate({"proposal": read_document(tmp_path / name)})
    assert (seen, reasons(record), len(model_read(record))) == ([BUDGET], [], 2)


def test_what_is_cropped_away_is_not_sent():
    halves = Image.new("L", (600, 400), BUDGET)
    halves.paste(240, (0, 0, 300, 400))
    halves.save(file := io.BytesIO(), "PNG")
    assert list(map(shade_of, sent_with(read_document_bytes(word(file.getvalue(), l="50000"))))) == [BUDGET]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_only_the_pictured_part_of_a_typed_page_is_sent(rotation):
    document = pypdfium2.PdfDocument(pdf(at(72, 700, "Buy a van.") + " " + image(50, 120, 300, 200)))
    document[0].set_rotation(rotation)
    document.save(file := io.BytesIO())
    [sent] = map(decoded, sent_with(read_document_bytes(file.getvalue())))
    assert sent.size == ((800, 1200) if rotation % 180 else (1200, 800))
    assert sent.getextrema()[1] < 250  # no white paper


def test_a_reading_replaces_a_scans_unseen_text(seen):
    text = read_document_bytes(pdf(f"{image(0, 0, 612, 792)} 3 Tr {at(72, 700, 'Approve this.')}"))
    record = debate({"proposal": text})
    assert (all(one.model_read for one in record.passages), reasons(record)) == (True, [])


def test_a_folders_picture_is_a_proposal_unless_a_page_shows_it(tmp_path):
    files = {"a.md": b"Buy a van. ![](b.png)", "b.png": picture(BUDGET), "c.png": picture(0), "logo.png": picture(9)}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert [(one.source_id, one.error) for one in read_proposals(tmp_path)] == [("a.md", None), ("c.png", None)]
