"""What the store keeps for a proposal and not for one debate of it: people's decisions, versions and columns.

Every function works inside its caller's transaction.
"""

import json
from sqlite3 import Connection

from ..debate.human import after_decisions, contradicts, reopening
from ..debate.record import APPROVALS, REFUSALS, HumanDecision, Record
from ..debate.verdict_words import without_accents
from .protocols import Origin
from .records import read_record, readable_record


def proposal_of(connection: Connection, debate_id: str) -> str | None:
    found = connection.execute("SELECT proposal FROM debates WHERE id = ?", (debate_id,)).fetchone()
    return found and found[0]


def records_of(connection: Connection, proposal: str | None) -> list[Record]:
    """The proposal's readable records, oldest first."""
    debates = connection.execute("SELECT id FROM debates WHERE proposal = ? ORDER BY rowid", (proposal,)).fetchall()
    return [record for (debate_id,) in debates if (record := readable_record(connection, debate_id))]


def decisions_on(connection: Connection, proposal: str | None) -> list[HumanDecision]:
    """People's decisions, oldest first."""
    query = "SELECT verdict, note, by, at, saw FROM decisions WHERE proposal = ? ORDER BY id"
    rows = connection.execute(query, (proposal,))
    return [HumanDecision(verdict=verdict, note=note, by=by, at=at, saw=saw) for verdict, note, by, at, saw in rows]


def whole_record(connection: Connection, debate_id: str) -> Record | None:
    """A finished debate's record, with every decision that people have made on its proposal."""
    if record := read_record(connection, debate_id):
        record.human_decisions = decisions_on(connection, proposal_of(connection, debate_id))
        record.waiting = record.waiting and (record.is_reopened or not record.human_decisions)
    return record


def add_decision(connection: Connection, proposal: str | None, decision: HumanDecision) -> None:
    row = (proposal, decision.verdict, decision.note, decision.by, decision.at, decision.saw)
    connection.execute("INSERT INTO decisions (proposal, verdict, note, by, at, saw) VALUES (?, ?, ?, ?, ?, ?)", row)
    connection.execute("UPDATE debates SET status = 'decided' WHERE proposal = ? AND status = 'waiting'", (proposal,))


def standing_debate(connection: Connection, proposal: str | None) -> str | None:
    """The id of the debate that the queue shows for the proposal."""
    found = connection.execute("SELECT debate FROM proposals WHERE id = ?", (proposal,)).fetchone()
    return found and found[0]


def reopen_if_contradicted(connection: Connection, unseen: Record) -> None:
    """Send the last word back to a person, if this debate, which they did not decide on, contradicts it."""
    decisions = decisions_on(connection, proposal_of(connection, unseen.id))
    if contradicts(unseen.decision.verdict, decisions):
        save(connection, after_decisions(unseen, decisions))


def weighed(connection: Connection, record: Record) -> Record:
    """The record of a debate that has just ended, weighed against what people had decided by then."""
    subject = record.subject
    if decisions := decisions_on(connection, subject.proposal_id):
        return after_decisions(record, decisions)
    # An earlier release knew a proposal by its words alone. Whether its pictures were these, only a person can tell.
    by_words = subject.model_copy(update={"provenance": subject.provenance.model_copy(update={"unread_digests": []})})
    for last in decisions_on(connection, by_words.proposal_id)[-1:]:
        if last.verdict in REFUSALS and record.answer in APPROVALS:
            warning = (
                f"{last.by or 'A person'} decided {last.verdict} on the same words, perhaps with other files: see "
                f"debate {standing_debate(connection, by_words.proposal_id)}."
            )
            changes = {"decision": reopening(record.decision), "warnings": [*record.warnings, warning]}
            return record.model_copy(update=changes)
    return record


def save(connection: Connection, record: Record, origin: Origin | None = None) -> None:
    """Write a finished debate's record, and all that the lists show of it. This is the one place that does."""
    stored = record.model_copy(update={"human_decisions": []}).model_dump_json()  # They are the proposal's.
    status = "waiting" if record.waiting else "decided"
    query = "UPDATE debates SET status = ?, verdict = ?, needs_human = ?, reopens = ?, record = ? WHERE id = ?"
    connection.execute(query, (status, record.answer, record.decision.needs_human, record.reopens, stored, record.id))
    proposal = proposal_of(connection, record.id)
    # A debate that sent a person's decision back stays in the queue until a person has answered it.
    reopened = "SELECT 1 FROM debates WHERE proposal = ? AND reopens = ? AND reopens > 0"
    is_held = connection.execute(reopened, (proposal, len(decisions_on(connection, proposal)))).fetchone()
    if record.is_reopened or not is_held:
        _make_current(connection, proposal, record, origin)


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


def _make_current(connection: Connection, proposal: str | None, record: Record, origin: Origin | None = None) -> None:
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
    if standing_debate(connection, proposal) == debate_id:
        if others := records_of(connection, proposal):
            _make_current(connection, proposal, max(reversed(others), key=lambda record: record.reopens))
        else:
            relink = "UPDATE proposals SET revises = (SELECT revises FROM proposals WHERE id = :id) WHERE revises = :id"
            connection.execute(relink, {"id": proposal})
            connection.execute("DELETE FROM proposals WHERE id = ?", (proposal,))
            connection.execute("DELETE FROM texts WHERE proposal = ?", (proposal,))
    if not connection.execute("SELECT 1 FROM debates WHERE proposal = ?", (proposal,)).fetchone():
        connection.execute("DELETE FROM decisions WHERE proposal = ?", (proposal,))
