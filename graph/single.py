"""The baseline's graph: one judge with the debate's rules, checks and library, and no debate."""
# pyright: reportUnknownMemberType=false

from typing import Literal

from langgraph.graph import END, START, StateGraph

from ..debate.state import Debate
from ..debate.subject import DebateInput
from ..nodes.adapter import first_node, node
from ..nodes.intake import intake
from ..nodes.research import research
from ..nodes.run import Bindings
from ..nodes.single_review import nearest, single_review
from .compiled import DebateGraph
from .context import Context


def single_review_graph(bindings: Bindings, with_nearest: bool = False) -> DebateGraph:
    """Its result is the state, as a `Debate` reads it. `with_nearest` first looks the proposal up in the library."""
    graph = StateGraph(Debate, Context, input_schema=DebateInput)
    graph.add_node("intake", first_node(intake, bindings), input_schema=DebateInput)
    graph.add_node("nearest", node(nearest, bindings))
    graph.add_node("single_review", node(single_review, bindings))
    graph.add_node("research", node(research, bindings))
    graph.add_edge(START, "intake")
    graph.add_edge("intake", "nearest" if with_nearest else "single_review")
    graph.add_edge("nearest", "single_review")
    graph.add_conditional_edges("single_review", after_review, {"search": "research", "done": END})
    graph.add_edge("research", "single_review")
    return DebateGraph.of(graph.compile(False, name="single_review"), bindings)


def after_review(debate: Debate) -> Literal["search", "done"]:
    return "done" if debate.judgements else "search"
