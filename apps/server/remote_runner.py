"""A debate on a server: answered from its thread, picked up, resumed, or submitted."""

import asyncio
import hashlib
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import Any

import httpx
from langgraph_sdk.errors import BadRequestError, ConflictError, NotFoundError

from ...debate.errors import AccessError, HeldBack, InputError
from ...debate.state import Json
from ...debate.subject import DebateInput
from ...debate.usage import Call
from ...evidence.files import digest_of
from ...graph.bindings import as_settings
from ...models.budget import Share, applied_budget, spent_on
from ...models.forecast import Estimate
from ...models.roster import DEBATES_AT_A_TIME
from ...nodes.services import log
from ...runs.protocols import Context, OnEvent, Origin
from ...runs.records import is_worth_repeating
from ...runs.together import with_check
from .client import Server, is_transient
from .names import ESTIMATE_GRAPH, GRAPH, ID_KEY, SETUP_KEY, SHARE_KEY
from .remote_approvals import RemoteApprovals
from .threads import ERRORS, Thread, read_thread, run_once, search, state_of

_RECONNECT_SECONDS = 60
_SHARE_MARGIN, _LEAST_SHARE = 2, 1e-5
"""A run's share of a cap is twice its high estimate, which leaves room for retries, and is never nothing."""
_RIVALS_SECONDS = 3
"""How long another client that has just made the thread is given to submit its run."""


class _Progress:
    """Passes events on once each, though a stream that is joined again repeats some, and any stream may lose some."""

    def __init__(self, on_event: OnEvent | None) -> None:
        self._on_event, self._seen, self._cost = on_event, set[str](), 0.0
        self.followed: str | None = None
        """The id of the debate whose run this client has followed."""
        self.resumed = False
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

    def __init__(self, url: str, context: Context = None, fresh: bool = False) -> None:
        self._server, self.fresh, self.kept = Server(url), fresh, set[str]()
        self._client, self.concurrency = self._server.client, DEBATES_AT_A_TIME
        settings = as_settings(context)
        self._context = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        if settings.library or settings.precedents:
            raise InputError(
                "A server uses its operator's library and table of past decisions. "
                "Leave out --library and --precedents, or leave out --server."
            )
        self.approvals, self.checks_each = RemoteApprovals(self._server, self._context), True
        self._setup, self._asking = "", asyncio.Lock()
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def estimate(self, given: Mapping[str, Any]) -> Estimate:
        options = {"input": _as_json(DebateInput(**given)), "context": self._context}
        with self._server.explained():
            await self._server_setup()
        return Estimate.model_validate(await run_once(self._server, ESTIMATE_GRAPH, **options))

    async def run(
        self, given: Mapping[str, Any], on_event: OnEvent | None = None, origin: Origin | None = None
    ) -> Json:
        record = await self._hold(given, on_event)
        return await with_check(self.approvals, record, given.get("as_of"), on_event) if self.checks_each else record

    async def _hold(self, given: Mapping[str, Any], on_event: OnEvent | None) -> Json:
        checked, progress = DebateInput(**given), _Progress(on_event)
        with self._server.explained():
            fingerprint = await self._fingerprint(checked)
            async with self._turns[checked.subject(None).proposal_id]:
                thread_id, give_up, last_failure = None, 0.0, 0.0
                while True:
                    try:
                        thread_id = thread_id or await self._thread(checked)
                        if record := await self._advance(thread_id, fingerprint, checked, progress):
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
                    problem = "does not serve this version of Counterpoint. Check the address"
                    raise AccessError(f"{self._server.url} {problem}.") from None
            return self._setup

    async def _fingerprint(self, given: DebateInput) -> str:
        """The debate's key. Any change to the input, to the settings or to the server's own set-up changes it."""
        earlier = given.revises or {}
        shaping = {
            "setup": await self._server_setup(),
            "settings": sorted(self._context.items()),
            "subject": given.subject(None).model_dump(),
            "input": given.model_dump(mode="json", include={"notices", "precedents", "as_of"}),
            "revises": [earlier.get("id"), earlier.get("human_decisions")],
        }
        return digest_of(shaping)

    async def _thread(self, given: DebateInput) -> str:
        """Finds or makes the proposal's thread. Its id is derived, so that of two clients only one can make it."""
        subject = given.subject(None)
        labels = {"proposal": subject.proposal_id}
        if found := await search(self._server, labels):
            thread_id = found[0]["thread_id"]
        else:
            thread_id = str(uuid.UUID(_hash(self._server.token, subject.proposal_id)[:32], version=4))
            with suppress(ConflictError):
                labels["title"] = subject.title
                await self._client.threads.create(thread_id=thread_id, metadata=labels, if_exists="raise")
                return thread_id
        give_up = time.monotonic() + _RIVALS_SECONDS
        while not await self._client.runs.list(thread_id, limit=1) and time.monotonic() < give_up:
            await asyncio.sleep(0.25)
        return thread_id

    async def _advance(self, thread_id: str, fingerprint: str, given: DebateInput, progress: _Progress) -> Json | None:
        """Does the next thing that the thread needs. It asks the server first, so it is safe to repeat."""
        thread = await read_thread(self._server, thread_id)
        debate_id = thread.labels.get(fingerprint)
        if thread.status == "running":
            if not debate_id or debate_id != thread.labels["debate"]:
                progress.notice(thread.debate_id, "Another debate of this proposal is under way. Waiting for it.")
                return await asyncio.sleep(1)
            if not progress.followed:
                progress.notice(debate_id, f"Picking up debate {debate_id}, which is under way on the server.")
            return await self._follow(thread_id, thread.run["run_id"], debate_id, progress)
        if progress.failure.get("error") == HeldBack.__name__:  # its share ran out, and the cap may have another
            progress.followed, progress.failure = None, {}
        if progress.followed:
            return await self._outcome(thread, progress.followed, progress)
        if not debate_id or debate_id != thread.values.get("id") or self._repeats(thread):
            # Derived too, so that two clients agree on it.
            debate_id = "d" + _hash(thread_id, fingerprint, thread.values.get("id", ""))[:11]
        elif thread.values.get("decision"):
            progress.notice(debate_id, f"Answered from the store, by debate {debate_id}. Use --fresh to debate again.")
            return thread.record.model_dump(mode="json") | {"from_store": True}
        else:
            progress.notice(debate_id, f"Resuming debate {debate_id}.")
            progress.resumed = True
        return await self._submit(thread, debate_id, fingerprint, given, progress)

    async def _submit(
        self, thread: Thread, debate_id: str, fingerprint: str, given: DebateInput, progress: _Progress
    ) -> None:
        """Begins the debate, or resumes it if the thread holds it, and follows the run to its end."""
        before = thread.values if thread.values.get("id") == debate_id else {}
        # Aegra wants an input or a checkpoint. One without an id is the latest.
        options: Json = {"checkpoint": {"checkpoint_ns": ""}} if before else {"input": _as_json(given)}
        options |= {"stream_mode": ["custom"], "stream_resumable": True, "multitask_strategy": "reject"}
        async with await self._share_of_cap(given) as share:
            labels = {"debate": debate_id, debate_id: "debate", fingerprint: debate_id, "to_check": debate_id}
            await self._client.threads.update(thread.id, metadata=labels)
            progress.emit({"event": "submitted", "debate": debate_id})
            config = {"metadata": {ID_KEY: debate_id, SHARE_KEY: share and share.dollars}}
            with suppress(ConflictError):
                run = await self._client.runs.create(thread.id, GRAPH, context=self._context, config=config, **options)
                await self._follow(thread.id, run["run_id"], debate_id, progress)
            # The state of a run that failed may lack some of its calls, so all of its share stays charged.
            after = (await read_thread(self._server, thread.id)).values if share else {}
            if share and after.get("id") == debate_id and after["decision"]:
                share.spent = _cost_of(after) - _cost_of(before)

    async def _share_of_cap(self, given: DebateInput) -> AbstractAsyncContextManager[Share | None]:
        """What a batch's cap, if there is one, sets aside for one run. The server keeps the run within it."""
        if not (budget := applied_budget()):
            return nullcontext()
        if not (cost := (await self.estimate(dict(given))).cost):
            raise InputError("The cap on cost cannot be kept: this server does not know a model's price.")
        return budget.set_aside(max(cost[0], _LEAST_SHARE), max(_SHARE_MARGIN * cost[1], _LEAST_SHARE))

    def _repeats(self, thread: Thread) -> bool:
        """Whether to debate again, though the thread has an answer."""
        if not thread.values.get("decision"):
            return False
        return thread.debate_id not in self.kept and (self.fresh or is_worth_repeating(thread.record))

    async def _follow(self, thread_id: str, run_id: str, debate_id: str, progress: _Progress) -> None:
        progress.followed = debate_id
        async for part in self._client.runs.join_stream(thread_id, run_id, last_event_id="-1"):
            if part.event == "custom":
                progress.emit(part.data, part.id)
            elif part.event == "error":
                progress.failure = part.data
        await asyncio.sleep(0.05)  # a stream can end just before its run is marked as ended

    async def _outcome(self, thread: Thread, debate_id: str, progress: _Progress) -> Json:
        """The record of the debate whose run has ended, or its error."""
        values = await state_of(self._server, thread, debate_id)
        if not values.get("decision"):
            if not thread.values.get("id") and progress.failure.get("error") in ERRORS:
                await self._client.threads.delete(thread.id)  # it was refused, and holds nothing worth keeping
            elif not values.get("participants"):
                await self._client.threads.update(thread.id, metadata={debate_id: "refused"})
            raise thread.failure(progress.failure)
        record = Thread(thread.about, values, {}).record.model_dump(mode="json")
        if not progress.resumed:
            progress.catch_up(record)
        if record["waiting"]:
            command = f"counterpoint decide {debate_id} VERDICT --server {self._server.url} --note ..."
            progress.notice(debate_id, f"Waiting for a person: {command}")
        return record


def _cost_of(values: Json) -> float:
    return sum(spent_on(Call.model_validate(call)).cost for call in values.get("calls", []))


def _hash(*parts: str) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()


def _as_json(given: DebateInput) -> Json:
    return given.model_dump(mode="json", exclude_defaults=True)
