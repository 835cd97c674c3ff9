"""`counterpoint batch`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..debate.errors import InputError
from . import options as opt
from .exits import BAD_INPUT, MODEL_FAILED
from .review import exit_if_met, print_estimate


@opt.with_settings
def batch(
    source: Annotated[Path, Argument(metavar="FILE_OR_FOLDER", help="A folder, CSV, TSV, XLSX, JSON or JSON Lines.")],
    *,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where results and reports go.")] = None,
    concurrency: opt.Concurrency = None,
    max_cost: Annotated[float | None, Option(help="US dollars for the whole batch.")] = None,
    settings: opt.Given,
    background: opt.Background = None,
    column: opt.Column = None,
    id_column: opt.IdColumn = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    fail_on: opt.FailOn = None,
    as_json: opt.AsJson = False,
    estimate: opt.Estimate = False,
    fresh: opt.Fresh = False,
    server: opt.Server = None,
    log: opt.Log = None,
    log_text: opt.LogText = False,
) -> None:
    """Review many proposals, into results.jsonl, results.csv and index.html."""
    import asyncio

    from ..debate.human import read_verdict
    from ..documents import read_document, read_proposals
    from ..runs.batch_folder import BatchFolder, outputs_in
    from ..runs.batches import Batch
    from .backend import backend
    from .batch_progress import BatchProgress
    from .output import logging_to, money, print_json, print_line, say

    threshold, notes = fail_on and read_verdict(fail_on), background and read_document(background, encoding=encoding)
    skip = [*(outputs_in(out) if out else []), *filter(None, [background, log])]
    if source.resolve() in {path.resolve() for path in skip}:
        raise InputError(f"{source} would be overwritten or is not a proposal. Choose another folder with --out.")
    proposals = read_proposals(source, column=column, id_column=id_column, sheet=sheet, encoding=encoding, skip=skip)
    if estimate:
        readable = [{"proposal": proposal.text, "background": notes} for proposal in proposals if not proposal.error]
        for proposal in proposals:
            if proposal.error:
                say(f"{proposal.source_id}: {proposal.error}", "red")
        say(f"For {len(readable)} of {len(proposals)} proposals, as if the store could answer none.")
        return print_estimate(readable, settings, as_json, server)
    if not out:
        raise InputError("Name a folder for the results with --out DIR.")
    with backend(server).runner(settings, fresh) as runner, logging_to(log, log_text):
        folder = BatchFolder(out, proposals)
        with BatchProgress(len(proposals)) as progress:
            work = Batch(runner, folder, max_cost, progress.on_result, progress.on_event)
            progress.totals = work.totals
            try:
                totals = asyncio.run(work.run(proposals, concurrency, notes))
            finally:
                for path in folder.set_aside:
                    say(f"results.csv had been edited, so it was kept as {path}.", "yellow")
                if earlier := folder.earlier():
                    say(f"The earlier results are kept as {', '.join(map(str, earlier))}.", "yellow")
    if as_json:
        print_json(totals)
    else:
        print_line(f"{totals.decided} decided, {totals.failed} failed. {progress.verdict_counts()}")
        print_line(f"Cache: {totals.from_store} hits, {totals.decided - totals.from_store} misses.")
        print_line(f"Spent: {money(totals.cost)}. Open {out / 'index.html'}")
    if totals.failed:
        raise typer.Exit(MODEL_FAILED if totals.model_failures else BAD_INPUT)
    return exit_if_met(threshold, list(progress.verdicts))
