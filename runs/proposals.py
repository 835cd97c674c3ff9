"""What the store keeps for a proposal and not for one debate of it: people's decisions, versions and columns.

Every function works inside its caller's transaction.
"""

import hashlib
import json
import unicodedata
from sqlite3 import Connection

from ..debate.record import HumanDecision, Record, Subject
from ..debate.verdict_words import without_accents
from .protocols import Origin, UnreadableRecord
from .records import read_record


def proposal_id(subject: Subject, origin: Origin | None = None) -> str:
    """The same for every debate of one text, whatever its spacing. An author's reply makes a new version."""
    text = (origin and origin.whole_text) or subject.text
    parts = [unicodedata.normalize("NFC", part).split() for part in (subject.job, text, subject.reply or "")]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def proposal_of(connection: Connection, debate_id: str) -> str | None:
    found = connection.execute("SELECT proposal FROM debates WHERE id = ?", (debate_id,)).fetchone()
    return found and found[0]


def decisions_on(connection: Connection, proposal: str | None) -> list[HumanDecision]:
    """People's decisions, oldest first."""
    rows = connection.execute("SELECT verdict, note, by, at FROM decisions WHERE proposal = ? ORDER BY id", (proposal,))
    return [HumanDecision(verdict=verdict, note=note, by=by, at=at) for verdict, note, by, at in rows]


def add_decision(connection: Connection, proposal: str | None, decision: HumanDecision) -> None:
    row = (proposal, decision.verdict, decision.note, decision.by, decision.at)
    connection.execute("INSERT INTO decisions (proposal, verdict, note, by, at) VALUES (?, ?, ?, ?, ?)", row)
    connection.execute("UPDATE debates SET status = 'decided' WHERE proposal = ? AND status = 'waiting'", (proposal,))


def earlier_versions(connection: Connection, proposal: str | None) -> list[str]:
    """The proposal and the versions before it, newest first."""
    query = """
        WITH RECURSIVE earlier (id) AS (SELECT ? UNION SELECT revises FROM proposals JOIN earlier USING (id))
        SELECT id FROM earlier WHERE id NOT NULL
    """
    return [version for (version,) in connection.execute(query, (proposal,))]


def all_versions(connection: Connection, proposal: str | None) -> list[str]:
    """The proposal with its earlier and later versions, each after the one that it revises."""
    query = """
        WITH RECURSIVE later (id) AS (SELECT ? UNION SELECT p.id FROM proposals p JOIN later ON p.revises = later.id)
        SELECT id FROM later
    """
    first = earlier_versions(connection, proposal)[-1:]
    return [version for root in first for (version,) in connection.execute(query, (root,))]


def make_current(connection: Connection, proposal: str, record: Record, origin: Origin | None = None) -> None:
    """Let this finished debate stand for its proposal. With no `origin`, the columns stay or are inherited."""
    known = "SELECT revises, source_id, columns FROM proposals WHERE id = ?"
    revises, source_id, columns = connection.execute(known, (proposal,)).fetchone() or (None, None, "{}")
    earlier = record.revision and proposal_of(connection, record.revision.of)
    # A text that goes back to an earlier version's must not close the chain into a loop.
    if earlier and proposal not in earlier_versions(connection, earlier):
        revises = earlier
        if columns == "{}" and (inherited := connection.execute(known, (earlier,)).fetchone()):
            _, source_id, columns = inherited
    if origin and (origin.columns or columns == "{}"):
        source_id, columns = origin.source_id, json.dumps(origin.columns, ensure_ascii=False)
    subject, decision = record.subject, record.decision
    headline = decision.headline or decision.summary
    reasons = json.dumps([reason.code for reason in decision.needs_human_reasons])
    shown = (subject.job, decision.confidence, subject.language, reasons, headline, source_id, columns)
    connection.execute(
        "INSERT OR REPLACE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (proposal, record.id, revises, *shown)
    )
    words = without_accents(
        "\n".join([subject.text, headline, record.id, source_id or "", *json.loads(columns).values()])
    )
    connection.execute("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", (proposal, words, subject.text))


def after_deletion(connection: Connection, proposal: str | None, debate_id: str) -> None:
    """Let another debate stand for the proposal. With its last debate, all that is kept of the proposal goes."""
    others = connection.execute(
        "SELECT id, record FROM debates WHERE proposal = ? ORDER BY rowid DESC", (proposal,)
    ).fetchall()
    if not connection.execute("SELECT 1 FROM proposals WHERE id = ? AND debate != ?", (proposal, debate_id)).fetchone():
        readable = (record for other, stored in others if (record := _readable(other, stored)))
        if proposal and (record := next(readable, None)):
            make_current(connection, proposal, record)
        else:
            relink = "UPDATE proposals SET revises = (SELECT revises FROM proposals WHERE id = :id) WHERE revises = :id"
            connection.execute(relink, {"id": proposal})
            connection.execute("DELETE FROM proposals WHERE id = ?", (proposal,))
            connection.execute("DELETE FROM texts WHERE proposal = ?", (proposal,))
    if not others:
        connection.execute("DELETE FROM decisions WHERE proposal = ?", (proposal,))


def add_missing(connection: Connection) -> None:
    """Take in the debates that were stored before there were proposals, with the decisions in their records."""
    decisions: list[tuple[str, HumanDecision]] = []
    for (debate_id,) in connection.execute("SELECT id FROM debates WHERE proposal IS NULL ORDER BY rowid").fetchall():
        (stored,) = connection.execute("SELECT record FROM debates WHERE id = ?", (debate_id,)).fetchone()
        record = _readable(debate_id, stored)
        proposal = proposal_id(record.subject) if record else debate_id
        connection.execute("UPDATE debates SET proposal = ? WHERE id = ?", (proposal, debate_id))
        if record:
            make_current(connection, proposal, record)
            decisions += [(proposal, decision) for decision in record.human_decisions]
    for proposal, decision in sorted(decisions, key=lambda found: found[1].at):
        add_decision(connection, proposal, decision)


def _readable(debate_id: str, stored: str | None) -> Record | None:
    try:
        return read_record(debate_id, stored) if stored else None
    except UnreadableRecord:
        return None
