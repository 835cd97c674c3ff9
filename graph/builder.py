"""The debate graph: its nodes, its edges, and where each step leads."""
# pyright: reportUnknownMemberType=false

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal

from langchain_core.embeddings import Embeddings
from langchain_core.runnables import Runnable
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from ..debate.order import due_speakers
from ..debate.settings import Settings
from ..debate.state import Debate
from ..nodes.adapter import Arrival, first_node, node, send_to, speaker_node
from ..nodes.arbitrator import arbitrator, tally
from ..nodes.convergence import convergence
from ..nodes.debaters import advocate, critic
from ..nodes.human_review import human_review
from ..nodes.intake import intake
from ..nodes.record import record
from ..nodes.reply import Finished, reply
from ..nodes.run import Bindings
from ..nodes.summarize import summarize
from ..nodes.synthesizer import synthesizer
from ..nodes.tools import tools
from ..prompts.summaries import needs_summary
from .bindings import Models, bind
from .chat import Input, Output
from .compiled import DebateGraph
from .context import Context

Checkpointer = BaseCheckpointSaver[Any] | bool | None


def build_graph(
    *,
    checkpointer: Checkpointer = None,
    models: Models = None,
    settings: Settings | Mapping[str, Any] | None = None,
    embedder: Embeddings | None = None,
    sources: Sequence[Runnable[Any, Any]] = (),
) -> DebateGraph:
    """The debate graph.

    `models` is a LangChain chat model for everybody, or a mapping to them from a participant's name, a role,
    "default" or "fallback". `settings` hold for every run, under that run's own context. `embedder` replaces the
    sentence-transformers model. `sources` are retrievers, or tools, for the seats to look things up in.
    """
    return compile_graph(bind(models, settings, embedder, sources), checkpointer)


def compile_graph(bindings: Bindings, checkpointer: Checkpointer = None) -> DebateGraph:
    graph = StateGraph(Debate, Context, input_schema=Input, output_schema=Output)
    graph.add_node("intake", first_node(intake, bindings), input_schema=Arrival)
    graph.add_node("advocate", speaker_node(advocate, bindings))
    graph.add_node("critic", speaker_node(critic, bindings))
    graph.add_node("tools", node(tools, bindings))
    graph.add_node("convergence", node(convergence, bindings))
    graph.add_node("summarize", node(summarize, bindings))
    graph.add_node("arbitrator", speaker_node(arbitrator, bindings))
    graph.add_node("tally", node(tally, bindings))
    graph.add_node("synthesizer", node(synthesizer, bindings))
    graph.add_node("record", node(record, bindings))
    graph.add_node("human_review", human_review)
    graph.add_node("reply", reply)

    turns: dict[Hashable, str] = {"advocate's turn": "advocate", "critic's turn": "critic"}
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("intake", to_speakers, {**turns, "solo": "arbitrator"})
    graph.add_edge("advocate", "convergence")
    graph.add_edge("critic", "convergence")
    graph.add_conditional_edges(
        "convergence", after_convergence, {**turns, "look up": "tools", "too long": "summarize", "stop": "arbitrator"}
    )
    graph.add_conditional_edges("tools", to_speakers, {**turns, "judge's turn": "arbitrator"})
    graph.add_conditional_edges("summarize", to_speakers, turns)
    graph.add_edge("arbitrator", "tally")
    graph.add_conditional_edges(
        "tally", after_tally, {"look up": "tools", "close": "arbitrator", "split": "synthesizer", "clear": "record"}
    )
    graph.add_edge("synthesizer", "record")
    graph.add_conditional_edges(
        "record", after_record, {"ask a person": "human_review", "in a chat": "reply", "done": END}
    )
    graph.add_edge("human_review", END)
    graph.add_edge("reply", END)
    return DebateGraph.of(graph.compile(checkpointer, name="counterpoint"), bindings)


def to_speakers(debate: Debate) -> list[Send] | Literal["look up"]:
    """The tools, if anybody has asked for them. Otherwise a task for each speaker who is due."""
    return "look up" if any(debate.lookups.values()) else send_to(debate, due_speakers(debate))


def after_convergence(debate: Debate) -> list[Send] | Literal["look up", "too long"]:
    is_between_turns = not debate.stop_reason and not any(debate.lookups.values())
    return "too long" if is_between_turns and needs_summary(debate) else to_speakers(debate)


def after_tally(debate: Debate) -> list[Send] | Literal["look up", "split", "clear"]:
    if due_speakers(debate):
        return to_speakers(debate)
    return "clear" if debate.conclusion else "split"


def after_record(state: Finished) -> Literal["ask a person", "in a chat", "done"]:
    if state.waiting:
        return "ask a person"
    return "in a chat" if state.in_chat else "done"
