"""A user's debates on a server, read and decided as those of the local store are."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any, Self, TypeVar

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
from .threads import Thread, debates_on, find_debate, latest_debates, search

T = TypeVar("T")

_BUSY_TRIES, _BUSY_SECONDS = 40, 0.25
"""The Agent Server takes no update while a run, such as somebody else's decision, is on the thread."""


class RemoteStore:
    """The methods of `Store` that the command line uses, on a server."""

    def __init__(self, url: str) -> None:
        self._server = Server(url)
        self._client = self._server.client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def list(self, *, pending: bool = False) -> "list[Entry]":
        """Only the latest debate of each proposal."""
        threads = self._ask(latest_debates(self._server))
        entries = sorted((thread.entry for thread in threads), key=lambda entry: entry.created_at, reverse=True)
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
        self,
        debate_id: str,
        verdict: str,
        *,
        note: str | None = None,
        by: str | None = None,
        seen: int | None = None,
        conditions: Sequence[str] = (),
    ) -> Json:
        """`seen` is checked before sending, so two decisions made in the same instant are both recorded."""
        seen_debate, latest = self._ask(find_debate(self._server, debate_id))
        decision = next_decision(seen_debate.record, verdict, note, by, seen, conditions)
        if latest.record.answer != decision.saw:
            raise InputError(
                f"{seen_debate.debate_id} has been debated again, as {latest.debate_id}, which says "
                f"{latest.record.answer}. Read that debate, and decide on it."
            )
        self._ask(self._add(latest, decision))
        return self.get(seen_debate.debate_id)

    def delete(self, *debate_ids: str) -> None:
        """A proposal's debates share their thread, so all of them must be named."""
        found, doomed = [self._ask(find_debate(self._server, one)) for one in debate_ids], set[str]()
        for thread, latest in found:
            if latest.status == "running":
                raise InputError(f"{latest.debate_id} is running. Let it finish before deleting it.")
            proposal = thread.labels.get("proposal")
            debates = debates_on(self._ask(search(self._server, {"proposal": proposal}))) if proposal else {}
            if debates.keys() - {named.debate_id for named, _ in found}:
                raise InputError(
                    "A server deletes a proposal's debates together, with people's decisions on it. Name them all: "
                    f"counterpoint delete {' '.join(debates)} --server {self._server.url}"
                )
            doomed.add(thread.id)
        for thread_id in doomed:
            self._ask(self._client.threads.delete(thread_id))

    def _find(self, debate_id: str) -> Thread:
        return self._ask(find_debate(self._server, debate_id))[0]

    def _ask(self, work: Coroutine[Any, Any, T]) -> T:
        with self._server.explained():
            return wait_for(work)

    async def _add(self, thread: Thread, decision: HumanDecision) -> None:
        update = {"human_decisions": [decision.model_dump(mode="json") | {"at": ""}]}  # the server dates it
        for _ in range(_BUSY_TRIES):
            with suppress(ConflictError):
                await self._client.threads.update_state(thread.id, update, as_node="human_review")
                return
            await asyncio.sleep(_BUSY_SECONDS)
        raise InputError(f"The server is busy with {thread.debate_id}, and has not recorded the decision. Try again.")
