"""One reviewer, with no debate."""

import pytest
from scripts import hold, point, reasons, roles, settled, turn

from counterpoint.graph import ModelError, Record, ScriptedModel
from counterpoint.reports import to_html, to_markdown
from counterpoint.runs import estimate

GIVEN = {"proposal": "Hire a second courier."}
BAN = "No other carrier may be appointed."


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "contract.md").write_text(f"{BAN} That includes a courier.")
    return {"library": tmp_path / "contract.md", "embedder": "off", "preset": "solo", "whole_library_tokens": 0}


def test_one_call_gives_a_whole_record():
    record = hold(settled(), preset="solo")
    assert (roles(record), record["rounds"], record["stop_reason"]) == (["arbitrator"], 0, "solo")
    assert (Record.model_validate(record).answer, record["decision"]["summary"]) == (
        "NEEDS_REVISION",
        "A scripted summary.",
    )
    assert (reasons(record), record["scorecard"]["consensus"]) == ([], False)


def test_it_searches_and_its_report_quotes_what_it_found(library):
    model = ScriptedModel(turns={"critic": [turn(point("It is forbidden.", "fatal", [2]), searches=["appointed"])]})
    record = hold(model, GIVEN, **library)
    assert (roles(record), record["decision"]["verdict"]) == (["arbitrator"] * 2, "REJECTED")
    assert "No other carrier" in to_markdown(record) and "No other carrier" in to_html(record)
    least, most = estimate(GIVEN, context=library, models=model).calls
    assert least == 1 and most >= 4


def test_the_nearest_passages_can_be_given_in_place_of_a_search(library):
    hold(model := ScriptedModel(), GIVEN, **library, search_steps=0, nearest_passages=5)
    [prompt] = model.prompts
    assert BAN in prompt and "You may use the tools" not in prompt


def test_it_rules_on_what_an_earlier_review_left_standing():
    record = hold(ScriptedModel(rulings={"P1": "rework"}), GIVEN | {"revises": hold(settled())}, preset="solo")
    assert (record["decision"]["verdict"], record["revision"]["resolutions"][0]["resolved"]) == (
        "NEEDS_REVISION",
        False,
    )


def test_a_reply_without_findings_is_no_approval():
    with pytest.raises(ModelError, match="findings"):
        hold(ScriptedModel(turns={"critic": ['{"odds": {"APPROVED": 100}}']}), preset="solo")
