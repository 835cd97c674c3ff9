"""The store's lists: every debate, and the queue of proposals. Neither reads a record."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, Literal

from ..debate.errors import InputError
from ..debate.record import REFUSALS, ReasonCode
from .proposals import earlier_versions
from .protocols import Entry
from .search import patterns

Order = Literal["attention", "date", "title", "verdict", "confidence"]

_LAST_DECISION = "LEFT JOIN decisions h ON h.id = (SELECT max(id) FROM decisions WHERE proposal = d.proposal)"
_REOPENED = "(d.reopens > 0 AND d.reopens = (SELECT count(*) FROM decisions WHERE proposal = d.proposal))"
_ENTRY = {
    **{name: f"d.{name}" for name in ("id", "status", "title", "created_at", "verdict", "needs_human", "error")},
    "human_verdict": "h.verdict",
    "decided_by": "h.by",
    "decided_at": "h.at",
    "decided_note": "h.note",
    "handed_in_by": "(SELECT name FROM authors WHERE proposal = d.proposal)",
    "is_reopened": _REOPENED,
    "revises": "(SELECT debate FROM proposals WHERE id = p.revises)",
    "replaced_by": """CASE WHEN d.verdict NOT NULL
        THEN coalesce((SELECT debate FROM proposals WHERE revises = p.id), nullif(p.debate, d.id)) END""",
}
# `Entry.final_verdict` and `Entry.pending`, for sorting and counting.
_FINAL_VERDICT = f"iif({_REOPENED} AND d.verdict IN {REFUSALS}, d.verdict, coalesce(h.verdict, d.verdict))"
_PENDING = f"({_REOPENED} OR h.id IS NULL AND (d.status = 'waiting' OR d.needs_human))"
_SORT_KEYS: dict[Order, str] = {
    "attention": f"NOT {_PENDING}",
    "date": "d.created_at",
    "title": "alphabetical(d.title)",
    "verdict": _FINAL_VERDICT,  # The four verdicts are in the alphabet's order, from the mildest.
    "confidence": "p.confidence",
}
_HANDED_IN_BY = """
    WITH RECURSIVE line (id) AS (
        SELECT proposal FROM authors WHERE name IN (SELECT value FROM json_each(?))
        UNION SELECT later.id FROM proposals later JOIN line ON later.revises = line.id
    ) SELECT id FROM line
"""
_NOTE = f"SELECT 1 FROM notes WHERE proposal = p.id AND standing = {_FINAL_VERDICT} || ' ' || coalesce(h.at, '')"
_MOST_WORDS = 50


class QueueRow(Entry):
    """A proposal, as its latest finished debate left it."""

    headline: str
    """The decision's headline, or its summary if it has none."""
    confidence: int
    """The decision's confidence."""
    reasons: list[ReasonCode]
    """Why the debate asked for a person."""
    language: str | None
    """The debate's language."""
    version: int
    """Counted from 1, through the versions that it revises."""
    source_id: str | None
    """Its id in the file that it came from."""
    columns: dict[str, str]
    """Its row's own cells, by header."""


@dataclass(frozen=True)
class QueuePage:
    rows: list[QueueRow]
    """The rows that were asked for."""
    total: int
    """How many rows pass every filter."""
    pending: int
    """Of those that match the text and the dates, how many wait for a person."""
    counts: dict[str, int]
    """Of those that match the text and the dates, how many have each final verdict."""


@dataclass(frozen=True)
class QueueQuery:
    text: str = ""
    """Words that must all occur, in any order, in the text, the headline, the cells or people's reasons. Or an id."""
    authors: Sequence[str] = ()
    """Only those of which one of these people handed in a version."""
    source_ids: Sequence[str] = ()
    """Only those with one of these ids in their files."""
    unanswered: bool = False
    """Only those with no released note that tells of their decision as it stands."""
    verdict: str | None = None
    """Only this final verdict: a person's, or else the arbitrator's."""
    pending: bool | None = None
    """Only those that wait for a person, or only those that do not."""
    since: str | None = None
    """Only debates begun at or after this time, as ISO 8601 in UTC."""
    until: str | None = None
    """Only debates begun before this time."""
    sort: Order = "attention"
    """`attention` puts those that wait for a person first. Ties go newest first."""
    descending: bool = False
    limit: int = 50
    offset: int = 0


def entries(connection: Connection, where: str, values: Sequence[str | None] = ()) -> list[tuple[str, Entry]]:
    """The debates `d` that meet an SQL condition, newest first, each with its fingerprint."""
    query = f"""
        SELECT d.fingerprint, {", ".join(_ENTRY.values())} FROM debates d INDEXED BY debates_listed
        LEFT JOIN proposals p ON p.id = d.proposal {_LAST_DECISION}
        WHERE {where} ORDER BY d.rowid DESC
    """
    rows = connection.execute(query, values)
    return [(fingerprint, Entry(**dict(zip(_ENTRY, row, strict=True)))) for fingerprint, *row in rows]


def queue_row(connection: Connection, proposal: str | None) -> QueueRow | None:
    """The proposal's row, or None if no debate of it has finished."""
    query = "SELECT debate, headline, confidence, reasons, language, source_id, columns FROM proposals WHERE id = ?"
    if not (found := connection.execute(query, (proposal,)).fetchone()):
        return None
    debate, headline, confidence, reasons, language, source_id, columns = found
    [(_, entry)] = entries(connection, "d.id = ?", [debate])
    return QueueRow(
        **entry.model_dump(),
        headline=headline,
        confidence=confidence,
        reasons=json.loads(reasons),
        language=language,
        version=len(earlier_versions(connection, proposal)),
        source_id=source_id,
        columns=json.loads(columns),
    )


def queue_page(connection: Connection, asked: QueueQuery) -> QueuePage:
    if asked.sort not in _SORT_KEYS or min(asked.limit, asked.offset) < 0:
        raise InputError(f"Sort by one of: {', '.join(_SORT_KEYS)}. The limit and the offset start at 0.")
    conditions = ["NOT EXISTS (SELECT 1 FROM proposals later WHERE later.revises = p.id)"]
    values: list[Any] = []
    if words := patterns(asked.text)[:_MOST_WORDS]:
        has_words = " AND ".join("instr(words, ?)" for _ in words)
        conditions.append(f"(d.id = ? OR p.id IN (SELECT proposal FROM texts WHERE {has_words}))")
        values += [asked.text.strip(), *words]
    for condition, value in (
        ("d.created_at >= ?", asked.since),
        ("d.created_at < ?", asked.until),
        (f"p.id IN ({_HANDED_IN_BY})", asked.authors and json.dumps(asked.authors)),
        ("p.source_id IN (SELECT value FROM json_each(?))", asked.source_ids and json.dumps(asked.source_ids)),
    ):
        if value:
            conditions.append(condition)
            values.append(value)
    if asked.unanswered:
        conditions.append(f"NOT EXISTS ({_NOTE})")
    direction = "DESC" if asked.descending else "ASC"
    query = f"""
        SELECT p.id, {_FINAL_VERDICT}, {_PENDING} FROM proposals p
        CROSS JOIN debates d INDEXED BY debates_listed ON d.id = p.debate {_LAST_DECISION}
        WHERE {" AND ".join(conditions)}
        ORDER BY {_SORT_KEYS[asked.sort]} {direction}, d.rowid {direction if asked.sort == "date" else "DESC"}
    """
    matches = connection.execute(query, values).fetchall()
    chosen = [
        proposal
        for proposal, verdict, pending in matches
        if asked.verdict in (None, verdict) and asked.pending in (None, bool(pending))
    ]
    rows = (queue_row(connection, proposal) for proposal in chosen[asked.offset : asked.offset + asked.limit])
    return QueuePage(
        rows=[row for row in rows if row],
        total=len(chosen),
        pending=sum(pending for _, _, pending in matches),
        counts=dict(Counter(verdict for _, verdict, _ in matches)),
    )
