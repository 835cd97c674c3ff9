"""Reading a stored record."""

import json
from sqlite3 import Connection

from ..debate.record import FORMAT_VERSION, Record
from .protocols import UnreadableRecord


def read_record(connection: Connection, debate_id: str) -> Record | None:
    """The record as it was stored, without people's decisions. None if the debate has not finished."""
    found = connection.execute("SELECT record FROM debates WHERE id = ? AND record NOT NULL", (debate_id,)).fetchone()
    if not found:
        return None
    try:
        values = json.loads(found[0])
        if values["format_version"] > FORMAT_VERSION:
            raise UnreadableRecord(f"{debate_id} was written by a newer Counterpoint. Upgrade this one.")
        return Record.model_validate(values)
    except (ValueError, KeyError, TypeError):
        raise UnreadableRecord(
            f"The record of {debate_id} is damaged. Delete it, or debate again with --fresh."
        ) from None


def readable_record(connection: Connection, debate_id: str) -> Record | None:
    try:
        return read_record(connection, debate_id)
    except UnreadableRecord:
        return None


def is_worth_repeating(record: Record) -> bool:
    """Whether some of the debate's evidence failed for a moment, so that it must not answer for the next one."""
    reasons = [reason.code for reason in record.decision.needs_human_reasons]
    return "unavailable" in reasons or any(search.failed for search in record.searches)
