"""The graph's wiring."""
# pyright: reportUnknownMemberType=false

from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ..debate.errors import InputError
from ..debate.record import Record
from ..debate.state import State
from ..debate.subject import DebateInput
from ..nodes.arbitrator import arbitrator
from ..nodes.convergence import convergence
from ..nodes.debater import debater
from ..nodes.human_review import human_review
from ..nodes.intake import intake
from ..nodes.record import record
from ..nodes.summarize import summarize
from ..nodes.synthesizer import synthesizer
from ..nodes.wiring import Wiring, as_node
from .checked import CheckedGraph
from .context import Context
from .routing import after_arbitrator, after_convergence, after_record, to_speakers

DebateGraph = CompiledStateGraph[Any, Any, Any, Any]
Checkpointer = BaseCheckpointSaver[Any] | bool | None
Models = BaseChatModel | Mapping[str, BaseChatModel] | None

# Sync runs use a thread for each speaker, and the default pool would make a large panel wait.
_MAX_CONCURRENCY = 64


def build_graph(*, checkpointer: Checkpointer = None, models: Models = None) -> DebateGraph:
    """The debate graph.

    `models` is a LangChain chat model for everybody, or a mapping to them from a participant's name, a role,
    "default" or "fallback".
    """
    return wire(Wiring(by_name(models)), checkpointer)


def by_name(models: Models) -> dict[str, BaseChatModel]:
    named: dict[str, Any] = dict(models) if isinstance(models, Mapping) else {"default": models} if models else {}
    if not all(isinstance(model, BaseChatModel) for model in named.values()):
        raise InputError("`models` takes LangChain chat models. To name a model, use `model` in the context.")
    return named


def wire(wiring: Wiring, checkpointer: Checkpointer) -> DebateGraph:
    graph = StateGraph(State, Context, input_schema=DebateInput, output_schema=Record)
    graph.add_node("intake", as_node("intake", intake, wiring), input_schema=DebateInput)
    for name, logic in {
        "advocate": debater,
        "critic": debater,
        "convergence": convergence,
        "summarize": summarize,
        "arbitrator": arbitrator,
        "synthesizer": synthesizer,
        "record": record,
    }.items():
        graph.add_node(name, as_node(name, logic, wiring))
    graph.add_node(human_review)

    speakers = ["advocate", "critic"]
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("intake", to_speakers, speakers)
    graph.add_edge("advocate", "convergence")
    graph.add_edge("critic", "convergence")
    graph.add_conditional_edges("convergence", after_convergence, [*speakers, "summarize", "arbitrator"])
    graph.add_conditional_edges("summarize", to_speakers, speakers)
    graph.add_conditional_edges("arbitrator", after_arbitrator)
    graph.add_edge("synthesizer", "record")
    graph.add_conditional_edges("record", after_record)
    graph.add_edge("human_review", END)
    compiled = graph.compile(checkpointer, name="counterpoint").with_config(max_concurrency=_MAX_CONCURRENCY)
    compiled.__class__ = CheckedGraph  # compile() has no way to name a subclass
    return compiled
