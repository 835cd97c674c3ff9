"""`counterpoint list`, `show` and `delete`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from . import options as opt
from .output import check_reports, out, print_json, print_line, print_record, say, server_flag, warn_unused

if TYPE_CHECKING:
    from ...runs.protocols import Entry

DebateId = Annotated[str, Argument(metavar="ID", help="A debate's id, or the start of it.")]


def list_debates(
    pending: Annotated[bool, Option("--pending", help="Only those that wait for a person.")] = False,
    as_json: opt.AsJson = False,
    server: opt.Server = None,
) -> None:
    """List past debates, newest first.

    \b
    Example:
      counterpoint list --pending
    """
    from .backend import open_store

    with open_store(server) as store:
        entries = store.list(pending=pending)
    if as_json:
        return print_json(entries)
    if not entries:
        first_step = f"No debates yet. Try: counterpoint review FILE{server_flag(server)}"
        say("Nothing waits for a person." if pending else first_step)
    for entry in entries:
        columns = f"{entry.id}  {_time(entry.created_at)}  {_status(entry):<11}  {entry.final_verdict or '-':<24}"
        earlier = f"  (revises {entry.revises})" if entry.revises else ""
        print_line(f"{columns}  {entry.title[:60]}{earlier}{_person(entry)}")
    return None


def _time(moment: str) -> str:
    return f"{moment[:16].replace('T', ' ')}Z"


def _status(entry: "Entry") -> str:
    """The stored `decided` would read as if a person had decided."""
    return "finished" if entry.status == "decided" else entry.status


def _person(entry: "Entry") -> str:
    if entry.pending:
        return (
            f"  (needs a person again: it contradicts their {entry.human_verdict})"
            if entry.is_reopened
            else "  (needs a person)"
        )
    if not entry.human_verdict:
        return f"  (replaced by {entry.replaced_by})" if entry.replaced_by else ""
    who, when = entry.decided_by and f" by {entry.decided_by}", entry.decided_at and f", {_time(entry.decided_at)}"
    why = entry.decided_note and f": {' '.join(entry.decided_note.split())}"
    own = f"  (the debate: {entry.verdict})" if entry.verdict not in (None, entry.human_verdict) else ""
    return f"  (a person: {''.join(filter(None, [entry.human_verdict, who, when, why]))}){own}"


def show(
    debate_id: DebateId,
    trace: Annotated[
        bool, Option("--trace", help="The timeline of calls, also of a failed or running debate.")
    ] = False,
    transcript: Annotated[bool, Option("--transcript", help="Every turn and ruling, before the decision.")] = False,
    as_json: opt.AsJson = False,
    html: opt.Html = None,
    markdown: opt.Markdown = None,
    server: opt.Server = None,
) -> None:
    """Show one debate.

    \b
    Examples:
      counterpoint show d3f9 --transcript
      counterpoint show d3f9 --html report.html
    """
    from ...debate.record import Record
    from ...reports.terminal import transcript_view
    from ...reports.trace import trace_view
    from .backend import open_store

    if trace:
        warn_unused("with --trace", transcript=transcript, html=html, markdown=markdown)
    else:
        check_reports(html, markdown, as_json=as_json)
        if as_json or opt.STREAM in (html, markdown):
            warn_unused("here: the record and the reports have every turn already", transcript=transcript)
            transcript = False
    with open_store(server, holding=debate_id) as store:
        entry = store.entry(debate_id)
        if trace:
            timeline = store.trace(entry.id)
            if as_json:
                print_json({**entry.model_dump(include={"id", "status", "error"}), **dict(timeline)})
            else:
                print_line(f"{entry.id}: {_status(entry)}. {entry.error or ''}".strip())
                out.print(trace_view(timeline))
        else:
            record = store.get(entry.id)
            if transcript:
                out.print(transcript_view(Record.model_validate(record)))
            print_record(record, as_json, html, markdown, server)


def delete(
    debate_ids: Annotated[list[str], Argument(metavar="ID", help="The debates to delete.")],
    server: opt.Server = None,
) -> None:
    """Delete debates from the store. A person's decision goes only with the last debate of its proposal.

    \b
    Example:
      counterpoint delete d3f9 d81c
    """
    from .backend import open_store

    with open_store(server, holding=debate_ids[0]) as store:
        whole_ids = dict.fromkeys(store.entry(given).id for given in debate_ids)
        store.delete(*whole_ids)
    for debate_id in whole_ids:
        print_line(f"Deleted {debate_id}.")
