"""One pool of evidence that every seat reads, and what the judge checks against it."""

import json

import pytest
from langchain_core.runnables import RunnableLambda
from scripts import hold, move, point, reasons, roles, turn

from counterpoint.graph import ModelError, Record, ScriptedModel, build_graph
from counterpoint.reports import to_html, to_markdown

GIVEN = {"proposal": "Hire a second courier."}
BAN, PAY = "No other carrier may be appointed.", "Invoices are paid within 30 days."
SEARCHED = {"whole_library_tokens": 0}


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "library").mkdir()
    (folder / "contract.md").write_text(f"# Haulage\n\n## Terms\n\n{BAN}\n")
    (folder / "finance.md").write_text(f"# Finance\n\n{PAY}\n")
    return {"library": folder, "embedder": "off"}


def check(status, material=True, passages=(1,)):
    return {
        "commitment": "A courier",
        "rule": "One carrier",
        "passages": passages,
        "status": status,
        "material": material,
    }


def test_a_small_library_begins_every_prompt_alike_and_the_record_keeps_what_was_cited(library):
    model = ScriptedModel(
        judgements=[{"checks": [check("not_met", passages=["1", "L1"])], "findings": [point("No.", "rework", ["L1"])]}]
    )
    record = Record.model_validate(hold(model, GIVEN, **library))
    hold(model, {"proposal": "A longer plan.\nIt has two lines."}, **library)
    assert len({prompt.partition("## The date")[0] for prompt in model.prompts}) == 1
    assert all(BAN in prompt and PAY in prompt and "You may use the tools" not in prompt for prompt in model.prompts)
    assert [record.passage(number).text for number in record.checks[0].passages] == [GIVEN["proposal"], BAN]
    assert PAY not in record.model_dump_json()


def test_a_small_library_needs_no_embedder(library, monkeypatch):
    class Absent:
        name = "absent"

        def embed(self, *_, **__):
            pytest.fail("It was loaded.")

    monkeypatch.setattr("counterpoint.nodes.run.embedder", lambda name: Absent())
    assert reasons(hold(ScriptedModel(), GIVEN, library=library["library"])) == []


@pytest.mark.parametrize(
    ("context", "prices", "is_whole"),
    [
        ({}, "input = 2\ncached = 0.1\noutput = 10", True),
        ({}, "input = 2\noutput = 10", False),
        ({"context_window": 24_000}, "input = 2\ncached = 0.1\noutput = 10", False),
        ({"max_cost": 0.2}, "input = 2\ncached = 0.1\noutput = 10", False),
    ],
)
def test_the_size_that_is_given_whole_follows_the_window_the_price_and_the_cap(
    library, configure, context, prices, is_whole
):
    configure(f"[prices.ScriptedModel]\n{prices}")
    (library["library"] / "long.md").write_text("\n\n".join(f"Rule {n} is long and dull. " * 8 for n in range(250)))
    hold(model := ScriptedModel(), GIVEN, **library, **context)
    assert (BAN in model.prompts[0]) == is_whole


def test_what_only_the_advocate_looked_up_reaches_a_silent_critics_judge(library):
    class Listing(ScriptedModel):
        def reply_to(self, prompt):
            if "You are the Advocate" in prompt:
                lookups = [{"about": "a second courier", "tool": "search", "input": "carrier appointed"}]
                return json.dumps({"lookups": lookups, "points": [point("It is quicker.", passages=[1])]})
            return super().reply_to(prompt)

    model = Listing(judgements=[{"findings": [point("It is forbidden.", "rework", [2])]}])
    record = hold(model, GIVEN, **library, **SEARCHED)
    assert (roles(record), record["decision"]["strengths"]) == (
        ["advocate", "critic", "arbitrator"],
        ["It is quicker."],
    )
    assert BAN in model.prompts[-1] and record["points"][-1]["quotes"][0]["text"] == BAN
    assert all("List every separate thing" in prompt for prompt in model.prompts[:2])


def test_the_pool_is_in_the_cached_start_of_every_later_call(library, server):
    turns = {"critic": [turn(point("It is forbidden.", "fatal", [2]), searches=["appointed"])]}
    server.script = ScriptedModel(turns=turns)
    build_graph().invoke(GIVEN, context=library | SEARCHED | {"model": "gpt-6.2-sol", "max_rounds": 2})
    marked = [
        "".join(b["text"] for b in one.messages[1] if "prompt_cache_breakpoint" in b) for one in server.received[2:]
    ]
    assert len(marked) == 3 and len(set(marked)) == 1 and BAN in marked[0]


def test_a_judge_can_look_further_and_no_query_is_run_twice():
    asked = []
    source = RunnableLambda(lambda query: asked.append(query) or BAN)
    turns = {"critic": [turn(searches=["fees"])], "advocate": [turn(searches=["Fees"])]}
    model = ScriptedModel(turns=turns, judgements=[{"searches": ["FEES", "carriers"]}])
    record = build_graph(models=model, sources=[source]).invoke(GIVEN)
    assert (asked, roles(record)[-2:]) == (["Fees", "carriers"], ["arbitrator"] * 2)
    assert [one["passages"] for one in record["searches"]] == [[2]] * 4


def test_an_unknown_tool_is_an_invalid_reply(library):
    with pytest.raises(ModelError, match="there is no tool 'shell'; use search"):
        hold(
            ScriptedModel(turns={"critic": ['{"lookups": [{"tool": "shell", "input": "ls"}]}']}),
            GIVEN,
            **library,
            **SEARCHED,
        )


@pytest.mark.parametrize(
    ("judgement", "expected"),
    [
        ({"checks": [check("met")]}, []),
        ({"checks": []}, ["unchecked"]),
        ({"checks": [check("unsettled")]}, ["unsettled"]),
        ({"checks": [check("unsettled", material=False)]}, []),
        ({"checks": [check("not_met", material=False)]}, ["unsettled"]),
        ({"checks": [check("not_met", material=False)], "findings": [point("Get a waiver.", "condition")]}, []),
        ({"checks": [check("not_met")], "findings": [point("Get a waiver.", "condition")]}, ["unsettled"]),
    ],
)
def test_an_approval_with_nothing_checked_or_something_open_asks_for_a_person(library, judgement, expected):
    assert reasons(hold(ScriptedModel(judgements=[judgement]), GIVEN, **library)) == expected


def test_checks_against_a_library_that_nobody_opened_count_for_nothing(library):
    assert reasons(hold(ScriptedModel(), GIVEN, **library, **SEARCHED)) == ["unchecked"]


def test_what_a_second_judge_finds_open_is_kept(library):
    record = hold(
        ScriptedModel(judgements=[{}, {"checks": [check("met"), check("unsettled")]}]), GIVEN, **library, judges=2
    )
    assert ([one["status"] for one in record["checks"]], reasons(record)) == (["met", "unsettled"], ["unsettled"])


def test_a_breach_that_only_the_judge_saw_is_not_approved(library):
    finding = {"checks": [check("not_met", passages=["L1"])], "findings": [point("It is forbidden.", "rework", ["L1"])]}
    record = hold(ScriptedModel(judgements=[finding]), GIVEN, **library)
    assert (record["decision"]["verdict"], reasons(record)) == ("NEEDS_REVISION", ["lone_finding"])


def test_an_offer_goes_straight_to_the_judge():
    turns = {"critic": [turn(point("No permit.", "rework", [1]))], "advocate": [turn(), turn(move("offer", "O1"))]}
    record = hold(ScriptedModel(turns=turns, rulings={"O1": "condition"}), GIVEN)
    assert (roles(record), record["stop_reason"], reasons(record)) == (
        ["advocate", "critic", "advocate", "arbitrator"],
        "consensus",
        [],
    )


def test_commitments_are_kept_whatever_the_verdict_and_their_dates_are_checked():
    pallets = {
        "kind": "uses",
        "text": "Four pallets.",
        "amount": "4 pallets",
        "start": "",
        "end": "2027-01-31",
        "passages": [1],
    }
    record = hold(
        ScriptedModel(judgements=[{"commitments": [pallets], "findings": [point("No.", "fatal", [1])]}]), GIVEN
    )
    assert record["decision"]["commitments"] == [pallets | {"start": None}]
    with pytest.raises(ModelError, match=r"commitments\.0\.end"):
        hold(ScriptedModel(judgements=[{"commitments": [pallets | {"end": "January"}]}]), GIVEN)


@pytest.mark.parametrize("report", [to_html, to_markdown])
def test_the_report_shows_each_check_with_its_rules_passage_and_why_a_person_is_asked(library, report):
    shown = report(
        hold(ScriptedModel(judgements=[{"checks": [check("unsettled", passages=["L1"])]}]), GIVEN, **library)
    )
    assert all(text in shown for text in ("What was checked", "Unsettled", "One carrier", "contract", "is not settled"))
