"""The baselines that a debate has to beat: one judge reviews the proposal alone."""

import asyncio
import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ..debate.errors import StoreError
from ..debate.record import Record, Verdict
from ..debate.settings import RoleSettings, Settings
from ..debate.subject import DebateInput
from ..debate.usage import Call
from ..evidence import library_digest
from ..evidence.precedents import FROM_THE_STORE
from ..graph.bindings import Models, bind
from ..graph.builder import compile_graph
from ..models.config.folders import data_folder
from ..models.loop import in_thread
from ..nodes.material import with_background
from ..nodes.run import Run
from ..runs.database import explained
from ..runs.precedents import past_decisions, with_precedents
from ..runs.protocols import Context
from ..runs.store import Store

SAMPLING_TEMPERATURE = 0.7

Evidence = Literal["none", "nearest", "search"]
"""What the judge gets of the library. With any, it also gets the past decisions."""
_CHANGES: dict[Evidence, dict[str, Any]] = {
    "none": {"library": [], "precedents": None},
    "nearest": {"search_steps": 0, "nearest_passages": 40},
    "search": {},
}


class LoneDecision(BaseModel):
    """What one judge found alone."""

    verdict: Verdict
    cited: list[str]
    """The passages under its findings."""
    calls: list[Call]
    seconds: float
    warnings: list[str]


class _Attempts:
    """A journal in memory, which tells what a review spent even if it fails."""

    def __init__(self) -> None:
        self.calls: dict[tuple[str, int], Call] = {}

    def attempts(self, debate: str, request: str) -> list[tuple[Call, str | None]]:
        return []

    def keep(self, debate: str, call: Call, reply: str | None) -> None:
        self.calls[call.request, call.attempt] = call

    def recall(self, debate: str, key: str) -> str | None:
        return None

    def remember(self, debate: str, key: str, text: str) -> None:
        pass


class SingleCall:
    """Asks the first judge's model, with the debate's rubric and checks. Every review is stored, and made once."""

    def __init__(self, context: Context = None, models: Models = None, evidence: Evidence = "none") -> None:
        given = Run(bind(models, context))
        # The settings are resolved already, so the file's must not fill in again what was just taken out.
        config = replace(given.config, from_file=Settings(), from_environment=Settings())
        settings = given.settings.model_copy(
            update=_CHANGES[evidence] | {"human_review": "never", "max_rounds": 0, "judges": 1}
        )
        self._run = Run(replace(given.bindings, settings=settings, config=config))
        self._evidence, self._folder = evidence, data_folder() / "single-calls"
        self._making = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def review(self, given: Mapping[str, Any], sample: int, spent: list[Call]) -> LoneDecision:
        """Sample 0 is at the judge's own temperature. The others are drawn warmer, so that a vote has variety.

        The calls are added to `spent`, even if the review fails.
        """
        key = await in_thread(self._key, DebateInput(**given), sample)
        file, journal = self._folder / f"{key}.json", _Attempts()
        async with self._making[key]:
            if stored := await in_thread(_stored, file):
                spent += stored.calls
                return stored
            graph: Any = compile_graph(replace(self._run.bindings, journal=journal))
            whole = await in_thread(self._with_precedents, given)
            try:
                state = await graph.ainvoke(whole, context=self._warmer() if sample else Settings())
            finally:
                spent += journal.calls.values()
            decision = _decision(Record.model_validate(state))
            await in_thread(_store, file, decision)
            return decision

    def _with_precedents(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        settings = self._run.settings
        if settings.precedents != FROM_THE_STORE:
            return given
        with Store() as store:
            return with_precedents(given, past_decisions(store), self._run.embedder(settings))

    def _key(self, given: DebateInput, sample: int) -> str:
        settings = self._run.settings
        subject = with_background(given, self._run).subject(settings.language)
        library = settings.library and library_digest(settings.library)
        precedents = settings.precedents and [settings.precedents, given.as_of]
        described = [self._run.setup(), self._evidence, library, precedents, subject.model_dump(), sample]
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:32]

    def _warmer(self) -> Settings:
        settings = self._run.settings
        own = settings.roles.get("arbitrator", RoleSettings()).temperature or settings.temperature or 0
        return Settings(roles={"arbitrator": RoleSettings(temperature=max(own, SAMPLING_TEMPERATURE))})


def _decision(record: Record) -> LoneDecision:
    assert record.decision.verdict
    return LoneDecision(
        verdict=record.decision.verdict,
        cited=list(dict.fromkeys(quote.text for finding in record.points for quote in finding.quotes)),
        calls=record.calls,
        seconds=record.usage.seconds,
        warnings=record.warnings,
    )


def _stored(file: Path) -> LoneDecision | None:
    with explained(file):
        try:
            return LoneDecision.model_validate_json(file.read_bytes()) if file.exists() else None
        except ValidationError:
            raise StoreError(f"The stored review {file} is damaged. Delete it, and it will be made again.") from None


def _store(file: Path, decision: LoneDecision) -> None:
    with explained(file):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(f".{time.time_ns()}.part")
        draft.write_text(decision.model_dump_json(), "utf-8")
        draft.replace(file)
