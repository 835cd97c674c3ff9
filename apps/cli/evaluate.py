"""`counterpoint eval`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ...debate.errors import InputError
from . import labelled
from . import options as opt
from .output import ModelNotices, check_reports, print_json, print_line, write_report


@opt.with_settings
@labelled.with_table
def decisions(
    source: labelled.Source = None,
    *,
    baseline: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="single (default), solo, nearest, search, vote, full, title, all or none."),
    ] = None,
    as_json: opt.AsJson = False,
    html: opt.Html = None,
    upload: Annotated[bool, Option(help="For a LangSmith dataset: store the experiments there.")] = True,
    match: labelled.Match = None,
    concurrency: opt.Concurrency = None,
    settings: opt.Given,
    table: opt.Given,
) -> None:
    """Compare the debate and baselines with people's decisions.

    \b
    Example:
      counterpoint eval decisions decided.csv --baseline all --html evaluation.html
    """
    import asyncio

    from ...evals.decisions import BASELINES, aevaluate_decisions
    from ...reports.evaluation import evaluation_to_html, evaluation_to_text

    check_reports(html, as_json=as_json, inputs=[*([Path(source)] if source else []), *table.get("background", [])])
    cases = labelled.cases_from(source, **table)
    named = [name.strip() for names in baseline or ["single"] for name in names.split(",")]
    progress = labelled.CaseProgress()
    work = aevaluate_decisions(
        cases,
        baselines=[one for name in named for one in {"all": BASELINES, "none": []}.get(name, [name])],
        context=settings,
        match=match,
        concurrency=concurrency,
        upload=upload,
        on_answer=progress.on_answer,
        on_event=ModelNotices().on_event,
    )
    evaluation = asyncio.run(work).model_dump(mode="json")
    if html != opt.STREAM:
        print_json(evaluation) if as_json else print_line(evaluation_to_text(evaluation))
    if html:
        write_report(html, evaluation_to_html(evaluation))
    raise typer.Exit(progress.exit_code)


def convergence(
    file: Annotated[Path, Argument(metavar="FILE", help="JSON Lines, with `earlier`, `latest` and `stalled`.")],
    *,
    as_json: opt.AsJson = False,
    embedder: Annotated[
        str | None, Option(metavar="MODEL", help="The embedding model. Default: the one that debates use.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="SCORE", help="The score at which a text is a repeat, from 0 to 1.")
    ] = None,
) -> None:
    """Measure how well stalled debates are detected.

    \b
    Example:
      counterpoint eval convergence rounds.jsonl --threshold 0.4
    """
    from ...evals.convergence import evaluate_convergence, render_convergence
    from ...runs.runner import roster_for

    resolved = roster_for({"embedder": embedder} if embedder else {}, None).settings
    report = evaluate_convergence(
        file, resolved.embedder, resolved.repeat_threshold if threshold is None else threshold
    )
    print_json(report) if as_json else print_line(render_convergence(report))


@labelled.with_table
def push(
    file: Annotated[
        str | None,
        Argument(metavar="FILE", help="A table with a verdict column. Default: the decisions that you recorded."),
    ] = None,
    *,
    dataset: Annotated[str, Option(metavar="NAME", help="The LangSmith dataset. It is made if need be.")],
    as_json: opt.AsJson = False,
    table: opt.Given,
) -> None:
    """Send labelled proposals to a LangSmith dataset.

    Those that are there already are not added again.

    \b
    Example:
      counterpoint eval push decided.csv --dataset campaigns
    """
    from ...evals import datasets

    cases = labelled.cases_from(file, **table)
    if isinstance(cases, str):
        raise InputError(f"There is no file {cases!r}. Name a table, or none to push the decisions that you recorded.")
    pushed = datasets.push(cases, dataset)
    counts = f"{pushed.created} added, {pushed.updated} relabelled, {pushed.unchanged} already there."
    print_json(pushed) if as_json else print_line(f"{dataset}: {counts}")
