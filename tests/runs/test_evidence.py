"""Libraries, sources, past decisions and readers' notices, on their way through a stored run."""

import json

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.tools import tool
from scripts import PROPOSAL

from counterpoint.debate.notices import Notice
from counterpoint.debate.provenance import DocumentText
from counterpoint.documents import Proposal, read_proposals
from counterpoint.documents.proposals import Proposals
from counterpoint.graph import ScriptedModel
from counterpoint.runs import Store, batch, estimate, run

FAST = {"model": "m", "preset": "fast"}
FROM_STORE = FAST | {"precedents": "store"}
UNREAD = Notice(text="A picture was not read.", needs_human=True)


@pytest.fixture(autouse=True)
def script(server):
    server.script = ScriptedModel()


def review(text=PROPOSAL, context=FAST, **given):
    return run({"proposal": text, **given}, context=context)


def decide(record, verdict="reject", note=None):
    with Store() as store:
        return store.decide(record["id"], verdict, note=note)


def precedents(record):
    return [passage["precedent"] for passage in record["passages"] if passage["source"] == "precedent"]


def test_a_changed_library_or_background_file_is_a_new_debate(tmp_path):
    (book := tmp_path / "handbook.md").write_text("Spend at most $10,000.")
    (notes := tmp_path / "notes.md").write_text("Margins are thin.")
    context = FAST | {"library": book, "background": notes}
    stored = [review(context=context)["from_store"] for _ in range(2)]
    for file in (book, notes):
        file.write_text("Something else.")
        stored.append(review(context=context)["from_store"])
    assert stored == [False, True, False, False]


def test_a_new_reason_makes_a_revision_a_new_debate():
    first = review()
    revisions = [review("Version 2.", revises=earlier) for earlier in (first, first, decide(first, "revise", "Why?"))]
    assert [one["from_store"] for one in revisions] == [False, True, False]


def test_the_same_text_with_something_left_out_is_another_debate(tmp_path):
    review()
    record = review(DocumentText(PROPOSAL, [UNREAD]))
    assert (record["from_store"], record["warnings"]) == (False, [UNREAD.text])

    proposals = Proposals([Proposal("a", "A", "Buy a van.")], [Notice(text="logo.png was passed over.")])
    batch(proposals, out=tmp_path, context=FAST, background=DocumentText("Notes.", [UNREAD]))
    assert json.loads((tmp_path / "results.jsonl").read_text())["decision"]["needs_human"]
    assert all(text in (tmp_path / "index.html").read_text("utf-8") for text in ("logo.png was", UNREAD.text))


def test_only_peoples_earlier_decisions_on_other_proposals_are_shown(server):
    review("A spring campaign that nobody decided.")
    decide(run({"motion": "Spring campaigns pay."}, models=ScriptedModel()), "draw")
    earlier = decide(review("An earlier spring campaign."), "approve")
    decide(earlier, "reject", "Never before the stock is in.")
    decide(review())
    decide(review("A later spring campaign."))
    assert precedents(review(context=FAST | {"model": "other"})) == []

    [shown] = precedents(review(context=FROM_STORE))
    assert (shown["id"], shown["verdict"]) == (earlier["id"], "REJECTED")
    assert "Never before the stock is in." in server.received[-1].prompt
    assert len(precedents(review("A new spring campaign.", FROM_STORE))) == 3
    assert precedents(review("A new spring campaign.", FROM_STORE, as_of="2020-01-01")) == []
    with_them, without = (estimate({"proposal": "A spring campaign."}, context=one) for one in (FROM_STORE, FAST))
    assert with_them.tokens[0] > without.tokens[0]


def test_a_new_decision_does_not_make_a_finished_batch_debate_again():
    texts = ["A spring campaign.", "A summer campaign."]
    batch(texts, context=FROM_STORE)
    decide(review(texts[0], FROM_STORE))
    assert batch(texts, context=FROM_STORE).from_store == 2


def test_sources_and_an_embedder_reach_the_graph():
    @tool
    def contracts(query: str) -> str:
        """Search the contracts."""
        return "No discounts in spring."

    model = ScriptedModel(turns={"critic": [{"searches": ["discounts"]}]})
    given, own = {"proposal": PROPOSAL}, {"sources": [contracts], "embedder": DeterministicFakeEmbedding(size=8)}
    plain, record = run(given, models=model), run(given, models=model, **own)
    assert ([one["query"] for one in record["searches"]], plain["searches"]) == (["discounts"], [])
    assert batch([PROPOSAL], models=model, **own).from_store == 1
    assert batch([PROPOSAL], models=model, sources=[contracts]).from_store == 0
    assert estimate(given, models=model, **own).calls[1] > estimate(given, models=model).calls[1]


def test_a_debate_whose_search_failed_is_held_again():
    outages = [ConnectionError("away")]

    @tool
    def contracts(query: str) -> str:
        """Search the contracts."""
        if outages:
            raise outages[0]
        return "No discounts in spring."

    def is_from_store():
        model = ScriptedModel(turns={"critic": [{"searches": ["discounts"]}]})
        return run({"proposal": PROPOSAL}, models=model, sources=[contracts])["from_store"]

    is_from_store()
    outages.clear()
    assert [is_from_store(), is_from_store()] == [False, True]


def test_another_day_to_judge_on_is_another_debate():
    days = ["2025-01-01", "2026-01-01", "2025-01-01"]
    assert [review(as_of=day)["from_store"] for day in days] == [False, False, True]


@pytest.mark.parametrize("way", ["command", "python"])
def test_a_batchs_source_and_results_are_no_part_of_its_library(cli, server, tmp_path, way):
    server.script = ScriptedModel(turns={"critic": [{"searches": ["van bus email"]}]})
    (tmp_path / "rules.md").write_text("A van needs a driver.")
    (source := tmp_path / "p.csv").write_text("proposal,Email\nBuy a van.,lan@example.com\nBuy a bus.,minh@example.com")
    for _ in range(2):
        if way == "command":
            cli("batch", source, "--out", tmp_path / "out", "--library", tmp_path, "--exclude", "Email", "--model", "m")
        else:
            batch(read_proposals(source, exclude=["Email"]), out=tmp_path / "out", context=FAST | {"library": tmp_path})
    sent = "".join(received.prompt for received in server.received)
    assert ("needs a driver" in sent, "example.com" in sent) == (True, False)
    with Store() as store:
        assert len(store.list()) == 2


def test_a_reviews_file_and_report_and_what_is_excluded_are_no_part_of_the_library(cli, server, configure, tmp_path):
    configure('library_exclude = ["pay*"]\nwhole_library_tokens = 0')
    server.script = ScriptedModel(turns={"critic": [{"searches": ["van"]}]})
    for name in ("rules", "plan", "private", "payroll"):
        (tmp_path / f"{name}.md").write_text(f"A van: the {name}.")
    flags = ["--library", tmp_path, "--library-exclude", "priv*", "--markdown", tmp_path / "report.md", "--json"]
    first, second = (json.loads(cli("review", tmp_path / "plan.md", "--model", "m", *flags).stdout) for _ in range(2))
    assert [one["text"] for one in first["passages"] if one["source"] == "library"] == ["A van: the rules."]
    assert second["from_store"]


def test_no_line_of_an_excluded_column_is_shown_in_a_past_decision(server, tmp_path):
    (old := tmp_path / "old.csv").write_text('proposal,Address,Amount\nBuy a van.,"Lan\n12 Secret Street",9000\n')
    (new := tmp_path / "new.csv").write_text("proposal,Address,Amount\nBuy a bus.,,5\n")
    batch(read_proposals(old), context=FAST, on_result=lambda result: decide(result.record))
    batch(read_proposals(new, exclude=["address"]), context=FROM_STORE)
    prompt = server.received[-1].prompt
    assert ("Amount: 9000" in prompt, "Secret Street" in prompt) == (True, False)
