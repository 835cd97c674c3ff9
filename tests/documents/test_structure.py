"""Tables, list numbers, equations, charts, forms and pictures, in every format that has them."""

from datetime import date

import docx
import pytest
from made_files import at, image, page, paragraph, pdf, png, rewritten, run, saved, slide_with, text_box, word, workbook
from openpyxl.drawing.image import Image
from openpyxl.styles import Font
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from counterpoint.documents import read_document_bytes

SPANNED = "| | Cost | Cost |\n| Item | 2026 | 2027 |\n| Cards | $10 | $20 |\n| Cards | | $40 |"
CELLS = {(0, 1): "Cost", (1, 0): "Item", (1, 1): "2026", (1, 2): "2027"}
CELLS |= {(2, 0): "Cards", (2, 1): "$10", (2, 2): "$20", (3, 2): "$40"}


def spanned(table):
    table.cell(0, 1).merge(table.cell(0, 2))
    table.cell(2, 0).merge(table.cell(3, 0))
    for place, text in CELLS.items():
        table.cell(*place).text = text


def spanned_docx():
    spanned((document := docx.Document()).add_table(4, 3))
    return saved(document)


def spanned_pptx():
    deck, slide = slide_with("")
    spanned(slide.shapes.add_table(4, 3, 0, Inches(2), Inches(6), Inches(3)).table)
    return saved(deck)


def spanned_pdf():
    boxes = [(0, 0, 1, 1), (0, 1, 1, 2), (2, 0, 2, 1), *((1, n, 1, 1) for n in range(3))]
    boxes += [(row, column, 1, 1) for row in (2, 3) for column in (1, 2)]
    lines = "".join(f"{70 + 100 * c} {715 - 20 * r} {100 * wide} {-20 * high} re S " for r, c, high, wide in boxes)
    return pdf(lines + "".join(at(75 + 100 * c, 700 - 20 * r, text) for (r, c), text in CELLS.items()))


def spanned_html():
    head = "<tr><td><th colspan=2>Cost<tr><th>Item<th>2026<th>2027"
    return page(f"<table>{head}<tr><td rowspan=2>Cards<td>$10<td>$20<tr><td><td>$40</table>")


@pytest.mark.parametrize("make", [spanned_docx, spanned_pptx, spanned_pdf, spanned_html])
def test_every_value_stays_under_its_heading(make):
    assert read_document_bytes(make()) == SPANNED


def rows_at(*rows, columns=(72, 200, 300), top=700):
    return "".join(
        at(x, top - 16 * number, text)
        for number, row in enumerate(rows)
        for x, text in zip(columns, row, strict=False)
        if text
    )


def test_pdf_tables_without_lines_keep_their_own_columns():
    first = rows_at(["", "Cost", "Revenue"], ["Cards", "$18", "$11"], ["", "$7", "$2"], ["Van", "", "$9"])
    second = rows_at(["Who", "Days"], ["An", "4"], columns=(72, 170), top=620)
    assert read_document_bytes(pdf(first + at(72, 636, "And the work") + second)).split("\n") == [
        *("| | Cost | Revenue |", "| Cards | $18 | $11 |", "| | $7 | $2 |", "| Van | | $9 |"),
        *("And the work", "| Who | Days |", "| An | 4 |"),
    ]


def test_a_pdf_cell_of_two_lines_beside_a_centred_one_stays_whole():
    tall = at(72, 680, "Printing and") + at(72, 668.5, "postage") + at(200, 674.3, "$18,000")
    assert read_document_bytes(pdf(rows_at(["Item", "Cost"]) + tall)).endswith("| Printing and postage | $18,000 |")


def test_a_pdf_layout_that_cannot_be_told_is_plain_lines_with_a_warning():
    text = read_document_bytes(pdf(rows_at(["Item", "Cost", "Gain"]) + at(72, 684, "Van") + at(250, 684, "$9")))
    assert text == "Item Cost Gain\nVan $9"
    assert [("plain lines" in notice.text, notice.needs_human) for notice in text.notices] == [(True, False)]


def test_pdf_columns_drawn_row_by_row_are_read_one_by_one():
    left = ["The cards go out in May, and we", "will not spend more than the sum", "agreed with the finance team."]
    right = ["The second phase needs a van and", "two drivers, whose pay is not in", "this budget or in the next one."]
    text = read_document_bytes(pdf(rows_at(*zip(left, right, strict=True), columns=(72, 320))))
    assert text == f"{' '.join(left)}\n{' '.join(right)}"


def test_justified_pdf_prose_is_not_a_table():
    lines = [("Our printer recommends", 14), ("rather more personal", 21), ("cards than before.", 0)]
    content = "".join(f"{spacing} Tw {at(72, 700 - 12 * n, line)}" for n, (line, spacing) in enumerate(lines))
    assert read_document_bytes(pdf(content)) == "Our printer recommends rather more personal cards than before."


@pytest.mark.parametrize("copies", [(0, 0.3), (0, 0.2, 0.4, 0.6)])
@pytest.mark.parametrize("pieces", [{72: "$1,500"}, {72: "$", 77.6: "1", 83.2: ",", 86: "5", 91.6: "0", 97.2: "0"}])
def test_bold_by_overprinting_is_read_once(pieces, copies):
    assert (
        read_document_bytes(pdf("".join(at(x + n, 700, text) for x, text in pieces.items() for n in copies)))
        == "$1,500"
    )


def test_a_paragraph_that_is_printed_twice_is_read_once():
    lines = [f"Line {number}." for number in range(9)]
    content = "".join(at(x, 700 - 14 * number, line) for x in (72, 72.3) for number, line in enumerate(lines))
    assert read_document_bytes(pdf(content)).split("\n") == lines


def test_word_lists_keep_their_numbers():
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (style, text) in enumerate([("upperRoman", "%1."), ("thaiLetters", "%1.%2)")])
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{number}"><w:abstractNumId w:val="90"/>{more}</w:num>'
        for number, more in ((90, ""), (91, restart))
    )
    items = "".join(
        paragraph(run("x"), properties=f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>')
        for number, depth in [(90, 0), (90, 1), (90, 1), (90, 0), (90, 1), (91, 0)]
    )
    assert read_document_bytes(word(items, numbering=numbering)) == "I. x\nI.ก) x\nI.ข) x\nII. x\nII.ก) x\nVII. x"


def test_html_and_slide_lists_keep_their_numbers():
    assert read_document_bytes(page("<ol type=a start=2><li>Mail<li>Wait</ol>")) == "b. Mail\nc. Wait"
    deck, slide = slide_with("")
    for line in text_box(slide, "Mail\nWait").text_frame.paragraphs:
        style = line._p.get_or_add_pPr()
        style.append(style.makeelement(style.tag.replace("pPr", "buAutoNum"), type="arabicPeriod"))
    assert read_document_bytes(saved(deck)) == "1. Mail\n2. Wait"


FRACTION = "<m:f><m:num><m:r><m:t>18000</m:t></m:r></m:num><m:den><m:r><m:t>12</m:t></m:r></m:den></m:f>"
FRACTIONS = {
    "docx": lambda: word(paragraph(f"<m:oMath>{FRACTION}</m:oMath>")),
    "html": lambda: page("<math><mfrac><mn>18000</mn><mn>12</mn></mfrac></math>"),
    "pdf": lambda: pdf(at(72, 706, "18000") + "72 703 28 0.5 re f " + at(80.4, 693, "12")),
}


@pytest.mark.parametrize("kind", FRACTIONS)
def test_a_fraction_is_not_another_number(kind):
    assert read_document_bytes(FRACTIONS[kind]()) == "(18000)/(12)"


def test_a_power_in_a_pdf_is_not_another_digit():
    assert read_document_bytes(pdf(at(49.2, 700, "It is: 1.05") + at(91.5, 704, "3", size=7))) == "It is: 1.05^3"


def test_a_chart_gives_its_data_and_a_slide_its_notes():
    deck, slide = slide_with("Forecast")
    data = CategoryChartData(number_format="0%")
    data.categories = ["May", "June"]
    data.add_series("Replies", (0.41, 0.17))
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, Inches(2), Inches(5), Inches(4), data)
    slide.notes_slide.notes_text_frame.text = "Postage is extra."
    assert read_document_bytes(saved(deck)).split("\n") == [
        *("Forecast", "[Chart]", "| Category | Replies |", "| May | 41% |", "| June | 17% |"),
        "Speaker's notes: Postage is extra.",
    ]


def word_form():
    def field(data):
        return f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'

    choice = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="$1"/><w:listEntry w:val="$48,000"/></w:ddList>'
    tick = "<w:checkBox><w:checked/></w:checkBox>"
    return word(paragraph(run("Sum: "), field(choice)) + paragraph(run("Checked:"), field(tick)))


def pdf_form():
    answer = "<</Subtype/Widget/FT/Tx/T(a)/Rect[130 695 250 712]/V($48,000)>>"
    tick = "<</Subtype/Widget/FT/Btn/T(b)/Rect[130 678 142 690]/V/Yes/AS/Yes>>"
    return pdf(at(72, 700, "Sum:") + at(72, 680, "Checked:"), notes=answer + tick)


def printed_form():
    return pdf(at(72, 700, "Sum: $48,000") + at(72, 680, "Checked:") + "120 678 10 10 re S 121 679 m 129 687 l S")


def html_form():
    return page("<p>Sum: <select><option>$1<option selected>$48,000</select><p>Checked:<input type=checkbox checked>")


@pytest.mark.parametrize("make", [word_form, pdf_form, printed_form, html_form])
def test_a_form_has_its_answers(make):
    assert read_document_bytes(make()) == "Sum: $48,000\nChecked: ☒"


def pictured(kind, inches):
    if kind == "docx":
        (document := docx.Document()).add_paragraph("Plan")
        document.add_picture(png(), Inches(inches))
    elif kind == "pptx":
        document, slide = slide_with("Plan")
        slide.shapes.add_picture(png(), 0, Inches(2), Inches(inches))
    elif kind == "xlsx":
        document, picture = workbook(Plan=[["Proposal"], ["Plan"]]), Image(png())
        picture.width = picture.height = 96 * inches
        document["Plan"].add_image(picture, "C3")
    elif kind == "pdf":
        return pdf(at(72, 700, "Plan") + image(72, 200, 72 * inches, 72 * inches))
    else:
        return f"<p>Plan</p>\n<img src=a.png width={96 * inches}>".encode()
    return saved(document)


@pytest.mark.parametrize("kind", ["docx", "pptx", "xlsx", "pdf", "html", "md"])
@pytest.mark.parametrize(("inches", "needs_human"), [(1, False), (4, True)])
def test_an_unread_picture_asks_for_a_person_unless_it_is_small(kind, inches, needs_human):
    (notice,) = read_document_bytes(pictured(kind, inches), f"a.{kind}").notices
    assert ("pictures" in notice.text, notice.needs_human) == (True, needs_human)


def strict(part):
    for name in (b"officeDocument", b"wordprocessingml", b"spreadsheetml", b"presentationml", b"drawingml"):
        part = part.replace(b"schemas.openxmlformats.org/%s/2006/" % name, b"purl.oclc.org/ooxml/%s/" % name)
    return part


@pytest.mark.parametrize("kind", ["docx", "pptx", "xlsx"])
def test_a_strict_file_reads_like_the_usual_one(kind):
    usual = pictured(kind, 4)
    text = read_document_bytes(rewritten(usual, strict))
    assert text.startswith("Plan")
    assert (text, text.notices) == (read_document_bytes(usual), read_document_bytes(usual).notices)


@pytest.mark.parametrize(("old", "new"), [(b"/Kids[3 0 R 5 0 R", b"/Kids[3 0 R 0 0 R"), (b"nts 6 0 R", b"nts 0 0 R")])
def test_a_lost_pdf_page_is_named_and_the_others_are_read(old, new):
    text = read_document_bytes(pdf(*(at(72, 700, name) for name in ("One", "Two", "Three"))).replace(old, new))
    assert text.startswith("One")
    assert text.endswith("Three")
    assert any("page 2" in notice.text for notice in text.notices)


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 612 0 cm", "-1 0 0 -1 612 792 cm"])
def test_a_turned_pdf_page_reads_like_an_upright_one(turn):
    text = read_document_bytes(pdf(f"{turn} {rows_at(['Item', 'Cost'], ['Van', '$9'], top=500)}"))
    assert text == "| Item | Cost |\n| Van | $9 |"


def test_an_equation_keeps_its_brackets_and_roots():
    def part(tag, text):
        return f"<m:{tag}><m:r><m:t>{text}</m:t></m:r></m:{tag}>"

    power = f"<m:sSup><m:e><m:d>{part('e', '1+r')}</m:d></m:e>{part('sup', '3')}</m:sSup>"
    root = f"<m:r><m:t>+</m:t></m:r><m:rad><m:deg/>{part('e', '9')}</m:rad>"
    assert read_document_bytes(word(paragraph(f"<m:oMath>{power}{root}</m:oMath>"))) == "(1+r)^(3)+(9)^(1/2)"


def test_a_minus_in_the_symbol_font_is_a_minus():
    minus = '<w:r><w:sym w:font="Symbol" w:char="F02D"/></w:r>'
    assert read_document_bytes(word(paragraph(run("Gain: "), minus, run("500")))) == "Gain: -500"


def test_a_pdf_table_in_which_no_row_is_full_keeps_its_columns():
    text = read_document_bytes(pdf(rows_at(["", "Cost", "Gain"], ["Cards", "$18"], ["Van", "", "$9"])))
    assert text == "| | Cost | Gain |\n| Cards | $18 | |\n| Van | | $9 |"


def test_a_shape_is_placed_by_its_group():
    deck, slide = slide_with("Seen")
    group = slide.shapes.add_group_shape()
    text_box(group, "Grouped")
    assert read_document_bytes(saved(deck)) == "Seen\nGrouped"
    group.left = Inches(30)
    assert read_document_bytes(saved(deck)) == "Seen"


@pytest.mark.parametrize(
    ("boxes", "text"),
    [
        ({(5, 3): "$40,000", (1, 2): "Lease", (1, 3): "$900", (5, 2): "Buy"}, "| Lease | Buy |\n| $900 | $40,000 |"),
        ({(1, 4): "Last", (5, 2): "Right", (1, 2): "Left", (1, 1): "First"}, "First\nLeft\nRight\nLast"),
    ],
)
def test_shapes_are_read_where_they_stand(boxes, text):
    deck, slide = slide_with("")
    for (left, top), words in boxes.items():
        slide.shapes.add_textbox(Inches(left), Inches(top), Inches(3), Inches(1)).text_frame.text = words
    assert read_document_bytes(saved(deck)) == text


def test_a_charts_dates_are_dates():
    deck, slide = slide_with("")
    data = CategoryChartData()
    data.categories = [date(2026, 1, 1), date(2026, 2, 1)]
    data.add_series("Sales", (410, 170))
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, Inches(2), Inches(5), Inches(4), data)
    assert read_document_bytes(saved(deck)).endswith("| 2026-01-01 | 410 |\n| 2026-02-01 | 170 |")


def test_a_digit_raised_by_hand_is_not_part_of_the_figure():
    lift = '<w:position w:val="8"/>'
    assert read_document_bytes(word(paragraph(run("$500"), run("2", lift)))) == "$500^2"
    assert read_document_bytes(word(paragraph(run("$500", lift), run("2", lift)))) == "$5002"
    assert read_document_bytes(page("$500<span style='position: relative; top: -.5em'>2</span>")) == "$500^2"


def typed_in(kind, font, letter):
    if kind == "docx":
        return word(paragraph(run(letter, f'<w:rFonts w:ascii="{font}"/>')))
    if kind == "docx symbol":
        return word(paragraph(f'<w:r><w:sym w:font="{font}" w:char="F0{ord(letter):X}"/></w:r>'))
    if kind == "pdf":
        sign = f"/Span <</ActualText <FEFFF0{ord(letter):X}>>> BDC {at(72, 700, 'a')} EMC"
        return pdf(sign, font=f"/BaseFont/ABCDEF+{font.replace(' ', '')}")
    if kind == "pptx":
        document, slide = slide_with(letter)
        slide.shapes[0].text_frame.paragraphs[0].runs[0].font.name = font
    elif kind == "xlsx":
        document = workbook(Plan=[["Proposal"], [letter]])
        document["Plan"]["A2"].font = Font(name=font)
    else:
        return page(f"<font face='{font}'>{letter}</font>")
    return saved(document)


@pytest.mark.parametrize("kind", ["docx", "docx symbol", "pdf", "pptx", "xlsx", "html"])
@pytest.mark.parametrize(
    ("font", "letter", "sign"), [("Wingdings 2", "R", "☑"), ("Wingdings 2", "£", "☐"), ("Wingdings", "þ", "☑")]
)
def test_a_box_in_a_symbol_font_is_a_box(kind, font, letter, sign):
    assert read_document_bytes(typed_in(kind, font, letter)) == sign


@pytest.mark.parametrize(
    ("style", "text"),
    [
        ("p {display: flex}", "12 500"),
        ("p {display: inline-grid}", "12 500"),
        ("i {display: block}", "12 500"),
        ("i {margin-left: 2em}", "12 500"),
        ("* {margin-left: 0}", "12500"),
        ("i:after {content: ' Baht'} b::before {content: attr(title) ': '}", "Fee: 12500 Baht"),
        ("i:after {content: '0'; display: none}", "12500"),
    ],
)
def test_a_pages_styles_part_its_figures_and_add_to_them(style, text):
    assert read_document_bytes(page(f"<style>{style}</style><p><b title=Fee>12</b><i>500</i>")) == text


@pytest.mark.parametrize("style", ["ul {list-style: upper-alpha inside}", "li {list-style-type: upper-latin}"])
def test_a_list_is_lettered_by_its_style(style):
    assert read_document_bytes(page(f"<style>{style}</style><ul><li>Mail<li>Wait</ul>")) == "A. Mail\nB. Wait"
