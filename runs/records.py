"""Reading a stored record."""

import json

from ..debate.record import FORMAT_VERSION, Record
from .protocols import UnreadableRecord


def read_record(debate_id: str, stored: str) -> Record:
    try:
        values = json.loads(stored)
        if values["format_version"] > FORMAT_VERSION:
            raise UnreadableRecord(f"{debate_id} was written by a newer Counterpoint. Upgrade this one.")
        return Record.model_validate(values)
    except (ValueError, KeyError, TypeError):
        raise UnreadableRecord(
            f"The record of {debate_id} is damaged. Delete it, or debate again with --fresh."
        ) from None
