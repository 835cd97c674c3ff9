"""How well the repeat detector tells a stalled critic from a live one, on labelled cases."""

from collections.abc import Sequence
from os import PathLike
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StringConstraints, ValidationError

from ..debate.errors import InputError
from ..debate.settings import DEFAULT_EMBEDDER, DEFAULT_THRESHOLD
from ..documents.encoding import read_text
from ..evidence.embedder import Embedder, embedder
from ..evidence.repeats import find_repeats

_FORMAT = "Give one JSON object a line, with `earlier` and `latest` (lists of texts) and `stalled` (true or false)."
_ROW = "{:>6}  {:>4}  {:>4}  {:>14}  {:>13}  {:>11}  {}"
_Texts = Annotated[list[Annotated[str, StringConstraints(pattern=r"\S")]], Field(min_length=1)]


class _Case(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = None
    language: str | None = None
    kind: str | None = None
    topic: str | None = None
    earlier: _Texts
    latest: _Texts
    stalled: StrictBool


class CaseResult(BaseModel):
    """The detector's answer to one case."""

    id: str
    score: float
    """The score of the newest of the latest texts, from 0 to 1. Higher is more likely a stall."""
    stalled: bool
    """The detector's decision."""
    expected: bool
    """The file's label."""
    whole_turn_score: float
    """The cosine between all earlier and all latest texts, for comparison."""
    groups: list[str]
    """Its language and its kind, where the file gives them."""


class Figures(BaseModel):
    """Results for a group of cases. A figure is None where the group has no case to measure it on."""

    stalls: int
    """Cases labelled as stalled."""
    live: int
    """Cases labelled as bringing something new."""
    auc: float | None
    """How often a stall outscores a live case. 0.5 is chance."""
    whole_turn_auc: float | None
    stalls_caught: float | None
    """The share of stalls that reach the threshold."""
    false_stops: float | None
    """The share of live cases that reach it."""


class ConvergenceReport(BaseModel):
    """What `counterpoint eval convergence` prints."""

    embedder: str
    threshold: float
    overall: Figures
    groups: dict[str, Figures]
    """For each language and each kind."""
    cases: list[CaseResult]


def evaluate_convergence(
    path: str | PathLike[str], embedder_name: str = DEFAULT_EMBEDDER, threshold: float = DEFAULT_THRESHOLD
) -> ConvergenceReport:
    """Run the detector that debates use over a JSON Lines file of `earlier`, `latest` and `stalled`."""
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give a number from 0 to 1.")
    if embedder_name == "off":
        raise InputError("The embedder is off, so there is no detector to measure. Name a model with --embedder.")
    cases, model = _read_cases(path), embedder(embedder_name)
    results = [_judge(model, case.id or f"line-{line}", case, threshold) for line, case in cases.items()]
    names = sorted({name for result in results for name in result.groups})
    groups = {name: _figures([result for result in results if name in result.groups]) for name in names}
    return ConvergenceReport(
        embedder=embedder_name, threshold=threshold, overall=_figures(results), groups=groups, cases=results
    )


def render_convergence(report: ConvergenceReport) -> str:
    """The report as a plain-text table."""
    lines = [f"Embedder {report.embedder}, threshold {report.threshold:g}. An AUC of 0.5 is chance.", ""]
    lines.append(_ROW.format("Stalls", "Live", "AUC", "Whole-turn AUC", "Stalls caught", "False stops", "Cases"))
    for name, group in [("all", report.overall), *report.groups.items()]:
        shares = (group.auc, group.whole_turn_auc, group.stalls_caught, group.false_stops)
        shown = ["-" if value is None else f"{value:.2f}" for value in shares]
        lines.append(_ROW.format(group.stalls, group.live, *shown, name))
    return "\n".join(lines)


def _read_cases(path: str | PathLike[str]) -> dict[int, _Case]:
    """By the number of each one's line."""
    cases: dict[int, _Case] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                cases[number] = _Case.model_validate_json(line)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
            raise InputError(f"{path}, line {number}: {cause}. {_FORMAT}") from None
    if not cases:
        raise InputError(f"{path} has no cases. {_FORMAT}")
    return cases


def _judge(model: Embedder, name: str, case: _Case, threshold: float) -> CaseResult:
    score = min(match.score for match in find_repeats(model, case.topic or "", case.earlier, case.latest))
    earlier, latest = model.embed([" ".join(case.earlier), " ".join(case.latest)])
    return CaseResult(
        id=name,
        score=score,
        stalled=score >= threshold,
        expected=case.stalled,
        whole_turn_score=float(earlier @ latest),
        groups=list(filter(None, [case.language, case.kind])),
    )


def _figures(group: Sequence[CaseResult]) -> Figures:
    stalls, live = [case for case in group if case.expected], [case for case in group if not case.expected]
    return Figures(
        stalls=len(stalls),
        live=len(live),
        auc=_auc([case.score for case in stalls], [case.score for case in live]),
        whole_turn_auc=_auc([case.whole_turn_score for case in stalls], [case.whole_turn_score for case in live]),
        stalls_caught=sum(case.stalled for case in stalls) / len(stalls) if stalls else None,
        false_stops=sum(case.stalled for case in live) / len(live) if live else None,
    )


def _auc(high: Sequence[float], low: Sequence[float]) -> float | None:
    if not high or not low:
        return None
    return (float(np.sign(np.subtract.outer(high, low)).mean()) + 1) / 2  # A tie counts half.
