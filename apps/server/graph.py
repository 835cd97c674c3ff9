"""The graph as a server runs it, for callers who are not trusted.

Intake alone cannot keep the limits, because a resumed run, a command and an edit of the state all skip it.
"""
# pyright: reportUnknownMemberType=false, reportIncompatibleMethodOverride=false

import re
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Self, cast

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import Command, StateUpdate
from langgraph_sdk.runtime import ServerRuntime

from ...debate.errors import HeldBack, InputError
from ...debate.settings import Settings
from ...debate.state import Json
from ...debate.subject import DebateInput
from ...graph.builder import compile_graph
from ...graph.chat import graph_input
from ...graph.compiled import DebateGraph
from ...graph.context import Context
from ...models.budget import Budget
from ...models.config.tokens import users_by_token
from ...models.loop import in_thread
from ...nodes.adapter import new_id
from ...nodes.run import Bindings, Run
from .admission import admit
from .decisions import add_decisions, refuse_going_back, restore_decisions
from .errors import for_the_caller, operators_config, operators_paths
from .form import BLANK_FORM, operators_form
from .names import ID_KEY, SHARE_KEY

_NO_EDITS = "On a server, a debate's state cannot be edited. Submit the changed input as a new run."
SHARE_SPENT = "This run has used its share of a batch's cap. Run the batch again to resume it."
_RUNS_WITH_SHARES = ("system", "shares")
"""In the server's store. No user may be named "system"."""
_DEBATE_ID, _INTERRUPT_ID = re.compile("d[0-9a-f]{11}"), re.compile("[0-9a-f]{32}")


class ServedGraph(DebateGraph):
    signer: str | None = None
    """The name of the caller's token. It is not kept in the config, which a caller can write to."""

    def copy(self, update: Json | None = None) -> Self:
        graph = super().copy(update)
        graph.signer = self.signer
        return graph

    def get_context_jsonschema(self) -> Json:
        return (self.config or {}).get("configurable", {}).get("form", BLANK_FORM)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        """Every kind of run goes through here."""
        config, given = RunnableConfig(**(config or {})), _checked(input, self.signer)
        options["context"], paths = await in_thread(admitted, options.get("context"), given)
        is_used = False
        if self.checkpointer:
            options["durability"] = "sync"
            await refuse_going_back(self, config)
            is_used = bool((await self.aget_state(config)).values.get("id"))
        share = await self._share(config)
        chosen = _DEBATE_ID.fullmatch(str(config.get("metadata", {}).get(ID_KEY)))
        # LangGraph would also take the answer to a pause from the config, unsigned.
        pinned: Json = {"debate_id": chosen[0] if chosen else new_id(), "__pregel_resume_map": {}}
        stream: Any = super().astream(given, merge_configs(config, {"configurable": pinned}), **options)
        async with aclosing(within(share, paths, stream)) as chunks:
            async for chunk in chunks:
                yield chunk
        if is_used:
            await restore_decisions(self, config)

    async def _share(self, config: RunnableConfig) -> Budget:
        """What the caller's batch has set aside for this run."""
        if (dollars := config.get("metadata", {}).get(SHARE_KEY)) is None or not self.store:
            return Budget()
        # A run that a dead worker had begun may have spent any part of its share, so it must ask for another.
        thread, run = (str(config.get("configurable", {})[key]) for key in ("thread_id", "run_id"))
        if (begun := await self.store.aget(_RUNS_WITH_SHARES, thread)) and begun.value["run"] == run:
            raise HeldBack(SHARE_SPENT)
        await self.store.aput(_RUNS_WITH_SHARES, thread, {"run": run}, index=False)
        return Budget(cost=float(dollars), held_back=SHARE_SPENT)

    def _begin(self, config: RunnableConfig | None, context: Any) -> Run:
        """A run with no thread, such as an MCP call, cannot be resumed. It ends at the pause, marked `waiting`."""
        return Run(self.bindings, context)

    async def abulk_update_state(
        self, config: RunnableConfig, supersteps: Sequence[Sequence[StateUpdate]]
    ) -> RunnableConfig:
        """Allows two updates: adding people's decisions, and copying a checkpoint unchanged to fork from it."""
        match supersteps:
            case [[StateUpdate({"human_decisions": [*decisions], **others}, "human_review")]] if not others:  # pyright: ignore[reportUnknownVariableType]
                return await add_decisions(self, config, decisions, self.signer)
            case [[StateUpdate(changes, "__copy__")]] if not changes:
                await refuse_going_back(self, config)
                return await super().abulk_update_state(config, supersteps)
            case _:
                raise InputError(_NO_EDITS)


async def within(share: Budget, paths: set[str], stream: Any) -> AsyncGenerator[Any]:
    """A run's stream, kept within its share of a cap, and with errors as its caller may see them."""
    with for_the_caller(paths):
        async with aclosing(stream):
            while True:
                # For each step anew, because a server may take each in a task of its own.
                with share.applied():
                    if (chunk := await anext(stream, None)) is None:
                        break
                yield chunk


def _checked(given: Any, signer: str | None) -> Json | Command[Any] | None:
    """A run's input: a new debate, the answer to a pause, or None to go on from a checkpoint."""
    if isinstance(given, Command):
        command = cast(Command[Any], given)
        if command.update or command.goto:
            raise InputError(_NO_EDITS)
        return replace(command, resume=_signed(command.resume, signer)) if signer else command
    if given is None:
        return None
    if not hasattr(given, "keys"):
        raise InputError('The input is an object, such as {"proposal": "..."}.')
    return {key: value for key, value in given.items() if value != ""}  # a form sends "" for a blank


def _signed(answer: Any, signer: str) -> Any:
    """The answer to a pause, in the signer's name. It is a verdict, a form, or either of them by the pause's id."""
    fields = cast(Json, answer) if isinstance(answer, dict) else {"verdict": answer}
    if fields and all(map(_INTERRUPT_ID.fullmatch, fields)):
        return {pause: _signed(one, signer) for pause, one in fields.items()}
    return fields | {"by": signer}


def admitted(context: Any, given: Json | Command[Any] | None) -> tuple[Settings, set[str]]:
    """The settings to run with, and the paths to keep from the caller."""
    config, fields = operators_config(), cast(Json, context or {})
    asked = context if isinstance(context, Settings) else Context(**fields)
    read = graph_input(given) if isinstance(given, dict) else None
    debate = DebateInput(**{key: read[key] for key in DebateInput.model_fields}) if read else None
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
    served = _served.with_config()  # a copy, because a run writes to its graph's config
    if users_by_token() and runtime.access_context in ("threads.create_run", "threads.update"):
        served.signer = runtime.ensure_user().identity
    return served
