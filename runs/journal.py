"""What lets a debate resume: checkpoints of its state, and a journal of its replies.

A failed write is reported but does not stop the debate, since the calls so far are paid for and a decision can still
be shown.
"""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from pydantic import ValidationError

from ..debate.errors import StoreError
from ..debate.usage import Call
from ..models.loop import in_thread
from .database import Database, explained


class Journal(SqliteSaver):
    """Every attempt at a call, and LangGraph's SQLite checkpointer, made usable from any event loop."""

    def __init__(self, database: Database) -> None:
        super().__init__(database.connection)
        self.lock, self._database = database.lock, database
        self.failures: dict[str, StoreError] = {}
        """The last write that failed, by debate."""

    @contextmanager
    def _best_effort(self, debate: str) -> Generator[None]:
        try:
            with explained(self._database.path):
                yield
        except StoreError as error:
            self.failures[debate] = error

    def attempts(self, debate: str, request: str) -> list[tuple[Call, str | None]]:
        query = "SELECT call, reply FROM attempts WHERE debate = ? AND request = ? ORDER BY attempt"
        with self._best_effort(debate):
            return self._read(query, debate, request)
        return []

    def keep(self, debate: str, call: Call, reply: str | None) -> None:
        row = (debate, call.request, call.attempt, call.model_dump_json(), reply)
        with self._best_effort(debate), self._database.writing() as connection:
            connection.execute("INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?, ?)", row)

    def calls(self, debate: str) -> list[Call]:
        attempts = self._read("SELECT call, NULL FROM attempts WHERE debate = ?", debate)
        return sorted((call for call, _ in attempts), key=lambda call: call.started)

    def _read(self, query: str, *values: str) -> list[tuple[Call, str | None]]:
        with self._database.reading() as connection:
            rows = connection.execute(query, values).fetchall()
        attempts: list[tuple[Call, str | None]] = []
        for call, reply in rows:
            with suppress(ValidationError):  # A damaged attempt is made again.
                attempts.append((Call.model_validate_json(call), reply))
        return attempts

    def latest(self, debate: str) -> dict[str, Any]:
        """The state at the last checkpoint. It is empty if there is none, or none that can be read."""
        try:
            found = self.get_tuple({"configurable": {"thread_id": debate}})
            return dict(found.checkpoint["channel_values"]) if found else {}
        except StoreError:
            raise
        except Exception:
            return {}

    def rewind(self, debate: str) -> None:
        """Drop the checkpoints and keep the attempts, so that the debate starts over at no cost."""
        with explained(self._database.path):
            self.delete_thread(debate)

    def forget(self, debate: str) -> None:
        self.rewind(debate)
        with self._database.writing() as connection:
            connection.execute("DELETE FROM attempts WHERE debate = ?", (debate,))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with explained(self._database.path):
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
