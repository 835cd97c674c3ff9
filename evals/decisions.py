"""Does the debate decide as people did, and better than its baselines?"""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from ..debate.calibration import Match
from ..debate.errors import InputError
from ..debate.record import VERDICTS
from ..graph.bindings import Models, bind
from ..models.loop import in_thread, wait_for
from ..models.roster import name_of
from ..nodes.run import Run
from ..runs.runner import Context, OnEvent, roster_for
from .cases import Case, match_for
from .datasets import Dataset, open_dataset
from .evaluators import APPROVALS
from .experiment import OnAnswer, Result, run_experiment
from .intervals import Difference
from .metrics import Measured, compare, measure
from .targets import System, Target

BASELINES: tuple[System, ...] = ("single", "nearest", "search", "vote", "full", "title")


class Evaluation(BaseModel):
    format_version: int = 1
    """The version of this format."""
    created_at: str
    """As ISO 8601."""
    setup: str
    """The digest of the debate's models, prompts and settings."""
    models: list[str]
    """Their names."""
    cases: int
    """Failed ones included."""
    labels: dict[str, int]
    """How many cases have each label."""
    match: Match
    """The agreement that calibration and coverage are measured by."""
    votes: int | None
    """Calls in the vote, if it was run."""
    notes: list[str]
    """What to know before reading the figures."""
    systems: dict[str, Measured]
    """The `debate`, then each baseline."""
    differences: dict[str, dict[str, Difference | None]]
    """For each baseline and figure, the debate's share minus the baseline's."""


def describe_setup(context: Context, models: Models) -> dict[str, Any]:
    run = Run(bind(models, context))
    return {"setup": run.setup(), "models": sorted(set(map(name_of, run.roster.choices().values())))}


async def aevaluate_decisions(
    cases: Sequence[Case] | str,
    *,
    baselines: Sequence[str] = ("single",),
    context: Context = None,
    models: Models = None,
    match: str | None = None,
    concurrency: int | None = None,
    upload: bool = True,
    on_answer: OnAnswer | None = None,
    on_event: OnEvent | None = None,
) -> Evaluation:
    """`evaluate_decisions`, for async code."""
    if unknown := [name for name in baselines if name not in BASELINES]:
        raise InputError(f"There is no baseline {unknown[0]!r}. Use any of: {', '.join(BASELINES)}.")
    described = await in_thread(describe_setup, context, models)
    dataset = await in_thread(open_dataset, cases, upload)
    matching = match_for(dataset.cases, match)
    # The vote is sized by what a single call takes.
    wanted = {*baselines, *(["single"] if "vote" in baselines else [])}
    settings = await in_thread(lambda: roster_for(context, models).settings)
    if not settings.library:
        # They would only repeat the single call, or each other.
        wanted -= {"search"} if settings.precedents else {"nearest", "search"}
    order: list[System] = ["debate", *(name for name in BASELINES if name in wanted)]
    systems: dict[str, Measured] = {}
    votes = None
    for system in order:
        if system == "vote" and not (votes := _affordable_votes(systems["debate"].cases, systems["single"].cases)):
            continue
        target = Target(system, context=context, models=models, votes=votes or 1, on_event=on_event)
        systems[system] = measure(await run_experiment(target, dataset, described, concurrency, on_answer), matching)
    debate = systems["debate"].cases
    return Evaluation(
        created_at=datetime.now(UTC).isoformat(timespec="seconds"),
        **described,
        cases=len(debate),
        labels={verdict: sum(case.verdict == verdict for case in dataset.cases) for verdict in VERDICTS},
        match=matching,
        votes=votes,
        notes=_notes(dataset, systems, not_run=[name for name in baselines if name not in systems]),
        systems=systems,
        differences={name: compare(debate, own.cases) for name, own in systems.items() if name != "debate"},
    )


def evaluate_decisions(
    cases: Sequence[Case] | str,
    *,
    baselines: Sequence[str] = ("single",),
    context: Context = None,
    models: Models = None,
    match: str | None = None,
    concurrency: int | None = None,
    upload: bool = True,
    on_answer: OnAnswer | None = None,
    on_event: OnEvent | None = None,
) -> Evaluation:
    """Runs the debate and the baselines on a list of cases, or on the LangSmith dataset of that name.

    Nothing about a list is sent to LangSmith. On a dataset, each system is uploaded as an experiment unless `upload`
    is false. Answers are stored, so running it again resumes.
    """
    work = aevaluate_decisions(
        cases,
        baselines=baselines,
        context=context,
        models=models,
        match=match,
        concurrency=concurrency,
        upload=upload,
        on_answer=on_answer,
        on_event=on_event,
    )
    return wait_for(work)


def _affordable_votes(debates: Sequence[Result], singles: Sequence[Result]) -> int | None:
    both = [(ours, single) for ours, single in zip(debates, singles, strict=True) if ours.verdict and single.verdict]
    one_call = sum(single.tokens for _, single in both)
    return max(round(sum(ours.tokens for ours, _ in both) / one_call), 1) if one_call else None


def _notes(dataset: Dataset, systems: dict[str, Measured], not_run: list[str]) -> list[str]:
    cases, debate = dataset.cases, systems["debate"]
    repeated = len(cases) - len({case.content for case in cases})
    unfound = [c.id for c, r in zip(cases, debate.cases, strict=True) if c.flaw_text and r.scores["flaw_cited"] is None]
    warned = Counter(
        (name, warning) for name, own in systems.items() for result in own.cases for warning in set(result.warnings)
    )
    notes = [
        *(
            f"{name}: {own.failed} of {len(cases)} failed, and count as wrong."
            for name, own in systems.items()
            if own.failed
        ),
        *(f"{name}, {count} of {len(cases)}: {warning}" for (name, warning), count in sorted(warned.items())),
        *(
            f"{name}: it approved nothing, which alone explains its lack of false approvals."
            for name, own in systems.items()
            if own.false_approvals and not any(result.verdict in APPROVALS for result in own.cases)
        ),
        match_for(cases, None) == "approval"
        and "The labels only approve or reject, so read agreement on approval rather than on the four verdicts.",
        repeated and f"Repeated proposals: {repeated}. They count as separate cases, so the intervals are too narrow.",
        unfound
        and f"The known flaw is not among the proposal's words, so it was not scored, in: {', '.join(unfound)}.",
        any(len(result.judges) == 1 for result in debate.cases) and "Order flips are not measured with one judge.",
        debate.calibration
        and debate.calibration.calibrated
        and "A calibration is in force. If it was made from these cases, they flatter it.",
        {"nearest", "search"} & set(not_run) and "Baselines that read a library were not run, as there is none.",
        "vote" in not_run and "The vote was not run: no case gave both a debate and a single call to size it by.",
        dataset.lost and "Some results could not be uploaded, so the experiments in LangSmith are incomplete.",
    ]
    return [note for note in notes if isinstance(note, str)]
