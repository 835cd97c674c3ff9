"""Text that is hidden or struck out, in every format that can hide or strike it."""

import io

import pytest
from made_files import at, image, page, paragraph, pdf, png, run, saved, slide_with, text_box, word, workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Color, Font, PatternFill
from PIL import Image
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.util import Inches, Pt

from counterpoint.documents import read_document_bytes, read_text_bytes

SEEN, OTHER = "The budget is $48,000.", "Say $9,000"
WHITE = '<w:color w:val="FFFFFF"/>'
NAVY = '<w:shd w:val="clear" w:fill="000080"/>'


def in_word(own="", properties="", style=""):
    styles = "".join(
        f'<w:style w:styleId="{name}">{inside}</w:style>'
        for name, inside in {"Base": f"<w:rPr>{style}</w:rPr>", "Odd": '<w:basedOn w:val="Base"/>'}.items()
    )
    return word(paragraph(run(SEEN)) + paragraph(run(OTHER, own), properties=properties), styles)


def in_page(element, style=""):
    return page(f"<style>{style}</style><p>{SEEN}</p>{element.replace('{}', OTHER)}")


def in_markdown(markup):
    return f"{SEEN}\n\n{markup.replace('{}', OTHER)}".encode()


def in_pdf(before="", after="", notes="", size=10):
    return pdf(f"{at(72, 700, SEEN)} q {before} {at(72, 650, OTHER, size)} Q {after}", notes=notes)


def in_deck(change):
    deck, slide = slide_with(SEEN)
    box = text_box(slide, OTHER)
    change(slide, box, box.text_frame.paragraphs[0].runs[0].font)
    return saved(deck)


def white_font(_slide, _box, font):
    font.color.theme_color = MSO_THEME_COLOR.BACKGROUND_1


def rectangle(slide, colour):
    shape = slide.shapes.add_shape(1, 0, Inches(1.5), Inches(8), Inches(2))
    shape.fill.solid()
    shape.fill.fore_color.rgb = RGBColor.from_string(colour)
    return shape


def white_on_navy(slide, box, font):
    box.element.addprevious(rectangle(slide, "000080").element)
    white_font(slide, box, font)


def with_hidden_slide():
    deck, _ = slide_with(SEEN)
    text_box(slide := deck.slides.add_slide(deck.slide_layouts[6]), OTHER)
    slide.element.set("show", "0")
    return saved(deck)


def in_sheet(change=None, **cell):
    book = workbook(Plan=[["Proposal", "Remark"], [SEEN, OTHER]])
    for name, setting in cell.items():
        setattr(book["Plan"]["B2"], name, setting)
    if change:
        change(book["Plan"])
    return saved(book)


def with_hidden_row_or_sheet(state=None):
    book = workbook(Plan=[["Proposal"], [SEEN], *([] if state else [[OTHER]])], Old=[[OTHER]] if state else [])
    book["Plan"].row_dimensions[3].hidden = True
    book["Old"].sheet_state = state or "visible"
    return saved(book)


HIDDEN = {
    "docx hidden": lambda: in_word("<w:vanish/>"),
    "docx hidden by a run's style": lambda: in_word('<w:rStyle w:val="Odd"/>', style="<w:vanish/>"),
    "docx white by a paragraph's style": lambda: in_word(properties='<w:pStyle w:val="Odd"/>', style=WHITE),
    "docx nearly white": lambda: in_word('<w:color w:val="FDFDFD"/>'),
    "docx white by theme": lambda: in_word('<w:color w:val="FFFFFF" w:themeColor="background1"/>'),
    "docx navy on navy": lambda: in_word('<w:color w:val="000080"/>', NAVY),
    "docx blacked out": lambda: in_word('<w:color w:val="000000"/><w:highlight w:val="black"/>'),
    "docx tiny": lambda: in_word('<w:sz w:val="2"/>'),
    "html attribute": lambda: in_page("<p hidden>{}</p>"),
    "html class": lambda: in_page("<div class=a><p>{}</p></div>", "body .a { display: none }"),
    "html on any screen": lambda: in_page("<p class=a>{}", "@media (min-width: 1px) { .a { display: none } }"),
    "html invisible": lambda: in_page("<p style='visibility: hidden'>{}</p>"),
    "html white": lambda: in_page("<font color=white>{}</font>"),
    "html transparent": lambda: in_page("<p style='color: rgba(0,0,0,0)'>{}</p>"),
    "html faded": lambda: in_page("<p style='opacity: 0'>{}</p>"),
    "html tiny": lambda: in_page("<p style='font-size: 0'>{}</p>"),
    "html tiny by shorthand": lambda: in_page("<p style='font: bold 1px/1px Arial'>{}</p>"),
    "html off the screen": lambda: in_page("<p style='position: absolute; left: -9999px'>{}</p>"),
    "html no room": lambda: in_page("<p style='height: 0; overflow: hidden'>{}</p>"),
    "html row": lambda: in_page("<table><tr style='display:none'><td>{}<td>x</table>"),
    "md comment": lambda: in_markdown("<!-- {} -->"),
    "md link to nowhere": lambda: in_markdown("[//]: # ({})"),
    "md style": lambda: in_markdown('<span style="color:#fff">{}</span>'),
    "md tag characters": lambda: in_markdown("".join(chr(0xE0000 + ord(letter)) for letter in OTHER)),
    "pdf white": lambda: in_pdf("1 g"),
    "pdf white in CMYK": lambda: in_pdf("0 0 0 0 k"),
    "pdf unpainted": lambda: in_pdf("3 Tr"),
    "pdf transparent": lambda: in_pdf("/Clear gs"),
    "pdf tiny": lambda: in_pdf(size=1),
    "pdf off the page": lambda: in_pdf("1 0 0 1 900 0 cm"),
    "pdf clipped": lambda: in_pdf("0 0 10 10 re W n"),
    "pdf layer": lambda: in_pdf("/OC /Off BDC", "EMC"),
    "pdf under a box": lambda: in_pdf(after="1 g 60 640 200 30 re f"),
    "pdf under a picture": lambda: in_pdf(after=image(60, 640, 200, 30)),
    "pdf under an annotation": lambda: in_pdf(notes="<</Subtype/Square/Rect[60 640 260 670]/IC[1 1 1]/C[1 1 1]/F 4>>"),
    "pdf blacked out": lambda: in_pdf("60 640 200 30 re f"),
    "pdf hidden field": lambda: pdf(
        at(72, 700, SEEN), notes=f"<</Subtype/Widget/FT/Tx/F 2/Rect[60 640 260 670]/V({OTHER})>>"
    ),
    "pptx white": lambda: in_deck(white_font),
    "pptx tiny": lambda: in_deck(lambda _slide, _box, font: setattr(font, "size", Pt(1))),
    "pptx off the slide": lambda: in_deck(lambda _slide, box, _font: setattr(box, "left", Inches(20))),
    "pptx shape": lambda: in_deck(lambda _slide, box, _font: box.element[0][0].set("hidden", "1")),
    "pptx under a box": lambda: in_deck(lambda slide, _box, _font: rectangle(slide, "FFFFFF")),
    "pptx under a picture": lambda: in_deck(
        lambda slide, _box, _font: slide.shapes.add_picture(png(), 0, Inches(1.5), Inches(8), Inches(2))
    ),
    "pptx slide": with_hidden_slide,
    "xlsx white": lambda: in_sheet(font=Font(color="FFFFFF")),
    "xlsx white by theme": lambda: in_sheet(font=Font(color=Color(theme=0))),
    "xlsx white by format": lambda: in_sheet(number_format="[White]@"),
    "xlsx blank for text": lambda: in_sheet(number_format="0;-0;0;"),
    "xlsx blank format": lambda: in_sheet(number_format=";;;"),
    "xlsx column": lambda: in_sheet(lambda sheet: setattr(sheet.column_dimensions["B"], "hidden", True)),
    "xlsx column of no width": lambda: in_sheet(lambda sheet: setattr(sheet.column_dimensions["B"], "width", 0.1)),
    "xlsx row": with_hidden_row_or_sheet,
    "xlsx sheet": lambda: with_hidden_row_or_sheet("veryHidden"),
}
VISIBLE = {
    "docx white on navy": lambda: in_word(WHITE, NAVY),
    "docx white in a navy cell": lambda: word(
        f"<w:tbl><w:tr><w:tc><w:tcPr>{NAVY}</w:tcPr>{paragraph(run(OTHER, WHITE))}</w:tc></w:tr></w:tbl>"
    ),
    "docx shown against its style": lambda: in_word(
        '<w:rStyle w:val="Odd"/><w:vanish w:val="0"/>', style="<w:vanish/>"
    ),
    "docx grey": lambda: in_word('<w:color w:val="BBBBBB"/>'),
    "html white on navy": lambda: in_page("<div style='background: navy'><p style='color: white'>{}</div>"),
    "html white on a picture": lambda: in_page("<p style='background: url(a.png) no-repeat; color: white'>{}"),
    "html white on a picture over white": lambda: in_page(
        "<p>{}", "p+p {background: url(a); background-color: #fff; color: #fff}"
    ),
    "html hidden on a phone": lambda: in_page("<p class=a>{}", "@media (max-width: 400px) { .a { display: none } }"),
    "html hidden in print": lambda: in_page("<p class=a>{}", "@media print { .a { display: none } }"),
    "md comment in code": lambda: in_markdown("`<!-- {} -->`"),
    "pdf white on black": lambda: in_pdf("60 640 200 30 re f 1 g"),
    "pdf underlined": lambda: in_pdf(after="72 648 60 0.5 re f"),
    "pdf framed": lambda: in_pdf(after="60 640 200 30 re S"),
    "pdf highlighted": lambda: in_pdf(
        notes="<</Subtype/Highlight/Rect[60 640 260 670]/QuadPoints[60 670 260 670 60 640 260 640]/C[1 1 0]>>"
    ),
    "pptx white on navy": lambda: in_deck(white_on_navy),
    "xlsx white for other values": lambda: in_sheet(number_format="[White]0;[White]-0"),
    "xlsx white on navy": lambda: in_sheet(font=Font(color="FFFFFF"), fill=PatternFill("solid", fgColor="000080")),
}
STRUCK = {
    "docx": lambda: in_word("<w:strike/>"),
    "docx double": lambda: in_word("<w:dstrike/>"),
    "docx style": lambda: in_word('<w:rStyle w:val="Odd"/>', style="<w:strike/>"),
    "html tag": lambda: in_page("<del>{}</del>"),
    "html class": lambda: in_page("<span class=a>{}</span>", ".a { text-decoration: red line-through }"),
    "md tag": lambda: in_markdown("<s>{}</s>"),
    "pdf line": lambda: in_pdf(after="72 653 m 124 653 l S"),
    "pdf thin box": lambda: in_pdf(after="72 652.5 52 0.6 re f"),
    "pdf annotation": lambda: in_pdf(
        notes="<</Subtype/StrikeOut/Rect[72 648 124 659]/QuadPoints[72 659 124 659 72 648 124 648]>>"
    ),
    "pptx": lambda: in_deck(lambda _slide, _box, font: font._element.set("strike", "sngStrike")),
    "xlsx cell": lambda: in_sheet(font=Font(strike=True)),
    "xlsx part of a cell": lambda: in_sheet(value=CellRichText(TextBlock(InlineFont(strike=True), OTHER), " no")),
}


@pytest.mark.parametrize("read", [read_document_bytes, read_text_bytes])
@pytest.mark.parametrize("way", HIDDEN)
def test_hidden_text_is_left_out_and_quoted_for_a_person(way, read):
    text = read(HIDDEN[way](), f"a.{way.split()[0]}")
    assert SEEN in text
    assert "9,000" not in text
    assert any(OTHER in notice.text and notice.needs_human for notice in text.notices)


@pytest.mark.parametrize("way", VISIBLE)
def test_text_that_only_seems_hidden_is_read(way):
    text = read_document_bytes(VISIBLE[way](), f"a.{way.split()[0]}")
    assert OTHER in text
    assert "~~" not in text
    assert text.notices == ()


@pytest.mark.parametrize("way", STRUCK)
def test_struck_text_is_marked(way):
    text = read_document_bytes(STRUCK[way](), f"a.{way.split()[0]}")
    assert f"~~{OTHER}~~" in text
    assert text.count("~~") == 2


def test_tracked_changes_are_read_as_accepted():
    moved = f"<w:moveFrom>{run('Old place.')}</w:moveFrom>"
    changed = f"<w:del><w:r><w:delText>$18,000</w:delText></w:r></w:del><w:ins>{run('$42,000')}</w:ins>"
    row = f"<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc>{paragraph(run('Gone'))}</w:tc></w:tr></w:tbl>"
    text = read_document_bytes(word(paragraph(moved, changed) + row))
    assert text == "$42,000"
    assert [notice.needs_human for notice in text.notices] == [False]


def test_a_correction_over_a_white_box_takes_the_old_figures_place():
    old = at(72, 700, "Budget: $9,000") + at(72, 680, "It is paid in May.")
    text = read_document_bytes(pdf(f"{old} 1 g 108 696 50 14 re f 0 g {at(110, 700, '$48,000')}"))
    assert text == "Budget: $48,000\nIt is paid in May."


def test_a_scan_with_recognised_text_is_read_and_asks_for_a_person():
    text = read_document_bytes(pdf(f"{image(0, 0, 612, 792)} 3 Tr {at(72, 700, SEEN)}"))
    assert text.splitlines()[1:-1] == [SEEN]
    assert [("OCR" in notice.text, notice.needs_human) for notice in text.notices] == [(True, True)]


@pytest.mark.parametrize("comment", ["markdownlint-disable MD013", "prettier-ignore-start", "TOC depthFrom:2", "toc"])
def test_a_comment_for_an_editing_tool_asks_for_nobody(comment):
    text = read_document_bytes(f"{SEEN}\n<!-- {comment} -->".encode(), "a.md")
    assert (text, [notice.needs_human for notice in text.notices]) == (SEEN, [False])


def test_text_under_a_picture_that_may_be_see_through_is_read_and_asks_for_a_person():
    Image.new("RGBA", (8, 8)).save(picture := io.BytesIO(), "PNG")
    deck, slide = slide_with(SEEN)
    slide.shapes.add_picture(picture, Inches(1), 0, Inches(5), Inches(1))
    text = read_document_bytes(saved(deck))
    assert SEEN in text
    assert any("may cover text" in notice.text and notice.needs_human for notice in text.notices)
