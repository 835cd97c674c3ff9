"""The decision in a few lines, for a chat or an agent."""

from langchain_core.messages import AIMessage

from ..debate.record import Record
from ..debate.state import Json

MAX_ANSWER_CHARACTERS = 1499
_LONGEST_LINE = 300
_ROOM_FOR_LAST_LINE = 50


class Finished(Record):
    """The state of a debate that has its record."""

    in_chat: bool = False
    """Its proposal came as a message, so its decision goes back as one."""


def reply(state: Finished) -> Json:
    """Add one message with the decision, if the proposal came as one."""
    return {"messages": [AIMessage(brief_of(state).replace("\n", "\n\n"), id=state.id)]} if state.in_chat else {}


def brief_of(record: Record) -> str:
    """The decision and its reasons, the weightiest first. What does not fit is counted in the last line."""
    decision = record.decision
    lines = [f"{record.final_verdict} (confidence {decision.confidence} of 100; debate {record.id})"]
    if record.human_decisions:
        lines.append(f"A person decided {record.human_decisions[-1].verdict}. {record.human_decisions[-1].note or ''}")
    if record.pending:
        lines.append(" ".join(["A person must look first.", *(reason.text for reason in decision.needs_human_reasons)]))
    if record.warnings:
        lines.append(f"Warning: {' '.join(record.warnings)}")
    lines += filter(None, [decision.headline, decision.summary])
    lines += [f"Condition: {condition}" for condition in decision.conditions]
    deciding = [point.ruling for point in record.points if point.id in decision.deciding_points]
    lines += [f"Reason: {ruling.reason}" for ruling in deciding if ruling and ruling.ruling != "condition"]

    shown = ""
    for count, line in enumerate(lines):
        if len(line) > _LONGEST_LINE:
            line = f"{line[:_LONGEST_LINE].rsplit(' ', 1)[0]} …"
        if len(shown) + len(line) > MAX_ANSWER_CHARACTERS - _ROOM_FOR_LAST_LINE:
            return f"{shown}({len(lines) - count} more lines are in the record.)"
        shown += f"{line}\n"
    return shown.rstrip()
