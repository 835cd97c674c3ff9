"""The graph as a server runs it, for callers who are not trusted.

Intake alone cannot keep the limits, because a resumed run, a command and an edit of the state all skip it.
"""
# pyright: reportUnknownMemberType=false, reportIncompatibleMethodOverride=false

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import Command, StateUpdate
from langgraph_sdk.runtime import ServerRuntime

from ...debate.errors import InputError
from ...debate.settings import Settings
from ...debate.state import Json
from ...debate.subject import DebateInput
from ...graph.builder import compile_graph
from ...graph.compiled import DebateGraph
from ...graph.context import Context
from ...models.loop import in_thread
from ...nodes.adapter import new_id
from ...nodes.run import Bindings, Run
from .admission import admit
from .decisions import add_decisions, refuse_going_back, restore_decisions
from .errors import for_the_caller, operators_config, operators_paths
from .estimate import estimate_graph
from .form import BLANK_FORM, operators_form
from .names import ESTIMATE_GRAPH, first_debate_id

_NO_EDITS = "On a server, a debate's state cannot be edited. Submit the changed input as a new run."


class ServedGraph(DebateGraph):
    def get_context_jsonschema(self) -> Json:
        return (self.config or {}).get("configurable", {}).get("form", BLANK_FORM)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        """Every kind of run goes through here."""
        config, given = RunnableConfig(**(config or {})), _checked(input)
        debate = given if isinstance(given, DebateInput) else None
        options["context"], paths = await in_thread(_admitted, options.get("context"), debate)
        debate_id, is_used = new_id(), False
        if self.checkpointer:
            options["durability"] = "sync"
            await refuse_going_back(self, config)
            if not (is_used := bool((await self.aget_state(config)).values.get("id"))):
                debate_id = first_debate_id(str(config.get("configurable", {})["thread_id"]))
        identified = merge_configs(config, {"configurable": {"debate_id": debate_id}})
        stream: Any = super().astream(given, identified, **options)
        with for_the_caller(paths):
            async with aclosing(stream):
                async for chunk in stream:
                    yield chunk
        if is_used:
            await restore_decisions(self, config)

    def _begin(self, config: RunnableConfig | None, context: Any) -> Run:
        """A run with no thread, such as an MCP call, cannot be resumed. It ends at the pause, marked `waiting`."""
        return Run(self.bindings, context)

    async def abulk_update_state(
        self, config: RunnableConfig, supersteps: Sequence[Sequence[StateUpdate]]
    ) -> RunnableConfig:
        """Allows two updates: adding people's decisions, and copying a checkpoint unchanged to fork from it."""
        match supersteps:
            case [[StateUpdate({"human_decisions": [*decisions], **others}, "human_review")]] if not others:  # pyright: ignore[reportUnknownVariableType]
                return await add_decisions(self, config, decisions)
            case [[StateUpdate(changes, "__copy__")]] if not changes:
                await refuse_going_back(self, config)
                return await super().abulk_update_state(config, supersteps)
            case _:
                raise InputError(_NO_EDITS)


def _checked(given: Any) -> DebateInput | Command[Any] | None:
    """A run's input: a new debate, the answer to a pause, or None to go on from a checkpoint."""
    if isinstance(given, Command):
        command = cast(Command[Any], given)
        if command.update or command.goto:
            raise InputError(_NO_EDITS)
        return command
    if given is None:
        return None
    if not hasattr(given, "keys"):
        raise InputError('The input is an object, such as {"proposal": "..."}.')
    return DebateInput(**{key: value for key, value in given.items() if value != ""})  # a form sends "" for a blank


def _admitted(context: Any, debate: DebateInput | None) -> tuple[Settings, set[str]]:
    """The settings to run with, and the paths to keep from the caller."""
    config, fields = operators_config(), cast(Json, context or {})
    asked = context if isinstance(context, Settings) else Context(**fields)
    return admit(config, asked, debate), operators_paths(config)


def _form() -> Json:
    config = operators_config()
    with for_the_caller(operators_paths(config)):
        return operators_form(config)


_bindings = Bindings(admit=admit)
_served = ServedGraph.of(compile_graph(_bindings), _bindings)


async def graph_for(config: RunnableConfig, runtime: ServerRuntime[Any]) -> Pregel[Any, Any, Any, Any]:
    """The graph for one request. Servers call this factory each time, so the form follows the operator's files."""
    if runtime.access_context == "assistants.read":
        return _served.with_config(configurable={"form": await in_thread(_form)})
    # Clients of version 0.1 ask for an estimate by this tag, and know no second graph.
    if runtime.access_context == "threads.create_run" and ESTIMATE_GRAPH in config.get("tags", []):
        return estimate_graph
    return _served.with_config()  # a copy, because a run writes to its graph's config
