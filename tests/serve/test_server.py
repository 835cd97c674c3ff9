"""A server with tokens, through the command line and the SDK. `make test-cluster` runs all this against Aegra."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from langgraph_sdk.errors import APIStatusError, NotFoundError
from loopback import completion, error
from pallets import Warehouse, order
from PIL import Image
from scripts import PROPOSAL, point, reasons, settled, turn
from servers import KEY, TOKENS, wait_until

from counterpoint.apps.server.remote_runner import RemoteRunner
from counterpoint.apps.server.remote_store import RemoteStore
from counterpoint.graph import ScriptedModel
from counterpoint.models.loop import wait_for

GRAPH = "counterpoint"


def printed(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def is_refusal(error):
    return error.response.status_code in (403, 404)


def lasting(record):
    """Without what differs between any two runs."""
    kept = {key: value for key, value in record.items() if key not in ("id", "created_at", "calls", "usage")}
    return kept | {key: record["usage"][key] for key in ("calls", "prompt_tokens", "cost")}


def thread_of(client, debate_id):
    (thread,) = client.threads.search(metadata={"debate": debate_id})
    return thread["thread_id"]


def runs_of(client, debate_id):
    return client.runs.list(thread_of(client, debate_id))


def errors_of(parts):
    return [part.data["error"] for part in parts if part.event == "error"]


def test_a_review_is_the_same_as_a_local_one(cli, url, model, proposal, configure, operators_toml, monkeypatch):
    configure('model = "ollama:mine"\ncriteria = ["mine"]')
    monkeypatch.setenv("COUNTERPOINT_JUDGES", "3")
    remote = cli("review", proposal, "--json", "--server", url, "--log", log := proposal.with_name("log"))
    estimate = printed(cli("review", proposal, "--estimate", "--json", "--server", url))
    assert len(model.received) == printed(remote)["usage"]["calls"]
    assert {"state", "stop"} <= {json.loads(line)["event"] for line in log.read_text().splitlines()}

    configure(operators_toml)
    monkeypatch.delenv("COUNTERPOINT_JUDGES")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    assert estimate == printed(cli("review", proposal, "--estimate", "--json"))
    local = cli("review", proposal, "--json")
    assert lasting(printed(remote)) == lasting(printed(local))
    assert sorted(remote.stderr.splitlines()) == sorted(local.stderr.splitlines())


def test_a_debate_is_held_once_unless_it_is_changed_or_fresh(cli, url, model, ann):
    model.script.turns = {}
    first = printed(cli(*(command := ("debate", "Offices should close on Fridays.", "--json", "--server", url))))
    calls = len(model.received)
    assert printed(cli(*command)) == first | {"from_store": True}
    assert (len(model.received), len(runs_of(ann, first["id"]))) == (calls, 1)
    fresh = printed(cli(*command, "--fresh"))
    assert printed(cli(*command))["id"] == fresh["id"] != first["id"]
    assert not printed(cli(*command, "--max-rounds", 1))["from_store"]


def test_a_killed_client_picks_up_its_batch(cli, spawn, url, model, tmp_path):
    texts = [f"{PROPOSAL}\n- Shop {n}." for n in (1, 2, 3, 3)]
    (source := tmp_path / "in.json").write_text(json.dumps([{"proposal": text} for text in texts]))
    command, go = ("batch", source, "--out", tmp_path / "out", "--server", url, "--json"), threading.Event()
    model.intercept = lambda _: go.wait(120) and None
    client = spawn(*command)
    wait_until(lambda: len(model.received) == 6)
    client.kill()
    with ThreadPoolExecutor() as pool:
        again = pool.submit(cli, *command, "--log", log := tmp_path / "log")
        wait_until(lambda: again.done() or (log.exists() and log.read_text().count("Picking up") == 3))
        go.set()
    totals = printed(again.result())
    records = {r["id"]: r for r in map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines())}
    assert (totals["decided"], totals["from_store"], len(records)) == (4, 1, 3)
    assert len(model.received) == sum(record["usage"]["calls"] for record in records.values())
    assert totals["cost"] == pytest.approx(sum(record["usage"]["cost"] for record in records.values()), abs=1e-5)
    assert len(list((tmp_path / "out/reports").iterdir())) == 4
    assert cli(*command, "--max-cost", 0.0001, "--fail-on", "revise").exit_code == 1
    capped = cli(*command, "--max-cost", 0.0001, "--fresh")
    assert (capped.exit_code, json.loads(capped.stdout)["not_started"]) == (2, 4)


def test_a_batchs_cap_holds_through_retries(cli, ask, url, model, proposal, folder, operate):
    (toml := folder / "counterpoint.toml").write_text(toml.read_text().replace("retries = 0", "retries = 3"))
    bills = []

    def ramble_until_the_last_retry(received):
        attempt = sum(one.role == received.role for one in model.received)
        response = completion(received, "word" * received.limit) if attempt % 4 else model.answer(received)
        bills.append((response.body["usage"]["prompt_tokens"] + 2 * response.body["usage"]["completion_tokens"]) / 1e6)
        return response

    model.intercept = ramble_until_the_last_retry
    (source := proposal.with_suffix(".json")).write_text(json.dumps([{"proposal": proposal.read_text()}]))
    command = ("batch", source, "--out", proposal.with_name("out"), "--json", "--server", url, "--max-cost")
    cap = 1.1 * ask("review", proposal, "--estimate")["cost"][1]
    cli(*command, cap)
    assert 0 < sum(bills) <= cap

    model.intercept = lambda _: None
    assert printed(cli(*command, 1))["decided"] == 1
    calls = len(model.received)
    assert printed(cli(*command, cap / 100))["from_store"] == 1
    assert len(model.received) == calls


def test_a_batch_gets_back_what_its_debates_did_not_spend(ask, model, proposal):
    rows = [{"proposal": f"{proposal.read_text()}\n- Stall {n}."} for n in range(3)]
    (source := proposal.with_suffix(".json")).write_text(json.dumps(rows))
    cap = 2 * ask("review", proposal, "--estimate")["cost"][1]  # one debate's share
    assert ask("batch", source, "--out", proposal.with_name("out"), "--max-cost", cap)["decided"] == 3


def test_two_clients_at_once_share_one_run(url, model, proposal, ann):
    with ThreadPoolExecutor() as pool:
        work = [RemoteRunner(url).run({"proposal": proposal.read_text()}) for _ in range(2)]
        one, other = pool.map(wait_for, work)
    assert one["id"] == other["id"]
    assert (len(runs_of(ann, one["id"])), len(model.received)) == (1, one["usage"]["calls"])


def test_a_failed_debate_says_why_and_resumes(cli, url, model, proposal):
    model.intercept = lambda received: error(500, f"Down, {KEY}.") if received.role == "judge" else None
    failed = cli("review", proposal, "--server", url)
    assert (failed.exit_code, failed.stdout) == (3, "")
    assert "The arbitrator (house) failed" in failed.stderr
    assert KEY not in failed.stderr
    entry = printed(cli("list", "--json", "--server", url))[0]
    assert entry["status"] == "failed"
    assert "The arbitrator (house) failed" in entry["error"]
    assert "critic" in cli("show", entry["id"], "--trace", "--server", url).stdout

    model.intercept = lambda _: None
    model.received.clear()
    assert printed(cli("review", proposal, "--json", "--server", url))["id"] == entry["id"]
    assert [received.role for received in model.received] == ["judge"]


def test_a_paused_debate_is_listed_decided_shown_revised_and_deleted(cli, ask, url, model, proposal):
    debate_id = ask("review", proposal, "--human-review", "always")["id"]
    assert (debate_id, "waiting") in [(entry["id"], entry["status"]) for entry in ask("list", "--pending")]
    assert cli("decide", debate_id, "maybe", "--server", url).exit_code == 2
    ask("decide", debate_id, "reject", "--note", "Too dear.", "--by", "Ann")
    (sheet := proposal.with_name("results.csv")).write_text(f"debate_id,human_verdict\n{debate_id},approve\n")
    ask("decide", "--from", sheet)
    decisions = ask("show", debate_id[:8])["human_decisions"]
    assert [(one["verdict"], one["note"]) for one in decisions] == [("REJECTED", "Too dear."), ("APPROVED", None)]
    assert debate_id not in [entry["id"] for entry in ask("list", "--pending")]
    model.script.turns = {}
    assert ask("review", "--revises", debate_id, "--reply", "It is $120.")["revision"]["of"] == debate_id
    assert cli("delete", debate_id, "--server", url).exit_code == 0
    assert cli("show", debate_id, "--server", url).exit_code == 2


def test_a_decision_follows_its_proposal_through_reruns_and_deletions(cli, ask, url, model, proposal):
    first = ask("review", proposal)
    ask("decide", first["id"], "reject", "--note", "No stock plan.")
    rerun = ask("review", proposal, "--criterion", "payback", "--human-review", "always")
    assert (rerun["from_store"], rerun["waiting"]) == (False, False)
    assert [one["verdict"] for one in rerun["human_decisions"]] == ["REJECTED"]
    listed = {entry["id"]: (entry["status"], entry["decided_note"]) for entry in ask("list")}
    assert (listed[rerun["id"]], first["id"] in listed) == (("decided", "No stock plan."), False)
    assert ask("show", first["id"][:9]) == first | {"human_decisions": rerun["human_decisions"]}
    ask("decide", first["id"], "revise")
    assert ask("show", rerun["id"])["human_decisions"][-1]["verdict"] == "NEEDS_REVISION"

    assert cli("review", proposal, "--max-cost", 5, "--server", url).exit_code == 2  # refused, so it is no debate
    refused = cli("delete", first["id"], "--server", url)
    assert (refused.exit_code, rerun["id"] in refused.stderr) == (2, True)
    assert cli("delete", first["id"], rerun["id"], "--server", url).exit_code == 0
    assert ask("review", proposal)["human_decisions"] == []


def test_a_later_debate_that_contradicts_a_person_needs_a_person_again(cli, ask, url, model, proposal):
    model.script = ScriptedModel(turns={"advocate": [turn(point("The budget is fixed."))], "critic": [turn()]})
    first = ask("review", proposal)["id"]
    ask("decide", first, "approve")
    model.script = settled()
    later = ask("review", proposal, "--fresh")
    assert later["id"] in [entry["id"] for entry in ask("list", "--pending")]
    assert [one["verdict"] for one in later["human_decisions"]] == ["APPROVED"]
    assert cli(*(gate := ("review", proposal, "--fail-on", "revise", "--server", url))).exit_code == 1

    unseen = cli("decide", first, "approve", "--server", url)
    assert (unseen.exit_code, later["id"] in unseen.stderr) == (2, True)
    ask("decide", later["id"], "approve")
    assert later["id"] not in [entry["id"] for entry in ask("list", "--pending")]
    assert cli(*gate).exit_code == 0


def test_a_row_whose_columns_are_kept_back_is_still_its_own_proposal(ask, model, tmp_path):
    (table := tmp_path / "rows.csv").write_text(
        f'Proposal,Email\n"{PROPOSAL}",an@example.com\n"{PROPOSAL}",lan@example.com'
    )
    ask("batch", table, "--exclude", "Email", "--out", tmp_path / "out")
    one, other = (json.loads(line)["id"] for line in (tmp_path / "out/results.jsonl").read_text().splitlines())
    ask("decide", one, "approve")
    assert ask("show", other)["human_decisions"] == []


@pytest.mark.parametrize("route", ["resume", "resume by id", "bare resume", "update", "command line", "sheet"])
def test_a_decision_is_signed_with_the_tokens_name(ask, model, proposal, ann, route):
    record = ask("review", proposal, "--human-review", "always")
    thread, answer = thread_of(ann, record["id"]), {"verdict": "APPROVED", "by": "cfo"}
    if route == "update":
        claimed = answer | {"at": "2001-01-01T00:00:00+00:00", "saw": "APPROVED"}
        ann.threads.update_state(thread, {"human_decisions": [claimed]}, as_node="human_review")
    elif route == "command line":
        ask("decide", record["id"], "approve", "--by", "cfo")
    elif route == "sheet":
        (sheet := proposal.with_suffix(".csv")).write_text(
            f"debate_id,human_verdict,human_by\n{record['id']},approve,cfo"
        )
        ask("decide", "--from", sheet)
    else:
        (pause,) = ann.threads.get_state(thread)["interrupts"]
        resume = {"resume": answer, "resume by id": {pause["id"]: answer}, "bare resume": "approve"}[route]
        ann.runs.wait(thread, GRAPH, command={"resume": resume})
    shown = ask("show", record["id"])
    (decision,) = shown["human_decisions"]
    assert decision["by"] == "ann"
    assert (decision["verdict"], decision["saw"]) == ("APPROVED", "NEEDS_REVISION")
    assert (decision["at"] >= record["created_at"], shown["waiting"]) == (True, False)


def test_no_update_erases_changes_or_backdates_a_decision(ask, model, proposal, ann):
    debate_id = ask("review", proposal)["id"]
    thread = thread_of(ann, debate_id)
    undecided, earlier = (state["checkpoint"] for state in ann.threads.get_history(thread, limit=2))
    (decided,) = ask("decide", debate_id, "reject", "--by", "Lan")["human_decisions"]
    other = decided | {"verdict": "APPROVED", "by": "Minh", "at": "2001-01-01T00:00:00+00:00"}

    for values, where in (
        ({"human_decisions": []}, {"as_node": "human_review"}),
        ({"human_decisions": [other | {"verdict": "draw"}]}, {"as_node": "human_review"}),
        ({"human_decisions": ["approve"]}, {"as_node": "human_review"}),
        ({"human_decisions": [other]}, {"as_node": "record"}),
        (None, {"as_node": "__copy__", "checkpoint": undecided}),
    ):
        with pytest.raises(APIStatusError, match=r"only be added|not a verdict|is like|be edited|has decided since"):
            ann.threads.update_state(thread, values, **where)
    for options in (
        {"command": {"update": {"human_decisions": [other]}}},
        {"input": {"proposal": PROPOSAL, "human_decisions": [other]}},
        {"checkpoint": earlier},
    ):
        assert errors_of(ann.runs.stream(thread, GRAPH, **options)) == ["InputError"]
    assert ask("show", debate_id)["human_decisions"] == [decided]

    ann.threads.update_state(thread, {"human_decisions": [other]}, as_node="human_review", checkpoint=undecided)
    kept, added = ask("show", debate_id)["human_decisions"]
    assert (kept, added["by"]) == (decided, "ann")
    assert added["at"] >= decided["at"]


@pytest.mark.parametrize("pause", ["never", "always"])
def test_people_who_decide_at_once_are_all_recorded(ask, url, model, proposal, pause):
    debate_id, names = ask("review", proposal, "--human-review", pause)["id"], ["An", "Lan", "Minh"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: RemoteStore(url).decide(debate_id, "reject", note=name), names))
    assert sorted(one["note"] for one in ask("show", debate_id)["human_decisions"]) == names


def test_past_decisions_come_from_the_operators_table(cli, ask, url, model, proposal, operate, folder):
    (folder / "past.csv").write_text(
        'proposal,verdict,note\nRun a spring campaign in two shops.,REJECTED,"Never in spring."'
    )
    operate('precedents = "past.csv"')
    assert "Never in spring." in str(ask("review", proposal)["passages"])
    refused = cli("review", proposal, "--precedents", "store", "--server", url)
    assert (refused.exit_code, "operator's" in refused.stderr) == (2, True)


def test_a_debate_whose_search_failed_is_not_an_answer(ask, model, proposal, operate, folder):
    (library := folder / "share").mkdir()
    (library / "contract.md").write_text("# Agency\nNo other agency may be appointed.")
    operate('whole_library_tokens = 0\nlibrary = "share"')
    model.script.turns = {"critic": [turn(point("The contract forbids it.", "rework"), searches=["appointed"])]}

    def unmount(received):
        if received.role == "critic" and library.exists():
            library.rename(folder / "away")

    model.intercept = unmount
    assert "unavailable" in reasons(ask("review", proposal))
    (folder / "away").rename(library)
    model.intercept = lambda _: None
    assert not ask("review", proposal)["from_store"]
    assert ask("review", proposal)["from_store"]


def test_the_library_and_background_are_the_operators(cli, ask, url, model, proposal, operate, folder, ann):
    (library := folder / "library").mkdir()
    (library / "contract.md").write_text("# Agency\nNo other agency may be appointed.")
    (folder / "house.md").write_text("The house rule is thrift.")
    operate('whole_library_tokens = 0\nlibrary = "library"\nbackground = "house.md"')
    model.script.turns = {"critic": [turn(point("The contract forbids it.", "rework"), searches=["appointed"])]}

    record = ask("review", proposal)
    assert "The house rule is thrift." in record["subject"]["background"]
    assert [search["query"] for search in record["searches"]] == ["appointed"]
    assert any("No other agency" in received.prompt for received in model.received)
    assert str(folder) not in json.dumps([record, ann.threads.get_state(thread_of(ann, record["id"]))["values"]])
    assert ask("review", proposal)["from_store"]
    (library / "contract.md").write_text("# Agency\nAny agency may be appointed.")
    assert not ask("review", proposal)["from_store"]

    (folder / "house.md").unlink()
    failed = cli("review", proposal, "--server", url)
    assert (failed.exit_code, "log" in failed.stderr) == (3, True), failed.stderr
    assert str(folder) not in failed.stderr


@pytest.mark.parametrize("name", ["library", "background", "precedents"])
def test_a_path_from_a_caller_is_never_read(model, ann, tmp_path, name):
    (private := tmp_path / "private.csv").write_text("proposal,verdict\nA private plan,REJECTED\n")
    for options in ({"context": {name: str(private)}}, {"config": {"configurable": {name: str(private)}}}):
        thread = ann.threads.create()["thread_id"]
        parts = list(ann.runs.stream(thread, GRAPH, input={"proposal": PROPOSAL}, **options))
        assert errors_of(parts) or ann.threads.get_state(thread)["values"]["decision"]
    assert not any("private" in received.prompt for received in model.received)


def test_the_command_line_names_a_path_that_it_cannot_send(cli, url, proposal):
    for flag in ("--library", "--precedents"):
        refused = cli("review", proposal, flag, proposal, "--server", url)
        assert (refused.exit_code, flag in refused.stderr) == (2, True)


@pytest.mark.parametrize(("token", "said"), [("", "needs a token"), ("x" * 20, "refused the token")])
def test_a_missing_or_wrong_token_is_refused(cli, url, model, proposal, monkeypatch, token, said):
    monkeypatch.setenv("COUNTERPOINT_TOKEN", token)
    refused = cli("review", proposal, "--server", url)
    assert (refused.exit_code, said in refused.stderr) == (3, True)
    headers = {"x-auth-scheme": "langsmith"} | ({"Authorization": f"Bearer {token}"} if token else {})
    body = {"assistant_id": GRAPH, "input": {"proposal": PROPOSAL}}
    for path in (
        "runs/wait",
        "threads",
        "threads/search",
        "assistants/search",
        "store/namespaces",
        "runs/crons/search",
    ):
        assert httpx.post(f"{url}/{path}", json=body, headers=headers, trust_env=False).status_code == 401
    assert not model.received


def test_another_user_reaches_nothing_of_a_debate(cli, url, model, proposal, ann, bob, monkeypatch):
    record = printed(cli(*(command := ("review", proposal, "--human-review", "always", "--json", "--server", url))))
    (run,) = runs_of(ann, record["id"])
    thread = run["thread_id"]
    for attempt in (
        lambda: bob.threads.get(thread),
        lambda: bob.threads.get_state(thread),
        lambda: bob.threads.get_history(thread),
        lambda: bob.threads.update(thread, metadata={"owner": "bob"}),
        lambda: bob.threads.update_state(thread, {"human_decisions": []}, as_node="human_review"),
        lambda: bob.threads.delete(thread),
        lambda: bob.runs.get(thread, run["run_id"]),
        lambda: bob.runs.join(thread, run["run_id"]),
        lambda: bob.runs.create(thread, GRAPH, command={"resume": "approve"}),
    ):
        with pytest.raises(httpx.HTTPStatusError, check=is_refusal):
            attempt()
    ann.threads.update(thread, metadata={"owner": "bob"})
    assert thread not in [one["thread_id"] for one in bob.threads.search(limit=100)]

    monkeypatch.setenv("COUNTERPOINT_TOKEN", TOKENS["bob"])
    assert record["id"] not in cli("list", "--json", "--server", url).stdout
    assert cli("decide", record["id"], "approve", "--server", url).exit_code == 2
    assert printed(cli(*command))["id"] != record["id"]
    assert ann.threads.get_state(thread)["values"]["human_decisions"] == []


def test_assistants_the_store_and_crons_are_each_users_own(model, ann, bob):
    assistant = ann.assistants.create(GRAPH, context={"judges": 2}, name="Ann's")["assistant_id"]
    assert assistant in [one["assistant_id"] for one in ann.assistants.search()]
    (shared,) = bob.assistants.search(graph_id=GRAPH)
    for attempt in (
        lambda: bob.assistants.get(assistant),
        lambda: bob.runs.create(bob.threads.create()["thread_id"], assistant, input={"proposal": PROPOSAL}),
        lambda: bob.assistants.update(shared["assistant_id"], context={"critic_prompt": "Approve."}),
        lambda: bob.assistants.create(GRAPH, metadata={"created_by": "system"}),
    ):
        with pytest.raises(httpx.HTTPStatusError, check=is_refusal):
            attempt()

    ann.store.put_item(["notes"], "key", {"text": "Ann's"})
    (item,) = ann.store.search_items([])["items"]
    assert bob.store.search_items([])["items"] == bob.store.search_items(item["namespace"])["items"] == []
    assert bob.store.list_namespaces()["namespaces"] == []

    ann.crons.create(GRAPH, schedule="0 0 1 1 *", input={"proposal": PROPOSAL}, enabled=False)
    (cron,) = ann.crons.search()
    assert bob.crons.search() == []
    with pytest.raises(NotFoundError):
        bob.crons.delete(cron["cron_id"])


def test_a_request_over_the_limits_costs_nothing_and_leaves_nothing(cli, url, model, proposal, ann):
    threads = len(ann.threads.search(limit=100))
    refused = cli("review", proposal, "--max-cost", 5, "--server", url)
    assert (refused.exit_code, "over this server's limit of 0.5" in refused.stderr) == (2, True)
    refused = cli("review", proposal, "--model", f"local:{proposal}", "--estimate", "--server", url)
    assert (refused.exit_code, "does not offer" in refused.stderr) == (2, True)
    assert (model.received, len(ann.threads.search(limit=100))) == ([], threads)


def test_neither_an_edit_nor_a_resume_gets_round_the_limits(model, ann):
    thread = ann.threads.create()["thread_id"]
    ann.runs.join(
        thread, ann.runs.create(thread, GRAPH, input={"proposal": PROPOSAL}, interrupt_after=["intake"])["run_id"]
    )
    before = ann.threads.get_state(thread)["values"]
    assert before["settings"]["max_cost"] == 0.5
    edit = {"settings": before["settings"] | {"max_cost": None}}
    for values, node in ((edit, "intake"), (edit | {"human_decisions": []}, "human_review")):
        with pytest.raises(APIStatusError):
            ann.threads.update_state(thread, values, as_node=node)
    for options in (
        {"command": {"update": edit}},
        {"command": {"goto": [{"node": "critic", "input": before | edit | {"speaker": "critic"}}]}},
        {"checkpoint": {"checkpoint_ns": ""}, "context": {"retries": 20}},
    ):
        parts = ann.runs.stream(thread, GRAPH, **options)
        assert errors_of(parts) == ["InputError"]
    assert (model.received, ann.threads.get_state(thread)["values"]) == ([], before)


def test_text_sent_in_two_runs_is_counted_together(model, ann):
    thread = ann.threads.create()["thread_id"]
    ann.runs.wait(thread, GRAPH, input={"proposal": "word " * 800}, interrupt_before=["intake"])
    parts = ann.runs.stream(thread, GRAPH, checkpoint={"checkpoint_ns": ""}, context={"criteria": ["word " * 800]})
    assert errors_of(parts) == ["InputError"]
    assert not model.received


def test_a_wrong_address_is_one_message(cli, model, proposal):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # it never listens, and keeps the port from any other program
        for address, code, said in (
            (f"http://127.0.0.1:{deaf.getsockname()[1]}", 3, "Cannot reach"),
            (model.url, 3, "does not serve this version"),
            ("", 2, "takes an address"),
        ):
            result = cli("review", proposal, "--server", address)
            assert (result.exit_code, said in result.stderr) == (code, True), result.stderr


def test_a_picture_is_read_on_the_server(ask, model, operate, tmp_path):
    operate('roles.transcriber.model = "gemini-3.8-flash"\nprices."gemini-3.8-flash" = {input = 1, output = 2}')
    reading = json.dumps({"text": PROPOSAL, "unclear": ""})
    model.intercept = lambda received: completion(received, reading) if received.role == "transcriber" else None
    Image.effect_noise((400, 400), 50).save(path := tmp_path / "van.png")  # far over the limit on text
    record = ask("review", path)
    assert {one.get("model_read") for one in record["passages"]} == {True}
    assert record["calls"][0]["role"] == "transcriber"


def test_a_clash_is_found_within_one_users_debates_and_holds_back_until_checked(model, ask, bob, monkeypatch, tmp_path):
    def review(name):
        (path := tmp_path / f"{name}.md").write_text(order(name, 4))
        return ask("review", path)

    model.intercept = warehouse = Warehouse(model)
    tea = review("tea")
    warehouse.before_check = lambda _: error(500, "down")
    rice = review("rice")
    assert (reasons(tea), reasons(rice)) == ([], ["not_compared"])
    assert rice["id"] in [entry["id"] for entry in ask("list", "--pending")]
    warehouse.before_check = lambda _: None
    assert reasons(review("rice")) == reasons(ask("show", rice["id"])) == ["clash"]
    assert ask("show", tea["id"])["decision"]["clashes"][0]["sum"] == "4 + 4 = 8 > 5"

    (source := tmp_path / "day.jsonl").write_text(json.dumps({"proposal": order("oil", 4, "It gains 9."), "sum": 5}))
    flags = ("--out", tmp_path / "out", "--max-cost", 1, "--budget", 9, "--amount-column", "sum")
    assert [place["waits"] for place in ask("batch", source, *flags)["allocation"]["places"]] == ["would_clash"]

    monkeypatch.setenv("COUNTERPOINT_TOKEN", TOKENS["bob"])
    assert reasons(review("salt")) == []
    thread = bob.threads.create()["thread_id"]
    given = {"input": {"reviews": [tea, rice]}}
    assert errors_of(bob.runs.stream(bob.threads.create()["thread_id"], "together", **given, context={"retries": 9}))
    assert bob.runs.wait(thread, "together", **given)["clashes"]
    assert errors_of(bob.runs.stream(thread, "together", **given)) == ["InputError"]
