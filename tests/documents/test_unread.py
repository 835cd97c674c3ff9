"""Whatever could change a decision is either read, or asks for a person."""

import docx
import pytest
import xlsxwriter
from made_files import at, checkered, page, paragraph, pdf, png, run, saved, slide_with, word
from pptx.enum.shapes import MSO_CONNECTOR, MSO_SHAPE
from pptx.util import Inches, Pt

from counterpoint.documents import read_document_bytes, read_proposals

PLAN = at(72, 700, "Plan")
HEIGHTS = (30, 80, 55)


def strip_in_word():
    (document := docx.Document()).add_paragraph("Plan")
    document.add_picture(png(), Pt(150), Pt(14))
    return saved(document)


def on_slide(add):
    deck, slide = slide_with("Plan")
    for number, height in enumerate(HEIGHTS):
        add(slide.shapes, Pt(40 * number), Inches(3), Pt(height))
    return saved(deck)


def bars_in_word():
    shapes = "".join(
        f'<w:wsp><w:spPr><w:xfrm><w:ext cx="{Pt(20)}" cy="{Pt(n)}"/></w:xfrm></w:spPr></w:wsp>' for n in HEIGHTS
    )
    return word(paragraph(run("Plan"), f"<w:r><w:drawing>{shapes}</w:drawing></w:r>"))


def bars_in_pdf(paint):
    return pdf(PLAN + "".join(f"{100 + 40 * n} 400 20 {height} re {paint} " for n, height in enumerate(HEIGHTS)) + "f")


def annotated(kind):
    return pdf(PLAN, notes=f"<</Subtype/{kind}/Rect[300 600 340 640]>>")


UNREAD = {
    "docx price strip": strip_in_word,
    "docx bars": bars_in_word,
    "docx embedded icon": lambda: word(
        paragraph(
            run("Plan"), '<w:r><w:object><w:shape style="width:40pt;height:40pt"/><w:OLEObject/></w:object></w:r>'
        )
    ),
    "pptx price strip": lambda: on_slide(lambda shapes, x, y, _: shapes.add_picture(png(), x, y, Pt(150), Pt(14))),
    "pptx bars": lambda: on_slide(lambda shapes, x, y, n: shapes.add_shape(MSO_SHAPE.RECTANGLE, x, y - n, Pt(20), n)),
    "pptx pie": lambda: on_slide(lambda shapes, _x, y, _: shapes.add_shape(MSO_SHAPE.PIE, 0, y, Pt(90), Pt(90))),
    "pptx line": lambda: on_slide(
        lambda shapes, x, y, n: shapes.add_connector(MSO_CONNECTOR.STRAIGHT, x, y, x + Pt(40), y + n)
    ),
    "html price strip": lambda: page("<p>Plan<img src=a.png width=200 height=18>"),
    "html strip of any width": lambda: page("<p>Plan<img src=a.png height=18>"),
    "html bars": lambda: page("Plan" + "".join(f"<div style='background: red; width: {n}%'></div>" for n in HEIGHTS)),
    "md comment in Thai": lambda: "Plan <!-- ฝ่ายกฎหมายห้าม -->".encode(),
    "pdf price strip": lambda: pdf(PLAN + checkered(72, 600, 150, 14)),
    "pdf bars": lambda: bars_in_pdf("f"),
    "pdf bars in one path": lambda: bars_in_pdf(""),
    "pdf line": lambda: pdf(PLAN + "100 400 m 150 450 l 200 420 l 250 480 l S"),
    "pdf scan under typed text": lambda: pdf(
        checkered(0, 0, 612, 792)
        + "1 0 0 rg "
        + "".join(at(72, 700 - 14 * n, "Plan and more words.") for n in range(20))
    ),
    "pdf page with its content lost": lambda: pdf(PLAN, PLAN).replace(b"Contents 6 0", b"Contents 9 0"),
    "pdf handwriting": lambda: annotated("Ink"),
    "pdf small stamp": lambda: annotated("Stamp"),
    "pdf attachment on a page": lambda: annotated("FileAttachment"),
}
ORDINARY = {
    "html wide logo": lambda: page("<p>Plan<img src=logo.png width=200 height=40>"),
    "html rule": lambda: page("<p>Plan<img src=a.png width=600 height=2>"),
    "pptx equal boxes": lambda: on_slide(lambda shapes, x, y, _: shapes.add_shape(1, x, y, Pt(20), Pt(20))),
    "pdf blank page": lambda: pdf(PLAN, ""),
    "pdf highlights": lambda: pdf(
        PLAN + "".join(f"1 1 0 rg 72 {4 * n} {n} 12 re f 0 g {at(74, 4 * n + 2, 'Van')}" for n in HEIGHTS)
    ),
    "pdf shaded row": lambda: pdf(PLAN + "0.9 g 72 400 50 20 re f 122 400 90 20 re f 212 400 70 20 re f"),
}


@pytest.mark.parametrize("way", UNREAD | ORDINARY)
def test_a_person_is_asked_for_what_may_matter(way):
    text = read_document_bytes((UNREAD | ORDINARY)[way](), f"a.{way.split()[0]}")
    assert "Plan" in text
    assert any(notice.needs_human for notice in text.notices) == (way in UNREAD)
    assert text.provenance.unread_digests or way in ORDINARY


def test_a_sheets_remarks_reach_every_row(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Week 12"], ["Spending is frozen."], ["ID", "Proposal"], [1, "A"], [2, "B"]]):
            sheet.write_row(number, 0, row)
        sheet.insert_textbox("E2", "Legal forbids mail")
    assert [each.text for each in read_proposals(path)] == [
        f"{n}\nSpending is frozen.\nLegal forbids mail" for n in "AB"
    ]
