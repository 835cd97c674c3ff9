"""The graph as a server runs it, for callers who are not trusted.

Intake alone cannot keep the limits, because a resumed run, a command and an edit of the state all skip it.
"""
# pyright: reportUnknownMemberType=false, reportIncompatibleMethodOverride=false

import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, StateUpdate

from ..config.load import load_config
from ..debate.errors import InputError, ModelError
from ..debate.jobs import JOBS
from ..debate.record import HumanDecision
from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..graph.builder import compile_graph
from ..graph.compiled import DebateGraph
from ..graph.context import Context
from ..models.loop import in_thread
from ..nodes.adapter import new_id
from ..nodes.intake import estimate
from ..nodes.run import Bindings, Run
from ..prompts import forecast
from .admission import admit

ESTIMATE_TAG = "estimate"
"""A run with this tag returns the range of calls, tokens and cost, and calls no model."""
SETUP_KEY = "counterpoint_setup"
"""In the context's schema: a digest of the operator's models, prompts, settings and limits."""

_NO_EDITS = "On a server, a debate's state cannot be edited. Submit the changed input as a new run."


def first_debate_id(thread_id: str) -> str:
    """So that a client can find a debate's thread by its id."""
    return "d" + hashlib.sha256(thread_id.encode()).hexdigest()[:11]


class ServedGraph(DebateGraph):
    settings_schema: Json

    def get_context_jsonschema(self) -> Json:
        return self.settings_schema  # servers ask at every run

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        """Every kind of run goes through here."""
        config = RunnableConfig(**(config or {}))
        options["context"] = await in_thread(_admitted, input, options.get("context"))
        if ESTIMATE_TAG in config.get("tags", []):
            options.update(output_keys=None, durability=None)
            stream: Any = _estimator.astream(input, **options)
        else:
            options["durability"] = "sync" if self.checkpointer else None
            stream = super().astream(input, await self._identified(config), **options)
        try:
            async with aclosing(stream):
                async for chunk in stream:
                    yield chunk
        except ModelError as error:
            # The Agent Server shows a caller the message only of some built-in kinds of error.
            raise type(type(error).__name__, (type(error), RuntimeError), {})(str(error)) from None

    async def _identified(self, config: RunnableConfig) -> RunnableConfig:
        given = config.get("configurable", {})
        is_first = self.checkpointer and not (await self.aget_state(config)).values.get("id")
        debate_id = first_debate_id(str(given["thread_id"])) if is_first else new_id()
        return config | {"configurable": given | {"debate_id": debate_id}}

    async def abulk_update_state(
        self, config: RunnableConfig, supersteps: Sequence[Sequence[StateUpdate]]
    ) -> RunnableConfig:
        """The one edit that is allowed adds people's decisions to a debate that has its own."""
        match supersteps:
            case [[StateUpdate({"human_decisions": [*decisions], **others}, "human_review")]] if not others:  # pyright: ignore[reportUnknownVariableType]
                for decision in decisions:
                    HumanDecision.model_validate(decision)
                if (await self.aget_state(config)).values.get("decision"):
                    return await super().abulk_update_state(config, supersteps)
            case _:
                pass
        raise InputError(_NO_EDITS)


def _admitted(given: Any, context: Any) -> Settings:
    debate = None
    if isinstance(given, Command):
        command = cast(Command[Any], given)
        if command.update or command.goto:
            raise InputError(_NO_EDITS)
    elif given is not None:
        if not hasattr(given, "keys"):
            raise InputError('The input is an object, such as {"proposal": "..."}.')
        debate = DebateInput(**given)
    fields: Json = context or {}
    return admit(load_config(), context if isinstance(context, Settings) else Context(**fields), debate)


async def _estimate(state: DebateInput, runtime: Runtime[Context]) -> Json:
    return (await in_thread(estimate, state, Run(Bindings(), runtime.context))).model_dump(mode="json")


_estimator = (
    StateGraph(DebateInput, Context, output_schema=forecast.Estimate)
    .add_node("estimate", _estimate)
    .add_edge(START, "estimate")
    .compile()
)


def served_graph() -> DebateGraph:
    """Reads counterpoint.toml, so that a server with a faulty one does not start."""
    config = load_config()
    settings = config.resolve(admit(config, Settings(), None))
    described = (
        "".join(map(Run(Bindings(config=config)).setup, JOBS))
        + settings.model_dump_json()
        + config.limits.model_dump_json()
    )
    graph = compile_graph(Bindings(admit=admit))
    setup = hashlib.sha256(described.encode()).hexdigest()[:16]
    ServedGraph.settings_schema = Context.model_json_schema() | {SETUP_KEY: setup}
    graph.__class__ = ServedGraph
    return graph
