"""One target over one dataset, through LangSmith's `aevaluate`."""

import asyncio
import io
import warnings
from collections.abc import Callable
from contextlib import closing, nullcontext, redirect_stderr, redirect_stdout
from typing import Any

from langsmith import Client
from langsmith.evaluation import aevaluate  # pyright: ignore[reportUnknownVariableType]

from ..debate.calibration import Match
from ..debate.errors import InputError
from ..debate.record import Verdict
from ..debate.state import Json
from ..models.config.calibrations import load_calibration
from ..models.loop import in_thread
from .baselines import System
from .datasets import Dataset, explained
from .evaluators import EVALUATORS
from .targets import Answer, Target

OnAnswer = Callable[[System, str, Json], object]
"""Called with the system, the case's id and the answer, as each one finishes."""


class Result(Answer):
    """An answer, beside its case and its scores."""

    id: str
    label: Verdict
    scores: dict[str, bool | None]

    def agrees(self, match: Match) -> bool:
        return bool(self.scores[f"{match}_agrees"])


def _offline_client() -> Client:
    """With `info` given and no batching, it never asks the service about itself."""
    return Client(api_key="unused", auto_batch_tracing=False, info={"version": "offline"}, tracing_mode="langsmith")


async def run_experiment(
    target: Target, dataset: Dataset, concurrency: int | None, on_answer: OnAnswer | None
) -> tuple[list[Result], str | None]:
    """The results in the order of the cases, and the experiment's name in LangSmith if it was uploaded."""
    metadata = await in_thread(target.describe)
    await in_thread(load_calibration, metadata["setup"])  # A damaged one would mark every stored answer as degraded.
    if concurrency is None:
        concurrency = target.resolved.roster.concurrency
    if concurrency < 1:
        raise InputError("An evaluation needs a concurrency of 1 or more.")
    cases = {example.id: case for example, case in zip(dataset.examples, dataset.cases, strict=True)}
    waiting: dict[str, list[str]] = {}
    for example in dataset.examples:
        waiting.setdefault(repr(example.inputs), []).append(cases[example.id].id)
    stopped: list[BaseException] = []

    async def answer(inputs: Json) -> Json:
        # LangSmith logs what a target raises and goes on, so what must end the run is kept until it returns.
        if not stopped:
            try:
                outputs = await target.arun(inputs)
                if on_answer:
                    on_answer(target.system, waiting[repr(inputs)].pop(0), outputs)
                return outputs
            except Exception as error:
                stopped.append(error)
        return Answer(error=f"The run stopped: {stopped[0]}").model_dump()

    with nullcontext(dataset.client) if dataset.client else closing(_offline_client()) as client, explained(""):
        with warnings.catch_warnings(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            warnings.filterwarnings("ignore", message=".*is in beta")
            running = await aevaluate(
                answer,
                data=dataset.examples,
                evaluators=EVALUATORS,
                experiment_prefix=f"counterpoint-{target.system}",
                metadata=metadata | {"system": target.system},
                max_concurrency=concurrency,
                client=client,
                upload_runs=bool(dataset.client),
                disable_evaluator_tracing=True,
                blocking=False,
            )
            await asyncio.sleep(0)  # its progress bar, which has no switch, now binds to the muted stream
        try:
            await running.wait()
        except BaseException as error:
            stopped.append(error)
            raise
        rows: dict[Any, Any] = {row["example"].id: row async for row in running}
        await in_thread(client.flush)
    if stopped:
        raise stopped[0]
    results = [
        Result(
            **rows[example_id]["run"].outputs,
            id=case.id,
            label=case.verdict,
            scores={found.key: found.score for found in rows[example_id]["evaluation_results"]["results"]},
        )
        for example_id, case in cases.items()
    ]
    return results, running.experiment_name if dataset.client else None
