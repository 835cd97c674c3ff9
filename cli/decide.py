"""`counterpoint decide`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..debate.errors import InputError
from . import options as opt


def decide(
    debate_id: Annotated[str | None, Argument(metavar="[ID]", help="A paused or finished debate.")] = None,
    verdict: Annotated[
        str | None, Argument(help="APPROVED, APPROVED_WITH_CONDITIONS, NEEDS_REVISION or REJECTED.")
    ] = None,
    note: Annotated[str | None, Option(help="Your reason.")] = None,
    by: Annotated[str | None, Option(help="Who decided. Default: your login name.")] = None,
    sheet: Annotated[
        Path | None, Option("--from", metavar="FILE", help="A results.csv with human_verdict filled in.")
    ] = None,
    as_json: opt.AsJson = False,
    server: opt.Server = None,
) -> None:
    """Record a person's own decision, beside the arbitrator's."""
    from ..runs.verdict_sheet import SheetDecision, new_decisions
    from .backend import backend
    from .output import print_json, print_line, say

    with backend(server).store() as store:
        if sheet and not debate_id:
            decisions = new_decisions(store, sheet)
        elif debate_id and verdict and not sheet:
            decisions = [SheetDecision(debate_id, verdict, note)]
        else:
            raise InputError("Give either an ID and a VERDICT, or --from results.csv.")
        records = [store.decide(one.debate_id, one.verdict, note=one.note or note, by=by) for one in decisions]
    if as_json:
        return print_json(records if sheet else records[0])
    for record in records:
        theirs = record["decision"]["verdict"] or record["scorecard"]["outcome"]
        ours, title = record["human_decisions"][-1]["verdict"], record["subject"]["title"]
        print_line(f"{record['id']}: recorded {ours} (the arbitrator: {theirs}). {title}")
    if not records:
        return print_line("No new verdicts in the human_verdict column.")
    return say("Run the batch again to show these in its reports. They come from the store.") if sheet else None
