import json
import threading

import pytest
from loopback import Loopback, error
from pallets import FAST, Warehouse, order
from scripts import hold, reasons

from counterpoint.debate.passages import Passage
from counterpoint.debate.record import Commitment
from counterpoint.debate.together import Review
from counterpoint.debate.tokens import estimate_tokens
from counterpoint.graph import ModelError, ScriptedModel, build_together
from counterpoint.graph.bindings import bind
from counterpoint.models.loop import wait_for
from counterpoint.runs import Store, batch, run
from counterpoint.runs.runner import LocalRunner


def review(text, as_of=None, revises=None, **context):
    return run({"proposal": text, "as_of": as_of, "revises": revises}, context=FAST | context)


def pending():
    with Store() as store:
        return sorted(entry.title for entry in store.list(pending=True))


def decide(record, verdict):
    with Store() as store:
        store.decide(record["id"], verdict)


def stored(record):
    with Store() as store:
        return store.get(record["id"])


def test_a_lone_approval_costs_no_call_and_the_one_that_passes_the_limit_asks_for_a_person(warehouse):
    first = review(order("tea", 4))
    assert (reasons(first), warehouse.checks) == ([], [])
    second = review(order("rice", 4))
    [clash] = second["decision"]["clashes"]
    assert (reasons(second), clash["sum"], pending()) == (["clash"], "4 + 4 = 8 > 5", ["Order rice"])
    assert f"Order tea ({first['id']})" in second["decision"]["needs_human_reasons"][0]["text"]
    assert stored(first)["decision"]["clashes"] == [clash]
    again = review(order("rice", 4))
    assert (again["from_store"], reasons(again), len(warehouse.checks)) == (True, ["clash"], 1)


def test_a_sum_within_the_limit_is_no_clash_whatever_the_model_says(warehouse):
    review(order("tea", 4))
    assert reasons(review(order("rice", 1))) == []
    assert len(warehouse.checks) == 1


@pytest.mark.parametrize("end", ["rejected", "deleted", "replaced", "ended"])
def test_commitments_stop_being_live(warehouse, end):
    first = review(order("tea", 4, "They leave on 2030-01-31."), as_of="2030-01-01")
    if end == "rejected":
        decide(first, "REJECTED")
    elif end == "deleted":
        with Store() as store:
            store.delete(first["id"])
            assert not store.database.connection.execute("SELECT * FROM commitments").fetchall()
    elif end == "replaced":
        review(order("tea", 1), revises=first)
    assert reasons(review(order("rice", 4), as_of="2030-02-01" if end == "ended" else "2030-01-31")) == []


def test_an_approval_against_the_debate_is_named_and_left_standing(warehouse):
    decide(refused := review(order("tea", 4, "It is doubtful.")), "APPROVED")
    [clash] = review(order("rice", 4))["decision"]["clashes"]
    assert [one["id"] for one in clash["members"] if one["is_signed"]] == [refused["id"]]
    assert pending() == ["Order rice"]


def test_when_a_person_approves_into_a_clash_the_unsigned_one_is_asked_about(warehouse):
    review(order("rice", 4))
    decide(review(order("tea", 4, "It is doubtful.")), "APPROVED")
    review(order("rice", 4))
    assert pending() == ["Order rice"]


def test_one_that_is_approved_again_is_checked_against_what_came_meanwhile(warehouse):
    decide(first := review(order("tea", 4)), "REJECTED")
    assert reasons(review(order("rice", 4))) == []
    decide(first, "APPROVED")
    assert reasons(review(order("rice", 4))) == ["clash"]


def test_after_a_failed_check_an_approval_needs_a_person_until_a_later_check(warehouse):
    review(order("tea", 4))
    warehouse.before_check = lambda _: error(500, "down")
    assert reasons(review(order("rice", 1))) == reasons(review(order("rice", 1))) == ["not_compared"]
    assert pending() == ["Order rice"]
    warehouse.before_check = lambda _: None
    assert (reasons(review(order("rice", 1))), pending()) == ([], [])


def test_a_kill_during_the_check_leaves_the_approval_to_a_person(warehouse, spawn, tmp_path):
    review(order("tea", 4))
    (path := tmp_path / "rice.md").write_text(order("rice", 4))
    begun, killed = threading.Event(), threading.Event()
    warehouse.before_check = lambda _: begun.set() or (killed.wait(60) and None)
    process = spawn("review", path, "--model", "gpt-4.1", "--preset", "fast")
    assert begun.wait(60)
    process.kill()
    process.wait()
    killed.set()
    assert pending() == ["Order rice"]
    assert reasons(review(order("rice", 4))) == ["clash"]


def test_two_processes_that_finish_together_see_each_other(warehouse, server, spawn, tmp_path):
    judges = threading.Barrier(2)
    server.intercept = lambda received: (received.role == "judge" and judges.wait(60) and None) or warehouse(received)
    for name in ("tea", "rice"):
        (tmp_path / f"{name}.md").write_text(order(name, 4))
    flags = ("--model", "gpt-4.1", "--preset", "fast", "--json")
    both = [spawn("review", tmp_path / f"{name}.md", *flags) for name in ("tea", "rice")]
    records = [json.loads(process.communicate()[0]) for process in both]
    assert ["clash"] in map(reasons, records)
    assert [len(stored(record)["decision"]["clashes"]) for record in records] == [1, 1]


def test_commitments_go_to_another_provider_only_with_precedents_from_the_store(warehouse, server, configure):
    review(order("tea", 4))
    with Loopback() as other:
        other.intercept = elsewhere = Warehouse(other)
        configure(f'[providers.other]\nbase_url = "{other.url}"')
        second = review(order("rice", 4), model="other:m")
        assert (reasons(second), elsewhere.checks) == ([], [])
        assert "another provider" in " ".join(second["warnings"])
        warehouse.before_check = lambda _: error(500, "down")
        assert reasons(review(order("salt", 4), fallback_model="other:m")) == ["not_compared"]
        assert not any("Order tea" in received.prompt for received in other.received)
        assert "clash" in reasons(review(order("oil", 4), model="other:m", precedents="store"))
        assert "Order tea" in elsewhere.checks[0]


def test_an_evaluations_cases_stay_independent(warehouse):
    with Store() as store:
        runner = LocalRunner(store, bindings=bind(settings=FAST))
        records = [wait_for(runner.run({"proposal": order(name, 4)})) for name in ("tea", "rice")]
    assert (list(map(reasons, records)), warehouse.checks) == ([[], []], [])


def test_the_check_keeps_within_what_its_debate_left_of_the_cap(warehouse):
    first = review(order("tea", 4))
    given = {"reviews": [first, review(order("rice", 4))]}
    graph, cap = build_together(settings=FAST), {"max_tokens": first["usage"]["tokens"] + 100}
    assert graph.invoke(given, context=cap)["clashes"]
    with pytest.raises(ModelError, match="budget ran out"):
        graph.invoke(given | {"spent": first["calls"]}, context=cap)


def test_a_batch_is_checked_in_one_call_and_its_files_show_the_clash(warehouse, tmp_path):
    told = []
    texts = [order("tea", 4), order("rice", 4), order("salt", 0), order("oil", 9, "It is doubtful.")]
    batch(texts, out=tmp_path, context=FAST, on_result=told.append)
    lines = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    for records in (lines, [result.record for result in told]):
        clashing = sorted(one["subject"]["title"] for one in records if "clash" in reasons(one))
        assert (len(records), clashing) == (4, ["Order rice", "Order tea"])
        assert not any("not_compared" in reasons(one) for one in records)
    [tea], [rice] = (list(tmp_path.glob(f"reports/{n}-*")) for n in (1, 2))
    assert f'href="{rice.name}"' in tea.read_text()
    assert (tmp_path / "index.html").read_text().count(rice.name) == 2
    batch(texts, out=tmp_path, context=FAST)
    assert len(warehouse.checks) == 1


def test_a_batch_whose_check_fails_says_so_and_clears_no_approval(warehouse, cli, tmp_path):
    warehouse.before_check = lambda _: error(400, "refused")
    (source := tmp_path / "day.jsonl").write_text("\n".join(json.dumps({"proposal": order(n, 1)}) for n in "ab"))
    result = cli("batch", source, "--out", tmp_path / "out", "--model", "gpt-4.1", "--preset", "fast")
    assert (result.exit_code, pending()) == (3, ["Order a", "Order b"])
    assert (tmp_path / "out/results.csv").read_text().count("not_compared") == 2


def test_a_record_without_commitments_goes_by_its_title_and_headline():
    model = ScriptedModel()
    records = [hold(model, {"proposal": f"A van for {team}\nIt is needed."}) for team in ("sales", "repairs")]
    records[0]["decision"]["headline"] = "Buy the van."
    assert build_together(models=model).invoke({"reviews": records})["clashes"] == []
    assert '"A van for sales"\n  promises: "Buy the van."' in model.prompts[-1]


def test_five_thousand_commitments_take_one_bounded_call_that_holds_the_nearest():
    def approval(number, text, limit, is_new=False):
        commitments = [Commitment(kind="uses", text=f"{text} {number}, part {n}.", passages=[9]) for n in range(5)]
        passages = [Passage(number=9, source="library", text=limit)]
        return Review(
            id=f"d{number}", key=f"{number:04}", title=text, commitments=commitments, passages=passages, is_new=is_new
        )

    room = "The fire-rated room has five places."
    live = [approval(n, "Newsletter slot for campaign", f"Rule {n} on newsletters.") for n in range(1000)]
    live += [approval(1000, "Tinh dầu nhập kho", room), approval(1001, "Store candles", room, is_new=True)]
    clash = {"reason": "Full.", "kind": "undoes", "members": [{"proposal": "A1"}, {"proposal": "A2"}], "passage": "E1"}
    model = ScriptedModel(together={"clash checker": {"clashes": [clash]}})
    [found] = build_together(models=model, settings={"context_window": 1_000_000}).invoke({"reviews": live})["clashes"]
    assert ([one["id"] for one in found["members"]], found["passage"]["text"]) == (["d1001", "d1000"], room)
    [prompt] = model.prompts
    assert estimate_tokens(prompt) < 24_000
