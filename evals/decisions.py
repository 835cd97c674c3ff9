"""Does the debate decide as people did, and better than its baselines?"""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from pydantic import BaseModel

from ..debate.calibration import Match
from ..debate.errors import InputError
from ..debate.record import APPROVALS, VERDICTS
from ..graph.bindings import Models
from ..graph.compiled import DebateGraph
from ..models.loop import blocking, in_thread
from ..runs.runner import Context, OnEvent, Sources
from .baselines import CHANGES
from .cases import Case, match_for
from .datasets import Dataset, open_dataset
from .experiment import OnAnswer, Result, run_experiment
from .intervals import Difference
from .metrics import Measured, compare, measure
from .targets import Target

BASELINES = [name for name in CHANGES if name != "debate"]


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
    """For each baseline and figure, the debate's share minus the baseline's, over the cases that both decided."""


async def aevaluate_decisions(
    cases: Sequence[Case] | str,
    *,
    baselines: Sequence[str] = ("single",),
    graph: DebateGraph | None = None,
    context: Context = None,
    models: Models = None,
    sources: Sources = (),
    match: str | None = None,
    concurrency: int | None = None,
    upload: bool = True,
    on_answer: OnAnswer | None = None,
    on_event: OnEvent | None = None,
) -> Evaluation:
    """Runs the debate and the baselines on a list of cases, or on the LangSmith dataset of that name.

    `graph`, `context`, `models` and `sources` are as for `Target`. Nothing about a list is sent to LangSmith. On a
    dataset, each system is uploaded as an experiment unless `upload` is false. Running it again resumes.
    """
    if unknown := [name for name in baselines if name not in BASELINES]:
        raise InputError(f"There is no baseline {unknown[0]!r}. Use any of: {', '.join(BASELINES)}.")
    dataset = await in_thread(open_dataset, cases, upload)
    matching = match_for(dataset.cases, match)
    target_of = partial(
        Target, graph=graph, context=context, models=models, sources=sources, withheld=dataset.files, on_event=on_event
    )
    own = await in_thread(target_of)
    # The vote is sized by what a single call takes.
    wanted = {"debate", *baselines, *(["single"] if "vote" in baselines else [])}
    if not own.resolved.has_library:
        # They would only repeat the single call, or each other.
        wanted -= {"search"} if own.resolved.settings.precedents else {"nearest", "search"}
    systems: dict[str, Measured] = {}
    votes = None
    for system in CHANGES:
        if system == "vote" and system in wanted:
            votes = _affordable_votes(systems["debate"].cases, systems["single"].cases)
        if system in wanted and (votes or system != "vote"):
            target = await in_thread(partial(target_of, system, votes=votes or 1))
            systems[system] = measure(*await run_experiment(target, dataset, concurrency, on_answer), matching)
    debate = systems["debate"].cases
    return Evaluation(
        created_at=datetime.now(UTC).isoformat(timespec="seconds"),
        **await in_thread(own.describe),
        cases=len(debate),
        labels={verdict: sum(case.verdict == verdict for case in dataset.cases) for verdict in VERDICTS},
        match=matching,
        votes=votes,
        notes=_notes(dataset, systems, not_run=[name for name in baselines if name not in systems]),
        systems=systems,
        differences={name: compare(debate, own.cases) for name, own in systems.items() if name != "debate"},
    )


evaluate_decisions = blocking(aevaluate_decisions)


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
            f"{name}: {own.failed} of {len(cases)} failed. They count as wrong, except in the differences."
            for name, own in systems.items()
            if own.failed
        ),
        *(f"{name}, {count} of {len(cases)}: {warning}" for (name, warning), count in sorted(warned.items())),
        *(
            f"{name}: it approved nothing, which alone explains its lack of false approvals."
            for name, own in systems.items()
            if own.false_approvals and not any(result.verdict in APPROVALS for result in own.cases)
        ),
        repeated and f"Repeated proposals: {repeated}. They count as separate cases, so the intervals are too narrow.",
        unfound
        and f"The known flaw is not among the proposal's words, so it was not scored, in: {', '.join(unfound)}.",
        debate.order_flips
        and any(len(result.judges) == 1 for result in debate.cases)
        and "Order flips cover only the close calls, which had a second judge. Set `judges = 2` to cover all.",
        debate.calibration
        and debate.calibration.calibrated
        and "A calibration is in force. If it was made from these cases, they flatter it.",
        {"nearest", "search"} & set(not_run) and "Baselines that read a library were not run, as there is none.",
        "vote" in not_run and "The vote was not run: no case gave both a debate and a single call to size it by.",
        dataset.lost and "Some results could not be uploaded, so the experiments in LangSmith are incomplete.",
    ]
    return [note for note in notes if isinstance(note, str)]
