"""The debate and its baselines, as targets for LangSmith's `evaluate` and `aevaluate`."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Literal, get_args

from langsmith.run_helpers import get_tracing_context, tracing_context  # pyright: ignore[reportUnknownVariableType]
from pydantic import BaseModel

from ..debate.calibration import uncalibrated
from ..debate.errors import AccessError, InputError, ModelError
from ..debate.record import VERDICTS, Record, Verdict
from ..debate.rulings import median
from ..debate.subject import DebateInput
from ..debate.usage import Call, add_up
from ..graph.bindings import Models, as_settings
from ..models.config.calibrations import with_calibration
from ..models.loop import all_of, in_thread, wait_for
from ..runs import Store
from ..runs.runner import Context, LocalRunner, OnEvent, roster_for
from .single_call import Evidence, SingleCall

System = Literal["debate", "single", "nearest", "search", "vote", "full", "title"]
_EVIDENCE: dict[System, Evidence] = {"nearest": "nearest", "search": "search"}


class Answer(BaseModel):
    """What a target returns, as JSON."""

    verdict: Verdict | None = None
    """None if it failed."""
    error: str | None = None
    """Why it failed."""
    model_failed: bool = False
    """The fault was the model's or its provider's, not the input's."""
    cited: list[str] = []
    """The passages under the objections and findings that were not dismissed."""
    warnings: list[str] = []
    calls: int = 0
    tokens: int = 0
    cost: float | None = 0
    seconds: float = 0
    """These four are what the answer took when it was made, even if it now comes from the store."""
    debate_id: str | None = None
    """From here on, only a debate has a value."""
    rounds: int | None = None
    judges: list[str] = []
    """What each would have decided alone. Every second one read the sides the other way round."""
    confidence: int | None = None
    calibrated: bool = False
    uncalibrated_confidence: int | None = None
    needs_human_reasons: list[str] | None = None


class Target:
    """Pass `target.run` to `evaluate`, or `target.arun` to `aevaluate`. Answers are stored, and paid for once.

    `system` is the `debate`, or a baseline: a `single` call with no evidence, one with the library's `nearest`
    passages, one reviewer who may `search`, a `vote` of `votes` single calls, the `full` debate without early
    stopping, or a single call on the `title` only. A case that fails is returned with an `error`.
    `AccessError` and `StoreError` are raised, since every other case would fail too.
    """

    def __init__(
        self,
        system: System = "debate",
        *,
        context: Context = None,
        models: Models = None,
        votes: int = 5,
        on_event: OnEvent | None = None,
    ) -> None:
        if system not in get_args(System) or votes < 1:
            raise InputError(f"A target is one of {', '.join(get_args(System))}, and a vote needs 1 call or more.")
        self.system: System = system
        self._settings, self._models, self._on_event = as_settings(context), models, on_event
        if system == "full":
            self._settings = as_settings(self._settings.given() | {"stop_early": False})
        self._alone = (
            None if system in ("debate", "full") else SingleCall(context, models, _EVIDENCE.get(system, "none"))
        )
        self._samples = votes if system == "vote" else 1

    def _concurrency(self) -> int:
        return roster_for(self._settings, self._models).concurrency

    def run(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """`inputs` has a `proposal`, and perhaps a `background`."""
        return wait_for(self.arun(inputs))

    async def arun(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """`run`, for async code."""
        given = {name: inputs.get(name) for name in ("proposal", "background", "as_of")}
        spent, started = list[Call](), time.monotonic()
        # Told not to upload, LangSmith traces "locally", and LangChain's tracer then uploads all the same.
        with tracing_context(enabled=False) if get_tracing_context()["enabled"] == "local" else nullcontext():
            try:
                if inputs.get("unreadable"):
                    raise InputError(inputs["unreadable"])
                answer = await (self._review(self._alone, given, spent) if self._alone else self._debate(given, spent))
            except AccessError:
                raise
            except (InputError, ModelError) as error:
                seconds = round(time.monotonic() - started, 3)
                answer = Answer(error=str(error), model_failed=isinstance(error, ModelError), seconds=seconds)
        return answer.model_dump(mode="json") | add_up(spent).model_dump(include={"calls", "tokens", "cost"})

    async def _debate(self, given: Mapping[str, Any], spent: list[Call]) -> Answer:
        ids: set[str] = set()

        def on_event(event: dict[str, Any]) -> None:
            ids.update(filter(None, [event.get("debate")]))
            if self._on_event:
                self._on_event(event)

        with await in_thread(Store) as store:
            runner = await in_thread(LocalRunner, store, self._settings, self._models)
            try:
                record = Record.model_validate(await runner.run(given, on_event))
            except (InputError, ModelError):
                for debate_id in ids:
                    spent += await in_thread(store.journal.calls, debate_id)
                raise
        spent += record.calls
        return await self._answer_of(record)

    async def _answer_of(self, record: Record) -> Answer:
        plain = uncalibrated(record)
        # The store may hold debates from before and after a calibration. All are scored as they would be today.
        decision = await in_thread(with_calibration, plain, record.setup)
        standing = [p for p in record.points if p.kind != "strength" and p.ruling and p.ruling.ruling != "dismissed"]
        numbers = {quote.passage for point in standing for quote in point.quotes}
        return Answer(
            verdict=decision.verdict,
            cited=[passage.text for passage in record.passages if passage.number in numbers],
            warnings=record.warnings,
            seconds=record.usage.seconds,
            debate_id=record.id,
            rounds=record.rounds,
            judges=list(record.scorecard.judges.values()),
            confidence=decision.confidence,
            calibrated=decision.calibrated,
            uncalibrated_confidence=plain.confidence,
            needs_human_reasons=[reason.code for reason in decision.needs_human_reasons],
        )

    async def _review(self, alone: SingleCall, given: Mapping[str, Any], spent: list[Call]) -> Answer:
        if self.system == "title":
            given = {"proposal": DebateInput(**given).subject(None).title}
        reviews = await all_of(alone.review(given, sample, spent) for sample in range(self._samples))
        # The median, and the graver one on a tie: the rule that merges the judges' rulings.
        chosen = median(reviews, lambda review: VERDICTS.index(review.verdict))
        return Answer(
            verdict=chosen.verdict,
            cited=chosen.cited,
            warnings=list(dict.fromkeys(warning for review in reviews for warning in review.warnings)),
            seconds=max(review.seconds for review in reviews),
        )
