import csv
import io
import json
from datetime import datetime, time

import pytest
from made_files import workbook
from openpyxl import Workbook

from counterpoint.debate.errors import InputError
from counterpoint.documents import read_proposals
from counterpoint.documents.cell_formats import shown
from counterpoint.documents.tables import read_table

HEADER = ["ID", "Title", "Proposal", "Budget"]
ROWS = [["007", "Cards", 'Mail "spring" cards; then,\n- follow up', "$18,000"], ["a/b", "ไทย", "Thuê xe lạnh", ""]]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
EXPECTED = [
    ("007", "Cards", '# Cards\nMail "spring" cards; then,\n- follow up\nBudget: $18,000', None),
    ("a/b", "ไทย", "# ไทย\nThuê xe lạnh", None),
]


def as_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


UNTIDY = [["Proposals"], ["Week 12, draft"], [], [" id", "TITLE ", "proposal:", "Budget"], ROWS[0], ["", ""], ROWS[1]]
UNTIDY.append(["Total", "", "", "$18,000"])
FORMS = {
    "clean.csv": as_csv([HEADER, *ROWS]),
    "padded.csv": as_csv([HEADER, *ROWS]).replace("Cards", "Cards\0"),
    "semicolons.csv": "\ufeffsep=;\r\n" + as_csv([HEADER, *ROWS], ";"),
    "untidy.csv": as_csv(UNTIDY),
    "joined.tsv": as_csv([HEADER, ROWS[0], HEADER, ROWS[1]], "\t"),
    "unicode.txt": as_csv([HEADER, *ROWS], "\t").encode("utf-16"),
    "untidy.xlsx": workbook(Notes=[["Read me"], ["Fill in a row"]], Week=UNTIDY),
    "list.json": json.dumps(OBJECTS, indent=2),
    "fenced.json": f"```json\n{json.dumps(OBJECTS)}\n```\n",
    "fenced.jsonl": "\n".join(["```", *map(json.dumps, OBJECTS), "```"]),
    "wrapped.json": json.dumps({"name": "Week 12", "items": OBJECTS}),
    "by-id.json": json.dumps({row[0]: dict(zip(HEADER[1:], row[1:], strict=True)) for row in ROWS}),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_gives_the_same_proposals(save, name):
    proposals = read_proposals(save(name, FORMS[name]))
    assert [(p.source_id, p.title, p.text, p.error) for p in proposals] == EXPECTED
    assert proposals[0].fields == dict(zip(["id", "title", "proposal", "budget"], ROWS[0], strict=True))


def test_labels_can_be_kept_from_the_model(save):
    path = save("a.csv", "title,proposal,Owner,Final Verdict,final-verdict\nT,Plan,An,REJECTED,REJECTED")
    assert read_proposals(path, exclude=["final verdict"])[0].text == "# T\nPlan\nOwner: An"
    (proposal,) = read_proposals(path, other_columns=False)
    assert (proposal.text, proposal.fields["final_verdict"]) == ("# T\nPlan", "REJECTED")


def test_columns_are_found_or_named(save):
    assert read_proposals(save("vi.csv", "STT;Nội dung\n4;Thuê xe"))[0].source_id == "4"
    assert read_proposals(save("prose.csv", f"Who,What\nAn,{'word ' * 30}"))[0].text.endswith("word\nWho: An")
    assert read_proposals(save("titled.csv", f"Proposals\nWho,What\nAn,{'word ' * 30}"))[0].fields["who"] == "An"
    (proposal,) = read_proposals(save("a.csv", "Week 1\nKey,Plan B\nk,Go"), column="plan b", id_column="KEY")
    assert (proposal.source_id, proposal.text) == ("k", "Go\nKey: k")


def test_a_single_column_keeps_its_commas_and_long_cells(save):
    texts = ["Mail cards, then call; soon", "x" * 200_000]
    assert [p.text for p in read_proposals(save("a.csv", "\n".join(["proposal", *texts])))] == texts


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "text,description\na,b", {}, '"text" or "description". Choose with --column'),
        ("a.csv", "proposal,Proposal\na,b", {}, "--column"),
        ("a.csv", "id,proposal id,proposal\n1,2,a", {}, "--id-column"),
        ("a.csv", "a,b\n1,2", {"column": "c"}, '--column one of: "a", "b"'),
        ("a.csv", f"1,{'word ' * 30}\n2,{'more ' * 30}", {}, "add a header row"),
        ("a.csv", f"1,{'word ' * 90}\n2,Short\n3,{'more ' * 90}", {}, "header row"),
        ("a.csv", "id,proposal\n", {}, "no proposals"),
        ("a.json", '[{"proposal": "a"', {}, "not valid JSON"),
        ("a.json", "[]", {}, "no proposals"),
        ("a.xlsx", workbook(May=[HEADER, *ROWS], June=[HEADER, *ROWS]), {}, "May, June. Choose with --sheet"),
        ("a.xlsx", workbook(May=[HEADER, *ROWS]), {"sheet": "July"}, "--sheet one of: May"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unclear_table_says_what_settles_it(save, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read_proposals(save(name, content), **options)


@pytest.mark.parametrize(
    ("name", "bad", "message"),
    [
        ("a.csv", "2,", 'line 3: "proposal" is empty'),
        ("a.csv", "2,Spend $20,000", "line 3: it has 3 cells"),
        ("a.csv", '2,"Never closed', "line 3: a quote is not closed"),
        ("a.csv", "2," + "x" * 2_000_001, "size limit"),
        ("a.jsonl", '{"proposal": ', "line 2: it is not valid JSON"),
        ("a.csv", "2,a\0b", "line 3: it has a NUL"),
        ("a.jsonl", "7", "neither an object"),
        ("a.jsonl", '{"proposal": "\\ud83d"}', "half of a character"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_fails_alone(save, name, bad, message):
    around = 'id,proposal\n1,One\n{}\n3,"Three"' if name == "a.csv" else '{"proposal": "One"}\n{}\n"Three"'
    proposals = read_proposals(save(name, around.replace("{}", bad)))
    assert [p.text for p in proposals] == ["One", "", "Three"]
    assert message in proposals[1].error


def test_ids_are_unique(save):
    proposals = read_proposals(save("a.csv", "id,title,proposal\na,,x\na,,x\na (2),,x\n,Cards,x\n,,x"))
    assert [p.source_id for p in proposals] == ["a", "a (3)", "a (2)", "Cards", "proposal-5"]


def test_spreadsheet_cells_read_as_they_are_seen(save):
    rows = [["Proposal", "Rate", "Owner"], ["A", 0.02, "An"], ["B", "=1+1"], ["C", "#REF!"]]
    book = workbook(Other=[HEADER, *ROWS], Week=rows)
    book["Week"]["B2"].number_format = "0%"
    book["Week"].merge_cells("C2:C3")
    path = save("a.xlsx", book)
    first, second, third = read_proposals(path, sheet="week")
    assert first.text == "A\nRate: 2%\nOwner: An"
    assert "B3 is a formula with no saved value" in second.error
    assert "B4 shows #REF!" in third.error
    assert read_proposals(path, sheet="week", exclude=["rate"])[1].text == "B\nOwner: An"


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (20000.0, "General", "20000"),
        (0.015, "0.0%", "1.5%"),
        (-1234.5, '"$"#,##0.00', "-$1,234.50"),
        (-1234.5, '_($* #,##0_);[Red]_($* (#,##0);_($* "-"_)', "$(1,235)"),
        (-5, "0;[Red]0", "-5"),
        (1250000, "#,##0\\ [$₫-42A]", "1,250,000 ₫"),
        (1250000, '0.0#,,"M"', "1.25M"),
        (7, "000", "007"),
        (0.5, "# ?/?", "0.5"),
        (12345, "0.00E+00", "12345"),
        (True, "General", "TRUE"),
        (datetime(2026, 2, 1), "mm-dd-yy", "2026-02-01"),
        (datetime(2026, 2, 1, 9, 30), "d/m/yy h:mm", "2026-02-01 09:30"),
        (time(9, 0), "h:mm", "09:00"),
    ],
)
def test_number_formats(value, number_format, text):
    assert shown(value, number_format) == text


def test_a_folder_accounts_for_every_visible_file(save, tmp_path):
    for name in ("10.md", "2.md", ".hidden.md", "~$lock.docx", "Thumbs.db", ".git/a.md", "out/index.html", "logo.png"):
        save(name, "# Plan\nText")
    save("broken.pdf", "not a PDF")
    save("sub/week.csv", FORMS["clean.csv"])
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    proposals = read_proposals(tmp_path, skip=[tmp_path / "out"])
    assert [(p.source_id, p.title, bool(p.error)) for p in proposals] == [
        ("2.md", "Plan", False),
        ("10.md", "Plan", False),
        ("broken.pdf", "broken.pdf", True),
        ("sub/week.csv#007", "Cards", False),
        ("sub/week.csv#a/b", "ไทย", False),
    ]
    assert [notice.text for notice in proposals.notices] == ["Files that are not documents were passed over: logo.png."]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no files"):
        read_proposals(tmp_path)


RESULTS = [["Source ID", "Human verdict", "Note"], ["1", "APPROVED", "อนุมัติแล้ว"], ["2"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [("r.csv", as_csv(RESULTS, ";").encode("cp874")), ("r.xlsx", workbook(Pivot=[["a"], [1]], Results=RESULTS))],
    ids=["csv", "xlsx"],
)
def test_results_are_read_back_after_excel(save, name, content):
    rows = read_table(save(name, content), ["source_id", "human_verdict"])
    assert [row.cells for row in rows] == [
        {"source_id": "1", "human_verdict": "APPROVED", "note": "อนุมัติแล้ว"},
        {"source_id": "2", "human_verdict": "", "note": ""},
    ]


def test_a_missing_header_is_named(save):
    with pytest.raises(InputError, match='no column "verdict", only: "id", "note"'):
        read_table(save("r.csv", "id,note\n1,a"), ["id", "verdict"])
