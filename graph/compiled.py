"""The compiled graph. Every way of running it goes through `stream` or `astream`, which begin a `Run`."""
# pyright: reportUnknownMemberType=false, reportIncompatibleMethodOverride=false

from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, Self, cast

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from ..debate.errors import InputError
from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..nodes.run import Bindings, Run
from .context import Context

# Sync runs use a thread for each speaker, and the default pool would make a large panel wait.
_MAX_CONCURRENCY = 64
# What LangGraph puts in the config of a graph that runs inside another.
_PARENT_RUNTIME, _PARENT_CHECKPOINTER, _PARENT_TASK = "__pregel_runtime", "__pregel_checkpointer", "__pregel_task_id"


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

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        options["context"] = self._begin(config, options.get("context"))
        return super().stream(_checked_input(input, config), config, **options)

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        options["context"] = self._begin(config, options.get("context"))
        return super().astream(_checked_input(input, config), config, **options)

    def _begin(self, config: RunnableConfig | None, context: Any) -> Run:
        inherited = ensure_config(config).get("configurable", {})
        if context is None:
            context = _settings_in(getattr(inherited.get(_PARENT_RUNTIME), "context", None))
        elif isinstance(context, Mapping):
            context = Context(**cast(Json, context))
        elif not isinstance(context, Settings):
            raise InputError('The context is a dict of settings, such as {"max_rounds": 2}, or a `Settings`.')
        own: object = cast(Any, self).checkpointer
        can_pause = own is not False and bool(own or inherited.get(_PARENT_CHECKPOINTER))
        return Run(self.bindings, context, can_pause)


def _settings_in(parents_context: object) -> Settings:
    """A parent graph's context is its own. Only a `Settings`, or a dict's keys that name settings, are meant for us."""
    if isinstance(parents_context, Mapping):
        return Context(**_only(cast(Json, parents_context), Context))
    return parents_context if isinstance(parents_context, Settings) else Settings()


def _checked_input(given: Any, config: RunnableConfig | None) -> Any:
    """The checked input, with every key in it. As a node of a parent graph, it picks its keys from that state."""
    if given is None or isinstance(given, Command):
        return cast(Any, given)
    if isinstance(given, DebateInput):
        return given.model_dump()
    if _PARENT_TASK in (config or {}).get("configurable", {}):
        given = _only(given if hasattr(given, "keys") else getattr(given, "__dict__", {}), DebateInput)
    if not hasattr(given, "keys"):
        raise InputError('The input is a dict, such as {"proposal": "..."} or {"motion": "..."}.')
    return DebateInput(**given).model_dump()


def _only(values: Json, model: type[Context | DebateInput]) -> Json:
    return {name: value for name, value in values.items() if name in model.model_fields}
