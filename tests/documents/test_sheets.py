"""The labels, units and other sheets that people put around a table of proposals."""

import csv

import pytest
import xlsxwriter
from made_files import workbook

from counterpoint.documents import read_proposals

MAIL, VAN = "Mail cards to lapsed buyers.", "Buy a second van."


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    def read(rows, merged=()):
        path = tmp_path / f"a.{request.param}"
        if request.param == "csv":
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(rows)
        else:
            book = workbook(Plans=rows)
            for cells in merged:
                book["Plans"].merge_cells(cells)
            book.save(path)
        proposals = read_proposals(path)
        return [proposal.error or proposal.text for proposal in proposals]

    return read


@pytest.mark.parametrize(
    "header",
    [
        [["ID", "Proposal", "Cost", "", "Gain", ""], ["", "", 2026, 2027, 2026, 2027]],
        [["", "", "Cost", "", "Gain", ""], ["ID", "Proposal", 2026, 2027, 2026, 2027]],
    ],
)
@pytest.mark.parametrize("merged", [(), ("C1:D1", "E1:F1")])
def test_a_header_of_two_rows_keeps_both(read, header, merged):
    (text,) = read([*header, ["P1", MAIL, 1, 2, 3, 4]], merged)
    assert text == f"{MAIL}\nCost 2026: 1\nCost 2027: 2\nGain 2026: 3\nGain 2027: 4"


HEADER, ROWS = ["ID", "Proposal", "Budget"], [["P1", MAIL, 18], ["P2", VAN, 30]]


@pytest.mark.parametrize("unit", ["in thousands", "$000", "($k)", "USD m", "Đơn vị: triệu đồng", "หน่วย: พันบาท"])
@pytest.mark.parametrize("place", ["title", "above", "below", "labelled", "foot"])
def test_a_unit_reaches_every_proposal(read, unit, place):
    rows = {
        "title": [[f"Week 12, {unit}"], [], HEADER, *ROWS],
        "above": [["", "", unit], HEADER, *ROWS],
        "below": [HEADER, ["", "", unit], *ROWS],
        "labelled": [HEADER, ["Unit", "", unit], *ROWS],
        "foot": [HEADER, *ROWS, [], [f"Figures: {unit}"]],
    }
    first, second = read(rows[place])
    assert all(part in first for part in (MAIL, unit, ": 18"))
    assert all(part in second for part in (VAN, unit, ": 30"))


def test_a_row_of_dashes_is_no_proposal(read):
    assert read([HEADER, ["", "", "-"], ROWS[0]]) == [f"{MAIL}\nBudget: 18"]


def test_a_groups_label_reaches_the_rows_under_it(read):
    assert read([HEADER, ["Marketing"], ROWS[0], ["Transport"], ROWS[1]]) == [
        f"{MAIL}\nBudget: 18\nGroup: Marketing",
        f"{VAN}\nBudget: 30\nGroup: Transport",
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["Title", "Cards"], ["Proposal", MAIL], ["Budget", 18000]],
        [["Request form"], [], ["", "Description:", MAIL], ["", "Budget:", 18000]],
        [["Field", "Value"], ["Proposal", MAIL], ["Budget", 18000]],
        [["Đề xuất", MAIL], ["Ngân sách", 18000]],
    ],
)
def test_labels_and_values_are_one_proposal(read, rows):
    (text,) = read(rows)
    assert MAIL in text
    assert ": 18000" in text


def test_a_table_is_not_taken_for_a_form(read):
    cover = [["Title", "Week 12"], ["Description", "All that came in this week."], []]
    assert read([*cover, HEADER, *ROWS]) == [f"{MAIL}\nBudget: 18", f"{VAN}\nBudget: 30"]


def test_a_last_title_that_names_a_sum_is_not_a_unit(read):
    first, error = read([["Title", "Proposal"], ["Van", VAN], ["Spend a million dollars", ""]])
    assert first == f"# Van\n{VAN}"
    assert '"Proposal" is empty' in error


def test_proposals_side_by_side_are_refused_with_the_fix(read):
    (error,) = read([["Title", "Cards", "Van"], ["Proposal", MAIL, VAN], ["Budget", 18, 30]])
    assert "Give each a row" in error


def test_a_second_sheet_is_part_of_a_lone_proposal_and_is_named_for_many(tmp_path):
    costs = [["Item", "Cost"], ["Postage", 11900]]
    workbook(Plans=[HEADER, ROWS[0]], Costs=costs).save(one := tmp_path / "one.xlsx")
    workbook(Plans=[HEADER, *ROWS], Costs=costs).save(many := tmp_path / "many.xlsx")
    assert read_proposals(one)[0].text.endswith("# Costs\nItem: Postage; Cost: 11900")
    for sheet, needs_human in ((None, True), ("Plans", False)):
        for proposal in read_proposals(many, sheet=sheet):
            assert [("Costs" in n.text, n.needs_human) for n in proposal.text.notices] == [(True, needs_human)]


def test_hidden_rows_and_columns_of_many_proposals_get_one_notice(tmp_path):
    book = workbook(Plans=[HEADER, ROWS[0], ["P9", "Dropped.", 1], ROWS[1]])
    book["Plans"].row_dimensions[3].hidden = book["Plans"].column_dimensions["C"].hidden = True
    book.save(path := tmp_path / "a.xlsx")
    proposals = read_proposals(path)
    assert [(proposal.text, proposal.text.notices) for proposal in proposals] == [(MAIL, ()), (VAN, ())]
    (notice,) = proposals.notices
    assert ("row 3" in notice.text, "column C" in notice.text, notice.needs_human) == (True, True, False)


def test_a_formula_that_was_never_worked_out_fails_its_row_alone(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, ["P1", MAIL, "=9*2"], ["P2", VAN, 0]]):
            sheet.write_row(number, 0, row)
    first, second = read_proposals(path)
    assert "Recalculate" in first.error
    assert second.text == f"{VAN}\nBudget: 0"


def test_a_tables_code_page_gets_one_notice_for_the_batch(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("proposal\nลดราคาสินค้า\nซื้อรถตู้".encode("cp874"))
    proposals = read_proposals(path)
    assert [proposal.text.notices for proposal in proposals] == [(), ()]
    assert [("cp874" in notice.text, notice.needs_human) for notice in proposals.notices] == [(True, False)]


@pytest.mark.parametrize("numbers", [["(1)", "(2)", "(3)"], [1, 2, 3], ["A", "B", "1"]])
def test_an_official_forms_column_numbers_and_groups_are_no_proposals(read, numbers):
    rows = [
        ["STT", "Nội dung", "Kinh phí"],
        numbers,
        ["I", "Kinh doanh"],
        [1, MAIL, 18],
        ["II", "Vận tải", 30],
        [1, VAN, 30],
    ]
    assert read(rows) == [f"{MAIL}\nKinh phí: 18\nGroup: Kinh doanh", f"{VAN}\nKinh phí: 30\nGroup: Vận tải"]


@pytest.mark.parametrize("label", ["Subtotal", "Sub-total", "Marketing total", "Total for May", "Cộng", "รวม"])
def test_a_subtotal_is_no_proposal(read, label):
    for total in (["", label, 18], [label, "", 18]):
        assert read([HEADER, ROWS[0], total, ROWS[1]]) == [f"{MAIL}\nBudget: 18", f"{VAN}\nBudget: 30"]


def test_a_proposal_may_start_with_total(read):
    assert read([HEADER, ROWS[0], ["P2", "Total rebrand", 30]])[1] == "Total rebrand\nBudget: 30"


@pytest.mark.parametrize("gap", [[], [""]])
def test_a_form_may_have_two_answers_in_a_row(read, gap):
    rows = [["Title", "Van", *gap, "Owner", "Ann"], ["Budget", 48000, *gap, "Insured:", "No"], ["Proposal", VAN]]
    assert read(rows) == [f"# Van\n{VAN}\nOwner: Ann\nBudget: 48000\nInsured: No"]


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        (
            [["Legal", "Yes"], ["Insured", "No"], ["Audited", "No"]],
            "| Legal | Yes |\n| Insured | No |\n| Audited | No |",
        ),
        ([["Bảo hiểm", "Không"], ["Kiểm toán", "Có"]], "| Bảo hiểm | Không |\n| Kiểm toán | Có |"),
        ([["Has the board agreed?"], ["No"]], "Has the board agreed?: No"),
        ([["Yes"], ["No"]], "Yes\nNo"),
        ([["No", "Item"], [1, "Van"]], "No: 1; Item: Van"),
    ],
)
def test_an_answer_is_not_a_header(tmp_path, rows, lines):
    workbook(Plans=[HEADER, ROWS[0]], Checks=rows).save(path := tmp_path / "a.xlsx")
    assert read_proposals(path)[0].text.endswith(f"# Checks\n{lines}")


@pytest.mark.parametrize(
    ("number", "number_format", "text"),
    [
        (-0.03, "[Color10]0.0%▲;[Red]0.0%▼", "3.0%▼"),
        (-500, '"up "0;"down "0', "down 500"),
        (-500, "$0;[Red]$0", "-$500"),
        (0, "▲0%;▼0%;0%", "0%"),
        (0, "0;-0;;@", "0"),
    ],
)
def test_a_number_takes_its_own_part_of_a_format(tmp_path, number, number_format, text):
    book = workbook(Plans=[HEADER, ["P1", MAIL, number]])
    book["Plans"]["C2"].number_format = number_format
    book.save(path := tmp_path / "a.xlsx")
    assert read_proposals(path)[0].text == f"{MAIL}\nBudget: {text}"
