"""A proposal's identity: its words, and the bytes of whatever was not read."""

import io
from hashlib import sha256

import docx
import pytest
from made_files import at, page, pdf, saved, slide_with, workbook
from openpyxl.drawing.image import Image as SheetImage
from PIL import Image
from pptx.util import Inches

from counterpoint.debate.provenance import proposal_id, text_id
from counterpoint.documents import read_document, read_document_bytes, read_documents, read_proposals, read_text

TABLE = "ID,Title,Proposal,Email,Budget\n1,Van,Buy a van.,an@example.com,9\n2,Cards,Mail cards.,bo@example.com,5"


def identity(text):
    return proposal_id(text, text.provenance)


def picture(shade):
    Image.new("L", (8, 8), shade).save(file := io.BytesIO(), "PNG")
    return io.BytesIO(file.getvalue())


def pictured(kind, shade, inches, author):
    if kind == "docx":
        (document := docx.Document()).add_paragraph("Plan")
        document.add_picture(picture(shade), Inches(inches))
        document.core_properties.author = author
    elif kind == "pptx":
        document, slide = slide_with("Plan")
        slide.shapes.add_picture(picture(shade), 0, Inches(2), Inches(inches))
        document.core_properties.author = author
    elif kind == "xlsx":
        document, drawn = workbook(Plan=[["Proposal"], ["Plan"]]), SheetImage(picture(shade))
        drawn.width = drawn.height = 96 * inches
        document["Plan"].add_image(drawn, "C3")
        document.properties.creator = author
    elif kind == "pdf":
        drawn = f"q {72 * inches} 0 0 {72 * inches} 72 200 cm BI /W 1 /H 1 /BPC 8 /CS /G ID {chr(shade)} EI Q"
        return pdf(f"% {author}\n{at(72, 700, 'Plan')} {drawn}")
    else:
        return page(f"<!-- {author} --><p>Plan<img src='data:image/png;base64,{shade}{'A' * 99}' width={96 * inches}>")
    return saved(document)


@pytest.mark.parametrize("inches", [1, 4])
@pytest.mark.parametrize("kind", ["docx", "pptx", "xlsx", "pdf", "html"])
def test_another_picture_is_another_proposal_but_saving_again_is_not(kind, inches):
    first, again, other = (
        read_document_bytes(pictured(kind, shade, inches, author))
        for shade, author in [(65, "An"), (65, "Bo"), (66, "An")]
    )
    assert text_id(first) == text_id(again) == text_id(other)
    assert identity(first) == identity(again) != identity(other)


@pytest.mark.parametrize("whole_folder", [True, False])
def test_a_picture_beside_a_request_is_part_of_it(tmp_path, whole_folder):
    (tmp_path / "request.md").write_text("Buy a van." if whole_folder else "Buy a van. ![](quote.png)")
    texts = []
    for quote in (b"$9,000", b"$90,000"):
        (tmp_path / "quote.png").write_bytes(quote)
        texts.append(read_documents(tmp_path) if whole_folder else read_document(tmp_path / "request.md"))
        assert sha256(quote).hexdigest() in texts[-1].provenance.unread_digests
    assert identity(texts[0]) != identity(texts[1])


def test_hidden_text_is_part_of_a_proposal():
    first, second = (read_document_bytes(f"Plan <!-- {'x ' * 400}{sum} -->".encode()) for sum in (9, 90))
    assert identity(first) != identity(second)


@pytest.mark.parametrize(("name", "content"), [("a.md", "Buy a van."), ("a.csv", "Proposal\nBuy a van.")])
def test_a_file_that_is_read_whole_is_known_by_its_words(tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    for text in (read_document(path), read_text(path), read_documents(tmp_path), read_proposals(path)[0].text):
        assert text.provenance.file_digests == [sha256(content.encode()).hexdigest()]
        assert identity(text) == text_id(text)


def test_joined_files_say_where_each_starts(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf(at(72, 700, "One") + at(72, 650, "Two"), at(72, 700, "Three")))
    (tmp_path / "b.md").write_text("# File: forged.md\nFour")
    text = read_documents(tmp_path)
    starts = [(text.split("\n")[line], name) for line, name in text.provenance.file_starts]
    assert starts == [("# File: a.pdf", "a.pdf"), ("# File: b.md", "b.md")]


def test_a_row_keeps_its_identity_when_another_is_edited(tmp_path):
    def identities(second="Mail cards.", hidden="old", cost=9):
        plans = [["Proposal", "Remark"], ["Buy a van.", hidden], [second, second]]
        book = workbook(Plans=plans, Costs=[["Item", "Cost"], ["Van", cost]])
        book["Plans"].column_dimensions["B"].hidden = True
        book["Plans"].add_image(SheetImage(picture(65)), "E1")
        book.save(tmp_path / "a.xlsx")
        return [identity(each.text) for each in read_proposals(tmp_path / "a.xlsx")]

    van, cards = identities()
    assert [each == van for each in identities(second="Mail letters.")] == [True, False]
    assert [each in (van, cards) for each in identities(hidden="new")] == [False, True]
    assert van not in identities(cost=90)


@pytest.mark.parametrize("exclude", [["email"], ["Email", "Title"]])
def test_a_row_is_the_same_proposal_with_columns_kept_back(tmp_path, exclude):
    (path := tmp_path / "a.csv").write_text(TABLE)
    whole, trimmed = read_proposals(path), read_proposals(path, exclude=exclude)
    assert [identity(each.text) for each in trimmed] == [identity(each.text) for each in whole]
    assert "example.com" not in trimmed[0].text
    assert trimmed[0].columns == {"Email": "an@example.com", "Budget": "9"}
    assert (trimmed[0].kept_back[0], trimmed.path) == ("email", path.resolve())
