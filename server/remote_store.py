"""A user's debates on a server, read and decided as those of the local store are."""

import time
from collections.abc import Coroutine
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

from ..debate.errors import InputError
from ..debate.human import human_decision
from ..debate.ledger import Turn
from ..debate.record import Member
from ..debate.state import Json
from ..debate.usage import Call
from ..models.loop import all_of, wait_for
from ..reports.trace import Trace, trace_of
from ..runs.protocols import Entry, Status
from ..runs.store import current_user
from .client import ACTIVE, GRAPH, Server, record_of
from .graph import first_debate_id

T = TypeVar("T")

_PAGE = 500


@dataclass(frozen=True)
class _Held:
    thread_id: str
    entry: Entry
    values: Json

    @property
    def record(self) -> Json:
        if not self.entry.verdict:
            why = f" ({self.entry.error})" if self.entry.error else ""
            raise InputError(
                f"{self.entry.id} has no decision yet: its status is {self.entry.status}{why}. The command that "
                "began it picks it up, and `show --trace` shows its calls."
            )
        return record_of(self.values)


class RemoteStore:
    """A thread that was used for several debates shows its last."""

    def __init__(self, url: str) -> None:
        self._server = Server(url)
        self._client = self._server.client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def list(self, *, pending: bool = False) -> "list[Entry]":
        return [entry for entry in self._ask(self._entries()) if entry.pending or not pending]

    def entry(self, debate_id: str) -> Entry:
        return self._ask(self._find(debate_id)).entry

    def get(self, debate_id: str) -> Json:
        return self._ask(self._find(debate_id)).record

    def trace(self, debate_id: str) -> Trace:
        values = self._ask(self._find(debate_id)).values
        calls = [Call.model_validate(call) for call in values.get("calls", [])]
        turns = [Turn.model_validate(turn) for turn in values.get("transcript", [])]
        return trace_of(
            calls, turns, [Member.model_validate(speaker) for speaker in values.get("seats", [])], time.time()
        )

    def decide(self, debate_id: str, verdict: str, *, note: str | None = None, by: str | None = None) -> Json:
        held = self._ask(self._find(debate_id))
        record = held.record
        decision = human_decision(record["subject"]["job"], verdict, note, by or current_user(), datetime.now(UTC))
        if held.entry.status == "running":
            raise InputError(f"{held.entry.id} is still taking an earlier decision. Try again in a moment.")
        if held.entry.status == "waiting":
            answer = decision.model_dump(exclude={"at"})
            self._ask(self._client.runs.wait(held.thread_id, GRAPH, command={"resume": answer}, raise_error=False))
        else:
            decisions = {"human_decisions": [*record["human_decisions"], decision.model_dump(mode="json")]}
            self._ask(self._client.threads.update_state(held.thread_id, decisions, as_node="human_review"))
        decided = record_of(self._ask(self._server.values(held.thread_id)))
        if len(decided["human_decisions"]) <= len(record["human_decisions"]):
            raise InputError(f"The server has not recorded the decision on {held.entry.id}. Try again.")
        return decided

    def delete(self, debate_id: str) -> None:
        held = self._ask(self._find(debate_id))
        if held.entry.status == "running":
            raise InputError(f"{held.entry.id} is running. Let it finish before deleting it.")
        self._ask(self._client.threads.delete(held.thread_id))

    def _ask(self, work: Coroutine[Any, Any, T]) -> T:
        with self._server.explained():
            return wait_for(work)

    async def _threads(self, **filters: Any) -> "list[Json]":
        found: list[Json] = []
        while True:
            newest = {"sort_by": "created_at", "sort_order": "desc", "limit": _PAGE, "offset": len(found)}
            found += (page := await self._client.threads.search(**newest, **filters))
            if len(page) < _PAGE:
                unique = {thread["thread_id"]: thread for thread in found}
                return [thread for thread in unique.values() if not thread["metadata"].get("estimate")]

    async def _entries(self) -> "list[Entry]":
        async def entry(thread: Json) -> Entry:
            return (await self._read(thread)).entry

        return await all_of(map(entry, await self._threads()), 8)

    async def _find(self, debate_id: str) -> _Held:
        wanted = debate_id.strip().lower()

        async def match(thread: Json) -> _Held | None:
            held = await self._read(thread)
            return held if wanted and held.entry.id.startswith(wanted) else None

        # Threads that other clients made are not labelled, and only a thread's first debate has a derived id.
        threads = await self._threads(metadata={"debate": wanted}) or await self._threads()
        likely = [thread for thread in threads if first_debate_id(thread["thread_id"]).startswith(wanted)]
        found = [held for held in await all_of(map(match, likely or threads), 8) if held]
        if len(found) != 1:
            problem = f"{len(found)} debates have ids that start with" if found else "No debate of yours has the id"
            raise InputError(f"{problem} {debate_id!r}. `counterpoint list --server URL` shows them all.")
        return found[0]

    async def _read(self, thread: Json) -> _Held:
        thread_id = thread["thread_id"]
        run: Json = await self._server.last_run(thread_id) or {}
        state: Json = await self._client.threads.get_state(thread_id)
        values: Json = state["values"] or {}
        decision: Json = values.get("decision") or {}
        status: Status = "failed" if run.get("status") in ("error", "timeout") else "interrupted"
        if run.get("status") in ACTIVE:
            status = "running"
        elif decision:
            status = "waiting" if state["next"] else "decided"
        entry = Entry(
            id=values.get("id") or first_debate_id(thread_id),
            status=status,
            title=values.get("subject", {}).get("title") or thread["metadata"].get("title", ""),
            created_at=values.get("created_at") or thread["created_at"],
            verdict=(decision["verdict"] or values["scorecard"]["outcome"]) if decision else None,
            human_verdict=next((one["verdict"] for one in reversed(values.get("human_decisions", []))), None),
            needs_human=decision.get("needs_human"),
            error=run.get("error_message") if status == "failed" else None,
        )
        return _Held(thread_id, entry, values)
