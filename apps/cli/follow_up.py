"""`counterpoint recheck` and `counterpoint ask`."""

from typing import Annotated

from typer import Argument, Option

from . import options as opt
from .output import print_json, print_line, say


@opt.with_settings
def recheck(
    *,
    settings: opt.Given,
    debate: Annotated[bool, Option("--debate", help="Debate those proposals again.")] = False,
    as_json: opt.AsJson = False,
) -> None:
    """List the approvals whose evidence has changed.

    Without --debate, it calls no model.

    \b
    Example:
      counterpoint recheck --library handbook/
    """
    from ...debate.record import Record
    from ...models.loop import wait_for
    from ...runs.recheck import changed_approvals, input_again, send_back_if_lost
    from ...runs.runner import LocalRunner
    from ...runs.store import Store

    with Store() as store:
        changes, elsewhere = changed_approvals(store, settings)
        for line in elsewhere:
            say(line, "yellow")
        listed = [change.model_dump() for change in changes]
        runner = LocalRunner(store, settings) if debate and changes else None
        for change, entry in zip(changes, listed, strict=True):
            lines = [f"{change.id}: {change.title}"]
            for one in change.passages:
                lines.append(f"  {', '.join(filter(None, [one.file, one.heading]))}")
                lines += [f"    was: {one.old}", f"    now: {one.new}" if one.new else "    It has gone."]
            if runner:
                record = Record.model_validate(
                    send_back_if_lost(store, change.id, wait_for(runner.run(input_again(store, change.id))))
                )
                entry["debated_again"] = {"id": record.id, "verdict": record.answer, "needs_human": record.pending}
                lines.append(
                    f"  Debated again as {record.id}: {record.answer}{', and it needs a person' * record.pending}."
                )
            for line in [] if as_json else lines:
                print_line(line)
    if as_json:
        print_json(listed)
    elif not changes:
        print_line("No live approval cites a passage that has changed in this library.")
    elif not debate:
        say("Add --debate to debate these again.")


@opt.with_settings
def ask(
    debate_id: Annotated[str, Argument(metavar="ID", help="A finished debate.")],
    question: Annotated[str | None, Argument(metavar="QUESTION", help="Leave it out to see the earlier ones.")] = None,
    *,
    settings: opt.Given,
    as_json: opt.AsJson = False,
) -> None:
    """Ask about a report. The answer cites the record and the library, is kept, and changes no decision.

    \b
    Example:
      counterpoint ask d3f9 "What if only two pallets?"
    """
    from ...runs.questions import ask_about, questions_on
    from ...runs.store import Store, current_user

    with Store() as store:
        asked = None if question is None else ask_about(store, debate_id, question, settings, by=current_user())
        answered = [asked] if asked else questions_on(store, debate_id)
    if as_json:
        return print_json(asked or answered)
    for one in answered:
        print_line(one.answer if asked else f"{one.question} {one.answer}")
        for passage in one.passages:
            print_line(f"  {passage.file or passage.source}: {' '.join(passage.text.split())}")
    return None
