"""The review as a LangChain tool, whose answer is short enough for an agent's context."""
# pyright: reportUnknownMemberType=false

from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool

from ..debate.record import Record
from ..debate.state import Json
from ..nodes.reply import brief_of
from .builder import build_graph
from .compiled import DebateGraph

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
