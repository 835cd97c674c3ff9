"""The debate and its baselines, as targets for LangSmith's `evaluate` and `aevaluate`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from pydantic import BaseModel

from ..debate.calibration import uncalibrated
from ..debate.errors import AccessError, InputError, ModelError
from ..debate.passages import Precedent
from ..debate.record import VERDICTS, Record, Verdict
from ..debate.rulings import median
from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..debate.usage import Call, add_up
from ..graph.bindings import Models, bind
from ..graph.compiled import DebateGraph, unasked_uploads_off
from ..models.config.folders import data_folder
from ..models.loop import all_of, in_thread, wait_for
from ..models.roster import name_of
from ..nodes.run import Bindings, Run
from ..runs import Store
from ..runs.precedents import past_decisions
from ..runs.runner import Context, LocalRunner, OnEvent, Sources
from .baselines import CHANGES, System, bindings_for
from .cases import case_inputs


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
    """From here on, a vote has no value."""
    rounds: int | None = None
    judges: list[str] = []
    """What each would have decided alone. Every second one read the sides the other way round."""
    confidence: int | None = None
    calibrated: bool = False
    uncalibrated_confidence: int | None = None
    needs_human_reasons: list[str] | None = None

    @classmethod
    def of(cls, record: Record) -> Self:
        decision = record.decision
        standing = [p for p in record.points if p.kind != "strength" and p.ruling and p.ruling.ruling != "dismissed"]
        numbers = {quote.passage for point in standing for quote in point.quotes}
        return cls(
            verdict=decision.verdict,
            cited=[passage.text for passage in record.passages if passage.number in numbers],
            warnings=record.warnings,
            seconds=record.usage.seconds,
            debate_id=record.id,
            rounds=record.rounds,
            judges=list(record.scorecard.judges.values()),
            confidence=decision.confidence,
            calibrated=decision.calibrated,
            uncalibrated_confidence=uncalibrated(record).confidence,
            # That another setup has a calibration says nothing about this one, which may be getting its own.
            needs_human_reasons=[r.code for r in decision.needs_human_reasons if r.code != "calibration_outdated"],
        )


class Target:
    """Pass `target.run` to `evaluate`, or `target.arun` to `aevaluate`. Answers are stored, and paid for once.

    `system` is `debate` or a baseline's name. `graph` is your own, from `build_graph`: `context`, `models` and
    `sources` go before what it was built with. `withheld` files are left out of the library. A case that fails is
    returned with an `error`. `AccessError` and `StoreError` are raised, since every other case would fail too.
    """

    def __init__(
        self,
        system: System = "debate",
        *,
        graph: DebateGraph | None = None,
        context: Context = None,
        models: Models = None,
        sources: Sources = (),
        withheld: Sequence[str] = (),
        votes: int = 5,
        on_event: OnEvent | None = None,
    ) -> None:
        if system not in list(CHANGES) or votes < 1:
            raise InputError(f"A target is one of {', '.join(CHANGES)}, and a vote needs 1 call or more.")
        if graph is not None and not hasattr(graph, "bindings"):
            raise InputError("`graph` takes what `build_graph` returns. Score any other with `EVALUATORS` alone.")
        own, given = graph.bindings if graph else Bindings(), bind(models, context, sources=sources)
        own = replace(own, models=given.models or own.models, sources=given.sources or own.sources)
        settings = Settings(library_exclude=list(withheld)).over(given.settings)
        run = Run(replace(own, past_decisions=_teams_decisions), settings)
        self.system: System = system
        self._on_event = on_event
        self._draws = [bindings_for(system, run, draw) for draw in range(votes if system == "vote" else 1)]
        self.resolved = Run(self._draws[0])

    def describe(self) -> Json:
        """Its `setup` and the names of its `models`."""
        models = self.resolved.roster.choices().values()
        return {"setup": self.resolved.setup(), "models": sorted(set(map(name_of, models)))}

    def run(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """`inputs` has a `proposal`, and perhaps a `background` and `as_of`."""
        return wait_for(self.arun(inputs))

    async def arun(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """`run`, for async code."""
        spent, started = list[Call](), time.monotonic()
        with unasked_uploads_off():
            try:
                answer = await self._answer(inputs, spent)
            except AccessError:
                raise
            except (InputError, ModelError) as error:
                seconds = round(time.monotonic() - started, 3)
                answer = Answer(error=str(error), model_failed=isinstance(error, ModelError), seconds=seconds)
        return answer.model_dump(mode="json") | add_up(spent).model_dump(include={"calls", "tokens", "cost"})

    async def _answer(self, inputs: Json, spent: list[Call]) -> Answer:
        if inputs.get("unreadable"):
            raise InputError(inputs["unreadable"])
        given = case_inputs(inputs)
        if self.system == "title":
            given = {"proposal": DebateInput(**given).subject(None).title, "as_of": given.get("as_of")}
        answers = await all_of(self._hold(given, draw, spent) for draw in range(len(self._draws)))
        if self.system != "vote":
            return answers[0]
        # The median, and the graver one on a tie: the rule that merges the judges' rulings.
        chosen = median(answers, lambda answer: VERDICTS.index(answer.verdict))
        warnings = list(dict.fromkeys(warning for answer in answers for warning in answer.warnings))
        seconds = max(answer.seconds for answer in answers)
        return Answer(verdict=chosen.verdict, cited=chosen.cited, warnings=warnings, seconds=seconds)

    async def _hold(self, given: Json, draw: int, spent: list[Call]) -> Answer:
        """One stored run of the graph. Its calls are added to `spent`, even if it fails."""
        ids: set[str] = set()

        def on_event(event: Json) -> None:
            ids.update(filter(None, [event.get("debate")]))
            if self._on_event:
                self._on_event(event)

        # In the team's store, a case would take its proposal's place in the queue, and be weighed against its label.
        # A vote's draws are alike, so each has a store to itself, or the first would answer for the rest.
        home = data_folder() / "evaluations" / (f"draw-{draw}" if draw else "")
        with await in_thread(Store, home) as store:
            runner = await in_thread(lambda: LocalRunner(store, bindings=self._draws[draw]))
            try:
                record = Record.model_validate(await runner.run(given, on_event))
            except (InputError, ModelError):
                for debate_id in ids:
                    spent += await in_thread(store.journal.calls, debate_id)
                raise
        spent += record.calls
        return Answer.of(record)


def _teams_decisions() -> list[Precedent]:
    with Store() as store:
        return past_decisions(store)
