"""`counterpoint review` and `counterpoint debate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ...debate.errors import InputError, StoreError
from . import options as opt
from .exits import FAIL_ON_MET
from .output import check_reports, logging_to, money, print_json, print_line, print_record, say, warn_unused

if TYPE_CHECKING:
    from ...runs.protocols import Withheld


@opt.with_settings
def review(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="One proposal: a file, several files or a folder; - for stdin."),
    ] = None,
    *,
    settings: opt.Given,
    background: opt.Background = None,
    as_of: opt.AsOf = None,
    revises: Annotated[str | None, Option(metavar="ID", help="Check this version against an earlier review.")] = None,
    reply: Annotated[
        str | None, Option(metavar="TEXT", help="The author's answer to the review that --revises names.")
    ] = None,
    encoding: opt.Encoding = None,
    fail_on: opt.FailOn = None,
    as_json: opt.AsJson = False,
    html: opt.Html = None,
    markdown: opt.Markdown = None,
    estimate: opt.Estimate = False,
    fresh: opt.Fresh = False,
    server: opt.Server = None,
    log: opt.Log = None,
    log_text: opt.LogText = False,
) -> None:
    """Review a proposal.

    \b
    Examples:
      counterpoint review plan.docx --html report.html
      counterpoint review plan.docx budget.xlsx --library handbook/ --precedents store
      counterpoint review plan-2.docx --revises d3f9
      counterpoint review design.md --markdown - --fail-on NEEDS_REVISION
    """
    from ...debate.record import Record
    from ...debate.verdict_words import read_verdict
    from .backend import open_store
    from .inputs import read_background, read_proposal

    threshold = fail_on and read_verdict(fail_on)
    if estimate:
        warn_unused("with --estimate", fail_on=fail_on)
    else:
        check_reports(html, markdown, as_json=as_json, inputs=[*(files or []), *(background or [])])
    given: dict[str, Any] = {"background": read_background(background, encoding), "reply": reply, "as_of": as_of}
    if files:
        given["proposal"] = read_proposal(files, encoding)
    elif not (revises and reply):
        raise InputError("Name the proposal's file, or - for stdin. To answer a review, use --revises ID --reply TEXT.")
    if revises:
        with open_store(server) as store:
            given["revises"] = store.get(revises)
    if record := _hold(given, files or [], settings, as_json, html, markdown, estimate, fresh, server, log, log_text):
        held = Record.model_validate(record)
        exit_if_met(threshold, [held.final_verdict], held.pending)


@opt.with_settings
def debate(
    motion: Annotated[
        str, Argument(metavar="MOTION", help="The statement to debate, or a file that holds it; - for stdin.")
    ],
    *,
    settings: opt.Given,
    background: opt.Background = None,
    encoding: opt.Encoding = None,
    as_json: opt.AsJson = False,
    html: opt.Html = None,
    markdown: opt.Markdown = None,
    estimate: opt.Estimate = False,
    fresh: opt.Fresh = False,
    server: opt.Server = None,
    log: opt.Log = None,
    log_text: opt.LogText = False,
) -> None:
    """Debate a motion. Its answer is an outcome, not a verdict.

    \b
    Examples:
      counterpoint debate "We should work four days a week" --background survey.csv
      counterpoint debate motion.txt --html report.html
    """
    from .inputs import names_a_file, read_background, read_proposal

    files = [Path(motion)] if names_a_file(motion) else []
    if not (files or background):
        warn_unused("without a file to read", encoding=encoding)
    if not estimate:
        check_reports(html, markdown, as_json=as_json, inputs=[*files, *(background or [])])
    text = read_proposal(files, encoding) if files else motion
    given = {"motion": text, "background": read_background(background, encoding)}
    _hold(given, files, settings, as_json, html, markdown, estimate, fresh, server, log, log_text)


def exit_if_met(threshold: str | None, verdicts: list[str], pending: int) -> None:
    """The check of --fail-on. A verdict that waits for a person is not one yet, so it does not pass."""
    from ...debate.record import VERDICTS

    if threshold and pending:
        say(f"--fail-on: waiting for a person: {pending:d}. See `counterpoint list --pending`.", "yellow")
    if threshold and (pending or set(verdicts) & set(VERDICTS[VERDICTS.index(threshold) :])):
        raise typer.Exit(FAIL_ON_MET)


def print_estimate(
    inputs: list[dict[str, Any]], withheld: "Withheld", settings: opt.Given, as_json: bool, server: str | None
) -> None:
    from ...models.loop import wait_for
    from ...runs.estimates import estimate_all
    from .backend import open_runner

    with open_runner(server, settings, withheld) as runner:
        total = wait_for(estimate_all(runner, inputs))
    if as_json:
        return print_json(total)
    for key, ends in {"calls": total.calls, "tokens": total.tokens, "cost": total.cost}.items():
        shown = " to ".join(money(end) if key == "cost" else f"{end:,}" for end in ends) if ends else "unknown"
        print_line(f"{key.title()}: {shown}")
    if total.likely_cost is not None:
        print_line(f"Likely cost: {money(total.likely_cost)}")
    return None


def _hold(
    given: dict[str, Any],
    files: list[Path],
    settings: opt.Given,
    as_json: bool,
    html: Path | None,
    markdown: Path | None,
    estimate: bool,
    fresh: bool,
    server: str | None,
    log: Path | None,
    log_text: bool,
) -> dict[str, Any] | None:
    import asyncio

    from ...runs.protocols import Withheld
    from .backend import open_runner
    from .progress import debate_progress

    withheld = Withheld([path for path in (*files, html, markdown, log) if path and path != opt.STREAM])
    if estimate:
        warn_unused("with --estimate", html=html, markdown=markdown, fresh=fresh, log=log, log_text=log_text)
        return print_estimate([given], withheld, settings, as_json, server)
    try:
        with (
            open_runner(server, settings, withheld, fresh) as runner,
            logging_to(log, log_text),
            debate_progress() as on_event,
        ):
            record = asyncio.run(runner.run(given, on_event))
    except StoreError as error:
        if error.record:
            print_record(error.record, as_json, html, markdown, server)
        raise
    print_record(record, as_json, html, markdown, server)
    return record
