"""The review as a LangChain tool, whose answer is short enough for an agent's context."""
# pyright: reportUnknownMemberType=false

from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool

from ..debate.record import Record
from ..debate.state import Json
from .builder import build_graph
from .compiled import DebateGraph

MAX_ANSWER_CHARACTERS = 1499
_LONGEST_LINE = 300
_ROOM_FOR_LAST_LINE = 50

Proposal = Annotated[str, "The whole text of the proposal, with its figures."]
Background = Annotated[str | None, "Facts that both sides may cite, if there are any."]


def review_tool(graph: DebateGraph | None = None) -> BaseTool:
    """A tool that reviews a proposal on this graph, or on the default one. Its artifact is the whole record."""
    debate = graph or build_graph()

    def review(proposal: Proposal, config: RunnableConfig, background: Background = None) -> tuple[str, Json]:
        return _answer(debate.invoke({"proposal": proposal, "background": background}, config))

    async def areview(proposal: Proposal, config: RunnableConfig, background: Background = None) -> tuple[str, Json]:
        return _answer(await debate.ainvoke({"proposal": proposal, "background": background}, config))

    description = (
        "Review a proposal by debate. Returns the verdict (APPROVED, APPROVED_WITH_CONDITIONS, NEEDS_REVISION or "
        "REJECTED), its reasons and conditions, and whether a person must look before anyone acts on it."
    )
    return StructuredTool.from_function(
        review, areview, name="review_proposal", description=description, response_format="content_and_artifact"
    )


def _answer(result: Any) -> tuple[str, Json]:
    record = Record.model_validate(result)
    return brief_of(record), record.model_dump(mode="json")


def brief_of(record: Record) -> str:
    """The decision and its reasons, the weightiest first. What does not fit is counted in the last line."""
    decision = record.decision
    lines = [f"{record.final_verdict} (confidence {decision.confidence} of 100; debate {record.id})"]
    if record.human_decisions:
        lines.append(f"Decided by a person. {record.human_decisions[-1].note or ''}")
    elif decision.needs_human:
        lines.append(f"A person must look first: {', '.join(reason.code for reason in decision.needs_human_reasons)}")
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
