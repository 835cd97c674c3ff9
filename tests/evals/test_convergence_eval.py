import json
from pathlib import Path

import pytest

from counterpoint.debate.errors import InputError
from counterpoint.debate.stop import Match
from counterpoint.evals import convergence
from counterpoint.evals.convergence import evaluate_convergence, render_convergence

CASE = {"earlier": ["No rollback plan."], "latest": ["No owner."], "stalled": False}


def write(folder, *lines, encoding="utf-8"):
    path = folder / "cases.jsonl"
    path.write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines), encoding)
    return path


def test_figures_follow_from_the_scores(tmp_path, monkeypatch):
    monkeypatch.setattr(convergence, "find_repeats", lambda *args: [Match(0, float(text)) for text in args[-1]])
    rows = [
        ("en", "reworded", True, ["0.9", "0.5"]),
        ("vi", "reworded", True, ["0.2"]),
        ("en", "fresh", False, ["1", "0.1"]),
        ("en", "near_miss", False, ["0.5"]),
    ]
    cases = [CASE | dict(zip(("language", "kind", "stalled", "latest"), row, strict=True)) for row in rows]
    report = evaluate_convergence(write(tmp_path, *cases, encoding="utf-16"), threshold=0.5)

    assert [
        (case["id"], case["score"], case["stalled"], case["expected"]) for case in report.model_dump()["cases"]
    ] == [
        ("line-1", 0.5, True, True),
        ("line-2", 0.2, False, True),
        ("line-3", 0.1, False, False),
        ("line-4", 0.5, True, False),
    ]
    assert (report.overall.auc, report.overall.stalls_caught, report.overall.false_stops) == (0.625, 0.5, 0.5)
    assert (report.groups["en"].auc, report.groups["near_miss"].false_stops) == (0.75, 1)
    assert ["1", "0", "-", "-", "0.00", "-", "vi"] in [line.split() for line in render_convergence(report).splitlines()]


def test_the_defaults_tell_close_wordings_apart():
    overall = evaluate_convergence(Path(__file__).parents[1] / "support" / "close-repeats.jsonl").overall
    assert overall.auc >= 0.85 > overall.whole_turn_auc
    assert overall.stalls_caught >= 0.7 and overall.false_stops <= 0.2


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("{oops", "Invalid JSON"),
        ("[]", "object"),
        (CASE | {"earlier": []}, "earlier"),
        (CASE | {"latest": "one text"}, "latest"),
        (CASE | {"latest": [" "]}, "latest"),
        (CASE | {"stalled": "maybe"}, "stalled"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, fault):
    with pytest.raises(InputError, match=rf"line 3: [^.]*{fault}"):
        evaluate_convergence(write(tmp_path, CASE | {"id": "7"}, "", line))


def test_other_bad_input(tmp_path):
    with pytest.raises(InputError, match="absent"):
        evaluate_convergence(tmp_path / "absent.jsonl")
    with pytest.raises(InputError, match="no cases"):
        evaluate_convergence(write(tmp_path, ""))
    with pytest.raises(InputError, match="from 0 to 1"):
        evaluate_convergence(write(tmp_path, CASE), threshold=float("nan"))
