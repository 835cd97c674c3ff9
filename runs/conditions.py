"""The conditions of approvals. Each is open until a decider marks it met or waives it."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from ..debate.errors import InputError
from ..debate.human import now
from . import listing
from .store import Store

ConditionStatus = Literal["open", "met", "waived"]
Which = Literal["open", "overdue", "all"]

_COLUMNS = ("id", "text", "status", "owner", "due", "by", "at", "proof")


class Condition(BaseModel):
    id: int
    """Its number in the store."""
    text: str
    """What must be obtained or confirmed."""
    status: ConditionStatus
    """`open` until a decider says otherwise."""
    owner: str | None
    """Who is to see to it."""
    due: str | None
    """Its last day, as ISO 8601."""
    by: str | None
    """Who gave it its status."""
    at: str | None
    """When, as ISO 8601."""
    proof: str | None
    """What shows that it is met, or why it was waived."""
    proofs_received: int
    """How many proofs have been sent in at the desk, for any of its approval's conditions."""
    overdue: bool
    """It is open, and its last day has passed."""
    debate_id: str
    """The approval that depends on it."""
    title: str
    """That proposal's title."""


def conditions(store: Store, debate_id: str | None = None, which: Which = "open") -> list[Condition]:
    """The conditions of every approval that stands, or of one, soonest due first."""
    is_overdue = f"status = 'open' AND due < '{date.today()}'"
    wanted = {"open": "status = 'open'", "overdue": is_overdue, "all": "1"}[which]
    values = [store.entry(debate_id).id] if debate_id else []
    chosen = f"conditions c JOIN proposals p ON p.id = c.proposal WHERE {wanted} {'AND debate = ?' if values else ''}"
    query = f"""
        SELECT debate, coalesce({is_overdue}, 0), {", ".join(f"c.{name}" for name in _COLUMNS)},
            (SELECT count(*) FROM proofs WHERE proposal = p.id)
        FROM {chosen} ORDER BY due IS NULL, due, c.id
    """
    with store.database.reading() as connection:
        entries = listing.entries(connection, f"d.id IN (SELECT debate FROM {chosen})", values)
        rows = connection.execute(query, values).fetchall()
    titles = {
        entry.id: entry.title
        for _, entry in entries
        if entry.final_verdict == "APPROVED_WITH_CONDITIONS" and not (entry.pending or entry.replaced_by)
    }
    fields = ("debate_id", "overdue", *_COLUMNS, "proofs_received")
    return [Condition(**dict(zip(fields, row, strict=True)), title=titles[row[0]]) for row in rows if row[0] in titles]


def condition(store: Store, number: int) -> Condition:
    if found := next((one for one in conditions(store, which="all") if one.id == number), None):
        return found
    raise InputError(f"No approval that stands has a condition {number}. `counterpoint conditions` lists them.")


def mark(store: Store, number: int, status: ConditionStatus, *, by: str | None, proof: str | None = None) -> None:
    """Close a condition, or open it again. The approval stands. Nobody's mark is replaced without opening it first."""
    condition(store, number)
    query = "UPDATE conditions SET status = ?, by = ?, at = ?, proof = ? WHERE id = ? AND (status = 'open') != ?"
    with store.database.writing() as connection:
        is_changed = connection.execute(query, (status, by, now(), proof or None, number, status == "open")).rowcount
    if not is_changed:
        raise InputError(f"Condition {number} is {condition(store, number).status} already, so nothing was recorded.")


def assign(store: Store, number: int, *, owner: str | None = None, due: str | None = None) -> None:
    """Give a condition an owner or a last day. None leaves one as it is, and an empty text removes it."""
    condition(store, number)
    try:
        due = due and str(date.fromisoformat(due))
    except ValueError:
        raise InputError(f"The date {due!r} is unclear. Write it as year, month and day: 2027-03-04.") from None
    query = """
        UPDATE conditions SET owner = nullif(coalesce(?, owner), ''), due = nullif(coalesce(?, due), '') WHERE id = ?
    """
    with store.database.writing() as connection:
        connection.execute(query, (owner, due, number))
