"""The compiled graph. Every way of running it goes through `stream` or `astream`, which begin a `Run`."""
# pyright: reportUnknownMemberType=false, reportIncompatibleMethodOverride=false

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self, cast

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command
from langsmith.run_helpers import get_tracing_context, tracing_context  # pyright: ignore[reportUnknownVariableType]

from ..debate.errors import InputError
from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..nodes.run import Bindings, Run
from .chat import graph_input
from .context import Context
from .parent import can_pause, for_parent, from_parent, is_node, parents_settings

# Sync runs use a thread for each speaker, and the default pool would make a large panel wait.
_MAX_CONCURRENCY = 64


class DebateGraph(CompiledStateGraph[Any, Any, Any, Any]):
    """LangGraph alone would drop a misspelt key in silence, and fill a missing one from the thread's last input."""

    bindings: Bindings

    @classmethod
    def of(cls, compiled: CompiledStateGraph[Any, Any, Any, Any], bindings: Bindings) -> Self:
        graph = compiled.with_config(max_concurrency=_MAX_CONCURRENCY)
        graph.__class__ = cls  # compile() has no way to name a subclass
        cast(Self, graph).bindings = bindings
        return cast(Self, graph)

    def copy(self, update: Json | None = None) -> Self:
        graph = super().copy(update)
        graph.bindings = self.bindings
        return graph

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        with unasked_uploads_off():
            result = cast(Json, super().invoke(input, config, **options))
        return for_parent(result) if is_node(self, config) else result

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        with unasked_uploads_off():
            result = cast(Json, await super().ainvoke(input, config, **options))
        return for_parent(result) if is_node(self, config) else result

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        options["context"] = self._begin(config, options.get("context"))
        return super().stream(_checked_input(input, config), config, **options)

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        options["context"] = self._begin(config, options.get("context"))
        stream: AsyncIterator[Any] = super().astream(_checked_input(input, config), config, **options)
        # Under `astream_events`, a parent streams its nodes in place of invoking them.
        return (for_parent(state) async for state in stream) if is_node(self, config) and len(options) == 1 else stream

    def _begin(self, config: RunnableConfig | None, context: Any) -> Run:
        config = ensure_config(config)
        if context is None:
            context = parents_settings(config)
        if isinstance(context, Mapping):
            context = Context(**cast(Json, context))
        elif not isinstance(context, Settings):
            raise InputError('The context is a dict of settings, such as {"max_rounds": 2}, or a `Settings`.')
        # A store keeps the pause in the record, and needs no checkpoint for it.
        return Run(
            self.bindings, context, bool(self.bindings.journal) or can_pause(cast(Any, self).checkpointer, config)
        )


def unasked_uploads_off() -> AbstractContextManager[None]:
    """Told not to upload, LangSmith's `evaluate` traces "locally", and LangChain's tracer then uploads all the same."""
    return tracing_context(enabled=False) if get_tracing_context()["enabled"] == "local" else nullcontext()


def _checked_input(given: Any, config: RunnableConfig | None) -> Any:
    """The checked input, with every key in it."""
    if given is None or isinstance(given, Command):
        return cast(Any, given)
    given = dict(given) if isinstance(given, DebateInput) else from_parent(given, config)
    if not hasattr(given, "keys"):
        raise InputError('The input is a dict, such as {"proposal": "..."} or {"motion": "..."}.')
    checked = graph_input(given)
    # The channel adds to what it holds, which on a used thread is the last debate's.
    return checked | {"notices": {"__overwrite__": checked["notices"]}}
