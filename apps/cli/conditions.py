"""`counterpoint conditions`."""

from typing import Annotated

from typer import Argument, Option

from ...debate.errors import InputError
from . import options as opt
from .output import print_json, print_line, say


def conditions(
    number: Annotated[int | None, Argument(metavar="NUMBER", help="The condition to show or change.")] = None,
    status: Annotated[str | None, Argument(metavar="STATUS", help="met, waived, or open to undo either.")] = None,
    proof: Annotated[str | None, Option(metavar="TEXT", help="What shows that it is met, or why it is waived.")] = None,
    by: Annotated[str | None, Option(metavar="NAME", help="Who says so. Default: your login name.")] = None,
    owner: Annotated[str | None, Option(metavar="NAME", help="Who is to see to it.")] = None,
    due: Annotated[str | None, Option(metavar="DATE", help="Its last day, such as 2027-03-04.")] = None,
    closed: Annotated[bool, Option("--all", help="List those that are met or waived too.")] = False,
    as_json: opt.AsJson = False,
) -> None:
    """List the open conditions, or close one. The approval stands.

    \b
    Examples:
      counterpoint conditions 12 --owner Lan --due 2027-03-04
      counterpoint conditions 12 met --proof "The landlord's letter of 2 March."
    """
    from ...runs import conditions as tracked
    from ...runs.store import Store, current_user

    if status not in (None, "met", "waived", "open") or (not status and (proof or by)):
        raise InputError("After the condition's number, say met, waived or open.")
    if number is None and (owner, due) != (None, None):
        raise InputError("Give the condition's number. `counterpoint conditions` lists them.")
    with Store() as store:
        if number is not None:
            tracked.assign(store, number, owner=owner, due=due)
            if status:
                tracked.mark(store, number, status, by=by or current_user(), proof=proof)
        which = "all" if closed else "open"
        found = tracked.conditions(store, None, which) if number is None else [tracked.condition(store, number)]
    if as_json:
        return print_json(found)
    for one in found:
        signed = " ".join(filter(None, [one.status, one.by and f"by {one.by}", one.at])) if one.at else ""
        facts = [one.title[:60], one.owner, one.due and f"due {one.due}", signed, one.proof]
        state = "overdue" if one.overdue else one.status
        print_line(f"{one.id:>4}  {state:<7}  {one.debate_id}  {one.text}  ({'; '.join(filter(None, facts))})")
    return None if found else say("No condition is open.")
