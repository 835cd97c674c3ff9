"""What reaches the models from a library or a table of past decisions, and when a person is asked."""

import json
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from scripts import hold, point, reasons, turn

from counterpoint.documents import read_document, read_proposals
from counterpoint.graph import ScriptedModel, build_graph
from counterpoint.reports import to_html, to_markdown
from counterpoint.runs import run

PLAN = "# Second courier\n\nHire a zebra courier for the islands.\n"
# Made up, and put together here so that no scanner takes this file for a leak.
KEY = "-----BEGIN PRIVATE " + "KEY-----\nzebra" + "A1b2" * 15 + "\n-----END PRIVATE KEY-----\n"


def png(side):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", side, side)


def searching(query="zebra", model=ScriptedModel):
    return model(turns={"critic": [turn(searches=[query])]})


def debate(folder, given=None, model=None, **settings):
    """The record, and the files that a search found passages in."""
    settings = {"library": folder, "embedder": "off", "whole_library_tokens": 0} | settings
    record = hold(model or searching(), given or {"proposal": "Hire a courier."}, **settings)
    return record, {one["file"] for one in record["passages"] if one["source"] == "library"}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("contract.pdf", b"%PDF-1.7 and no more"),
        ("contract.md", b""),
        ("contract.pages", b"old"),
        ("contract.zip", b"PK"),
        ("contract.jpg", b"\xff\xd8\xff"),
        ("contract.png", png(2000)),
        ("contract.md", b"# Terms\n\nSee below.\n\n![Fees](data:image/png;base64,AAAA)"),
    ],
)
def test_a_file_that_was_not_read_whole_asks_for_a_person(folder, name, data):
    (folder / name).write_bytes(data)
    record, _ = debate(folder)
    assert reasons(record) == ["unread"] and name in record["warnings"][0]
    assert reasons(debate(folder, library_exclude=["contract.*"])[0]) == []


def test_every_such_file_is_named_once_in_one_notice(folder, tmp_path):
    names = [f"scan-{number}.tiff" for number in range(12)]
    for name in names:
        (folder / name).write_bytes(b"II*")
    (tmp_path / "legal").mkdir()
    [warning] = debate([folder, tmp_path / "legal"])[0]["warnings"]
    assert [warning.count(name) for name in [*names, "legal/"]] == [1] * 13 and str(tmp_path) not in warning


def test_decoration_and_code_are_passed_over_in_silence(folder):
    files = {"logo.jpg": b"\xff\xd8", "tick.png": png(32), "build.py": b"pass", "deploy": b"#!/bin/sh\necho zebra"}
    files["tips.md"] = b"# Tips\n\nBe kind.\n\n![A comic](https://example.com/comic.png)"
    for name, data in files.items():
        (folder / name).write_bytes(data)
    record, found = debate(folder)
    assert (record["warnings"], reasons(record), found) == ([], [], set())


@pytest.mark.parametrize("away", ["contracts/agency.md", "."])
def test_what_is_away_during_a_search_asks_for_a_person(folder, tmp_path, away):
    class Moving(ScriptedModel):
        def reply_to(self, prompt):
            if "You are the Critic" in prompt and (folder / away).exists():
                (folder / away).rename(tmp_path / "moved")
            return super().reply_to(prompt)

    record, _ = debate(folder, model=searching("posters", Moving))
    assert "unavailable" in reasons(record) and str(tmp_path) not in json.dumps(record)


@pytest.mark.parametrize("good_reads", [0, 1, 2])
def test_a_passing_read_failure_does_not_stay(folder, monkeypatch, good_reads):
    opened, real_open = [], Path.open

    def failing(path, *args, **options):
        opened.append(path.name)
        if path.name == "agency.md" and opened.count(path.name) > good_reads:
            raise OSError(5, "Input/output error")
        return real_open(path, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", failing)
        assert reasons(debate(folder)[0]) == ["unavailable"]
    record, found = debate(folder, model=searching("posters"))
    assert (reasons(record), found) == ([], {"contracts/agency.md"})


@pytest.mark.parametrize("pattern", ["contracts", "contracts/", "contracts/*", "AGENCY.md", "*.md", "{}/contracts"])
def test_files_are_left_out_by_pattern_or_path(cli, folder, pattern):
    arguments = ["--library", folder, "--embedder", "off", "--library-exclude", pattern.format(folder)]
    assert json.loads(cli("search", "posters", "--json", *arguments).stdout) == []


def test_a_path_to_leave_out_may_start_at_the_settings_file(cli, folder, monkeypatch):
    settings = folder.parent / "counterpoint.toml"
    settings.write_text('library = "library"\nlibrary_exclude = ["library/contracts/*.md"]\nembedder = "off"')
    monkeypatch.setenv("COUNTERPOINT_CONFIG", str(settings))
    assert json.loads(cli("search", "posters", "--json").stdout) == []
    assert debate(folder, model=searching("posters"))[1] == set()


@pytest.mark.parametrize("read", [read_document, Path.read_text, lambda path: str(read_document(path))])
def test_a_proposal_is_no_evidence_for_itself(folder, read):
    (folder / "rfc.md").write_text(f"<!-- draft -->\n{PLAN}")
    _, found = debate(folder, {"proposal": read(folder / "rfc.md")}, model := searching())
    assert found == set() and "rfc.md:" not in model.prompts[0]
    assert debate(folder)[1] == {"rfc.md"}


@pytest.mark.parametrize("change", [{"proposal": f"{PLAN}Only in summer."}, {"reply": "It is needed."}])
def test_nor_is_its_earlier_version(folder, change):
    (folder / "rfc.md").write_text(PLAN)
    earlier = hold(ScriptedModel(), {"proposal": read_document(folder / "rfc.md")})
    assert debate(folder, {"revises": earlier, **change})[1] == set()


def test_nor_is_the_table_that_a_row_came_from(folder):
    (folder / "p.csv").write_text("proposal,Email\nHire a courier.,zebra@example.com\nBuy a van.,zebra@example.org\n")
    text = read_proposals(folder / "p.csv", exclude=["Email"])[0].text
    earlier, found = debate(folder, {"proposal": text})
    assert found == debate(folder, {"revises": earlier, "reply": "It is needed."})[1] == set()


def test_output_and_past_decisions_are_no_part_of_the_library_or_its_digest(folder, server, cli, tmp_path):
    (table := folder / "past.csv").write_text("proposal,verdict\nBuy a zebra.,no\n")
    (rfc := folder / "rfc.md").write_text(PLAN)
    context = {"library": folder, "embedder": "off", "precedents": table, "model": "m"}
    record = run({"proposal": PLAN}, context=context)
    (folder / "report.html").write_text(to_html(record), "utf-8")
    (folder / "report.md").write_text(to_markdown(record), "utf-8")
    (folder / "record.json").write_text(json.dumps(record, indent=2), "utf-16")
    (folder / "old.md").write_text("# Zebra\n\nMade by Counterpoint · d0123456789a · 2026-01-05 · m\n", "utf-8")
    (folder / "old.html").write_text("<meta content=\"img-src data:; base-uri 'none'\"><p>Zebra</p>")
    (source := tmp_path / "p.csv").write_text("proposal\nFeed the zebra.\n")
    assert cli("batch", source, "--model", "m", "--out", folder / "today").exit_code == 0
    table.write_text("proposal,verdict\nBuy a zebra.,no\nSell a zebra.,no\n")
    rfc.write_text(f"{PLAN}\n\n")
    searched, found = debate(folder, {"proposal": PLAN}, precedents=table)
    assert (found, searched["warnings"]) == (set(), [])
    assert run({"proposal": PLAN}, context=context)["from_store"]
    (folder / "thai.txt").write_text("Changed.")
    assert not run({"proposal": PLAN}, context=context)["from_store"]


def test_output_that_is_still_being_written_is_no_gap(folder, cli, server, tmp_path):
    (source := tmp_path / "p.csv").write_text("proposal\nFeed the zebra.\n")
    result = cli("batch", source, "--model", "m", "--out", folder, "--library", folder)
    assert result.exit_code == 0, result.stderr
    assert json.loads((folder / "results.jsonl").read_text("utf-8"))["warnings"] == []
    assert "agency.md" in server.received[0].prompt
    command = [
        sys.executable,
        "-m",
        "counterpoint.apps.cli",
        "search",
        "posters",
        "--library",
        folder,
        "--embedder=off",
    ]
    with (folder / "found.txt").open("w") as output:
        assert b"Warning" not in subprocess.run(command, stdout=output, stderr=subprocess.PIPE, check=True).stderr


def test_no_link_leads_out_of_the_library(folder, tmp_path):
    (tmp_path / "private").mkdir()
    for path in (tmp_path / "private/pay.md", folder / ".hidden"):
        path.write_text("The zebra earns most.")
    links = {"pay.md": "../private/pay.md", "hr": "../private", "notes.md": ".hidden", "same.txt": "thai.txt"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    record, found = debate(folder)
    assert (found, reasons(record)) == (set(), ["unread"])
    assert "library: hr, notes.md, pay.md." in record["warnings"][0]


@pytest.mark.parametrize(
    ("name", "text", "asked"),
    [
        ("credentials", "user zebra", []),
        ("db_passwords.txt", "zebra", []),
        ("project-1234.json", json.dumps({"project": "zebra", "private_key": KEY}), []),
        ("deploy", f"zebra\n{KEY}", []),
        ("runbook.md", f"# Zebra\n\n{KEY}", ["unread"]),
    ],
)
def test_keys_are_never_sent(folder, name, text, asked):
    (folder / name).write_text(text)
    record, found = debate(folder, model=(model := searching()))
    assert (found, reasons(record)) == (set(), asked) and name in record["warnings"][0]
    assert not any(f"{name}:" in prompt or "A1b2" in prompt for prompt in model.prompts)


def test_a_library_that_is_given_whole_leaves_out_the_same_files(folder):
    (folder / "rfc.md").write_text(f"<!-- draft -->\n{PLAN}")
    (folder / "credentials").write_text("user okapi")
    hold(model := ScriptedModel(), {"proposal": PLAN}, library=folder, embedder="off")
    assert "Shop posters" in model.prompts[0]
    assert not any("rfc.md" in prompt or "okapi" in prompt for prompt in model.prompts)


def test_a_page_about_keys_is_a_document(folder):
    (folder / "credentials.md").write_text("A zebra's key starts with -----BEGIN PRIVATE KEY----- and is secret.")
    assert debate(folder)[1] == {"credentials.md"}


def shown_decisions(tmp_path, table, proposal="Hire a courier."):
    (tmp_path / "past.csv").write_text(table)
    record = hold(ScriptedModel(), {"proposal": proposal}, precedents=tmp_path / "past.csv", embedder="off")
    return sorted(one["precedent"]["verdict"] for one in record["passages"] if "precedent" in one), reasons(record)


@pytest.mark.parametrize(
    ("table", "verdicts", "asked"),
    [
        ("proposal,verdict,human_verdict\nBuy a van.,REJECTED,\n", ["REJECTED"], []),
        ("proposal,verdict,human_verdict\nBuy a van.,APPROVED,REJECTED\nBuy a car.,APPROVED,\n", ["REJECTED"], []),
        ("proposal,verdict\nBuy a van.,\n", [], ["degraded"]),
        ("proposal,verdict,needs_human,human_verdict,debate_id\nBuy a van.,APPROVED,no,,d1\n", [], ["degraded"]),
        ("proposal,verdict,needs_human,decided,debate_id\nBuy a van.,APPROVED,no,REJECTED,d1\n", ["REJECTED"], []),
    ],
)
def test_peoples_decisions_are_shown_or_missed(tmp_path, table, verdicts, asked):
    assert shown_decisions(tmp_path, table) == (verdicts, asked)


@pytest.mark.parametrize(
    "proposal", ["Islands\nSee the attached plan for all details.", "See the attached plan for all details.\nBudget: 5"]
)
def test_a_new_title_or_stock_wording_hides_no_decision(tmp_path, proposal):
    table = "title,proposal,verdict\nCourier,See the attached plan for all details.,no\nVan,Buy a van.,yes\n"
    assert shown_decisions(tmp_path, table, proposal)[0] == ["APPROVED", "REJECTED"]


def test_a_retrievers_address_and_line_reach_the_citation():
    place = {"source": "terms.md", "url": "https://example.com/terms", "line": 12}
    source = RunnableLambda(lambda query: [Document("No other carrier.", metadata=place)])
    model = ScriptedModel(turns={"critic": [turn(point("It is forbidden.", "note", [2]), searches=["carrier"])]})
    cited = build_graph(models=model, sources=[source]).invoke({"proposal": "Hire a courier."})["passages"][1]
    assert (cited["file"], cited["url"], cited["line"]) == tuple(place.values())


def test_a_querys_result_is_cited_with_the_query(folder):
    asked = {"tool": "query", "input": "SELECT SUM(spend) AS spend FROM results"}
    model = ScriptedModel(turns={"critic": [{"points": [], "lookups": [asked]}]})
    record = hold(model, {"proposal": "Hire a courier."}, library=folder, embedder="off")
    assert [one["passages"] for one in record["searches"]] == [[record["passages"][-1]["number"]]]
    assert (record["passages"][-1]["text"], record["passages"][-1]["query"]) == ("spend: 27500", asked["input"])


def test_a_library_that_is_given_whole_needs_no_index_and_no_embedder(folder, tmp_path):
    record = hold(ScriptedModel(), {"proposal": "Hire a courier."}, library=folder, embedder="no/such-model")
    assert record["warnings"] == [] and not (tmp_path / "cache/libraries").exists()
