"""Running the graph on a stored debate: from its last checkpoint, or else from the start."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig

from ..debate.errors import ModelError
from ..debate.record import Record
from ..debate.settings import Settings
from ..debate.state import Json
from ..graph.compiled import DebateGraph
from ..models.loop import in_thread
from .journal import Journal
from .protocols import OnEvent


@dataclass(frozen=True)
class StoredGraph:
    graph: DebateGraph
    """Its checkpointer is `journal`."""
    journal: Journal
    settings: Settings

    async def run(self, debate_id: str, given: Mapping[str, Any], emit: OnEvent) -> Record:
        try:
            if record := await self._resume(debate_id, emit):
                return record
            await in_thread(self.journal.rewind, debate_id)
            return await self._stream(debate_id, dict(given), {}, emit)
        finally:
            self.journal.failures.pop(debate_id, None)

    async def _resume(self, debate_id: str, emit: OnEvent) -> Record | None:
        """The record, or None if the checkpoint leads to none.

        A checkpoint may be from another version, or cut off between a step and its routing. Starting over is then
        safe and costs nothing, because the journal answers every request that was already made.
        """
        state = await in_thread(self.journal.latest, debate_id)
        if not state.get("participants"):
            return None
        calls = await in_thread(self.journal.calls, debate_id)
        try:
            return await self._stream(debate_id, None, state, emit)
        except ModelError:
            if await in_thread(self.journal.calls, debate_id) != calls:
                raise  # A model was really called, so the checkpoint is not the cause.
            return None
        except Exception:
            return None

    async def _stream(self, debate_id: str, given: Json | None, state: Json, emit: OnEvent) -> Record:
        config = RunnableConfig(configurable={"thread_id": debate_id, "debate_id": debate_id})
        stream: Any = self.graph.astream(  # pyright: ignore[reportUnknownMemberType]
            given, config, context=self.settings, stream_mode=["custom", "values"], durability="sync"
        )
        warned = False
        async for mode, chunk in stream:
            if mode == "custom":
                emit(chunk)
            else:
                state |= chunk
            if not warned and (failure := self.journal.failures.get(debate_id)):
                warned = True
                emit({"event": "warning", "debate": debate_id, "text": f"{failure} The debate goes on, unsaved."})
        return Record.model_validate(state)
