"""A user's debates on a server, read and decided as those of the local store are."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Self, TypeVar

import httpx
from langgraph_sdk.errors import ConflictError

from ...debate.errors import InputError
from ...debate.ledger import Turn
from ...debate.record import HumanDecision, Member
from ...debate.state import Json
from ...debate.usage import Call
from ...models.loop import wait_for
from ...reports.trace import Trace, trace_of
from ...runs.protocols import Entry
from ...runs.store import next_decision
from .client import Server
from .names import GRAPH
from .threads import Thread, all_threads, find_thread, get_thread

T = TypeVar("T")

_BUSY_TRIES, _BUSY_SECONDS = 40, 0.25
"""The Agent Server takes no update while a run, such as somebody else's decision, is on the thread."""


class RemoteStore:
    """A `DebateStore` on a server."""

    def __init__(self, url: str) -> None:
        self._server = Server(url)
        self._client = self._server.client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def list(self, *, pending: bool = False) -> "list[Entry]":
        entries = (thread.entry for thread in self._ask(all_threads(self._server)))
        return [entry for entry in entries if entry.pending or not pending]

    def entry(self, debate_id: str) -> Entry:
        return self._find(debate_id).entry

    def get(self, debate_id: str) -> Json:
        return self._find(debate_id).record.model_dump(mode="json")

    def trace(self, debate_id: str) -> Trace:
        values = self._find(debate_id).values
        calls = [Call.model_validate(call) for call in values.get("calls", [])]
        turns = [Turn.model_validate(turn) for turn in values.get("transcript", [])]
        members = [Member.model_validate(member) for member in values.get("participants", [])]
        return trace_of(calls, turns, members, time.time())

    def decide(
        self, debate_id: str, verdict: str, *, note: str | None = None, by: str | None = None, seen: int | None = None
    ) -> Json:
        """`seen` is checked before sending, so two decisions made in the same instant are both recorded."""
        thread = self._find(debate_id)
        self._ask(self._add(thread, next_decision(thread.record, verdict, note, by, seen)))
        return self._ask(get_thread(self._server, thread.id)).record.model_dump(mode="json")

    def delete(self, debate_id: str) -> None:
        thread = self._find(debate_id)
        if thread.status == "running":
            raise InputError(f"{thread.debate_id} is running. Let it finish before deleting it.")
        last_word = [decision.model_dump(mode="json") for decision in thread.decisions[-1:]]
        if thread.siblings and last_word and last_word == thread.values.get("human_decisions", [])[-1:]:
            others = ", ".join(other.debate_id for other in thread.siblings)
            raise InputError(
                f"{thread.debate_id} holds a person's decision, which also stands for {others}. Delete it after those."
            )
        self._ask(self._client.threads.delete(thread.id))

    def _find(self, debate_id: str) -> Thread:
        return self._ask(find_thread(self._server, debate_id))

    def _ask(self, work: Coroutine[Any, Any, T]) -> T:
        with self._server.explained():
            return wait_for(work)

    async def _add(self, thread: Thread, decision: HumanDecision) -> None:
        if thread.is_paused and thread.status != "running":
            answer = decision.model_dump(exclude={"at"})
            with suppress(httpx.HTTPStatusError):  # Aegra refuses to resume a thread that is no longer paused
                await self._client.runs.wait(thread.id, GRAPH, command={"resume": answer}, raise_error=False)
            recorded = (await self._server.values(thread.id))["human_decisions"]
            if any(answer.items() <= one.items() for one in recorded):
                return  # otherwise somebody else answered the pause first
        update = {"human_decisions": [*thread.values["human_decisions"], decision.model_dump(mode="json")]}
        for _ in range(_BUSY_TRIES):
            with suppress(ConflictError):
                await self._client.threads.update_state(thread.id, update, as_node="human_review")
                return
            await asyncio.sleep(_BUSY_SECONDS)
        raise InputError(f"The server is busy with {thread.debate_id}, and has not recorded the decision. Try again.")
