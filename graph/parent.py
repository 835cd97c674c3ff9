"""The graph inside another. A parent's context and state are its own, so little of them is read or written."""

from collections.abc import Mapping
from typing import Any, cast

from langchain_core.runnables import RunnableConfig

from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.subject import DebateInput

OUR_KEY = "counterpoint"
"""In a parent's context, the settings. In its state, the whole record."""

_WRITTEN = ("decision", "scorecard", "human_decisions", "messages")
# What LangGraph puts in the config of a graph that runs inside another.
_RUNTIME, _CHECKPOINTER, _CALL = "__pregel_runtime", "__pregel_checkpointer", "__pregel_call"


def _inherited(config: RunnableConfig | None, key: str) -> Any:
    return (config or {}).get("configurable", {}).get(key)


def is_node(graph: object, config: RunnableConfig | None) -> bool:
    """Whether the graph is itself the node that a parent is running, as opposed to being called by one."""
    call = _inherited(config, _CALL)
    task = call and call.args[0]()  # a weak reference to the parent's task
    return bool(task) and getattr(task.proc, "steps", [None])[0] is graph


def can_pause(own_checkpointer: object, config: RunnableConfig) -> bool:
    return own_checkpointer is not False and bool(own_checkpointer or _inherited(config, _CHECKPOINTER))


def parents_settings(config: RunnableConfig) -> Any:
    """A parent's context, if that is a `Settings`, or else what it holds under `OUR_KEY`."""
    context: Any = getattr(_inherited(config, _RUNTIME), "context", None)
    if isinstance(context, Settings):
        return context
    ours = cast(Json, context).get(OUR_KEY) if isinstance(context, Mapping) else getattr(context, OUR_KEY, None)
    return ours or Settings()


def from_parent(given: Any, config: RunnableConfig | None) -> Any:
    """The input's keys from a parent's state. With no parent, the input as it is."""
    if not _inherited(config, _CALL):
        return given
    state: Json = given if hasattr(given, "keys") else getattr(given, "__dict__", {})
    return {key: value for key, value in state.items() if key in (*DebateInput.model_fields, "messages")}


def for_parent(result: Json) -> Json:
    """What a node writes. Keys such as `id` and `warnings` are likely the parent's own, so they go under `OUR_KEY`."""
    record = {key: value for key, value in result.items() if key != "messages"}
    return {key: result[key] for key in _WRITTEN if key in result} | {OUR_KEY: record}
