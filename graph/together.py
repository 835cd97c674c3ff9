"""The graph over several reviews: their clashes, a budget to share among them, or a choice of one."""
# pyright: reportUnknownMemberType=false

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.together import Findings, Question, Together
from ..models.loop import in_thread
from ..nodes.adapter import Node, sync_and_async, this_run
from ..nodes.run import Bindings
from ..nodes.together import Clerk, clashes, fund, pick, rank, tabulate
from .bindings import Models, bind
from .context import Context

TogetherGraph = CompiledStateGraph[Any, Any, Any, Any]
Step = Callable[[Together, Clerk], Awaitable[Json]]


def build_together(*, models: Models = None, settings: Settings | Mapping[str, Any] | None = None) -> TogetherGraph:
    """The graph that takes `{"reviews": [record, ...]}`. Its arguments are those of `build_graph`."""
    return compile_together(bind(models, settings))


def compile_together(bindings: Bindings, checkpointer: Literal[False] | None = False) -> TogetherGraph:
    graph = StateGraph(Together, Context, input_schema=Question, output_schema=Findings)
    for step in (clashes, rank, fund, tabulate, pick):
        graph.add_node(step.__name__, _node(step, bindings))
    graph.add_conditional_edges(START, _question, {"approvals": "clashes", "options": "tabulate"})
    graph.add_conditional_edges("clashes", _after_clashes, {"a budget": "rank", "done": END})
    graph.add_edge("rank", "fund")
    graph.add_edge("tabulate", "pick")
    return graph.compile(checkpointer, name="together")


def _question(state: Question) -> Literal["approvals", "options"]:
    return "options" if state.options else "approvals"


def _after_clashes(state: Together) -> Literal["a budget", "done"]:
    return "done" if state.budget is None else "a budget"


def _node(step: Step, bindings: Bindings) -> Node:
    async def call(state: Together) -> Json:
        clerk = await in_thread(Clerk, this_run(bindings), step.__name__, state)
        return await clerk.answer(step, state)

    return sync_and_async(step.__name__, call)
