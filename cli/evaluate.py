"""`counterpoint eval`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..debate.errors import InputError
from . import labelled
from . import options as opt
from .calibrate import calibrate
from .exits import guarded

group = typer.Typer(help="Measure the product on labelled data.", no_args_is_help=True, rich_markup_mode=None)


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="eval")
    app.command("calibrate")(guarded(calibrate))


@group.command()
@guarded
@opt.with_settings
def decisions(
    source: labelled.Source = None,
    *,
    baseline: Annotated[
        list[str] | None, Option(help="single (the default), vote, full, title, all or none. Repeatable.")
    ] = None,
    as_json: opt.AsJson = False,
    html: opt.Html = None,
    upload: Annotated[bool, Option(help="For a LangSmith dataset: store the experiments there.")] = True,
    match: labelled.Match = None,
    concurrency: opt.Concurrency = None,
    settings: opt.Given,
    background: opt.Background = None,
    verdict_column: labelled.VerdictColumn = None,
    include: labelled.Include = None,
    column: opt.Column = None,
    id_column: opt.IdColumn = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
) -> None:
    """Compare the debate, and simpler baselines, with people's decisions."""
    import asyncio

    from ..evals.decisions import BASELINES, aevaluate_decisions
    from ..reports.evaluation import evaluation_to_html, evaluation_to_text
    from .output import check_writable, print_json, print_line

    check_writable(html)
    if html and html.resolve() in {Path(path).resolve() for path in (source, background) if path}:
        raise InputError(f"{html} would be overwritten. Choose another file with --html.")
    table = {"column": column, "id_column": id_column, "sheet": sheet, "encoding": encoding}
    cases = labelled.cases_from(source, background, verdict_column=verdict_column, include=include, **table)
    named = [name.strip() for names in baseline or ["single"] for name in names.split(",")]
    progress = labelled.CaseProgress()
    work = aevaluate_decisions(
        cases,
        baselines=[one for name in named for one in {"all": BASELINES, "none": ()}.get(name, [name])],
        context=settings,
        match=match,
        concurrency=concurrency,
        upload=upload,
        on_answer=progress.on_answer,
        on_event=progress.on_event,
    )
    evaluation = asyncio.run(work).model_dump(mode="json")
    print_json(evaluation) if as_json else print_line(evaluation_to_text(evaluation))
    try:
        if html:
            html.write_text(evaluation_to_html(evaluation), "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {html}: {error.strerror}. Choose another; the answers are stored.") from None
    raise typer.Exit(progress.exit_code)


@group.command()
@guarded
def convergence(
    file: Annotated[Path, Argument(help="JSON Lines, with `earlier`, `latest` and `stalled`.")],
    *,
    as_json: opt.AsJson = False,
    embedder: Annotated[str | None, Option(help="The embedding model. Default: the one that debates use.")] = None,
    threshold: Annotated[float | None, Option(help="The score at which a text is a repeat, from 0 to 1.")] = None,
) -> None:
    """Measure how well a stalled debate is told from a live one."""
    from ..evals.convergence import evaluate_convergence, render_convergence
    from ..runs.runner import roster_for
    from .output import print_json, print_line

    resolved = roster_for({"embedder": embedder} if embedder else {}, None).settings
    report = evaluate_convergence(
        file, resolved.embedder, resolved.repeat_threshold if threshold is None else threshold
    )
    print_json(report) if as_json else print_line(render_convergence(report))


@group.command()
@guarded
def push(
    file: Annotated[
        str | None, Argument(help="A table with a verdict column. Default: the decisions that you recorded.")
    ] = None,
    *,
    dataset: Annotated[str, Option(metavar="NAME", help="The LangSmith dataset. It is made if need be.")],
    as_json: opt.AsJson = False,
    background: opt.Background = None,
    verdict_column: labelled.VerdictColumn = None,
    include: labelled.Include = None,
    column: opt.Column = None,
    id_column: opt.IdColumn = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
) -> None:
    """Send labelled proposals to a LangSmith dataset, without making duplicates."""
    from ..evals import datasets
    from .output import print_json, print_line

    table = {"column": column, "id_column": id_column, "sheet": sheet, "encoding": encoding}
    cases = labelled.cases_from(file, background, verdict_column=verdict_column, include=include, **table)
    if isinstance(cases, str):
        raise InputError(f"There is no file {cases!r}. Name a table, or none to push the decisions that you recorded.")
    pushed = datasets.push(cases, dataset)
    counts = f"{pushed.created} added, {pushed.updated} relabelled, {pushed.unchanged} already there."
    print_json(pushed) if as_json else print_line(f"{dataset}: {counts}")
