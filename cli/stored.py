"""`counterpoint list`, `show` and `delete`."""

from typing import Annotated

from typer import Argument, Option

from . import options as opt

DebateId = Annotated[str, Argument(metavar="ID", help="A debate's id, or the start of it.")]


def list_debates(
    pending: Annotated[bool, Option("--pending", help="Only those that wait for a person.")] = False,
    as_json: opt.AsJson = False,
    server: opt.Server = None,
) -> None:
    """List past debates, newest first."""
    from .backend import backend
    from .output import print_json, print_line, say

    with backend(server).store() as store:
        entries = store.list(pending=pending)
    if as_json:
        return print_json(entries)
    if not entries:
        say("Nothing waits for a person." if pending else "No debates yet. Try: counterpoint review FILE")
    for entry in entries:
        person = f"  (a person: {entry.human_verdict})" if entry.human_verdict else "  (needs a person)" * entry.pending
        when = entry.created_at[:16].replace("T", " ")
        print_line(f"{entry.id}  {when}Z  {entry.status:<11}  {entry.verdict or '-':<24}  {entry.title[:60]}{person}")
    return None


def show(
    debate_id: DebateId,
    trace: Annotated[
        bool, Option("--trace", help="The timeline of calls, also of a failed or running debate.")
    ] = False,
    transcript: Annotated[bool, Option("--transcript", help="Every turn, ruling and score, before the decision.")] = False,
    as_json: opt.AsJson = False,
    html: opt.Html = None,
    markdown: opt.Markdown = None,
    server: opt.Server = None,
) -> None:
    """Show one debate."""
    from ..debate.record import Record
    from ..reports.terminal import transcript_view
    from ..reports.trace import trace_view
    from .backend import backend
    from .output import out, print_json, print_line, print_record

    with backend(server).store() as store:
        entry = store.entry(debate_id)
        if trace:
            timeline = store.trace(entry.id)
            if as_json:
                print_json({**entry.model_dump(include={"id", "status", "error"}), **dict(timeline)})
            else:
                print_line(f"{entry.id}: {entry.status}. {entry.error or ''}".strip())
                out.print(trace_view(timeline))
        else:
            record = store.get(entry.id)
            if transcript and not as_json:
                out.print(transcript_view(Record.model_validate(record)))
            print_record(record, as_json, html, markdown)


def delete(
    debate_ids: Annotated[list[str], Argument(metavar="ID...", help="The debates to delete.")],
    server: opt.Server = None,
) -> None:
    """Delete debates from the store."""
    from .backend import backend
    from .output import print_line

    with backend(server).store() as store:
        for debate_id in dict.fromkeys([store.entry(given).id for given in debate_ids]):
            store.delete(debate_id)
            print_line(f"Deleted {debate_id}.")
