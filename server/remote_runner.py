"""A debate on a server: answered from its thread, picked up, resumed, or submitted."""

import asyncio
import hashlib
import json
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx
from langgraph_sdk.errors import ConflictError, NotFoundError

from ..debate.errors import AccessError, CounterpointError, InputError, ModelError
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..models.roster import DEBATES_AT_A_TIME
from ..nodes.services import log
from ..prompts.forecast import Estimate
from ..runs.runner import Context, OnEvent, as_settings
from .client import ACTIVE, GRAPH, Server, is_passing, record_of
from .graph import ESTIMATE_TAG, SETUP_KEY, first_debate_id

_ERRORS: dict[str, type[CounterpointError]] = {"InputError": InputError, "AccessError": AccessError}
_RECONNECT_SECONDS = 60
_RIVALS_SECONDS = 3
"""How long another client that has just made the thread is given to submit its run."""


class _Progress:
    """Passes events on once each, though a stream that is joined again repeats some, and any stream may lose some."""

    def __init__(self, on_event: OnEvent | None) -> None:
        self._on_event, self._seen, self._cost = on_event, set[str](), 0.0
        self.followed = self.resumed = False
        self.failure: Json = {}

    def emit(self, event: Json, event_id: str | None = None) -> None:
        turn = event.get("turn")
        if key := f"{turn['step']} {turn['speaker']}" if turn else event_id:
            if key in self._seen:
                return
            self._seen.add(key)
        self._cost += event.get("cost") or 0
        log.log(logging.DEBUG if turn else logging.INFO, "%s", event, extra={"counterpoint": event})
        if self._on_event:
            self._on_event(event)

    def notice(self, debate_id: str, text: str) -> None:
        self.emit({"event": "notice", "debate": debate_id, "text": text}, text)

    def catch_up(self, record: Json) -> None:
        about = {"debate": record["id"]}
        for turn in record["transcript"]:
            self.emit({"event": "turn", "node": turn["side"], **about, "round": turn["round"], "turn": turn})
        if (cost := record["usage"]["cost"]) is None or cost - self._cost > 1e-6:
            self.emit({"event": "cost", **about, "cost": cost and cost - self._cost})


class RemoteRunner:
    """Sends only the settings in `context`. The rest are the operator's, whatever this machine's own may be."""

    calls_models_here = False

    def __init__(self, url: str, context: Context = None, fresh: bool = False) -> None:
        self._server, self._fresh = Server(url), fresh
        self._client, self.concurrency = self._server.client, DEBATES_AT_A_TIME
        self._context = as_settings(context).model_dump(mode="json", exclude_unset=True, exclude_none=True)
        self._setup, self._asking = "", asyncio.Lock()
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def estimate(self, given: Mapping[str, Any]) -> Estimate:
        checked, found, failure = DebateInput(**given).model_dump(), None, dict[str, Any]()
        with self._server.explained():
            await self._server_setup()
            thread_id = (await self._client.threads.create(metadata={"estimate": True}))["thread_id"]
            try:
                options = {"context": self._context, "config": {"tags": [ESTIMATE_TAG]}, "stream_mode": "values"}
                async for part in self._client.runs.stream(thread_id, GRAPH, input=checked, **options):
                    found = part.data if part.event == "values" else found
                    failure = part.data if part.event == "error" else failure
                if failure or not found:
                    raise _error(await self._server.last_run(thread_id) or {}, failure)
            finally:
                await self._client.threads.delete(thread_id)
        return Estimate.model_validate(found)

    async def most_cost(self, given: Mapping[str, Any]) -> float | None:
        with self._server.explained():
            latest = await self._latest(await self._fingerprint(DebateInput(**given)))
            if latest and not self._fresh and (await self._server.values(latest)).get("decision"):
                return 0
        cost = (await self.estimate(given)).cost
        return cost and cost[1]

    async def run(self, given: Mapping[str, Any], on_event: OnEvent | None = None) -> Json:
        checked, progress = DebateInput(**given), _Progress(on_event)
        with self._server.explained():
            fingerprint = await self._fingerprint(checked)
            async with self._turns[fingerprint]:
                thread_id, give_up, last_failure = None, 0.0, 0.0
                while True:
                    try:
                        thread_id = thread_id or await self._thread(fingerprint, checked)
                        if record := await self._advance(thread_id, checked, progress):
                            return record
                    except httpx.HTTPError as error:
                        now = time.monotonic()
                        give_up = now + _RECONNECT_SECONDS if now - last_failure > 2 * _RECONNECT_SECONDS else give_up
                        if not is_passing(error) or (last_failure := now) > give_up:
                            raise
                        await asyncio.sleep(1)

    async def _server_setup(self) -> str:
        async with self._asking:
            if not self._setup:
                with suppress(NotFoundError, ValueError, LookupError, TypeError):
                    found = await self._client.assistants.search(graph_id=GRAPH, limit=1)
                    schemas = await self._client.assistants.get_schemas(found[0]["assistant_id"])
                    self._setup = schemas["context_schema"][SETUP_KEY]
            if not self._setup:
                raise AccessError(f"{self._server.url} does not serve Counterpoint. Check the address.")
            return self._setup

    async def _fingerprint(self, given: DebateInput) -> str:
        """Any change to the text, to the settings or to the server's own set-up changes it."""
        subject, earlier = given.subject(None).model_dump(), (given.revises or {}).get("id")
        described = [await self._server_setup(), self._context, subject, earlier]
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:32]

    async def _latest(self, fingerprint: str) -> str | None:
        newest = {"sort_by": "created_at", "sort_order": "desc", "limit": 1}
        found = await self._client.threads.search(metadata={"fingerprint": fingerprint}, **newest)
        return found[0]["thread_id"] if found else None

    async def _thread(self, fingerprint: str, given: DebateInput) -> str:
        """Its id is derived, so that of two clients with the same debate only one can make it."""
        thread_id = await self._latest(fingerprint)
        if not thread_id or (self._fresh and (await self._server.values(thread_id)).get("decision")):
            seed = f"{self._server.token} {fingerprint} {thread_id}"
            thread_id = str(uuid.UUID(hashlib.sha256(seed.encode()).hexdigest()[:32], version=4))
            about = {
                "fingerprint": fingerprint,
                "debate": first_debate_id(thread_id),
                "title": given.subject(None).title,
            }
            with suppress(ConflictError):
                await self._client.threads.create(thread_id=thread_id, metadata=about, if_exists="raise")
                return thread_id
        give_up = time.monotonic() + _RIVALS_SECONDS
        while not await self._server.last_run(thread_id) and time.monotonic() < give_up:
            await asyncio.sleep(0.25)
        return thread_id

    async def _advance(self, thread_id: str, given: DebateInput, progress: _Progress) -> Json | None:
        """Does the next thing that the thread needs. It asks the server first, so it is safe to repeat."""
        debate_id, run = first_debate_id(thread_id), await self._server.last_run(thread_id)
        if run and run["status"] in ACTIVE:
            if not progress.followed:
                progress.notice(debate_id, f"Picking up debate {debate_id}, which is under way on the server.")
            return await self._follow(thread_id, run["run_id"], progress)
        state: Json = await self._client.threads.get_state(thread_id) if run else {}
        values: Json = state.get("values") or {}
        if values.get("decision"):
            return self._finish(record_of(values), bool(state["next"]), progress)
        if run and progress.followed:
            if not values.get("seats") and progress.failure.get("error") in _ERRORS:
                await self._client.threads.delete(thread_id)  # it was refused, and holds nothing worth keeping
            raise _error(run, progress.failure)
        options: Json = {"input": given.model_dump(exclude_none=True)}
        if values.get("seats"):
            progress.notice(debate_id, f"Resuming debate {debate_id}.")
            # Aegra wants an input or a checkpoint. One without an id is the latest.
            options, progress.resumed = {"checkpoint": {"checkpoint_ns": ""}}, True
        options |= {"stream_mode": ["custom"], "stream_resumable": True, "multitask_strategy": "reject"}
        with suppress(ConflictError):
            created = await self._client.runs.create(thread_id, GRAPH, context=self._context, **options)
            await self._follow(thread_id, created["run_id"], progress)
        return None

    async def _follow(self, thread_id: str, run_id: str, progress: _Progress) -> None:
        progress.followed = True
        async for part in self._client.runs.join_stream(thread_id, run_id, last_event_id="-1"):
            if part.event == "custom":
                progress.emit(part.data, part.id)
            elif part.event == "error":
                progress.failure = part.data
        await asyncio.sleep(0.05)  # a stream can end just before its run is marked as ended

    def _finish(self, record: Json, waiting: bool, progress: _Progress) -> Json:
        debate_id = record["id"]
        if not progress.followed:
            progress.notice(debate_id, f"Answered from the store, by debate {debate_id}. Use --fresh to debate again.")
            return record | {"from_store": True}
        if not progress.resumed:
            progress.catch_up(record)
        if waiting:
            command = f"counterpoint decide {debate_id} VERDICT --server {self._server.url} --note ..."
            progress.notice(debate_id, f"Waiting for a person: {command}")
        return record


def _error(run: Json, failure: Json) -> CounterpointError:
    """Aegra keeps the message with the run, and the Agent Server puts it in the stream."""
    message = run.get("error_message") or failure.get("message")
    kind = _ERRORS.get(failure.get("error", ""), ModelError)
    return kind(message or f"The run ended on the server as {run.get('status')!r}, undecided. Run it again to resume.")
