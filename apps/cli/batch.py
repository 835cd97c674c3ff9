"""`counterpoint batch`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ...debate.errors import InputError
from . import options as opt
from .exits import BAD_INPUT, MODEL_FAILED
from .output import logging_to, money, print_json, print_line, say, warn_unused
from .review import exit_if_met, print_estimate

_WITHOUT_SHEETS = (".csv", ".tsv", ".json", ".jsonl", ".md", ".txt", ".docx", ".pdf")


@opt.with_settings
def batch(
    source: Annotated[Path, Argument(metavar="FILE_OR_FOLDER", help="A folder, CSV, TSV, XLSX, JSON or JSON Lines.")],
    *,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where results and reports go.")] = None,
    concurrency: opt.Concurrency = None,
    max_cost: Annotated[
        float | None, Option(metavar="DOLLARS", help="The limit for the whole batch, in US dollars.")
    ] = None,
    budget: Annotated[str | None, Option(metavar="AMOUNT", help="Rank the approvals, and share this sum.")] = None,
    amount_column: Annotated[str | None, Option(metavar="COLUMN", help="What each asks of --budget.")] = None,
    settings: opt.Given,
    as_of: opt.AsOf = None,
    background: opt.Background = None,
    column: opt.Column = None,
    id_column: opt.IdColumn = None,
    exclude: opt.Exclude = None,
    sheet: opt.Sheet = None,
    subfolders: Annotated[bool, Option("--subfolders", help="Each subfolder's files are one proposal.")] = False,
    encoding: opt.Encoding = None,
    fail_on: opt.FailOn = None,
    as_json: opt.AsJson = False,
    estimate: opt.Estimate = False,
    fresh: opt.Fresh = False,
    server: opt.Server = None,
    log: opt.Log = None,
    log_text: opt.LogText = False,
) -> None:
    """Review many proposals.

    It writes index.html, results.csv, results.jsonl and a report for each.

    \b
    Examples:
      counterpoint batch proposals.xlsx --out today --exclude Email --max-cost 10
      counterpoint batch applications/ --subfolders --out today --library handbook/
      counterpoint batch proposals.xlsx --out today --budget "1,2 tỷ" --amount-column Amount
    """
    import asyncio

    from ...debate.funding import read_amounts
    from ...debate.verdict_words import read_verdict
    from ...documents import read_proposals
    from ...documents.rows import normalise_header
    from ...runs.batch_folder import BatchFolder, outputs_in
    from ...runs.batches import Batch, Funding
    from ...runs.fresh_debates import FreshDebates
    from ...runs.protocols import Withheld
    from .backend import open_runner
    from .batch_progress import BatchProgress
    from .inputs import read_background

    threshold, notes = fail_on and read_verdict(fail_on), read_background(background, encoding)
    written = [*(outputs_in(out) if out else []), *([log] if log else [])]
    withheld = Withheld([source, *written], exclude or ())
    skip = [*written, *(background or [])]
    if source.resolve() in {path.resolve() for path in skip}:
        raise InputError(f"{source} would be overwritten or is not a proposal. Choose another folder with --out.")
    if not source.is_dir():
        warn_unused("unless the source is a folder", subfolders=subfolders)
        if source.suffix.lower() in _WITHOUT_SHEETS:
            warn_unused("unless the source is a workbook", sheet=sheet)
    proposals = read_proposals(
        source,
        exclude=exclude or (),
        column=column,
        id_column=id_column,
        sheet=sheet,
        encoding=encoding,
        skip=skip,
        subfolders=subfolders,
    )
    headers = list(dict.fromkeys(header for proposal in proposals for header in proposal.fields))
    if not headers and not any(proposal.error for proposal in proposals):
        warn_unused("unless the source has a table of proposals", column=column, id_column=id_column)
    # A mistyped name must not send the column to the provider.
    if unknown := next((name for name in exclude or [] if normalise_header(name) not in headers), None):
        raise InputError(f'--exclude: there is no column "{unknown}". The columns are: {", ".join(headers) or "none"}.')
    for notice in proposals.notices:
        say(notice.text, "yellow")
    if funding := Funding.of(proposals, budget, amount_column):
        for source_id in sorted(funding.amounts.keys() - read_amounts(funding.amounts, funding.budget).keys()):
            unclear = f"{source_id}: the amount {funding.amounts[source_id]!r} is unclear, so it is not funded."
            say(f"{unclear} Write one sum in the budget's currency, such as 1250 or $1.2m.", "yellow")
    if estimate:
        unused = {"out": out, "concurrency": concurrency, "fail_on": fail_on, "fresh": fresh, "log": log}
        warn_unused("with --estimate", **unused, max_cost=max_cost, log_text=log_text)
        readable = [{"proposal": proposal.text, "background": notes} for proposal in proposals if not proposal.error]
        for proposal in proposals:
            if proposal.error:
                say(f"{proposal.source_id}: {proposal.error}", "red")
        say(f"For {len(readable)} of {len(proposals)} proposals, as if the store could answer none.")
        return print_estimate(readable, withheld, settings, as_json, server)
    if not out:
        raise InputError("Name a folder for the results with --out DIR.")
    progress = BatchProgress(len(proposals))
    with (
        open_runner(server, settings, withheld, fresh) as runner,
        logging_to(log, log_text),
        BatchFolder(out, proposals) as folder,
        progress.bar,
    ):
        begun = FreshDebates(folder.fresh_debates)
        work = Batch(runner, begun, folder, concurrency, max_cost, progress.on_result, progress.on_event)
        progress.totals = work.totals
        try:
            totals = asyncio.run(work.run(proposals, notes, as_of, funding))
        finally:
            for path in folder.set_aside:
                say(f"An earlier sheet had been edited, so it was kept as {path}.", "yellow")
    if as_json:
        print_json(totals)
    else:
        held_back = f", {totals.not_started} not started" if totals.not_started else ""
        print_line(f"{totals.decided} decided, {totals.failed} failed{held_back}. {progress.verdict_counts()}")
        print_line(f"Cache: {totals.from_store} hits, {totals.decided - totals.from_store} misses.")
        if shared := totals.allocation:
            funded = sum(not place.waits for place in shared.places)
            left, whole = (f"{amount.normalize():,f}" for amount in (shared.left, shared.budget))
            print_line(f"Funded: {funded} of {len(shared.places)}, which leaves {left} of {whole}.")
        print_line(f"Spent: {money(totals.cost)}. Open {out / 'index.html'}")
    if totals.unfinished:
        say(f"Error: The batch is unfinished, and the same command takes it up. {totals.unfinished}", "red")
    if totals.failed or totals.not_started or totals.unfinished:
        raise typer.Exit(MODEL_FAILED if totals.model_failures else BAD_INPUT)
    return exit_if_met(threshold, list(progress.verdicts), progress.pending)
