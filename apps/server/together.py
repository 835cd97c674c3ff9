"""The graph over several reviews as a server runs it. It sees only what its caller sends."""
# pyright: reportUnknownMemberType=false, reportIncompatibleMethodOverride=false

import math
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph

from ...debate.errors import InputError
from ...debate.together import Question
from ...graph.together import compile_together
from ...models.budget import Budget
from ...models.loop import in_thread
from ...nodes.run import Bindings
from .errors import operators_config
from .graph import SHARE_SPENT, admitted, within
from .names import SHARE_KEY

_MOST_INPUTS = 50
"""The input may be this many times as large as a debate's. The operator's caps bound what is sent to a model."""


class ServedTogether(CompiledStateGraph[Any, Any, Any, Any]):
    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        """Only ever one run on a thread, so that no resumed run and no edit of the state can skip these limits."""
        config = RunnableConfig(**(config or {}))
        if not isinstance(input, dict) or (self.checkpointer and (await self.aget_state(config)).values):
            raise InputError('Send an input such as {"reviews": [...]}, on a new thread.')
        most = _MOST_INPUTS * (await in_thread(operators_config)).limits.input_bytes
        if len(Question.model_validate(input).model_dump_json().encode()) > most:
            raise InputError(f"The input is over this server's limit of {most:,} bytes.")
        options["context"], paths = await in_thread(admitted, options.get("context"), None)
        share = Budget(cost=float(config.get("metadata", {}).get(SHARE_KEY) or math.inf), held_back=SHARE_SPENT)
        async with aclosing(within(share, paths, super().astream(input, config, **options))) as stream:
            async for chunk in stream:
                yield chunk


served_together = compile_together(Bindings(), checkpointer=None)
served_together.__class__ = ServedTogether  # compile() has no way to name a subclass
