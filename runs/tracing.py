"""The trace of a stored debate, finished or not."""
# pyright: reportPrivateUsage=false

import time

from ..debate.ledger import Turn
from ..debate.record import Member, Record
from ..reports.trace import Trace, trace_of
from .store import Store


def stored_trace(store: Store, debate_id: str) -> Trace:
    entry = store.entry(debate_id)
    if entry.verdict:
        record = Record.model_validate(store.get(entry.id))
        return trace_of(record.calls, record.transcript, record.participants, time.time())
    state = store._recovery.latest(entry.id)
    transcript = [Turn.model_validate(turn) for turn in state.get("transcript", [])]
    members = [Member.model_validate(speaker) for speaker in state.get("seats", [])]
    return trace_of(store._recovery.calls(entry.id), transcript, members, time.time())
