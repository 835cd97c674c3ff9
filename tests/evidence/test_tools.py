import asyncio
from typing import Annotated

import pytest
from langchain_core.tools import InjectedToolArg, Tool, tool

from counterpoint.debate.errors import InputError
from counterpoint.debate.record import Subject
from counterpoint.evidence import open_library, sql
from counterpoint.evidence.sources import Mistake
from counterpoint.evidence.tables import Table
from counterpoint.evidence.tools import tools_for
from counterpoint.graph import build_graph

LEASE = """# Lease
## Section 3: Rent
(a) Rent is due monthly, subject to Section 4(g).
(g) Cheques are refused.
## Section 4: Waivers
(a) First.
(b) Second.
(c) Third.
(f) Sixth.
(g) No rent is due in a flood.
## 5. Ending
5.1 Notice is ninety days.
5.2 Keys go back.
"""
ORDERS = "Order,Date,Region,Value\n" + '1,13/03/2026,North,"$1,200.50"\n2,01/04/2026,South,($200)\n' * 150


@pytest.fixture
def library(folder):
    (folder / "contracts/lease.md").write_text(LEASE)
    (folder / "orders.csv").write_text(ORDERS + 'Total,,,"$150,075"\n')
    return open_library([folder])


def offered(library=None, is_whole=False, sources=(), text="A plan."):
    return tools_for(library, is_whole, sources, Subject(job="review", title="", text=text))


def use(name, given, library=None, **others):
    async def with_library(work):
        return work(library)

    return asyncio.run(offered(library, **others)[name].run(with_library, given, 3))


def test_a_library_that_is_given_whole_keeps_only_query_and_its_long_tables_stay_behind_it(library):
    assert list(offered(library)) == ["search", "open", "query"] and list(offered(library, True)) == ["query"]
    assert [one.text for one in library.whole(10**6) if one.source == "orders.csv"] == ["Order: Total; Value: $150,075"]
    assert len(library.whole(10**6, with_long_tables=True)) > 300


@pytest.mark.parametrize(
    ("place", "held", "not_held"),
    [
        ("contracts/lease.md#Section 4(g)", "No rent is due in a flood", "Cheques"),
        ("lease.md#5.2", "Keys go back", "Sixth"),
        ("lease#waivers", "Third", "nothing"),
        ("contracts/lease.md, Section 3", "Cheques", "flood"),
    ],
)
def test_open_follows_a_reference(library, place, held, not_held):
    text = "\n".join(found.text for found in use("open", place, library))
    assert held in text and not_held not in text


def test_open_gives_a_long_files_outline_and_names_what_there_is(folder):
    (folder / "long.md").write_text("# Book\n" + "".join(f"## Part {n}\n{'Words. ' * 99}\n" for n in range(9)))
    library = open_library([folder])
    assert use("open", "long.md", library)[0].text.splitlines() == [f"Part {n}" for n in range(9)]
    with pytest.raises(Mistake, match=r"no section 12.*Part 0"):
        use("open", "long.md#12", library)
    with pytest.raises(Mistake, match=r"nearest: long\.md"):
        use("open", "../long.txt#1", library)


def test_a_query_is_described_and_gives_one_passage(library):
    description = offered(library)["query"].description
    assert "orders, from orders.csv, has 300 rows" in description and "`region` ('North', 'South')" in description
    asked = """SELECT SUM(value) AS total, COUNT("order") AS n FROM orders WHERE date < '2026-04' OR region = 'south'"""
    [found] = use("query", asked, library)
    assert (found.source, found.text, found.query) == ("orders.csv", "total: 150075; n: 300", asked)
    assert use("query", "SELECT * FROM orders", library)[0].text.endswith("first 40 rows are shown. Ask for less.")


@pytest.mark.parametrize(
    "asked",
    [
        "DELETE FROM orders",
        "ATTACH ':memory:' AS other",
        "PRAGMA table_info(orders)",
        "SELECT 1 FROM orders; SELECT 2",
        'SELECT SUM("valeu") FROM orders',
        "SELECT 752810000 AS total",
        "SELECT zeroblob(1000000000) FROM orders",
        "SELECT COUNT(*) FROM orders a, orders b, orders c, orders d, orders e",
        "",
    ],
)
def test_a_query_that_writes_errs_or_runs_away_is_a_mistake(library, asked, monkeypatch):
    monkeypatch.setattr(sql, "MAX_SECONDS", 0.05)
    with pytest.raises(Mistake):
        use("query", asked, library)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.200.000 đ", "950.000 đ", "-"], [1200000, 950000, None]),
        (["950.000 ₫", "12.000 ₫"], [950000, 12000]),
        (["1.234,5", "2,25", "1 000"], [1234.5, 2.25, 1000]),
        (["12%", "-1.5%", "n/a"], [12, -1.5, None]),
        (["$5", "$6", "€7", "ask"], [5, 6, "€7", "ask"]),
        (["0123", "4567"], ["0123", "4567"]),
        (["31/01/2569", "3 March 2026"], ["2026-01-31", "2026-03-03"]),
    ],
)
def test_cells_are_typed_as_people_write_them(cells, values):
    assert Table(None, ["x"], [[cell] for cell in cells], []).columns[0].values == values


@pytest.mark.parametrize(
    ("head", "row"), [("| Item | Cost |\n", "| Van | $1,000 |\n"), ("", "Item: Van; Cost: $1,000\n")]
)
def test_a_proposals_table_is_queried_only_if_it_is_too_long_to_sum_by_eye(head, row):
    assert not offered(text=head + row * 5)
    assert use("query", "SELECT SUM(cost) AS cost FROM proposal", text=head + row * 30)[0].text == "cost: 30000"


@pytest.mark.parametrize("label", ["Sub-total", "Tổng cộng", "รวมย่อย"])
def test_a_row_of_totals_is_not_summed_again(label):
    text = "Item: Van; Cost: 10\n" * 30 + f"Item: {label}; Cost: 300"
    assert use("query", "SELECT SUM(cost) AS cost FROM proposal", text=text)[0].text == "cost: 300"


def test_what_is_left_out_of_the_library_cannot_be_queried(library, folder):
    with pytest.raises(Mistake, match="no such table"):
        use("query", "SELECT COUNT(*) FROM orders", open_library([folder], exclude=["orders.csv"]))


@tool
def stock(item: str, depot: int) -> str:
    """Units in stock."""
    return f"{depot * 10} of {item}"


def test_a_users_tool_is_an_entry_with_its_own_arguments():
    tools = offered(sources=[stock])
    assert list(tools) == ["stock"] and '"depot"' in tools["stock"].description
    [found] = use("stock", given := '{"item": "cups", "depot": 4}', sources=[stock])
    assert (found.text, found.query) == ("40 of cups", f"stock {given}")
    for wrong in ("cups", '{"item": "cups"}', '{"item": "a", "depot": "b"}', '{"item": "a", "depot": 1, "day": 2}'):
        with pytest.raises(Mistake):
            use("stock", wrong, sources=[stock])


def test_a_tool_that_takes_one_text_is_searched_too_and_hides_no_built_in_one():
    sources = [Tool("search", lambda text: f"about {text}", "The wiki.")]
    assert list(offered(sources=sources)) == ["search", "search_2"]
    assert [use(name, "cups", sources=sources)[0].text for name in ("search", "search_2")] == ["about cups"] * 2


def test_a_tool_that_no_model_could_call_is_refused_at_once():
    @tool
    def private(text: str, user: Annotated[str, InjectedToolArg]) -> str:
        """Needs a caller."""
        return text + user

    with pytest.raises(InputError, match="private needs user"):
        build_graph(sources=[private])
