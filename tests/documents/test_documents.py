import io
import subprocess
import sys
import zipfile

import docx
import pytest
from docx.oxml.parser import parse_xml
from made_files import at, image, pdf, saved

from counterpoint.debate.errors import InputError
from counterpoint.debate.limits import MAX_INPUT_BYTES
from counterpoint.debate.pictures import without_keys
from counterpoint.documents import read_document, read_document_bytes

PLAN = "# Spring offer\nMail lapsed customers.\n- Four batches\n| Item | Qty | Cost |\n| Cards | | $18,000 |"
PAGE = """<!DOCTYPE html><title>Tab</title><style>p {}</style><h1>Spring offer</h1><script>x()</script>
<p>Mail <b>lap</b>sed
customers.<!-- draft --><ul><li><p>Four&nbsp;batches</ul>
<table><tr><th>Item<th>Qty<th>Cost<tr><td colspan=2>Cards<td>$18,000</table>"""
W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
SCAN = image(0, 0, 612, 792)


def plan_docx():
    document = docx.Document()
    document.add_heading("Spring offer")
    document.add_paragraph("Mail lapsed customers.")
    document.add_paragraph("Four batches", style="List Bullet")
    table = document.add_table(2, 3)
    for cell, text in zip(table.rows[0].cells, ["Item", "Qty", "Cost"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(1, 1)).text = "Cards"
    table.cell(1, 2).text = "$18,000"
    return saved(document)


def plan_pdf(**options):
    text = at(72, 720, "Spring offer", 18) + at(72, 690, "Mail lapsed customers.")
    text += at(72, 670, "•") + at(90, 670, "Four batches")
    text += at(72, 650, "Item") + at(200, 650, "Qty") + at(300, 650, "Cost")
    return pdf(text + at(72, 635, "Cards") + at(300, 635, "$18,000"), **options)


def archive(name, size):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr(name, b" " * size)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.md", PLAN.encode),
        ("a.TXT", lambda: f"\n{PLAN}\n".replace("\n", " \r\n").encode("utf-16")),
        ("a.html", PAGE.encode),
        ("a.docx", plan_docx),
        ("a.pdf", plan_pdf),
        ("no-copying.pdf", lambda: plan_pdf(password="")),
    ],
)
def test_every_format_gives_the_same_text_from_a_file_or_bytes(tmp_path, name, make):
    (tmp_path / name).write_bytes(data := make())
    assert read_document(tmp_path / name) == read_document_bytes(data) == PLAN


def test_word_text_outside_plain_paragraphs_is_read():
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "Prices exclude VAT"
    for xml in (
        "<w:p {}><w:del><w:r><w:delText>$5</w:delText></w:r></w:del><w:ins><w:r><w:t>$9</w:t></w:r></w:ins>"
        '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>1</w:t></w:r></w:p>',
        "<w:sdt {}><w:sdtContent><w:p><w:r><w:t>Form field</w:t></w:r></w:p></w:sdtContent></w:sdt>",
        "<w:p {}><w:r><w:pict><w:txbxContent><w:p><w:r><w:t>Box</w:t></w:r></w:p></w:txbxContent></w:pict></w:r></w:p>",
        "<w:p {}><w:r><w:drawing/></w:r></w:p>",
    ):
        document.element.body.insert(-1, parse_xml(xml.format(W)))
    assert read_document_bytes(saved(document)) == "$9^1\nForm field\nBox\n[Picture, not read]\nPrices exclude VAT"


def test_html_keeps_meaning_that_only_style_shows():
    page = '<meta charset="windows-1251"><table><tr><td><p><s>$5</s> 10<sup>6</sup><p>Цена<img alt="Chart"></table>'
    assert read_document_bytes(page.encode("cp1251"), "a.html") == "~~$5~~ 10^6\nЦена [Picture, not read: Chart]"


def test_html_with_many_unclosed_tags_is_read_to_the_end():
    assert read_document_bytes(b"<html>" + b"<div><font>line" * 1000).split("\n") == ["line"] * 1000


def test_pdf_joins_wrapped_lines_and_keeps_its_pages():
    first = at(72, 700, "Printing and posting twenty thousand cards will cost") + at(72, 688, "$18,000 in all.")
    text = read_document_bytes(pdf(first, "", SCAN, at(72, 700, "End")))
    assert without_keys(text).split("\f") == [
        "Printing and posting twenty thousand cards will cost $18,000 in all.",
        "",
        "[Picture, not read: page 3 is scanned or a picture]",
        "End",
    ]


def test_pdf_table_cells_of_several_lines_stay_whole():
    page = (
        at(72, 700, "Search") + at(72, 688, "ads") + at(200, 700, "$500") + at(300, 700, "Paid") + at(300, 688, "late")
    )
    assert read_document_bytes(pdf(page)) == "| Search ads | $500 | Paid late |"


def test_pdf_cells_that_nearly_touch_follow_the_row_above():
    page = at(72, 700, "A") + at(100, 700, "B") + at(72, 685, "1250") + at(100, 685, "500")
    assert read_document_bytes(pdf(page)) == "| A | B |\n| 1250 | 500 |"


def test_pdf_bullets_that_are_drawn_are_bullets():
    page = "62 703 m 62 705 66 705 66 703 c 66 701 62 701 62 703 c f " + at(72, 700, "Four batches")
    assert read_document_bytes(pdf(page)) == "- Four batches"


def test_pdf_actual_text_wins_over_glyphs():
    page = f"/Span <</ActualText <FEFF{'น้ำ'.encode('utf-16-be').hex()}>>> BDC {at(72, 700, 'xyz')} EMC"
    assert read_document_bytes(pdf(page)) == "น้ำ"


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.md", lambda: b"", "is empty"),
        ("a.md", lambda: b"\xef\xbb\xbf \n", "is empty"),
        ("a.md", lambda: bytes(range(256)), "binary"),
        ("a.md", lambda: b"Plan\na\0b", "line 2 has a NUL"),
        ("a.md", lambda: b"a" * (MAX_INPUT_BYTES + 1), "size limit"),
        ("a.html", lambda: b"<img src=scan.png>", "only pictures"),
        ("a.pdf", lambda: plan_pdf(password="secret"), "encrypted"),
        ("a.pdf", lambda: plan_pdf()[:60], "damaged"),
        ("a.pdf", lambda: b"<html>Sign in</html>", "not a PDF"),
        ("a.pdf", lambda: pdf(" " * 41_000_000), "unpacks past"),
        ("a.docx", lambda: plan_docx()[:-100], "damaged"),
        ("a.docx", lambda: archive("word/document.xml", 10), "damaged"),
        ("a.docx", lambda: archive("word/document.xml", 41_000_000), "unpacks to 41 MB"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        ("a.doc", lambda: b"\xd0\xcf\x11\xe0", "damaged"),
        ("a.zip", lambda: archive("plans/a.md", 10), "not a DOCX"),
        ("a.csv", lambda: b"proposal\nOne\nTwo", "2 proposals. Use `counterpoint batch`"),
    ],
)
def test_refusals_name_the_file_and_the_cause(name, make, message, capfd):
    with pytest.raises(InputError, match=f"^{name} .*{message}"):
        read_document_bytes(make(), name)
    assert capfd.readouterr() == ("", "")


def test_a_pdf_with_a_damaged_page_asks_for_a_person():
    data = bytearray(pdf(at(72, 700, "First page"), at(72, 700, "The budget is on the second page")))
    start = data.rindex(b">>stream\n") + 15
    data[start : start + 10] = bytes(10)
    text = read_document_bytes(bytes(data))
    assert text.startswith("First page")
    assert any("damaged" in notice.text and notice.needs_human for notice in text.notices)


def test_a_table_of_one_is_a_document():
    assert read_document_bytes(b"proposal,Budget\nMail cards,$5", "a.csv") == "Mail cards\nBudget: $5"


def test_markdown_loads_no_format_library():
    code = "import sys, counterpoint.documents as d; d.read_document_bytes(b'a'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "counterpoint.documents" in loaded
    assert not {"lxml", "openpyxl", "pypdfium2"}.intersection(loaded)
