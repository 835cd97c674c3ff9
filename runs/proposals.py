"""What the store keeps for a proposal and not for one debate of it: people's decisions, versions and columns.

Every function works inside its caller's transaction.
"""

import json
import re
from sqlite3 import Connection

from ..debate.human import after_decisions, contradicts, reopening
from ..debate.record import APPROVALS, REFUSALS, HumanDecision, Record
from .protocols import Origin
from .records import read_record, readable_record
from .search import searchable

_KEPT_FOR_A_PROPOSAL = ("decisions", "authors", "conditions", "notes", "proofs")


def proposal_of(connection: Connection, debate_id: str) -> str | None:
    found = connection.execute("SELECT proposal FROM debates WHERE id = ?", (debate_id,)).fetchone()
    return found and found[0]


def records_of(connection: Connection, proposal: str | None) -> list[Record]:
    """The proposal's readable records, oldest first."""
    debates = connection.execute("SELECT id FROM debates WHERE proposal = ? ORDER BY rowid", (proposal,)).fetchall()
    return [record for (debate_id,) in debates if (record := readable_record(connection, debate_id))]


def decisions_on(connection: Connection, proposal: str | None) -> list[HumanDecision]:
    """People's decisions, oldest first."""
    query = "SELECT verdict, note, by, at, saw, conditions FROM decisions WHERE proposal = ? ORDER BY id"
    return [
        HumanDecision(verdict=verdict, note=note, by=by, at=at, saw=saw, conditions=json.loads(conditions))
        for verdict, note, by, at, saw, conditions in connection.execute(query, (proposal,))
    ]


def whole_record(connection: Connection, debate_id: str) -> Record | None:
    """A finished debate's record, with every decision that people have made on its proposal."""
    if record := read_record(connection, debate_id):
        proposal = proposal_of(connection, debate_id)
        author = connection.execute("SELECT name FROM authors WHERE proposal = ?", (proposal,)).fetchone()
        record.human_decisions, record.handed_in_by = decisions_on(connection, proposal), author and author[0]
        record.waiting = record.waiting and (record.is_reopened or not record.human_decisions)
    return record


def add_decision(connection: Connection, proposal: str | None, decision: HumanDecision) -> None:
    row = (proposal, decision.verdict, decision.note, decision.by, decision.at, decision.saw)
    query = "INSERT INTO decisions (proposal, verdict, note, by, at, saw, conditions) VALUES (?, ?, ?, ?, ?, ?, ?)"
    connection.execute(query, (*row, json.dumps(decision.conditions, ensure_ascii=False)))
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
    # These are the proposal's.
    stored = record.model_copy(update={"human_decisions": [], "handed_in_by": None}).model_dump_json()
    status = "waiting" if record.waiting else "decided"
    query = "UPDATE debates SET status = ?, verdict = ?, needs_human = ?, reopens = ?, record = ? WHERE id = ?"
    connection.execute(query, (status, record.answer, record.decision.needs_human, record.reopens, stored, record.id))
    proposal = proposal_of(connection, record.id)
    # To send in the same words as a proposal that people have dealt with gives no claim to it.
    claim = """
        INSERT OR IGNORE INTO authors SELECT :id, :name
        WHERE :id NOT IN (SELECT proposal FROM decisions UNION SELECT proposal FROM notes)
    """
    if origin and origin.by:
        connection.execute(claim, {"id": proposal, "name": origin.by})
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
    if earlier and not revises and proposal not in (line := all_versions(connection, earlier)):
        revises = line[-1]  # Not `earlier`, which may have gained a version meanwhile: the line must not fork.
        if columns == "{}" and (inherited := connection.execute(known, (earlier,)).fetchone()):
            _, source_id, columns = inherited
    if origin and origin.source_id and (origin.columns or columns == "{}"):
        source_id, columns = origin.source_id, json.dumps(origin.columns, ensure_ascii=False)
    subject, decision = record.subject, record.decision
    headline = decision.headline or decision.summary
    reasons = json.dumps([reason.code for reason in decision.needs_human_reasons])
    shown = (subject.job, decision.confidence, subject.language, reasons, headline, source_id, columns)
    connection.execute(
        "INSERT OR REPLACE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (proposal, record.id, revises, *shown)
    )
    refresh(connection, proposal, record)


def refresh(connection: Connection, proposal: str | None, standing: Record) -> None:
    """Bring the words to search by, and the conditions, into line with the standing debate and people's decisions."""
    record = standing.model_copy(update={"human_decisions": decisions_on(connection, proposal)})
    query = "SELECT source_id, columns FROM proposals WHERE id = ?"
    source_id, stored = connection.execute(query, (proposal,)).fetchone()
    columns, text, decision = json.loads(stored), record.subject.text_as_read, record.decision
    # Every row of a sheet has the same headers, and a row without an id has one that nobody typed.
    unlabelled = re.sub(f"(?m)^(?:{'|'.join(map(re.escape, columns))}): ", "", text)
    parts = [unlabelled, decision.headline or decision.summary, source_id if is_typed_id(source_id) else ""]
    parts += [*columns.values(), *(one.note or "" for one in record.human_decisions)]
    connection.execute("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", (proposal, searchable("\n".join(parts)), text))
    # Another debate may word its conditions anew. One that a person has assigned or closed stays.
    untouched = """
        DELETE FROM conditions WHERE proposal = ? AND coalesce(owner, due, at) IS NULL
        AND text NOT IN (SELECT value FROM json_each(?))
    """
    connection.execute(untouched, (proposal, json.dumps(record.conditions)))
    known = {text for (text,) in connection.execute("SELECT text FROM conditions WHERE proposal = ?", (proposal,))}
    new = [(proposal, text) for text in dict.fromkeys(record.conditions) if text not in known]
    connection.executemany("INSERT INTO conditions (proposal, text) VALUES (?, ?)", new)


def is_typed_id(source_id: str | None) -> bool:
    """A row with no id and no title is known only by its place in the sheet."""
    return bool(source_id) and not re.fullmatch(r"proposal-\d+", source_id or "")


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
        for table in _KEPT_FOR_A_PROPOSAL:
            connection.execute(f"DELETE FROM {table} WHERE proposal = ?", (proposal,))
