"""A debate on a server: answered from its thread, picked up, resumed, or submitted."""

import asyncio
import hashlib
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx
from langgraph_sdk.errors import BadRequestError, ConflictError, NotFoundError

from ...debate.errors import AccessError, CounterpointError, InputError, ModelError
from ...debate.passages import Precedent
from ...debate.state import Json
from ...debate.subject import DebateInput
from ...evidence.files import digest_of
from ...evidence.precedents import FROM_THE_STORE
from ...graph.bindings import as_settings
from ...models.forecast import Estimate
from ...models.loop import in_thread
from ...models.roster import DEBATES_AT_A_TIME
from ...nodes.services import log
from ...runs.precedents import with_precedents
from ...runs.proposals import proposal_id
from ...runs.protocols import Context, OnEvent, Origin
from .client import ACTIVE, Server, is_transient
from .names import ESTIMATE_GRAPH, GRAPH, SETUP_KEY, first_debate_id
from .threads import get_thread, past_decisions

_ERRORS: dict[str, type[CounterpointError]] = {"InputError": InputError, "AccessError": AccessError}
_RECONNECT_SECONDS = 60
_PRECEDENT_CHARACTERS = 2000
"""A debate shows only the start of a past proposal, and all that is sent counts against the server's limit."""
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
    """A `Runner` on a server. Only the settings in `context` are sent; the rest are the operator's."""

    calls_models_here = False

    def __init__(self, url: str, context: Context = None, fresh: bool = False) -> None:
        self._server, self.fresh, self.kept = Server(url), fresh, set[str]()
        self._client, self.concurrency = self._server.client, DEBATES_AT_A_TIME
        settings = as_settings(context)
        self._uses_precedents = settings.precedents == FROM_THE_STORE
        self._decided: dict[str, Precedent] | None = None
        self._context = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        self._setup, self._asking = "", asyncio.Lock()
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def estimate(self, given: Mapping[str, Any]) -> Estimate:
        found, failure = None, dict[str, Any]()
        with self._server.explained():
            await self._server_setup()
            checked = _as_json(await self._with_precedents(given, None))
            thread_id = (await self._client.threads.create(metadata={"estimate": True}))["thread_id"]
            try:
                options = {"input": checked, "context": self._context, "stream_mode": "values"}
                async for part in self._client.runs.stream(thread_id, ESTIMATE_GRAPH, **options):
                    found = part.data if part.event == "values" else found
                    failure = part.data if part.event == "error" else failure
                if failure or not found:
                    raise _error(await self._server.last_run(thread_id) or {}, failure)
            finally:
                await self._client.threads.delete(thread_id)
        return Estimate.model_validate(found)

    async def most_cost(self, given: Mapping[str, Any], origin: Origin | None = None) -> float | None:
        with self._server.explained():
            latest = await self._latest(await self._fingerprint(DebateInput(**given), origin))
            if latest and not self._repeats(latest) and (await self._server.values(latest)).get("decision"):
                return 0
        cost = (await self.estimate(given)).cost
        return cost and cost[1]

    async def run(
        self, given: Mapping[str, Any], on_event: OnEvent | None = None, origin: Origin | None = None
    ) -> Json:
        progress = _Progress(on_event)
        with self._server.explained():
            fingerprint = await self._fingerprint(DebateInput(**given), origin)
            checked = await self._with_precedents(given, origin)
            async with self._turns[fingerprint]:
                thread_id, give_up, last_failure = None, 0.0, 0.0
                while True:
                    try:
                        thread_id = thread_id or await self._thread(fingerprint, checked, origin)
                        if record := await self._advance(thread_id, checked, progress):
                            return record
                    except httpx.HTTPError as error:
                        now = time.monotonic()
                        give_up = now + _RECONNECT_SECONDS if now - last_failure > 2 * _RECONNECT_SECONDS else give_up
                        if not is_transient(error) or (last_failure := now) > give_up:
                            raise
                        await asyncio.sleep(1)

    async def _server_setup(self) -> str:
        async with self._asking:
            if not self._setup:
                try:
                    found = await self._client.assistants.search(graph_id=GRAPH, limit=1)
                    schemas = await self._client.assistants.get_schemas(found[0]["assistant_id"])
                    self._setup = schemas["context_schema"][SETUP_KEY]
                except BadRequestError as error:  # how Aegra reports a fault in the operator's files
                    raise AccessError(f"{self._server.url} answered: {error}") from None
                except (NotFoundError, ValueError, LookupError, TypeError):
                    raise AccessError(f"{self._server.url} does not serve Counterpoint. Check the address.") from None
            return self._setup

    async def _with_precedents(self, given: Mapping[str, Any], origin: Origin | None) -> DebateInput:
        """The input with the nearest of the user's own decisions. They go by wording, so a client needs no embedder."""
        checked = DebateInput(**given)
        if not self._uses_precedents:
            return checked
        async with self._asking:
            if self._decided is None:
                self._decided = await past_decisions(self._server)
        subject = checked.subject(None)
        own = proposal_id(subject, origin)
        # Its own stored text may have other columns. Under this one, it is known as its own and left out.
        candidates = [
            decided.model_copy(update={"proposal": subject.text}) if proposal == own else decided
            for proposal, decided in self._decided.items()
        ]
        whole = await in_thread(with_precedents, given, candidates, None, origin)
        for shown in whole.get("precedents") or list[Json]():
            shown["proposal"] = shown["proposal"][:_PRECEDENT_CHARACTERS]
        return DebateInput(**whole)

    async def _fingerprint(self, given: DebateInput, origin: Origin | None) -> str:
        """The debate's key. Any change to the text, to the settings or to the server's own set-up changes it."""
        subject, earlier = given.subject(None), given.revises or {}
        shaping = {
            "setup": await self._server_setup(),
            "settings": sorted(self._context.items()),
            "proposal": proposal_id(subject, origin),
            "subject": subject.model_dump(),
            "notices": [notice.model_dump() for notice in given.notices],
            "revises": [earlier.get("id"), earlier.get("human_decisions")],
            # Never which past decisions are shown: a new one must not make a finished debate run again.
            "precedents": [self._uses_precedents, given.precedents is not None, given.as_of],
        }
        return digest_of(shaping)

    async def _latest(self, fingerprint: str) -> str | None:
        newest = {"sort_by": "created_at", "sort_order": "desc", "limit": 1}
        found = await self._client.threads.search(metadata={"fingerprint": fingerprint}, **newest)
        return found[0]["thread_id"] if found else None

    def _repeats(self, thread_id: str) -> bool:
        """Whether to debate again, though that thread has the answer."""
        return self.fresh and first_debate_id(thread_id) not in self.kept

    async def _thread(self, fingerprint: str, given: DebateInput, origin: Origin | None) -> str:
        """Finds or makes the debate's thread. Its id is derived, so that of two clients only one can make it."""
        thread_id = await self._latest(fingerprint)
        if not thread_id or (self._repeats(thread_id) and (await self._server.values(thread_id)).get("decision")):
            seed = f"{self._server.token} {fingerprint} {thread_id}"
            thread_id = str(uuid.UUID(hashlib.sha256(seed.encode()).hexdigest()[:32], version=4))
            about = {
                "fingerprint": fingerprint,
                "debate": first_debate_id(thread_id),
                "proposal": proposal_id(given.subject(None), origin),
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
        values = await self._server.values(thread_id) if run else {}
        if values.get("decision"):
            thread = await get_thread(self._server, thread_id)
            return self._finish(thread.record.model_dump(mode="json"), progress)
        if run and progress.followed:
            if not values.get("participants") and progress.failure.get("error") in _ERRORS:
                await self._client.threads.delete(thread_id)  # it was refused, and holds nothing worth keeping
            raise _error(run, progress.failure)
        options: Json = {"input": _as_json(given)}
        if values.get("participants"):
            progress.notice(debate_id, f"Resuming debate {debate_id}.")
            # Aegra wants an input or a checkpoint. One without an id is the latest.
            options, progress.resumed = {"checkpoint": {"checkpoint_ns": ""}}, True
        options |= {"stream_mode": ["custom"], "stream_resumable": True, "multitask_strategy": "reject"}
        progress.emit({"event": "submitted", "debate": debate_id})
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

    def _finish(self, record: Json, progress: _Progress) -> Json:
        debate_id = record["id"]
        if not progress.followed:
            progress.notice(debate_id, f"Answered from the store, by debate {debate_id}. Use --fresh to debate again.")
            return record | {"from_store": True}
        if not progress.resumed:
            progress.catch_up(record)
        if record["waiting"]:
            command = f"counterpoint decide {debate_id} VERDICT --server {self._server.url} --note ..."
            progress.notice(debate_id, f"Waiting for a person: {command}")
        return record


def _as_json(given: DebateInput) -> Json:
    return given.model_dump(mode="json", exclude_defaults=True)


def _error(run: Json, failure: Json) -> CounterpointError:
    """The error of a failed run. Aegra keeps the message with the run, and the Agent Server puts it in the stream."""
    message = run.get("error_message") or failure.get("message")
    kind = _ERRORS.get(failure.get("error", ""), ModelError)
    return kind(message or f"The run ended on the server as {run.get('status')!r}, undecided. Run it again to resume.")
