"""A debate that is stored: answered from the store, resumed, or begun."""
# The store's underscored methods are for this module.
# pyright: reportPrivateUsage=false

import asyncio
import hashlib
import json
import os
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

from filelock import Timeout
from langchain_core.runnables import RunnableConfig

from ..config.calibrations import recalibrated
from ..config.load import load_config
from ..debate.errors import CounterpointError, StoreError
from ..debate.record import Record
from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..graph.builder import Models, by_name, wire
from ..models.loop import in_thread, wait_for
from ..models.roster import LIMITS, Roster
from ..nodes.intake import new_id, prepare
from ..nodes.wiring import Wiring
from ..prompts import forecast
from ..prompts.texts import DIGEST
from .database import explained
from .store import Entry, Store

Context = Settings | Mapping[str, Any] | None
OnEvent = Callable[[dict[str, Any]], object]


class Runner(Protocol):
    """Holds debates under one set of settings, here or on a server."""

    concurrency: int
    """How many debates to hold at a time, unless the user says."""

    async def run(self, given: Mapping[str, Any], on_event: OnEvent | None = None) -> Json: ...
    async def most_cost(self, given: Mapping[str, Any]) -> float | None:
        """The most that running it could cost: 0 if it has been held already, None if a price is unknown."""


def as_settings(context: Context) -> Settings:
    return context if isinstance(context, Settings) else Settings(**(context or {}))


def roster_for(context: Context, models: Models) -> Roster:
    config = load_config()
    return Roster(config, config.resolve(as_settings(context), bool(models)), by_name(models))


def _digest(described: object) -> str:
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:32]


class LocalRunner:
    def __init__(self, store: Store, context: Context = None, models: Models = None, fresh: bool = False) -> None:
        self._store, self._settings, self._fresh = store, as_settings(context), fresh
        self._roster = roster_for(self._settings, models)
        self._setup, self.concurrency = self._roster.setup(DIGEST), self._roster.concurrency
        self._graph = wire(Wiring(self._roster.own_models, store._recovery), store._recovery)

    def _identify(self, given: DebateInput) -> tuple[str, str]:
        """The fingerprint, which any change to the text, settings, prompts or models changes; and the title."""
        settings = self._roster.settings
        subject = given.subject(settings.language)
        described = [self._setup, subject.model_dump(), (given.revises or {}).get("id")]
        if any(participant.function for participant in settings.participants or []):
            described.append(new_id())  # nobody can tell whether a function has changed
        return f"{_digest(described)}-{_digest(settings.model_dump(include=LIMITS))[:8]}", subject.title

    def _latest(self, fingerprint: str) -> Entry | None:
        """The debate to answer from, or to resume. An unfinished one is taken up under new limits too."""
        unlimited = fingerprint.partition("-")[0]
        where = "fingerprint > ? AND fingerprint < ? AND (fingerprint = ? OR record IS NULL)"
        for entry in self._store._entries(where, unlimited, unlimited + "~", fingerprint):
            # Our own lock makes an interrupted debate look as if it were running.
            return None if self._fresh and entry.status not in ("running", "interrupted") else entry
        return None

    async def most_cost(self, given: Mapping[str, Any]) -> float | None:
        def most() -> float | None:
            checked = DebateInput(**given)
            if (latest := self._latest(self._identify(checked)[0])) and latest.verdict:
                return 0
            cost = forecast.estimate(prepare(checked, self._roster, "", connect=False)).cost
            return cost and cost[1]

        return await in_thread(most)

    async def run(self, given: Mapping[str, Any], on_event: OnEvent | None = None) -> Json:
        emit: OnEvent = on_event or (lambda _: None)
        fingerprint, title = await in_thread(self._identify, DebateInput(**given))
        async with self._alone(fingerprint, emit):
            latest = await in_thread(self._latest, fingerprint)
            if latest and latest.verdict:
                text = f"Answered from the store, by debate {latest.id}. Use --fresh to debate again."
                emit({"event": "notice", "debate": latest.id, "text": text})
                return await in_thread(recalibrated, await in_thread(self._store.get, latest.id)) | {"from_store": True}
            debate_id = latest.id if latest else new_id()
            if latest:
                emit({"event": "notice", "debate": debate_id, "text": f"Resuming debate {debate_id}."})
            await in_thread(self._store._begin, debate_id, fingerprint, title)
            try:
                record = await self._hold(debate_id, given, emit)
            except CounterpointError as error:
                with suppress(StoreError):
                    await in_thread(self._store._fail, debate_id, str(error))
                raise
            finally:
                self._store._recovery.failures.pop(debate_id, None)
            try:
                await in_thread(self._store._finish, record)
            except StoreError as error:
                error.record = record
                raise
            if record["waiting"]:
                text = f"Waiting for a person: counterpoint decide {debate_id} VERDICT --note ..."
                emit({"event": "notice", "debate": debate_id, "text": text})
            return record

    async def _hold(self, debate_id: str, given: Mapping[str, Any], emit: OnEvent) -> Json:
        recovery = self._store._recovery
        config = RunnableConfig(configurable={"thread_id": debate_id, "debate_id": debate_id})
        state: Json = await in_thread(recovery.latest, debate_id)
        limits = self._roster.settings.model_dump(include=LIMITS)
        if state.get("seats") and any(state["settings"][name] != limit for name, limit in limits.items()):
            # Begin again under the new limits. The journal answers every call that was already made.
            await in_thread(recovery.rewind, debate_id)
            state = {}
        warned = False
        stream: Any = self._graph.astream(  # pyright: ignore[reportUnknownMemberType]
            None if state.get("seats") else dict(given),
            config,
            context=self._settings,
            stream_mode=["custom", "values"],
            durability="sync",
        )
        async for mode, chunk in stream:
            if mode == "custom":
                emit(chunk)
            else:
                state |= chunk
            if not warned and (failure := recovery.failures.get(debate_id)):
                warned = True
                emit({"event": "warning", "debate": debate_id, "text": f"{failure} The debate goes on, unsaved."})
        return Record.model_validate(state).model_dump(mode="json")

    @asynccontextmanager
    async def _alone(self, fingerprint: str, emit: OnEvent) -> AsyncGenerator[None]:
        """If the same debate is under way elsewhere, wait for its answer instead of paying twice."""
        lock, polls = self._store._lock(fingerprint), 0
        while not lock.is_locked:
            with explained(self._store._path), suppress(Timeout):
                lock.acquire(blocking=False)
            if not lock.is_locked:
                if (polls := polls + 1) == 3:
                    emit({"event": "notice", "text": "The same debate is under way elsewhere. Waiting for it."})
                await asyncio.sleep(0.1)
        try:
            yield
        finally:
            lock.release()


async def arun(
    given: Mapping[str, Any],
    *,
    context: Context = None,
    models: Models = None,
    fresh: bool = False,
    home: str | os.PathLike[str] | None = None,
    on_event: OnEvent | None = None,
) -> dict[str, Any]:
    """`run`, for async code."""
    with await in_thread(Store, home) as store:
        return await (await in_thread(LocalRunner, store, context, models, fresh)).run(given, on_event)


def run(
    given: Mapping[str, Any],
    *,
    context: Context = None,
    models: Models = None,
    fresh: bool = False,
    home: str | os.PathLike[str] | None = None,
    on_event: OnEvent | None = None,
) -> dict[str, Any]:
    """Like `graph.invoke`, but stored: a debate already held is answered from the store, and a broken one resumes."""
    return wait_for(arun(given, context=context, models=models, fresh=fresh, home=home, on_event=on_event))


def estimate(given: Mapping[str, Any], *, context: Context = None, models: Models = None) -> forecast.Estimate:
    """The range of calls, tokens and cost, without calling a model."""
    return forecast.estimate(prepare(DebateInput(**given), roster_for(context, models), "", connect=False))
