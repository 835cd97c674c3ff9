"""Debates that search a library or a source, and that see past decisions."""

import json

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from scripts import hold, move, point, reasons, roles, turn

from counterpoint.evals import Target
from counterpoint.graph import ModelError, ScriptedModel, build_graph
from counterpoint.runs import estimate

GIVEN = {"proposal": "Hire a second courier."}
BAN, EXCEPTION = "No other carrier may be appointed.", "Express parcels are exempt."
FOUND = 2
"""The number of the first passage that a search finds."""


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "library"
    folder.mkdir()
    (folder / "contract.md").write_text(f"# Haulage\n## Terms\nIt runs for a year.\n{BAN}\nFees are monthly.\n")
    (folder / "addendum.md").write_text(f"# Addendum\n{EXCEPTION}\n")
    return {"library": folder, "embedder": "off", "whole_library_tokens": 0}


def searching(**script):
    critic = turn(point("The contract forbids it.", "fatal", [1, FOUND]), searches=["appointed"])
    return ScriptedModel(**{"turns": {"critic": [critic]}, "rulings": {"O1": "fatal"}} | script)


def test_a_found_passage_is_cited_kept_and_shown_to_the_judge(library):
    record = hold(model := searching(), GIVEN, **library, max_rounds=1, judges=1)
    assert roles(record) == ["advocate", "critic", "critic", "arbitrator"]
    assert record["points"][0]["quotes"][1] == {"passage": FOUND, "text": BAN}
    found = record["passages"][FOUND - 1]
    assert (found["source"], found["file"], found["heading"]) == ("library", "contract.md", "Haulage > Terms")
    assert [(one["speaker"], one["query"], one["passages"]) for one in record["searches"]] == [
        ("critic", "appointed", [FOUND])
    ]
    assert BAN in model.prompts[-1]
    assert all("contract.md" in prompt for prompt in model.prompts)
    assert str(library["library"]) not in json.dumps(record)


def test_a_speaker_who_needs_nothing_costs_nothing_more(library):
    assert len(hold(ScriptedModel(), GIVEN, **library)["calls"]) == len(hold(ScriptedModel(), GIVEN)["calls"])


class Insatiable(ScriptedModel):
    """Its critic searches whenever it may, or if `stubborn` always."""

    stubborn: bool = False

    def reply_to(self, prompt):
        if "You are the Critic" in prompt and (self.stubborn or "You may use the tools" in prompt):
            return json.dumps({"lookups": [{"tool": "search", "input": f"fees {len(self.prompts)}"}], "points": []})
        return super().reply_to(prompt)


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_searching_ends_after_the_set_steps_and_within_the_estimate(library, steps):
    context = library | {"search_steps": steps, "max_rounds": 1}
    record = hold(Insatiable(), GIVEN, **context)
    assert [one["number"] for one in record["searches"]] == list(range(1, steps + 1))
    assert roles(record)[-2:] == ["critic", "arbitrator"]
    expected = estimate(GIVEN, context=context, models=Insatiable())
    assert len(record["calls"]) <= expected.calls[1] and record["usage"]["tokens"] <= expected.tokens[1]


def test_a_search_that_is_not_allowed_never_passes_for_no_objection(library):
    with pytest.raises(ModelError, match="cannot look anything up"):
        hold(Insatiable(stubborn=True), GIVEN, **library, retries=0)


def test_a_tight_budget_ends_the_searching_and_still_decides(library):
    record = hold(Insatiable(), GIVEN, **library, search_steps=10, max_tokens=40_000)
    assert 0 < len(record["searches"]) < 10 and record["usage"]["tokens"] <= 40_000
    assert "no room to search" in record["warnings"][0] and "degraded" in reasons(record)


def test_the_advocate_finds_the_exception_and_the_critic_sees_it(library):
    model = searching(rulings={})
    model.turns["advocate"] = [turn(), turn(move("rebut", "O1", passages=[FOUND + 1]), searches=["exempt"])]
    model.turns["critic"].append(turn(move("withdraw", "O1")))
    record = hold(model, GIVEN, **library)
    assert (record["decision"]["verdict"], record["points"][0]["status"]) == ("APPROVED", "withdrawn")
    assert all(EXCEPTION in prompt for prompt in model.prompts[4:])


def test_evidence_that_the_advocate_cites_in_conceding_calls_no_critic(library):
    turns = {
        "advocate": [turn(), turn(move("concede", "O1", passages=[FOUND]), searches=["exempt"])],
        "critic": [turn(point("It is not allowed.", "fatal", [1]))],
    }
    record = hold(ScriptedModel(turns=turns, rulings={"O1": "fatal"}), GIVEN, **library, max_rounds=3)
    later = [(one["speaker"], one["moves"][0]["passages"]) for one in record["transcript"][2:]]
    assert later == [("advocate", [FOUND])]


def test_finds_never_overflow_a_small_window(server, library):
    lines = [f"Fees rule {n}: " + "the monthly fees are reviewed by both parties, " * 9 for n in range(300)]
    (library["library"] / "fees.md").write_text("\n".join(lines))
    queries = [f"fees rule {n}" for n in range(0, 300, 25)]
    server.script = ScriptedModel(turns={"critic": [turn(searches=queries)]})
    record = build_graph().invoke(GIVEN, context=library | {"model": "m", "context_window": 8000})
    assert len(record["searches"]) >= 8
    assert max(received.tokens for received in server.received) < 7000


def test_a_small_window_keeps_the_best_find_of_every_query(server, library):
    lines = [f"Fees rule {n}: " + "the monthly fees are reviewed by both parties, " * 9 for n in range(300)]
    (library["library"] / "fees.md").write_text("\n".join(lines))
    server.script = ScriptedModel(turns={"critic": [turn(searches=["appointed", "rule 7", "rule 70", "rule 200"])]})
    build_graph().invoke(GIVEN, context=library | {"model": "m", "context_window": 8000})
    assert any(BAN in one.prompt and "Fees rule 200" in one.prompt for one in server.received)


def test_a_resumed_debate_repeats_no_call_and_no_search():
    asked, thread = [], {"configurable": {"thread_id": "t"}}
    source = RunnableLambda(lambda query: asked.append(query) or [Document(BAN, metadata={"source": "contracts"})])
    model = searching()
    graph = build_graph(models=model, sources=[source], checkpointer=InMemorySaver(), settings={"max_rounds": 1})
    graph.invoke(GIVEN, thread, interrupt_after=["tools"])
    record = graph.invoke(None, thread)
    assert (asked, record["passages"][FOUND - 1]["file"]) == (["appointed"], "contracts")
    assert len(model.prompts) == len(set(model.prompts)) == len(record["calls"])


def test_a_source_that_fails_asks_for_a_person():
    def broken(query):
        raise ConnectionError("key=secret")

    model = ScriptedModel(turns={"critic": [turn(searches=["appointed"])]})
    record = build_graph(models=model, sources=[RunnableLambda(broken)]).invoke(GIVEN)
    assert (record["searches"][0]["failed"], reasons(record)) == (True, ["degraded", "unchecked"])
    assert "could not be searched" in model.prompts[2] and "nothing found" not in model.prompts[2]
    assert "secret" not in json.dumps(record)


@pytest.fixture
def past(tmp_path):
    file = tmp_path / "past.csv"
    file.write_text(
        "date,proposal,verdict,note\n"
        "2026-01-05,Hire a courier for weekends.,REJECTED,One courier only.\n"
        "2026-02-05,Hire a second courier.,REJECTED,Its own decision.\n"
        "2026-03-05,Hire a courier for islands.,APPROVED,A later decision.\n"
    )
    return file


def test_every_role_sees_earlier_decisions_and_can_cite_them(past):
    model = ScriptedModel(turns={"critic": [turn(point("We refused this before.", "fatal", [2]))]})
    record = hold(model, GIVEN, precedents=past)
    assert all("REJECTED on 2026-01-05. Reason: One courier only." in prompt for prompt in model.prompts)
    assert not any("own decision" in prompt or "later decision" in prompt for prompt in model.prompts)
    assert record["passages"][1]["precedent"]["note"] == "One courier only."


def test_a_graph_with_no_store_says_that_it_saw_no_past_decisions():
    record = hold(ScriptedModel(), precedents="store")
    assert "needs a store" in record["warnings"][0]
    assert reasons(record) == ["degraded"]


def test_paths_in_the_settings_file_are_relative_to_it(configure, own_environment):
    (own_environment / "margins.csv").write_text("item,margin\ntowels,12%\n")
    configure('background = "margins.csv"')
    record = hold(ScriptedModel(), GIVEN | {"background": "It is winter."})
    assert [one["text"] for one in record["passages"][1:]] == ["item: towels; margin: 12%", "It is winter."]


@pytest.mark.parametrize(
    ("system", "calls", "sees"),
    [("single", 1, [False, False]), ("nearest", 1, [True, True]), ("search", 2, [True, True])],
)
def test_each_baseline_gets_its_own_share_of_the_evidence(library, past, configure, system, calls, sees):
    configure(f'library = "{library["library"].as_posix()}"\nprecedents = "{past.as_posix()}"\nembedder = "off"')
    model = ScriptedModel(turns={"critic": [turn(searches=["appointed"])]})
    answer = Target(system, context={"whole_library_tokens": 0}, models=model).run(
        {"proposal": "Hire a courier, to be appointed soon."}
    )
    assert (answer["calls"], [text in model.prompts[-1] for text in (BAN, "One courier only.")]) == (calls, sees)
