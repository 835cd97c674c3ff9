import csv
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pallets import order

from counterpoint.debate.funding import Worth, allocate, read_amount, read_amounts
from counterpoint.debate.record import Clash, Party

ROWS = [
    ("tea", order("tea", 4, "It gains 900."), "1.200.000"),
    ("rice", order("rice", 4, "It gains 800."), "1,2 triệu"),
    ("salt", order("salt", 0, "It gains 700."), "2tr"),
    ("oil", order("oil", 0, "It gains 100."), "500k"),
    ("jam", order("jam", 0, "It gains 100."), "500000"),
    ("fig", order("fig", 0, "It gains 999."), "1-2 triệu"),
    ("nut", order("nut", 0, "It gains 999. It is doubtful."), "1"),
]


def share(cli, folder, rows, *flags):
    folder.mkdir()
    with (folder / "day.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "proposal", "Amount"), *rows])
    result = cli("batch", folder / "day.csv", "--out", folder, "--model", "gpt-4.1", "--preset", "fast", *flags)
    if result.exit_code:
        return result, {}
    with (folder / "results.csv").open(encoding="utf-8-sig") as file:
        return result, {row["source_id"]: (row["rank"], row["funded"]) for row in csv.DictReader(file)}


def test_a_budget_is_shared_down_the_list_in_any_order_of_rows(warehouse, server, cli, tmp_path, monkeypatch):
    flags = ("--budget", "2 triệu", "--amount-column", "Amount")
    result, shared = share(cli, tmp_path / "a", ROWS, *flags)
    assert [shared[name] for name in ("tea", "rice", "salt")] == [("1", "yes"), ("2", "no"), ("3", "no")]
    assert sorted([shared["oil"], shared["jam"]]) == [("4", "yes"), ("5", "no")]
    assert shared["fig"] == shared["nut"] == ("", "no")
    assert "fig: the amount '1-2 triệu' is unclear" in result.stderr
    index = (tmp_path / "a/index.html").read_text()
    assert all(words in index for words in ("Left: 300,000", "It clashes with one that goes ahead.", "“1-2 triệu”"))
    server.received.clear()
    assert (share(cli, tmp_path / "b", ROWS, *flags)[1], server.received) == (shared, [])
    monkeypatch.setenv("COUNTERPOINT_HOME", str(tmp_path / "another store"))
    assert share(cli, tmp_path / "c", ROWS[::-1], *flags)[1] == shared


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--budget", "5"], "go together"),
        (["--budget", "1,250", "--amount-column", "Amount"], "unclear"),
        (["--budget", "5", "--amount-column", "Cost"], "no column"),
        (["--budget", "5", "--amount-column", "Amount", "--exclude", "amount"], "--exclude"),
        (["--as-of", "3/4/26"], "unclear"),
    ],
)
def test_bad_flags_are_refused_before_any_call(server, cli, tmp_path, flags, said):
    result, _ = share(cli, tmp_path / "a", ROWS, *flags)
    assert (result.exit_code, said in result.stderr, server.received) == (2, True, [])


def test_amounts_are_read_as_people_type_them():
    clear = {"1.200.000": 1_200_000, "1,2 tỷ": 1_200_000_000, "$1.2m": 1_200_000, "90,000 THB": 90_000, "๓ ล้านบาท": 3e6}
    clear |= {"VND 48,000,000": 48e6, "1.500 đ": 1500, "0": 0, "12.50": 12.5, "45,000": 45_000}
    assert {typed: read_amount(typed) for typed in clear} == clear
    unclear = ["", "TBD", "1,250", "-5", "(500)", "10%", "2-3m", "$5k a month", "$5k/month", "5 dozen", "500 orders"]
    assert [typed for typed in unclear if read_amount(typed) is not None] == []
    assert read_amounts({"a": "$5", "b": "5 THB", "c": "5"}, "$100") == {"a": 5, "c": 5}
    assert read_amounts({"a": "$5", "b": "5 THB", "c": "5"}, "100") == {"c": 5}


NAMES = list("abcdefgh")
MONEY = st.decimals(0, 1000, places=2)


@given(
    st.decimals(1, 3000, places=2),
    st.fixed_dictionaries({name: st.tuples(MONEY, st.integers(-100, 9000), st.integers(0, 100)) for name in NAMES}),
    st.lists(st.tuples(st.sets(st.sampled_from([*NAMES, "live"]), min_size=2), st.sampled_from(["undoes", "twice"]))),
)
def test_no_allocation_passes_its_budget_or_funds_all_of_a_clash(budget, asked, groups):
    clashes = [Clash(kind=kind, text="", members=[Party(id=n, title=n) for n in ids]) for ids, kind in groups]
    worth = {name: Worth(reason="Why.", gain=gain, sure=sure) for name, (_, gain, sure) in asked.items()}
    shared = allocate(budget, {name: amount for name, (amount, _, _) in asked.items()}, worth, clashes, ["live"])
    funded = {place.id for place in shared.places if not place.waits}
    assert budget - sum((asked[name][0] for name in funded), Decimal()) == shared.left >= 0
    assert not any(ids <= funded | {"live"} for ids, _ in groups)
    assert all(place.amount > shared.left for place in shared.places if place.waits == "too_dear")
    assert [place.rank for place in shared.places] == list(range(1, len(NAMES) + 1))


def test_two_of_a_clash_of_three_are_not_funded_if_they_pass_its_limit_alone():
    members = [Party(id=name, title=name, amount=amount) for name, amount in zip("abc", (4, 4, 1), strict=True)]
    worth = dict.fromkeys("abc", Worth(reason="Why.", gain=1, sure=50))
    clash = Clash(kind="limit", text="", members=members, limit=5)
    shared = allocate(Decimal(9), dict.fromkeys("abc", Decimal(1)), worth, [clash], [])
    assert [place.waits for place in shared.places] == [None, "would_clash", None]
