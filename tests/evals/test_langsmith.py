import json
import os
import re
from pathlib import Path
from uuid import uuid4

import pytest
from langchain_core.tracers.langchain import wait_for_all_tracers
from langsmith import Client, evaluate
from langsmith.schemas import Example

from counterpoint.evals import EVALUATORS, Target
from counterpoint.graph import build_graph
from counterpoint.runs import Store, run

CASES = [("APPROVED", "me"), ("REJECTED", "debate=rework", {"flaw_text": "The van costs too much."})]


def test_a_local_run_sends_nothing_even_with_a_key_and_tracing_on(spawn, model, table, langsmith, monkeypatch):
    """In a process of its own, since what is queued may be sent only at exit."""
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    process = spawn("eval", "decisions", table(*CASES), "--json")
    stdout, stderr = process.communicate(timeout=120)
    assert json.loads(stdout)["systems"]["debate"]["failed"] == 0
    assert langsmith.requests == []
    assert [line.split()[0] for line in stderr.splitlines()] == ["[debate"] * 2 + ["[single"] * 2


@pytest.mark.filterwarnings("ignore:.*is in beta")
@pytest.mark.parametrize("is_stored", [True, False], ids=["Target", "graph.invoke"])
def test_the_evaluators_serve_an_experiment_of_ones_own_which_sends_nothing(dictated, langsmith, is_stored):
    graph = build_graph(models=dictated, settings={"judges": 2, "max_rounds": 2})
    inputs = {"proposal": "A van.\n- It costs too much.\n- debate=rework"}
    example = Example(id=uuid4(), inputs=inputs, outputs={"verdict": "rejected", "flaw_text": "costs too much"})
    client = Client(auto_batch_tracing=False, info={"version": "offline"})
    target = Target(graph=graph).run if is_stored else graph.invoke
    [row] = evaluate(target, data=[example], evaluators=EVALUATORS, client=client, upload_runs=False)
    wait_for_all_tracers()
    scores = {found.key: found.score for found in row["evaluation_results"]["results"]}
    assert [key for key, score in scores.items() if score] == ["approval_agrees", "flaw_cited"]
    assert None not in scores.values() and len(scores) == len(EVALUATORS)
    assert langsmith.requests == []


def test_the_manuals_examples_run(model, langsmith, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("past.csv").write_text("proposal,verdict\nBuy a van.,approved\n")
    manual = (Path(__file__).parents[2] / "docs/evaluation.md").read_text("utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, names)
    assert [own.verdict_agreement.count for own in names["evaluation"].systems.values()] == [1, 1, 1]
    agreed = [found for row in names["results"] for found in row["evaluation_results"]["results"] if found.score]
    assert [found.key for found in agreed] == ["verdict_agrees", "approval_agrees"]


def test_push_makes_no_duplicates(cli, table, langsmith):
    def push(*cases):
        pushed = json.loads(cli("eval", "push", table(*cases), "--dataset", "ours", "--json").stdout)
        return pushed["created"], pushed["updated"], pushed["unchanged"]

    many = [("APPROVED", "me")] * 120
    assert push(*many) == (120, 0, 0)
    assert push(*many) == (0, 0, 120)
    assert push(*many[1:], ("REJECTED", "me"), ("APPROVED", "you")) == (1, 1, 119)
    assert (len(langsmith.datasets), len(langsmith.examples)) == (1, 121)
    [rejected] = [one for one in langsmith.examples.values() if one["outputs"] == {"verdict": "REJECTED"}]
    assert rejected["inputs"]["proposal"].startswith("Plan 120.")


def test_push_sends_the_last_word_on_each_recorded_proposal(cli, model, langsmith):
    assert "No decision" in cli("eval", "push", "--dataset", "ours").stderr
    given = {"proposal": "Buy a van.", "background": "We have none."}
    first, second, motion = run(given), run(given, fresh=True), run({"motion": "Vans are good."})
    run({"proposal": "Nobody decided this one."})
    with Store() as store:
        for record, verdict in ((first, "approve"), (second, "revise"), (second, "reject"), (motion, "draw")):
            store.decide(record["id"], verdict)
        given["as_of"] = store.entry(second["id"]).decided_at
    assert cli("eval", "push", "--dataset", "ours").exit_code == 0
    assert [(one["inputs"], one["outputs"]) for one in langsmith.examples.values()] == [
        (given, {"verdict": "REJECTED"})
    ]


def test_a_dataset_is_evaluated_as_experiments(cli, spawn, model, table, langsmith):
    cli("eval", "push", table(*CASES), "--dataset", "ours")
    stdout, stderr = spawn("eval", "decisions", "ours", "--json").communicate(timeout=120)
    systems = json.loads(stdout)["systems"]
    assert [case["id"] for case in systems["debate"]["cases"]] == ["c1", "c2"], stderr
    assert [one["name"] for one in langsmith.projects.values()] == [own["experiment"] for own in systems.values()]
    roots = [one for one in langsmith.runs if one.get("reference_example_id")]
    assert sorted(one["reference_example_id"] for one in roots) == sorted([*langsmith.examples] * 2)
    assert "critic" in {one["name"] for one in langsmith.runs}
    agreed = [one["score"] for one in langsmith.feedback if one["key"] == "approval_agrees"]
    assert sorted(agreed) == [False, True, True, True]

    langsmith.requests.clear()
    assert cli("eval", "decisions", "langsmith:ours", "--no-upload").exit_code == 0
    assert {method for method, _ in langsmith.requests} == {"GET"}


@pytest.mark.parametrize("name", ["cases.csv", "data/cases"])
def test_a_mistyped_file_is_not_looked_up(cli, model, langsmith, name):
    assert cli("eval", "decisions", name).exit_code == 2
    assert langsmith.requests == []


@pytest.mark.parametrize(
    ("status", "code", "message"), [(200, 2, "neither a file nor"), (401, 3, "refused the key"), (403, 3, "region")]
)
def test_the_services_failures_are_explained(cli, model, langsmith, caplog, status, code, message):
    langsmith.status = status
    result = cli("eval", "decisions", "ours")
    assert result.exit_code == code
    assert message in result.stderr and "lsv2" not in result.stderr
    assert "Failed to" not in caplog.text


def test_a_login_profile_is_enough(cli, table, langsmith, monkeypatch):
    profile = {"api_url": os.environ["LANGSMITH_ENDPOINT"], "api_key": os.environ["LANGSMITH_API_KEY"]}
    monkeypatch.delenv("LANGSMITH_ENDPOINT")
    monkeypatch.delenv("LANGSMITH_API_KEY")
    assert "needs LANGSMITH_API_KEY" in cli("eval", "push", table(*CASES), "--dataset", "ours").stderr
    Path(os.environ["LANGSMITH_CONFIG_FILE"]).write_text(json.dumps({"profiles": {"default": profile}}))
    assert cli("eval", "push", table(*CASES), "--dataset", "ours").exit_code == 0
    assert len(langsmith.examples) == 2
