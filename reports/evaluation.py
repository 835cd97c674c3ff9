"""An evaluation as one web page and as text, from the JSON that `counterpoint eval decisions` prints."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .rendering import render
from .text import counted, duration, money, one_line

Data = Mapping[str, Any]

_FIGURES = {
    "verdict_agreement": "Agreement, four verdicts",
    "approval_agreement": "Agreement, approve or not",
    "false_approvals": "False approvals",
    "flaw_cited": "Known flaw cited",
    "order_flips": "Order flips",
    "approved_unreviewed": "Approved with no review",
    "unreviewed_false_approvals": "False among those",
    "unreviewed_agreement": "Agreement with no review",
}
_MEASURES = {"verdict": "the four verdicts", "approval": "approving or not"}
_NOT_MEASURED, _UNCLEAR = "not measured", "not clearly different from"
_WHAT_NEXT = "--html FILE and --json have every figure and case. `counterpoint calibrate` sets which need no review."


def _names(evaluation: Data) -> dict[str, str]:
    names = {
        "debate": "Debate",
        "single": "One call",
        "vote": f"Vote of {evaluation['votes']}",
        "full": "No early stop",
        "solo": "One reviewer",
        "title": "Title only",
        "nearest": "One call with passages",
        "search": "One reviewer who searches",
    }
    return {system: names.get(system) or system for system in evaluation["systems"]}


def _conclusion(evaluation: Data) -> str:
    """One sentence: how the debate did beside each baseline, by the measure that the labels allow."""
    figure, names = f"{evaluation['match']}_agreement", _names(evaluation)
    by_standing = defaultdict[str, list[str]](list)
    for system, own in evaluation["differences"].items():
        if gap := own[figure]:
            standing = "better than" if gap["low"] > 0 else "worse than" if gap["high"] < 0 else _UNCLEAR
            by_standing[standing].append(f"“{names[system]}”")
    agreed = _share(evaluation["systems"]["debate"][figure])[0]
    clauses = [f"{standing} {', '.join(baselines)}" for standing, baselines in by_standing.items()]
    comparison = f"which is {'; '.join(clauses)}" if clauses else "and no baseline was run"
    return f"On {_MEASURES[evaluation['match']]}, the debate agreed with {agreed} of the labels, {comparison}."


def _share(share: Data | None) -> tuple[str, str]:
    if not share:
        return _NOT_MEASURED, ""
    return (
        f"{share['value']:.0%}",
        f"{share['count']} of {share['total']}; {100 * share['low']:.0f} to {share['high']:.0%}",
    )


def _difference(difference: Data | None) -> tuple[str, str]:
    if not difference:
        return _NOT_MEASURED, ""
    value, low, high = (f"{100 * difference[key]:+.0f}" for key in ("value", "low", "high"))
    unclear = difference["low"] <= 0 <= difference["high"]
    return f"{value} points", f"{low} to {high}{'; no clear difference' if unclear else ''}"


def _labels(evaluation: Data) -> dict[str, str]:
    """Labels that only say yes or no cannot show agreement on the four verdicts."""
    is_binary = evaluation["match"] != "verdict"
    return {figure: label for figure, label in _FIGURES.items() if not (is_binary and figure == "verdict_agreement")}


def _figures(own: Data, labels: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Each is a value, and what qualifies it."""
    means = own["means"]
    return {
        **{label: _share(own.get(figure)) for figure, label in labels.items()},
        "Failed": (str(own["failed"]), ""),
        "Rounds a case": (_NOT_MEASURED if means["rounds"] is None else f"{means['rounds']:.1f}", ""),
        "Calls a case": (f"{means['calls']:.1f}", ""),
        "Tokens a case": (f"{means['tokens']:,.0f}", ""),
        "Cost a case": (money(means["cost"]), ""),
        "Time a case": (duration(means["seconds"]), ""),
    }


def _differences(evaluation: Data) -> dict[str, dict[str, tuple[str, str]]]:
    """For each baseline, the debate's lead in each figure, and how much more it took."""
    labels, ours = _labels(evaluation), evaluation["systems"]["debate"]["means"]
    rows: dict[str, dict[str, tuple[str, str]]] = {}
    for system, own in evaluation["differences"].items():
        rows[system] = {label: _difference(own[figure]) for figure, label in labels.items() if figure in own}
        for unit in ("tokens", "cost"):
            theirs = evaluation["systems"][system]["means"][unit]
            ratio = f"{ours[unit] / theirs:.1f} times" if ours[unit] and theirs else _NOT_MEASURED
            rows[system][f"{unit.title()}, over all cases"] = (ratio, "")
    return rows


def evaluation_to_html(evaluation: Data) -> str:
    """A page that needs no network and no script. Save it as UTF-8."""
    return render(
        "evaluation.html",
        None,
        evaluation=evaluation,
        conclusion=_conclusion(evaluation),
        measure=_MEASURES[evaluation["match"]],
        systems=evaluation["systems"],
        names=_names(evaluation),
        figures={system: _figures(own, _labels(evaluation)) for system, own in evaluation["systems"].items()},
        differences=_differences(evaluation),
        share=_share,
    )


def evaluation_to_text(evaluation: Data) -> str:
    """The conclusion, and the figures that it rests on. The page has the rest."""
    systems = evaluation["systems"]
    lines = [
        f"{counted(evaluation['cases'], 'case')}, with {', '.join(evaluation['models'])}. Intervals are 95%.",
        _conclusion(evaluation),
        *(f"Note: {note}" for note in evaluation["notes"]),
        *(f"In LangSmith: {own['experiment']}" for own in systems.values() if own["experiment"]),
        *_block("Debate", _figures(systems["debate"], _labels(evaluation))),
    ]
    for system, rows in _differences(evaluation).items():
        lines += _block(f"Debate minus {_names(evaluation)[system].lower()}, where both decided", rows)
    return "\n".join([*lines, "", _WHAT_NEXT])


def _block(title: str, rows: Mapping[str, tuple[str, str]]) -> list[str]:
    return ["", title, *(f"  {name:<27}{value}{f' ({more})' if more else ''}" for name, (value, more) in rows.items())]


def calibration_to_text(calibration: Data) -> str:
    asked = f"{100 * calibration['agreement']:g}% agreement"
    everything, needed = calibration["trials"][0], calibration["cases_needed"]
    if calibration["threshold"] is not None:
        outcome = (
            f"Threshold: {calibration['threshold']}. {calibration['share']:.0%} of the cases clear it and need no "
            f"person, at {asked} or better with {100 * calibration['certainty']:g}% certainty."
        )
    elif everything["cases"] < needed:
        outcome = (
            f"Too few cases, so nothing is automated. Showing {asked} takes at least {needed} that have no other "
            f"reason to ask a person, and there are {everything['cases']}."
        )
        if everything["agreed"] < calibration["agreement"] * everything["cases"]:
            outcome += f" Only {everything['agreed']} of those agreed, so more cases may not be enough."
    else:
        outcome = f"No threshold shows {asked}, so nothing is automated. Add cases, or try a more capable model."
    rows = {
        f"{trial['threshold']} or more": (
            f"{trial['agreed']} of {trial['cases']} agreed",
            f"at least {int(1000 * trial['lower_bound']) / 10:g}%",
        )
        for trial in calibration["trials"]
    }
    return "\n".join(
        [
            f"{counted(calibration['cases'], 'case')}, {calibration['failed']} failed, with "
            f"{one_line(', '.join(calibration['models']))}. Agreement is on {_MEASURES[calibration['match']]}.",
            *_block("By uncalibrated confidence, where there is no other reason to ask a person", rows),
            "",
            outcome,
            "Confidence is fitted to these cases."
            if calibration["curve"]
            else "Confidence stays uncalibrated: the cases are too few to fit it.",
        ]
    )
