"""The part of migration 3 that SQL cannot do, because it reads the records that earlier releases stored."""

import itertools
from datetime import datetime
from sqlite3 import Connection

from ..debate.record import HumanDecision, Record
from . import proposals
from .records import readable_record


def upgrade_records(connection: Connection) -> None:
    """Give every debate its proposal, and every decision the answer that its person saw."""
    in_records: list[tuple[str, HumanDecision]] = []
    for debate_id, proposal in connection.execute("SELECT id, proposal FROM debates ORDER BY rowid").fetchall():
        record = readable_record(connection, debate_id)
        is_from_schema_1 = proposal is None  # It had no proposals, and kept people's decisions in the records.
        proposal = proposal or (record.subject.proposal_id if record else debate_id)
        connection.execute("UPDATE debates SET proposal = ? WHERE id = ?", (proposal, debate_id))
        if record and is_from_schema_1:
            in_records += [(proposal, one.model_copy(update={"saw": record.answer})) for one in record.human_decisions]
            proposals.save(connection, record)
        if record and _mended(record, proposal):
            connection.execute("UPDATE debates SET record = ? WHERE id = ?", (record.model_dump_json(), debate_id))
    for proposal, decision in sorted(in_records, key=lambda found: found[1].at):
        proposals.add_decision(connection, proposal, decision)
    for (proposal,) in connection.execute("SELECT DISTINCT proposal FROM decisions").fetchall():
        _weigh_decisions(connection, proposal)
    _join_forks(connection)
    for proposal, debate_id in connection.execute("SELECT id, debate FROM proposals").fetchall():
        if record := readable_record(connection, debate_id):
            proposals.refresh(connection, proposal, record)


def _join_forks(connection: Connection) -> None:
    """A version could be revised twice. Put each such proposal's versions in one line, in the order that they came."""
    forks = connection.execute("SELECT revises FROM proposals WHERE revises NOT NULL GROUP BY 1 HAVING count(*) > 1")
    began = dict(connection.execute("SELECT proposal, min(rowid) FROM debates GROUP BY proposal").fetchall())
    for (fork,) in forks.fetchall():
        first, *later = proposals.all_versions(connection, fork)
        links = itertools.pairwise([first, *sorted(later, key=began.__getitem__)])
        connection.executemany("UPDATE proposals SET revises = ? WHERE id = ?", links)


def _mended(record: Record, proposal: str) -> bool:
    """Bring a record up to date, and tell whether that changed it."""
    before, conditions = record.model_dump_json(), record.decision.conditions
    if record.subject.proposal_id != proposal:  # Only the store knew that some of its columns were kept back.
        record.subject.provenance = record.subject.provenance.model_copy(update={"whole_text_id": proposal})
    for point in record.points:
        if point.ruling:  # The first release listed a condition in each of its wordings.
            wordings = dict.fromkeys([point.ruling.action, point.ruling.reason, point.offer])
            for again in [wording for wording in wordings if wording and wording in conditions][1:]:
                conditions.remove(again)
    return record.model_dump_json() != before


def _weigh_decisions(connection: Connection, proposal: str) -> None:
    """Each person is taken to have seen the last debate that had ended. A later one may send the last word back."""
    if not (records := proposals.records_of(connection, proposal)):
        return
    later: list[Record] = []
    decisions = connection.execute("SELECT id, at FROM decisions WHERE proposal = ? ORDER BY id", (proposal,))
    for number, at in decisions.fetchall():
        earlier = [record for record in records if _time(record.created_at) + record.usage.seconds < _time(at)]
        seen = (earlier or records[:1])[-1]
        connection.execute("UPDATE decisions SET saw = coalesce(saw, ?) WHERE id = ?", (seen.answer, number))
        later = records[records.index(seen) + 1 :]
    for record in later:
        proposals.reopen_if_contradicted(connection, record)


def _time(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
