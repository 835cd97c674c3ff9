"""Fits confidence to a team's decisions, and finds the threshold above which none needs a person."""
# pyright: reportUnknownMemberType=false

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from scipy import optimize, special

from ..debate.calibration import Calibration, Match, Trial
from ..debate.errors import InputError, ModelError
from ..graph.bindings import Models
from ..graph.compiled import DebateGraph
from ..models.config.calibrations import save_calibration
from ..models.loop import wait_for
from ..runs.runner import Context, OnEvent, Sources
from .cases import Case, distinct, match_for
from .datasets import open_dataset
from .experiment import OnAnswer, run_experiment
from .targets import Target

# Fixed before any label is seen. The best of many thresholds looks better than it is, so they share the risk.
THRESHOLDS = (0, 70, 80, 90, 100)
# Close calls go to a person anyway, so often no case is under 80, and the lower thresholds would all be the same.
HIGH_THRESHOLDS = (0, 90, 95, 98, 100)
HIGH_CONFIDENCE = 80
FEWEST_TO_FIT = 30


class Observation(NamedTuple):
    confidence: int
    """Uncalibrated."""
    agreed: bool
    flagged: bool
    """It needs a person whatever its confidence, so it says nothing about the decisions that nobody reviews."""


def lower_bound(agreed: int, cases: int, risk: float) -> float:
    """Clopper and Pearson's exact binomial bound."""
    return float(special.betaincinv(agreed, cases - agreed + 1, risk)) if agreed else 0


def fit(
    observed: Sequence[Observation], failed: int, agreement: float, certainty: float, match: Match, **setup: Any
) -> Calibration:
    unreviewed = [one for one in observed if not one.flagged]
    thresholds = HIGH_THRESHOLDS if all(one.confidence >= HIGH_CONFIDENCE for one in unreviewed) else THRESHOLDS
    risk, trials = (1 - certainty) / len(thresholds), list[Trial]()
    for threshold in thresholds:
        agreed = [one.agreed for one in unreviewed if one.confidence >= threshold]
        bound = lower_bound(sum(agreed), len(agreed), risk)
        trials.append(Trial(threshold=threshold, cases=len(agreed), agreed=sum(agreed), lower_bound=bound))
    chosen = next((trial for trial in trials if trial.lower_bound >= agreement), None)
    return Calibration(
        **setup,
        created_at=datetime.now(UTC).isoformat(timespec="seconds"),
        match=match,
        agreement=agreement,
        certainty=certainty,
        cases=len(observed) + failed,
        failed=failed,
        cases_needed=math.ceil(math.log(risk) / math.log(agreement)),
        curve=_curve(observed) if len(observed) >= FEWEST_TO_FIT else [],
        trials=trials,
        threshold=chosen.threshold if chosen else None,
        share=chosen.cases / (len(observed) + failed) if chosen else 0,
    )


def _curve(observed: Sequence[Observation]) -> list[tuple[int, int]]:
    """Isotonic regression. Each step then gains a case of either kind, so that a lucky few never read as 100."""
    levels = {
        level: [one.agreed for one in group] for level, group in groupby(sorted(observed), lambda o: o.confidence)
    }
    sizes, agreed = list(map(len, levels.values())), list(map(sum, levels.values()))
    regress: Any = optimize.isotonic_regression
    edges = regress([count / size for count, size in zip(agreed, sizes, strict=True)], weights=sizes).blocks
    tempered = [
        (sum(agreed[start:end]) + 1) / (sum(sizes[start:end]) + 2)
        for start, end in pairwise(edges)
        for _ in range(start, end)
    ]
    fitted = regress(tempered, weights=sizes).x
    return [(level, min(round(100 * value), 99)) for level, value in zip(levels, fitted, strict=True)]


def calibrate(
    cases: Sequence[Case] | str,
    *,
    agreement: float = 0.95,
    certainty: float = 0.95,
    graph: DebateGraph | None = None,
    context: Context = None,
    models: Models = None,
    sources: Sources = (),
    match: str | None = None,
    concurrency: int | None = None,
    save: bool = True,
    on_answer: OnAnswer | None = None,
    on_event: OnEvent | None = None,
) -> Calibration:
    """Debates the cases, or those of the LangSmith dataset of that name, and fits a calibration to them.

    With probability `certainty`, the decisions that it lets through agree with the team at least as often as
    `agreement`. Once saved, it applies to every review with the same models, prompts and settings.
    """
    if not (0 < agreement < 1 and 0 < certainty < 1):
        raise InputError("The agreement and the certainty must be above 0 and below 100%, such as 0.95.")
    dataset = open_dataset(distinct(open_dataset(cases, upload=False).cases), upload=False)
    matching, files = match_for(dataset.cases, match), dataset.files
    target = Target(graph=graph, context=context, models=models, sources=sources, withheld=files, on_event=on_event)
    results, _ = wait_for(run_experiment(target, dataset, concurrency, on_answer))
    observed = [
        Observation(
            result.uncalibrated_confidence,
            result.agrees(matching),
            flagged=bool(set(result.needs_human_reasons or []) - {"below_threshold"}),
        )
        for result in results
        if result.uncalibrated_confidence is not None
    ]
    if not observed:
        kind = ModelError if results[0].model_failed else InputError
        raise kind(f"No case was decided, so the calibration was left as it was. {results[0].error}")
    calibration = fit(observed, len(results) - len(observed), agreement, certainty, matching, **target.describe())
    if save:
        save_calibration(calibration)
    return calibration
