"""`counterpoint decide`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...debate.errors import InputError
from . import options as opt
from .output import print_json, print_line, say, server_flag

if TYPE_CHECKING:
    from .backend import DebateStore


def decide(
    debate_id: Annotated[str | None, Argument(metavar="ID", help="A paused or finished debate.")] = None,
    verdict: Annotated[
        str | None, Argument(metavar="VERDICT", help="approve, conditions, revise or reject, or a verdict's code.")
    ] = None,
    note: Annotated[str | None, Option(metavar="TEXT", help="Your reason.")] = None,
    condition: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A condition of your own, beside the judge's. Repeatable.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="NAME", help="Who decided. Default: your login name, or a sheet's human_by.")
    ] = None,
    sheet: Annotated[
        Path | None, Option("--from", metavar="FILE", help="A results.csv with human_verdict filled in.")
    ] = None,
    as_json: opt.AsJson = False,
    server: opt.Server = None,
) -> None:
    """Record a person's own decision on a proposal. It holds for every debate of the same text.

    \b
    Examples:
      counterpoint decide d3f9 revise --note "No stock plan."
      counterpoint decide --from today/results.csv --by Lan
    """
    from .backend import open_store

    if sheet and not (debate_id or condition):
        return _import_sheet(sheet, note, by, as_json, server)
    if sheet or not (debate_id and verdict):
        raise InputError("Give either an ID and a VERDICT, or --from results.csv.")
    with open_store(server) as store:
        record = store.decide(debate_id, verdict, note=note, by=by or None, conditions=condition or ())
        _warn_of_later_debates(store, [record])
    return print_json(record) if as_json else _print_decided(record)


def _import_sheet(sheet: Path, note: str | None, by: str | None, as_json: bool, server: str | None) -> None:
    from .backend import open_store
    from .verdict_sheet import read_sheet

    with open_store(server) as store:
        reading = read_sheet(store, sheet, note=note, by=by)
        records = [store.decide(d.debate_id, d.verdict, note=d.note, by=d.by, seen=d.seen) for d in reading.new]
        _warn_of_later_debates(store, records)
    for left in reading.overtaken:
        say(
            f"{left.debate_id}: the sheet's {left.verdict} was recorded before and has been changed since, so it was "
            f"passed over. To go back to it: counterpoint decide {left.debate_id} {left.verdict}{server_flag(server)}",
            "yellow",
        )
    if unsigned := sum(not decision.by for decision in reading.new):
        say(f"Recorded without a name: {unsigned}. To sign decisions, fill in human_by or add --by NAME.", "yellow")
    if as_json:
        print_json(records)
    elif records:
        for record in records:
            _print_decided(record)
        say("Run the batch again to show these in its reports. They come from the store.")
    else:
        print_line("No new verdicts in the human_verdict column.")


def _warn_of_later_debates(store: "DebateStore", decided: list[dict[str, Any]]) -> None:
    for entry in (store.entry(record["id"]) for record in decided):
        if entry.replaced_by and store.entry(entry.replaced_by).is_reopened:
            say(f"{entry.id}: debate {entry.replaced_by} contradicts this. Read it, and decide on that one.", "yellow")


def _print_decided(decided: dict[str, Any]) -> None:
    from ...debate.record import Record

    record = Record.model_validate(decided)
    last = record.human_decisions[-1]
    signed = f" by {last.by}" if last.by else ""
    print_line(
        f"{record.id}: recorded {last.verdict}{signed} (the arbitrator: {record.answer}). {record.subject.title}"
    )
