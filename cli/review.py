"""`counterpoint review` and `counterpoint debate`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..debate.errors import InputError, StoreError
from . import options as opt
from .exits import FAIL_ON_MET


@opt.with_settings
def review(
    file: Annotated[Path | None, Argument(help="Markdown, text, HTML, DOCX or PDF; - for stdin.")] = None,
    *,
    settings: opt.Given,
    background: opt.Background = None,
    revises: Annotated[str | None, Option(metavar="ID", help="Check this version against an earlier review.")] = None,
    reply: Annotated[str | None, Option(help="The author's answer to the review that --revises names.")] = None,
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
    """Review a proposal."""
    from ..debate.human import read_verdict
    from ..debate.record import Record
    from ..documents import read_document, read_document_bytes
    from .backend import backend

    threshold = fail_on and read_verdict(fail_on)
    given: dict[str, Any] = {"background": background and read_document(background, encoding=encoding), "reply": reply}
    if str(file) == "-":
        given["proposal"] = read_document_bytes(sys.stdin.buffer.read(), encoding=encoding)
    elif file:
        given["proposal"] = read_document(file, encoding=encoding)
    elif not (revises and reply):
        raise InputError("Name the proposal's file, or - for stdin. To answer a review, use --revises ID --reply TEXT.")
    if revises:
        with backend(server).store() as store:
            given["revises"] = store.get(revises)
    if record := _hold(given, settings, as_json, html, markdown, estimate, fresh, server, log, log_text):
        exit_if_met(threshold, [Record.model_validate(record).final_verdict])


@opt.with_settings
def debate(
    motion: Annotated[str, Argument(help="The statement to debate.")],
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
    """Debate a motion. Its answer is an outcome, not a verdict."""
    from ..documents import read_document

    given = {"motion": motion, "background": background and read_document(background, encoding=encoding)}
    _hold(given, settings, as_json, html, markdown, estimate, fresh, server, log, log_text)


def exit_if_met(threshold: str | None, verdicts: list[str]) -> None:
    from ..debate.rulings import VERDICTS

    if threshold and set(verdicts) & set(VERDICTS[VERDICTS.index(threshold) :]):
        raise typer.Exit(FAIL_ON_MET)


def print_estimate(inputs: list[dict[str, Any]], settings: opt.Given, as_json: bool, server: str | None) -> None:
    from ..models.loop import wait_for
    from .backend import backend
    from .output import money, print_json, print_line

    with backend(server).runner(settings) as runner:
        estimates = [wait_for(runner.estimate(given)) for given in inputs]
    each = [one.model_dump() for one in estimates]
    ranges = {key: [one[key] for one in each] for key in ("calls", "tokens", "cost")}
    total = {
        key: [sum(r[end] for r in found) for end in (0, 1)] if all(found) else None for key, found in ranges.items()
    }
    if as_json:
        return print_json(total)
    for key, ends in total.items():
        shown = " to ".join(money(end) if key == "cost" else f"{end:,}" for end in ends) if ends else "unknown"
        print_line(f"{key.title()}: {shown}")
    return None


def _hold(
    given: dict[str, Any],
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

    from .backend import backend
    from .output import check_writable, logging_to, print_record
    from .progress import debate_progress

    if estimate:
        return print_estimate([given], settings, as_json, server)
    check_writable(html, markdown)
    try:
        with (
            backend(server).runner(settings, fresh) as runner,
            logging_to(log, log_text),
            debate_progress() as on_event,
        ):
            record = asyncio.run(runner.run(given, on_event))
    except StoreError as error:
        if error.record:
            print_record(error.record, as_json, html, markdown)
        raise
    print_record(record, as_json, html, markdown)
    return record
