"""A program written against a release keeps working. The numbers of calls and rounds are not promised."""

import json

import pytest

from counterpoint import runs
from counterpoint.debate.figures import check_figure
from counterpoint.graph import ScriptedModel, build_graph

from .surface import breaks, describe


def test_no_export_argument_field_command_or_flag_is_lost(release):
    assert breaks(json.loads((release / "surface.json").read_bytes()), describe()) == []


@pytest.mark.parametrize(
    ("changed", "found"),
    [
        (lambda given, more=None, *, context=None, models=None: None, []),
        (lambda given, *, context=None: None, ["runs.estimate lost models="]),
        (lambda given, *, context, models=None: None, ["runs.estimate now requires context"]),
        (lambda *, given, context=None, models=None: None, ["runs.estimate lost given at 0"]),
    ],
)
def test_an_addition_passes_and_a_removal_does_not(monkeypatch, changed, found):
    monkeypatch.setattr(runs, "estimate", lambda given, *, context=None, models=None: None)
    before = describe()
    monkeypatch.setattr(runs, "estimate", changed)
    assert breaks(before, describe()) == found


def test_scripts_reach_the_same_verdicts(release):
    scripts = json.loads((release / "scripts.json").read_bytes())

    def verdict(case):
        graph = build_graph(models=ScriptedModel(**case["script"]))
        return graph.invoke(case["input"], context=case["context"])["decision"]["verdict"]

    assert {name: verdict(case) for name, case in scripts.items()} == {
        name: case["verdict"] for name, case in scripts.items()
    }


def test_the_documented_call_of_check_figure_gives_the_same_answer():
    passages = {2: "The budget is $20,000, for a 3.5x return.", 3: "We expect 50K clicks, and 2% will order."}
    figure = check_figure("50K * 2% * $12", "3.5 * 20000", passages, "en")
    assert (figure.value, figure.claimed_value, figure.holds) == (12_000, 70_000, False)
    assert [one.status for one in figure.inputs] == ["stated", "stated", "assumed"]
    assert "12,000" in figure.describe()
