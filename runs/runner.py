"""A debate that is stored: answered from the store, resumed, or begun."""

import itertools
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.runnables import Runnable, RunnableConfig

from ..debate.errors import CounterpointError, ModelError, StoreError
from ..debate.ledger import Turn
from ..debate.record import Record
from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..graph.bindings import Models, bind
from ..graph.builder import compile_graph
from ..models import forecast
from ..models.config.load import load_config
from ..models.loop import blocking, in_thread, wait_for
from ..models.roster import Roster
from ..nodes import intake
from ..nodes.adapter import new_id
from ..nodes.run import Bindings, Run
from . import status
from .fingerprint import Fingerprints, Identity
from .locks import debate_lock
from .precedents import past_decisions
from .protocols import Context, OnEvent, Origin, Withheld
from .recheck import remember_library
from .store import Store
from .together import StoredApprovals, with_check

Sources = Sequence[Runnable[Any, Any]]

_MANY_DEBATES = 16


def roster_for(context: Context, models: Models) -> Roster:
    return Run(bind(models, context)).roster


def bound_to(store: Store, bindings: Bindings, withheld: Withheld) -> Bindings:
    """The bindings with the store's past decisions, and with what is withheld added to `library_exclude`."""
    settings = Settings(library_exclude=[str(path.absolute()) for path in withheld.files]).over(bindings.settings)
    decided = partial(past_decisions, store, withheld.columns)
    return replace(bindings, config=load_config(), settings=settings, past_decisions=decided)


class LocalRunner:
    """A `Runner` on this machine.

    Ready `bindings` stand in for every argument but `store` and `fresh`. They are for debates that commit nobody, such
    as an evaluation's cases, so those are never checked for clashes.
    """

    def __init__(
        self,
        store: Store,
        context: Context = None,
        models: Models = None,
        fresh: bool = False,
        *,
        sources: Sources = (),
        embedder: Embeddings | None = None,
        withheld: Withheld | None = None,
        bindings: Bindings | None = None,
    ) -> None:
        self.checks_each = bindings is None
        bindings = bindings or bound_to(store, bind(models, context, embedder, sources), withheld or Withheld())
        self._store, bindings = store, replace(bindings, journal=store.journal)
        self._run, self._graph = Run(bindings), compile_graph(bindings, checkpointer=False)
        self._fingerprints, self._debates_begun = Fingerprints(self._run), itertools.count(1)
        self.concurrency, self.fresh, self.kept = self._run.roster.concurrency, fresh, set[str]()
        self.approvals, roster = StoredApprovals(store, bindings), self._run.roster
        self._seen_by = roster.destination(roster.choice(roster.first_judge)) if self.checks_each else None

    async def estimate(self, given: Mapping[str, Any]) -> forecast.Estimate:
        return await in_thread(intake.estimate, DebateInput(**given), self._run)

    async def run(
        self, given: Mapping[str, Any], on_event: OnEvent | None = None, origin: Origin | None = None
    ) -> Json:
        emit: OnEvent = on_event or (lambda _: None)
        record = await self._hold(given, emit, origin)
        return await with_check(self.approvals, record, given.get("as_of"), emit) if self.checks_each else record

    async def _hold(self, given: Mapping[str, Any], emit: OnEvent, origin: Origin | None) -> Json:
        identity = await in_thread(self._fingerprints.identify, DebateInput(**given))
        # If it is under way elsewhere, wait for its answer instead of paying twice.
        waiting = {"event": "notice", "text": "The same debate is under way elsewhere. Waiting for it."}
        async with debate_lock(self._store.database.path, identity.fingerprint).held(lambda: emit(waiting)):
            stored = await in_thread(self._stored, identity)
            debate_id = stored.id if stored else new_id()

            def notify(text: str) -> None:
                emit({"event": "notice", "debate": debate_id, "text": text})

            if stored and stored.is_finished:
                answer = await in_thread(status.answer, self._store, debate_id, origin, self._seen_by)
                notify(f"Answered from the store, by debate {debate_id}. Use --fresh to debate again.")
                return answer.model_dump(mode="json") | {"from_store": True}
            if stored:
                notify(f"Resuming debate {debate_id}.")
            if next(self._debates_begun) == _MANY_DEBATES:
                threading.Thread(target=self._load_embedder, daemon=True).start()
            revises: Json = given.get("revises") or {}
            await in_thread(status.begin, self._store, debate_id, *identity, revises.get("id"))
            try:
                finished = await self._debate(debate_id, given, emit)
            except CounterpointError as error:
                with suppress(StoreError):
                    await in_thread(status.fail, self._store, debate_id, error)
                raise
            record = await in_thread(self._save, finished, origin)
            if record["waiting"]:
                notify(f"Waiting for a person: counterpoint decide {debate_id} VERDICT --note ...")
            return record

    async def _debate(self, debate_id: str, given: Mapping[str, Any], emit: OnEvent) -> Record:
        """Run the graph from its start. The journal answers every request that an earlier run had made."""
        journal, state, has_warned = self._store.journal, Json(), False
        config = RunnableConfig(configurable={"debate_id": debate_id})
        stream: Any = self._graph.astream(dict(given), config, stream_mode=["custom", "values"])
        try:
            async for mode, chunk in stream:
                if mode == "values":
                    state = chunk if "format_version" in chunk else state  # A pause ends on a chunk of its own.
                    continue
                if chunk["event"] == "turn":
                    await in_thread(journal.keep_turn, debate_id, Turn.model_validate(chunk["turn"]))
                emit(chunk)
                if not has_warned and (failure := journal.failures.get(debate_id)):
                    has_warned = True
                    emit({"event": "warning", "debate": debate_id, "text": f"{failure} The debate goes on, unsaved."})
        finally:
            journal.failures.pop(debate_id, None)
        return Record.model_validate(state)

    def _load_embedder(self) -> None:
        """Of many debates, some will need it to decide on a third round. It can load while they wait for replies."""
        settings = self._run.settings
        if settings.max_rounds > 2 and not self._run.bindings.embedder and (embedder := self._run.embedder(settings)):
            with suppress(ModelError):  # The debate that needs it reports this.
                embedder.embed(["Load."])

    def _stored(self, identity: Identity) -> status.Stored | None:
        """The debate to answer from, or to resume. `fresh` takes up only one that was interrupted or is `kept`."""
        stored = status.latest(self._store, identity.fingerprint)
        return stored if stored and (not self.fresh or stored.status == "running" or stored.id in self.kept) else None

    def _save(self, record: Record, origin: Origin | None) -> Json:
        """Store the record, and return it with the decisions that people had already made on its proposal."""
        try:
            status.finish(self._store, record, origin, self._seen_by)
            remember_library(self._store, record.id, self._run.settings.library)
            return self._store.get(record.id)
        except StoreError as error:
            error.record = record.model_dump(mode="json")
            raise


async def arun(
    given: Mapping[str, Any],
    *,
    context: Context = None,
    models: Models = None,
    fresh: bool = False,
    home: str | os.PathLike[str] | None = None,
    on_event: OnEvent | None = None,
    sources: Sources = (),
    embedder: Embeddings | None = None,
) -> dict[str, Any]:
    """Like `graph.invoke`, but stored: a debate already held is answered from the store, and a broken one resumes."""
    with await in_thread(Store, home) as store:
        runner = await in_thread(lambda: LocalRunner(store, context, models, fresh, sources=sources, embedder=embedder))
        return await runner.run(given, on_event)


run = blocking(arun)


def estimate(
    given: Mapping[str, Any],
    *,
    context: Context = None,
    models: Models = None,
    home: str | os.PathLike[str] | None = None,
    sources: Sources = (),
    embedder: Embeddings | None = None,
) -> forecast.Estimate:
    """The range of calls, tokens and cost, without calling a model."""
    with Store(home) as store:
        return wait_for(LocalRunner(store, context, models, sources=sources, embedder=embedder).estimate(given))
