"""What a reader left out, on its way to the record, the report and a batch's index."""

import json
import shutil
from pathlib import Path

import pytest

from counterpoint.documents import read_document, read_proposals
from counterpoint.graph import ScriptedModel
from counterpoint.runs import batch, run

SAMPLES = Path(__file__).with_name("samples")
HIDDEN = "Old draft: the budget is $9,000."


@pytest.fixture(autouse=True)
def model(server, monkeypatch):
    server.script = ScriptedModel()
    monkeypatch.setenv("COUNTERPOINT_MODEL", "m")


def test_hidden_text_reaches_the_record_and_the_report(cli, tmp_path):
    report = tmp_path / "report.html"
    printed = cli("review", SAMPLES / "hidden-text.docx", "--json", "--html", report).stdout
    for record in (json.loads(printed), run({"proposal": read_document(SAMPLES / "hidden-text.docx")}, fresh=True)):
        assert [HIDDEN in warning for warning in record["warnings"]] == [True]
        assert record["decision"]["needs_human"]
        assert "9,000" not in record["subject"]["text"]
    assert HIDDEN in report.read_text("utf-8")


@pytest.mark.parametrize("from_python", [False, True])
def test_a_batchs_index_has_every_notice_and_ordinary_ones_change_no_decision(cli, tmp_path, from_python):
    folder, out = tmp_path / "in", tmp_path / "out"
    folder.mkdir()
    shutil.copy(SAMPLES / "hidden-text.docx", folder)
    (folder / "cafe.txt").write_bytes("Open a café in the lobby.".encode("cp1252"))
    (folder / "logo.png").write_bytes(b"\x89PNG")
    if from_python:
        assert batch(read_proposals(folder), out=out).failed == 0
    else:
        assert cli("batch", folder, "--out", out).exit_code == 0
    records = map(json.loads, (out / "results.jsonl").read_text("utf-8").splitlines())
    asks = {record["source_id"]: record["decision"]["needs_human"] for record in records}
    assert asks == {"cafe.txt": False, "hidden-text.docx": True}
    index = (out / "index.html").read_text("utf-8")
    assert [part for part in (HIDDEN, "cp1252", "logo.png") if part not in index] == []


def test_a_folder_is_titled_from_its_document(cli, tmp_path):
    (tmp_path / "budget.csv").write_text("Item,Cost\nVan,9")
    (tmp_path / "plan.md").write_text("# A second van\nBuy one.")
    assert json.loads(cli("review", tmp_path, "--json").stdout)["subject"]["title"] == "A second van"
