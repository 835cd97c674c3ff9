"""What a graph is built with, and the adapter that makes a sync and async node of one async function."""

import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableLambda
from langgraph.runtime import get_runtime

from ..debate.settings import Settings
from ..debate.state import Json
from ..models.caller import Journal
from ..models.loop import wait_for

log = logging.getLogger("counterpoint")
log.addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Wiring:
    models: Mapping[str, BaseChatModel] = field(default_factory=dict[str, BaseChatModel])
    journal: Journal | None = None


class NodeRun:
    """One run of one node."""

    def __init__(self, node: str, wiring: Wiring) -> None:
        runtime = get_runtime(Settings)
        self.node, self.wiring, self.started = node, wiring, time.monotonic()
        self.context = runtime.context or Settings()
        self._write, self._variables = runtime.stream_writer, copy_context()

    def emit(self, event: str, /, **fields: Any) -> None:
        """To the `custom` stream and the log, from any thread. Only DEBUG lines hold text of the debate."""
        line = {"event": event, "node": self.node, **fields}
        self._variables.copy().run(self._write, line)
        log.log(logging.DEBUG if event == "turn" else logging.INFO, "%s", line, extra={"counterpoint": line})


def as_node(name: str, logic: Callable[[Any, NodeRun], Awaitable[Json]], wiring: Wiring) -> RunnableLambda[Any, Json]:
    async def run_async(state: Any) -> Json:
        return await logic(state, NodeRun(name, wiring))

    def run(state: Any) -> Json:
        return wait_for(run_async(state))

    return RunnableLambda(run, afunc=run_async, name=name)
