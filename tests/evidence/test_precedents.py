import os

import pytest

from counterpoint.debate.passages import Precedent
from counterpoint.debate.provenance import Provenance, text_id
from counterpoint.debate.subject import DebateInput
from counterpoint.documents import read_proposals
from counterpoint.evals import read_cases
from counterpoint.evidence.dates import read_dates
from counterpoint.evidence.decided import read_decided
from counterpoint.evidence.precedents import pick_precedents, read_precedents
from counterpoint.graph import InputError

BODY = "Sell the new bookcase before the stock lands.\nWe plan on 150 more orders."


def past(*dates):
    return [
        Precedent(id=str(number), proposal=f"Sell the lamp of kind {number}.", verdict="REJECTED", date=date)
        for number, date in enumerate(dates)
    ]


def picked(candidates, proposal, as_of=None):
    return pick_precedents(candidates, DebateInput(proposal=proposal).subject(None), as_of, None)


def shown(candidates, proposal="Sell the bookcase.", as_of=None):
    return sorted(one.id for one in picked(candidates, proposal, as_of))


def test_a_table_gives_verdicts_notes_and_dates_and_is_read_again_when_it_changes(tmp_path):
    table = tmp_path / "past.csv"
    table.write_text("Mã,Đề xuất,Quyết định,Lý do,Ngày\na,Bán kệ,Không duyệt,Chưa có hàng,25/03/2026\nb,Bán đèn,,,\n")
    expected = Precedent(id="a", proposal="Bán kệ", verdict="REJECTED", note="Chưa có hàng", date="2026-03-25")
    assert read_precedents(table) == [expected]
    assert read_precedents(os.fspath(table))[0] is read_precedents(table)[0]
    table.write_text("proposal,verdict\nSell lamps,yes\n")
    assert [one.verdict for one in read_precedents(table)] == ["APPROVED"]


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        (["2026-03-04", "", "4 March 2026", "2026/3/4"], ["2026-03-04", None, "2026-03-04", "2026-03-04"]),
        (["03/04/2026", "13.04.2026", "2026-03-04"], ["2026-04-03", "2026-04-13", "2026-03-04"]),
        (["03/04/2026", "04/13/2026 9:30"], ["2026-03-04", "2026-04-13T09:30:00"]),
        (["29/2/2567"], ["2024-02-29"]),
        (["2026-03-04T09:00:00+07:00"], ["2026-03-04T09:00:00+07:00"]),
        (["03/04/2026", "soon", "12"], ["03/04/2026", "soon", "12"]),
    ],
)
def test_dates_as_people_write_them(cells, dates):
    assert read_dates(cells) == dates


def test_an_unclear_date_refuses_past_decisions_but_not_an_evaluation_without_them(tmp_path):
    (table := tmp_path / "past.csv").write_text("id,proposal,verdict,date\na,Sell lamps,yes,03/04/2026\n")
    with pytest.raises(InputError, match="a: The date '03/04/2026' is unclear"):
        read_precedents(table)
    [case] = read_cases(table)
    with pytest.raises(InputError, match="unclear"):
        shown(past(None), as_of=case.as_of)


def test_a_case_carries_its_date(tmp_path):
    (table := tmp_path / "cases.csv").write_text("proposal,verdict,Decision date\nSell lamps,yes,4 March 2026\n")
    assert read_cases(table)[0].inputs["as_of"] == "2026-03-04"


def test_the_nearest_six_are_shown_best_first():
    candidates = [*past(*[None] * 9), Precedent(id="near", proposal="Sell a bookcase early.", verdict="REJECTED")]
    found = picked(candidates, "Sell the bookcase.")
    assert (len(found), found[0].id) == (6, "near")


def test_the_latest_fill_the_places_that_wording_leaves():
    assert [one.id for one in picked(past(*[None] * 8), "เช่าโกดัง")] == list("765432")


def test_a_proposal_never_sees_its_own_decision_or_a_later_one():
    before, after = past(None, None)
    own = Precedent(id="own", proposal=BODY, verdict="REJECTED")
    assert shown([before, own, after], " ".join(BODY.split())) == ["0"]
    other_columns = own.model_copy(update={"proposal": f"{BODY}\nOwner: Lan", "proposal_id": text_id(BODY)})
    assert shown([before, other_columns, after], BODY) == ["0"]


def test_the_same_words_with_another_picture_see_the_earlier_decision():
    given = DebateInput(proposal=BODY, provenance=Provenance(unread_digests=["another quote"]))
    assert pick_precedents([Precedent(id="a", proposal=BODY, verdict="REJECTED")], given.subject(None), None, None)


@pytest.mark.parametrize("include", [[], ["Budget"]])
def test_a_case_never_sees_its_label_whichever_columns_either_has(tmp_path, include):
    (table := tmp_path / "cases.csv").write_text("title,proposal,Budget,Owner,verdict\nLamps,Sell lamps,5,Lan,no\n")
    [case], [row] = read_cases(table, include=include), read_proposals(table, exclude=["verdict"])
    stored = Precedent(id="batch", proposal=row.text, verdict="REJECTED")
    for candidates in (read_precedents(table), [stored]):
        assert pick_precedents(candidates, DebateInput(**case.inputs).subject(None), None, None) == []


def test_another_budget_is_another_proposal():
    assert shown([Precedent(id="a", proposal=f"{BODY}\nBudget: 500", verdict="REJECTED")], f"{BODY}\nBudget: 5000")


def test_dates_count_before_the_order_of_rows():
    candidates = past("2026-05-01", "2026-03-01", "2026-01-01", "2026-03-01")
    assert shown(candidates, candidates[1].proposal) == ["2"]
    assert shown(candidates, as_of="2026-03-01") == ["1", "2", "3"]
    assert shown(past(None, "2026-01-01", None, "2026-05-01", None), as_of="2026-03-01T09:00+07:00") == ["0", "1", "2"]


def test_a_column_can_be_included_from_a_table_that_names_its_unit(tmp_path):
    table, plan = tmp_path / "decided.csv", "Buy a van." + " It will carry the parcels." * 5
    table.write_text(f"All amounts in thousands\nproposal,budget,note,verdict\n{plan},30,Too dear,rejected\n")
    [row] = read_decided(table, include=["Budget"])
    assert row.proposal.text == f"{plan}\nbudget: 30\nAll amounts in thousands"
