import docx
import pytest

from counterpoint.documents import read_text
from counterpoint.documents.evidence import read_passages
from counterpoint.documents.excerpts import MAX_EXCERPT_CHARS


@pytest.fixture
def read(tmp_path):
    def passages(text, name="a.md"):
        (tmp_path / name).write_text(text, "utf-8")
        return read_passages(tmp_path / name)[0]

    return passages


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.md", "\n<!-- a\nnote -->\n# Leases\n## Ashby\nOld.\n## Marlow\nNew.\n### Rent\nIt is $5.", 10),
        ("a.md", "---\ntitle: Leases\nlayout: page\n---\n# Marlow\n**Rent**\n\nIt is $5.", 8),
        ("a.mdx", "import X from './x'\n\n# Leases\n## Marlow\n### Rent\nIt is [$5](https://a.example/(b)).", 6),
        ("a.rst", "======\nLeases\n======\n\nMarlow\n------\n\nRent\n~~~~\n\nIt is `$5 <https://a.example>`_.", 11),
        ("a.adoc", "= Leases\n\n== Marlow\n\n=== Rent\n\nIt is https://a.example[$5].", 7),
        ("a.txt", "Leases\n\nAshby\n\nRent\n\nOld.\n\nMarlow\n\nRent\n\nIt is $5.", 13),
        ("a.html", "<h1>Leases</h1><h2>Ashby</h2>Old.<h2>Marlow</h2>New.<h3>Rent</h3><p>It is $5.", None),
    ],
)
def test_a_passage_has_its_whole_path_and_in_plain_text_its_line(read, name, text, line):
    last = read(text, name)[-1]
    assert (last.heading, last.text, last.line) == ("Leases > Marlow > Rent", "It is $5.", line)


def test_word_headings_have_levels_in_a_library_and_keep_a_proposals_text(tmp_path):
    document = docx.Document()
    for level, heading in [(0, "Leases"), (1, "Ashby"), (1, "Marlow"), (2, "Rent")]:
        document.add_heading(heading, level)
        document.add_paragraph("It is so.")
    document.save(path := tmp_path / "a.docx")
    assert read_passages(path)[0][-1].heading == "Leases > Marlow > Rent"
    assert "##" not in read_text(path)


@pytest.mark.parametrize(
    "whole",
    [
        "We never pay for:\n- Fines\n- Lounges",
        "We never pay for:\nFines\nLounges",
        "Công ty không chi trả\n- Tiền phạt\n- Phòng chờ",
        "4.2 The tenant must not:\n(a) sublet; or\n(b) cook, except:\n(i) toast.",
        "The following are not covered.\n1. Floods are out.\n2. So is theft.",
        "Q: Can I bring a dog?\nA: Only on Fridays.",
    ],
)
def test_a_list_or_an_answer_stays_with_what_leads_into_it(read, whole):
    assert [one.text for one in read(f"# Rules\nFirst.\n{whole}\n## Next\nLast.")] == ["First.", whole, "Last."]


def test_numbered_clauses_and_whole_sentences_stand_alone(read):
    lines = ["The parties agree.", "1.1 Rent is due monthly.", "1.2 Pets are barred.", "Signed in May."]
    assert [one.text for one in read("\n".join(lines))] == lines


def test_every_piece_of_a_long_list_repeats_its_lead_in(read):
    pieces = read("We never pay for:\n" + "".join(f"- Thing number {n}\n" for n in range(200)))
    assert len(pieces) > 2 and "number 199" in pieces[-1].text
    assert all(one.text.startswith("We never pay for:\n") and len(one.text) <= MAX_EXCERPT_CHARS + 1 for one in pieces)


def test_markup_that_spans_lines_is_no_text_and_cuts_no_sentence(read):
    first, second = read('<div\n  class="x">\nSee [the\nform](/a/b) or {% channel\n"travel" %}.\n</div>\n\nNext.')
    assert (first.text, second.line) == ("See the form or travel.", 8)


def test_a_stated_edition_is_shown_with_every_passage(read):
    assert (
        read("# Travel\nEffective 1 May 2026\n\n## Hotels\n$5.")[-1].heading == "Travel > Hotels [Effective 1 May 2026]"
    )
    assert read("---\ntitle: Travel\nversion: 3\n---\n$5.")[-1].heading == "Travel [version: 3]"


@pytest.mark.parametrize(
    "term", ["In force from 1 March 2026 to 28 February 2028", "มีผลตั้งแต่วันที่ 1 มีนาคม 2569 ถึงวันที่ 28 กุมภาพันธ์ 2571"]
)
def test_a_stated_term_keeps_its_last_year(read, term):
    assert read(f"# Lease\n{term}\n\n## Rent\n$5.")[-1].heading == f"Lease > Rent [{term}]"


def test_a_row_keeps_its_caption_and_a_header_of_figures(read):
    page = "<p>Print prices:<table><tr><td>Item<td>500<td>5,000<tr><td>Flyer<td>$75<td>$420</table>"
    assert read(page, "a.html")[-1].text == "Print prices:\n| Item | 500 | 5,000 |\n| Flyer | $75 | $420 |"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "Item | Cost\n---|---\nCar | $9\nVan | $5"),
        ("a.md", "> | Item | Cost |\n> |---|---|\n> | Van | $5 |"),
        ("a.md", "<table>\n<tr><th>Item<th>Cost\n<tr><td>Van<td>$5\n</table>"),
        ("a.adoc", "|===\n|Item |Cost\n\n|Car |$9\n|Van |$5\n|==="),
    ],
)
def test_a_row_has_its_headers_however_its_table_is_marked(read, name, text):
    assert read(text, name)[-1].text == "Item: Van; Cost: $5"


def test_a_bold_line_is_a_heading_under_real_ones(read):
    page = "<h1>Terms</h1><h2>Suppliers</h2><p><b>Alder Ltd</b><p>Pay in May.<p>The penalty is 3%."
    assert read(page, "a.html")[-1].heading == "Terms > Suppliers > Alder Ltd"


def test_each_piece_of_a_very_long_row_has_its_name(read):
    pieces = read(f"Supplier,Scope,Fee\nKestrel,{'It delivers. ' * 400},$14", "a.csv")
    assert len(pieces) > 1 and all(one.text.startswith("Supplier: Kestrel") for one in pieces)


def test_a_heading_with_nothing_under_it_is_not_lost(read):
    assert [one.text for one in read("# Rules\n## No pets\n## Rent\nIt is $5.")] == ["No pets", "It is $5."]
