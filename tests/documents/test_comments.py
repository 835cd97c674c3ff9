"""Reviewers' comments, which reach the models as marked text."""

import io
import zipfile

import docx
import pytest
from made_files import at, pdf, saved, slide_with, workbook
from openpyxl.comments import Comment

from counterpoint.documents import read_document_bytes, read_proposals, read_text

BAN = "Legal forbids this"
MARKED = f"[Comment by An: {BAN}]"


def with_parts(data, *parts):
    """An Office file with more parts. Each is the part that links to it, the link's kind, and its XML."""
    with zipfile.ZipFile(io.BytesIO(data)) as old:
        files = {name: old.read(name) for name in old.namelist()}
    for owner, kind, xml in parts:
        folder, _, name = owner.rpartition("/")
        links = f"{folder}/_rels/{name}.rels"
        link = f'<Relationship Id="{kind}" Type="http://example.com/{kind}" Target="/{kind}.xml"/></Relationships>'
        files[links] = files[links].replace(b"</Relationships>", link.encode())
        files[f"{kind}.xml"] = xml
    with zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name, content in files.items():
            new.writestr(name, content)
    return file.getvalue()


def test_a_word_comment_follows_its_text():
    document = docx.Document()
    document.add_comment(document.add_paragraph("Mail everyone.").runs, BAN, author="An")
    document.add_paragraph("Then wait.")
    document.comments.add_comment("Who pays?", author="Bo")
    text = read_document_bytes(saved(document))
    assert (text, text.notices) == (f"Mail everyone. {MARKED}\nThen wait.\n[Comment by Bo: Who pays?]", ())


@pytest.mark.parametrize(
    ("inside", "marked"),
    [
        (f"<cm authorId='1'><text>{BAN}</text></cm>", MARKED),
        (
            f"<cm status='resolved'><replyLst><reply authorId='1'><txBody><p><t>{BAN}</t></p></txBody></reply>"
            "</replyLst><txBody><p><t>May we?</t></p></txBody></cm>",
            f"[Resolved comment: May we?]\n{MARKED}",
        ),
    ],
)
def test_a_slides_comments_follow_it(inside, marked):
    comments = ("ppt/slides/slide1.xml", "comments", f"<cmLst>{inside}</cmLst>")
    authors = ("ppt/presentation.xml", "authors", "<authorLst><author id='1' name='An'/></authorLst>")
    deck = with_parts(saved(slide_with("Mail everyone.")[0]), comments, authors)
    assert read_document_bytes(deck) == f"Mail everyone.\n{marked}"


@pytest.mark.parametrize("kind", ["Text", "Highlight", "Underline"])
def test_a_pdf_comment_follows_the_line_beside_it(kind):
    note = f"<</Subtype/{kind}/Rect[300 697 320 711]/T(An)/Contents({BAN})>>"
    text = read_document_bytes(pdf(at(72, 700, "Mail everyone.") + at(72, 650, "Then wait."), notes=note))
    assert (text, text.notices) == (f"Mail everyone.\n{MARKED}\nThen wait.", ())


def noted(cell):
    book = workbook(Plans=[["ID", "Proposal", "Email", "Budget"], [1, "Mail everyone.", "a@b.c"], [2, "Wait.", "", 5]])
    book["Plans"][cell].comment = Comment(BAN, "An")
    return saved(book)


@pytest.mark.parametrize(
    ("cell", "reached"),
    [("A2", [1]), ("B2", [1]), ("D2", [1]), ("F3", [2]), ("D1", [1, 2]), ("B9", [1, 2]), ("C2", []), ("C1", [])],
)
def test_a_note_reaches_its_own_rows_unless_its_column_is_kept_back(tmp_path, cell, reached):
    (path := tmp_path / "a.xlsx").write_bytes(noted(cell))
    proposals = read_proposals(path, exclude=["Email"])
    assert [int(each.source_id) for each in proposals if f"[Comment: {BAN}]" in each.text] == reached
    assert BAN in read_text(path)


def test_a_thread_replaces_the_note_that_stands_in_for_it(tmp_path):
    thread = "<all><threadedComment ref='B2' personId='1'><text>Ask first</text></threadedComment></all>"
    people = ("xl/workbook.xml", "person", "<all><person id='1' displayName='An'/></all>")
    book = with_parts(noted("B2"), ("xl/worksheets/sheet1.xml", "threadedComment", thread), people)
    (path := tmp_path / "a.xlsx").write_bytes(book)
    assert read_proposals(path)[0].text == "Mail everyone.\n[Comment by An: Ask first]\nEmail: a@b.c"
