import csv
import json
import re
import signal
import subprocess
import sys
import threading
from importlib.metadata import version

import pytest
from loopback import HANG_UP, error
from scripts import PROPOSAL, move, point, turn

from counterpoint.graph import ScriptedModel
from counterpoint.runs import run


def test_help_does_not_load_the_engine():
    loaded = "[m for m in ('langgraph', 'pydantic', 'numpy') if m in sys.modules]"
    code = f"import sys, counterpoint.apps.cli.app; print({loaded})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_review_prints_turns_to_stderr_and_the_decision_to_stdout(cli, proposal, tmp_path):
    result = cli("review", proposal, "--html", "r.html", "--markdown", "r.md")
    assert (result.exit_code, "Round 2" in result.stderr, "Round 2" in result.stdout) == (0, True, False)
    assert all(text in result.stdout for text in ("NEEDS_REVISION", "The campaign returns 3.5x its budget."))
    assert "\x1b" not in result.output
    assert all("contradicts" in (tmp_path / name).read_text("utf-8") for name in ("r.html", "r.md"))
    assert "from the store" in cli("review", "-", stdin=PROPOSAL).stderr


@pytest.mark.parametrize(
    ("threshold", "code"), [("APPROVED_WITH_CONDITIONS", 1), ("needs_revision", 1), ("REJECTED", 0)]
)
def test_fail_on_means_this_verdict_or_graver(cli, proposal, threshold, code):
    assert cli("review", proposal, "--fail-on", threshold).exit_code == code


def test_a_motion_with_background(cli, proposal, server):
    server.script = ScriptedModel()
    record = json.loads(cli("debate", "ควรทำงานสัปดาห์ละสี่วัน", "--background", proposal, "--json").stdout)
    assert (record["decision"]["verdict"], record["subject"]["language"], len(record["passages"])) == (None, "th", 5)


def test_a_motion_may_be_in_a_file_or_on_stdin_or_longer_than_a_files_name(cli, proposal, server, tmp_path):
    server.script, motion = ScriptedModel(), "ควรทำงานสัปดาห์ละสี่วัน" * 20
    (tmp_path / "my motion").write_text(motion, "cp874")
    for arguments in ([tmp_path / "my motion", "--encoding", "cp874"], ["-"], [motion]):
        assert json.loads(cli("debate", *arguments, "--json", stdin=motion).stdout)["subject"]["text"] == motion


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["review", "missing.md"], "missing.md"),
        (["review", "empty.md"], "empty"),
        (["review", "binary.md"], "binary"),
        (["review"], "Name the proposal's file"),
        (["debate", " "], "empty"),
        (["debate", "missing.txt"], "missing.txt"),
        (["debate", "plan.md", "--markdown", "plan.md"], "overwritten"),
        (["review", "plan.md", "--max-rounds", "-1"], "max_rounds"),
        (["review", "plan.md", "--preset", "quick"], "'fast'"),
        (["review", "plan.md", "--fail-on", "BAD"], "Use one of"),
        (["review", "plan.md", "--html", "no/such/r.html"], "folder that exists"),
        (["review", "plan.md", "--max-tokens", "50"], "Allow at least"),
        (["review", "plan.md", "--model", "local:./nothing.gguf"], "nothing.gguf"),
        (["review", "plan.md", "--revises", "d123"], "No debate"),
        (["review", "plan.md", "--markdown", "plan.md"], "overwritten"),
        (["review", ".", "--html", "r.html"], "outside that folder"),
        (["review", "plan.md", "--markdown", "-", "--json"], "Only one of"),
        (["review", "plan.md", "-"], "cannot be joined"),
        (["review", "plan.md", "--library", ".", "--server", "http://127.0.0.1:1"], "operator's library"),
        (["review", "plan.md", "--criterion", "caf\udce9"], "not UTF-8"),
        (["review", "plan.md", "--model", "\udcff"], "not UTF-8"),
        (["decide", "d1", "approve", "--note", "\udcff"], "not UTF-8"),
        (["show", "\udcff"], "not UTF-8"),
        (["review", "plan.md", "--library", "\udcff"], "not UTF-8"),
        (["batch", "plan.md"], "--out"),
        (["batch", "plan.md", "--out", "out", "--exclude", "emial"], 'no column "emial"'),
        (["eval", "convergence", "plan.md", "--embedder", "off"], "embedder is off"),
        (["show", "d123"], "counterpoint list"),
        (["decide", "d123"], "an ID and a VERDICT"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(cli, proposal, server, tmp_path, arguments, message):
    (tmp_path / "empty.md").touch()
    (tmp_path / "binary.md").write_bytes(bytes(range(256)) * 4)
    result = cli(*arguments)
    assert (result.exit_code, result.stdout, server.received) == (2, "", [])
    assert [message in line for line in result.stderr.splitlines()] == [True]
    assert json.loads(cli("list", "--json").stdout) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_round = 2", "Did you mean"),
        ("model = ", "line 1"),
        ("[providers.x]\nkey = 'k'", "Unknown setting"),
        ("[[participants]]\nname = 'a'\nlense = 'b'", "Did you mean 'lens'?\n"),
        ("[[participants]]\nname = 'a'\nzzz = 'b'", "lens, persona.\n"),
    ],
)
def test_a_mistake_in_the_file_names_the_file(cli, proposal, configure, text, message):
    configure(text + "\n")
    result = cli("review", proposal)
    assert (result.exit_code, "counterpoint.toml" in result.stderr, message in result.stderr) == (2, True, True)


def test_a_provider_failure_is_exit_3_with_a_trace_and_no_verdict(cli, proposal, server):
    server.intercept = lambda received: received.role == "judge" and error(503, "overloaded")
    result = cli("review", proposal, "--log", "log.jsonl")
    assert (result.exit_code, result.stdout, "overloaded" in result.stderr) == (3, "", True)
    [entry] = json.loads(cli("list", "--json").stdout)
    assert all(text in cli("show", entry["id"], "--trace").stdout for text in ("failed", "arbitrator 1"))
    assert cli("show", entry["id"]).exit_code == 2


@pytest.mark.parametrize("with_text", [False, True])
def test_the_log_has_state_changes_and_text_only_on_request(cli, proposal, tmp_path, with_text):
    cli("review", proposal, "--log", "log.jsonl", *["--log-text"] * with_text)
    log = (tmp_path / "log.jsonl").read_text()
    states = [line for line in map(json.loads, log.splitlines()) if line["event"] == "state"]
    assert {line["state"] for line in states} == {"waiting", "working", "done"}
    assert all({"time", "debate", "round", "node", "participant"} <= set(line) for line in states)
    assert ("campaign" in log) == with_text


def test_estimate_calls_no_model(cli, proposal, server):
    assert "Cost: unknown" in cli("review", proposal, "--estimate").stdout
    assert json.loads(cli("batch", proposal, "--estimate", "--model", "gpt-4.1", "--json").stdout)["calls"] == [3, 9]
    assert not server.received


def test_pause_list_decide_show_revise_and_delete(cli, proposal, server):
    debate = json.loads(cli("review", proposal, "--human-review", "always", "--json").stdout)["id"]
    assert debate in cli("list", "--pending").stdout
    assert cli("decide", debate, "REJECTED", "--note", "No margin.").exit_code == 0
    assert cli("list", "--pending").stdout == ""
    assert cli("review", proposal, "--human-review", "always", "--fail-on", "REJECTED").exit_code == 1
    assert all(text in cli("show", debate).stdout for text in ("NEEDS_REVISION", "REJECTED", "No margin."))

    server.script = ScriptedModel()
    for how in ([proposal], ["--reply", "The margin is $40."]):
        revised = json.loads(cli("review", *how, "--revises", debate, "--json").stdout)
        assert [one["resolved"] for one in revised["revision"]["resolutions"]] == [True, True]  # O1, and the note
    cli("delete", debate)
    assert debate not in cli("list").stdout


def test_a_paused_debate_asks_for_a_person_everywhere(cli, proposal, server, tmp_path):
    server.script = ScriptedModel()
    assert "Needs a person: no" in cli("review", proposal).stdout
    assert "Needs a person: yes" in cli("review", proposal, "--human-review", "always", "--html", "r.html").stdout
    assert "A person must look" in (tmp_path / "r.html").read_text("utf-8")
    cli("batch", proposal, "--out", "out", "--human-review", "always")
    assert 'data-groups="all APPROVED waiting"' in (tmp_path / "out/index.html").read_text("utf-8")


def test_a_batch_numbers_each_result_once(cli, proposal, tmp_path):
    (tmp_path / "many.csv").write_text("id,proposal\n" + "".join(f'{n},"{PROPOSAL} {n}"\n' for n in range(8)))
    for _ in ("debated", "from the store"):
        assert re.findall(r"\[(\d)/8\]", cli("batch", "many.csv", "--out", "out").stderr) == list("12345678")


def test_help_has_examples_and_no_python_types(cli):
    def commands(*group):
        listing = cli(*group, "--help").stdout.partition("Commands:")[2].partition("\n\n")[0]
        assert "..." not in listing
        return [" ".join([*group, name]) for name in re.findall(r"^  (\w+)", listing, re.MULTILINE) if name != "eval"]

    every = [*commands(), *commands("eval")]
    assert len(every) > 10
    for command in every:
        text = cli(*command.split(), "--help").stdout
        assert (f"  counterpoint {command}" in text, re.findall(r"<\S+>", text)) == (True, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["review", "plan.md", "--estimate", "--html", "r.html", "--fresh"], "--html, --fresh do nothing with --est"),
        (["review", "plan.md", "--log-text"], "--log-text does nothing without --log"),
        (["batch", "plan.md", "--estimate", "--out", "out"], "--out does nothing"),
        (["batch", "plan.md", "--estimate", "--subfolders"], "--subfolders does nothing"),
        (["batch", "plan.md", "--estimate", "--sheet", "May"], "--sheet does nothing"),
        (["batch", "plan.md", "--estimate", "--id-column", "No"], "--id-column does nothing"),
    ],
)
def test_a_flag_that_does_nothing_says_so(cli, proposal, arguments, message):
    result = cli(*arguments)
    assert (result.exit_code, message in result.stderr) == (0, True)


def test_a_report_can_go_to_stdout(cli, proposal, tmp_path):
    cli("review", proposal, "--markdown", "r.md")
    [entry] = json.loads(cli("list", "--json").stdout)
    assert cli("show", entry["id"], "--markdown", "-").stdout.strip() == (tmp_path / "r.md").read_text("utf-8").strip()
    assert cli("review", proposal, "--html", "-").stdout.lower().startswith("<!doctype html>")
    assert not (tmp_path / "-").exists()


def test_several_files_are_one_proposal_and_backgrounds_add_up(cli, proposal, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/plan.md").write_text(PROPOSAL)
    (tmp_path / "a/budget.csv").write_text("Item,Spend\nAds,18000\nStaff,2000\n")
    (tmp_path / "notes.md").write_text("Margins are thin.")
    for files in (["a/budget.csv", "a/plan.md"], ["a"]):
        shown = cli("review", *files, "--background", "notes.md", "--background", "a/budget.csv", "--json").stdout
        subject = json.loads(shown)["subject"]
        assert all(text in subject["text"] for text in ("Item: Ads; Spend: 18000", "spring campaign"))
        assert all(text in subject["background"] for text in ("Margins are thin.", "Item: Staff; Spend: 2000"))
    cli("batch", ".", "--subfolders", "--out", "out")
    lines = (tmp_path / "out/results.jsonl").read_text("utf-8").splitlines()
    assert sorted(json.loads(line)["source_id"] for line in lines) == ["a", "notes.md", "plan.md"]


def test_the_evidence_flags_and_searches_in_the_progress(cli, proposal, server, configure, tmp_path):
    configure("whole_library_tokens = 0")
    server.script = ScriptedModel(turns={"critic": [{"searches": ["spending limit"]}]})
    (tmp_path / "handbook.md").write_text("The spending limit is $10,000.")
    (tmp_path / "contract.md").write_text("No campaigns in spring.")
    (tmp_path / "past.csv").write_text("proposal,verdict,note\nA winter campaign,reject,Too dear.\n")
    flags = ["--library", "handbook.md", "--library", "contract.md", "--precedents", "past.csv", "--close-call", "0"]
    assert "critic searched for “spending limit”: 2 found" in cli("review", proposal, *flags).stderr
    assert "Too dear." in server.received[-1].prompt
    assert "searched" not in cli("review", proposal, *flags, "--search-steps", "0").stderr


def test_outdated_calibrations_are_listed_and_removed(cli, proposal, server, tmp_path, own_environment):
    (tmp_path / "cases.csv").write_text("proposal,verdict\nBuy a van.,revise\n")
    server.script = ScriptedModel()
    cli("calibrate", "cases.csv", "--model", "old")
    (own_environment / "calibrations/broken.json").write_text("{")
    assert "calibration_outdated" in cli("review", proposal, "--json").stdout
    assert "do not fit" in cli("calibrate", "cases.csv").stderr
    assert all(text in cli("calibrate", "--list").stdout for text in ("1 cases  old", "damaged"))
    assert sorted(one["fits"] for one in json.loads(cli("calibrate", "--list", "--json").stdout)) == [
        False,
        False,
        True,
    ]
    assert "removed: 2" in cli("calibrate", "--remove-outdated").stdout
    assert [line[:8] for line in cli("calibrate", "--list").stdout.splitlines()] == ["in force"]
    cli("calibrate", "--remove")
    assert "calibration_outdated" not in cli("review", proposal, "--json").stdout


def test_an_excluded_column_stays_in_the_files_and_costs_no_sign_off(cli, proposal, server, tmp_path):
    rows = "id,proposal,E-mail,Amount\na,Buy a van.,lan@example.com,9000\nb,Buy a bus.,minh@example.com,12\n"
    (tmp_path / "plans.csv").write_text(rows)
    server.script = ScriptedModel()
    cli("batch", "plans.csv", "--out", "out", "--concurrency", "1")
    for entry in reversed(json.loads(cli("list", "--json").stdout)):
        cli("decide", entry["id"], "reject", "--by", "Lan", "--note", "Too dear.")
    server.received.clear()
    flags = ["--exclude", "e-mail", "--precedents", "store", "--criterion", "an owner", "--fail-on", "REJECTED"]
    result = cli("batch", "plans.csv", "--out", "out", *flags)
    assert (result.exit_code, "2 REJECTED" in result.stdout, "0 hits" in result.stdout) == (1, True, True)
    sent = "".join(received.prompt for received in server.received)
    assert ("Too dear." in sent, "Amount: 9000" in sent, "example.com" in sent) == (True, True, False)
    row = next(csv.DictReader((tmp_path / "out/results.csv").read_text("utf-8-sig").splitlines()))
    assert [row[name] for name in ("E-mail", "Amount", "decided", "decided_by")] == [
        "lan@example.com",
        "9000",
        "REJECTED",
        "Lan",
    ]


def test_version(cli):
    assert cli("--version").stdout.strip() == version("counterpoint")


def test_a_panel_criteria_and_figures_from_the_file(cli, proposal, server, configure):
    configure(
        'criteria = ["payback within 12 months"]\n[[participants]]\nname = "finance"\n[[participants]]\nname = "legal"'
    )
    calculation = {"expression": "50K * 2% * $12", "claimed": "70000"}
    turns = {
        "finance": [turn(point("It does not add up.", "rework", [2, 3], calculation=calculation))],
        "legal": [turn(), turn(move("concede", "O1.1"))],
    }
    server.script = ScriptedModel(turns=turns, rulings={"O1.1": ["rework", "fatal", "rework"]})
    shown = " ".join(cli("review", proposal, "--judges", "3", "--turn-order", "simultaneous").stdout.split())
    assert all(text in shown for text in ("payback within 12 months", "judges split"))
    whole = cli("show", shown.split()[-2], "--transcript").stdout
    assert all(text in whole for text in ("12,000", "O1.1: Rework"))


def test_batch_inside_its_own_input_folder(cli, proposal, tmp_path, server):
    (tmp_path / "more.csv").write_text(f'id,proposal\na,"{PROPOSAL} More."\nb,\n')
    first, second = (cli("batch", ".", "--out", "out") for _ in range(2))
    assert (first.exit_code, "2 decided, 1 failed" in first.stdout) == (2, True)
    assert all(text in second.stdout for text in ("2 decided, 1 failed", "2 hits, 0 misses"))
    server.intercept = lambda received: error(500, "down")
    assert cli("batch", ".", "--out", "out", "--fresh").exit_code == 3


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_process_resumes_with_the_parallel_turn_that_had_finished(cli, spawn, proposal, server, how):
    stopped = threading.Event()
    server.intercept = lambda received: received.role == "critic" and stopped.wait(60) and HANG_UP
    process = spawn("review", proposal, "--preset", "fast")
    assert "advocate" in process.stderr.readline()
    [entry] = json.loads(cli("list", "--json").stdout)
    assert (entry["status"], "advocate" in cli("show", entry["id"], "--trace").stdout) == ("running", True)
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert "interrupted" in cli("list").stdout

    stopped.set()
    server.intercept = lambda received: None
    assert json.loads(cli("review", proposal, "--preset", "fast", "--json").stdout)["id"] == entry["id"]
    assert [received.role for received in server.received].count("advocate") == 2


def test_an_evaluations_debate_can_be_shown_but_not_decided(cli, proposal, own_environment):
    debate = run({"proposal": PROPOSAL}, home=own_environment / "evaluations")["id"]
    assert (cli("show", debate).exit_code, cli("decide", debate, "approve").exit_code) == (0, 2)
