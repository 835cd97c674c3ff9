"""The part of migration 3 that SQL cannot do, because it reads the records that earlier releases stored."""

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
        if proposal is None:  # Schema 1 had no proposals, and kept people's decisions in the records.
            proposal = record.subject.proposal_id if record else debate_id
            connection.execute("UPDATE debates SET proposal = ? WHERE id = ?", (proposal, debate_id))
            if record:
                in_records += [(proposal, d.model_copy(update={"saw": record.answer})) for d in record.human_decisions]
                proposals.save(connection, record)
        elif record and record.subject.proposal_id != proposal:  # Only the store knew of its kept-back columns.
            record.subject.provenance = record.subject.provenance.model_copy(update={"whole_text_id": proposal})
            connection.execute("UPDATE debates SET record = ? WHERE id = ?", (record.model_dump_json(), debate_id))
    for proposal, decision in sorted(in_records, key=lambda found: found[1].at):
        proposals.add_decision(connection, proposal, decision)
    for (proposal,) in connection.execute("SELECT DISTINCT proposal FROM decisions").fetchall():
        _weigh_decisions(connection, proposal)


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
