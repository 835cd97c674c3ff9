"""What lets a debate resume: checkpoints of its state, and a journal of its replies.

A failed write is reported but does not stop the debate, since the calls so far are paid for and a decision can still
be shown.
"""

import sqlite3
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from ..debate.errors import StoreError
from ..debate.usage import Call
from ..models.loop import in_thread
from .database import explained


class Recovery(SqliteSaver):
    """LangGraph's SQLite checkpointer, usable from any event loop, with the journal in the same file."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        super().__init__(connection)
        self.path = path
        self.failures: dict[str, StoreError] = {}

    @contextmanager
    def transaction(self) -> Generator[sqlite3.Connection]:
        with explained(self.path), self.lock, self.conn:
            yield self.conn

    @contextmanager
    def _best_effort(self, debate: str) -> Generator[None]:
        try:
            with explained(self.path):
                yield
        except StoreError as error:
            self.failures[debate] = error

    def attempts(self, debate: str, request: str) -> list[tuple[Call, str | None]]:
        query = "SELECT call, reply FROM attempts WHERE debate = ? AND request = ? ORDER BY attempt"
        with self._best_effort(debate), self.transaction() as connection:
            return [
                (Call.model_validate_json(call), reply) for call, reply in connection.execute(query, (debate, request))
            ]
        return []

    def keep(self, debate: str, call: Call, reply: str | None) -> None:
        row = (debate, call.request, call.attempt, call.model_dump_json(), reply)
        with self._best_effort(debate), self.transaction() as connection:
            connection.execute("INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?, ?)", row)

    def calls(self, debate: str) -> list[Call]:
        with self.transaction() as connection:
            rows = connection.execute("SELECT call FROM attempts WHERE debate = ?", (debate,)).fetchall()
        return sorted((Call.model_validate_json(call) for (call,) in rows), key=lambda call: call.started)

    def latest(self, debate: str) -> dict[str, Any]:
        """The state at the last checkpoint, or nothing."""
        found = self.get_tuple({"configurable": {"thread_id": debate}})
        return found.checkpoint["channel_values"] if found else {}

    def rewind(self, debate: str) -> None:
        with explained(self.path):
            self.delete_thread(debate)

    def forget(self, debate: str) -> None:
        self.rewind(debate)
        with self.transaction() as connection:
            connection.execute("DELETE FROM attempts WHERE debate = ?", (debate,))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with explained(self.path):
            return super().get_tuple(config)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await in_thread(self.get_tuple, config)

    async def aput(self, config: RunnableConfig, checkpoint: Any, metadata: Any, new_versions: Any) -> RunnableConfig:
        with self._best_effort(config.get("configurable", {})["thread_id"]):
            return await in_thread(self.put, config, checkpoint, metadata, new_versions)
        return config

    async def aput_writes(self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = "") -> None:
        with self._best_effort(config.get("configurable", {})["thread_id"]):
            await in_thread(self.put_writes, config, writes, task_id, task_path)
