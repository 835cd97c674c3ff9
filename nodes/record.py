"""Derives the decision and completes the record. It calls no chat model."""

import time

from ..config.calibrations import load_calibration
from ..debate.calibration import Calibration, calibrated
from ..debate.decision import decide
from ..debate.errors import StoreError
from ..debate.rulings import resolutions, rule
from ..debate.scorecard import scorecard_of
from ..debate.state import Json
from ..debate.usage import usage_of
from ..models.loop import in_thread
from ..similarity.embedder import embedder
from .convergence import has_objections_to_group, has_words_to_compare, measure_novelty
from .step import Step
from .wiring import NodeRun, log


async def record(state: Json, run: NodeRun) -> Json:
    step = Step(state, run)
    debate = step.debate
    assert debate.conclusion
    is_loaded = debate.may_need_embedder and embedder(debate.settings.embedder).ready
    if is_loaded or not has_words_to_compare(debate) or has_objections_to_group(debate):
        await measure_novelty(step)
    calibration = await _calibration(step)
    ruled, criteria = rule(debate, debate.judgements)
    scorecard = scorecard_of(debate, ruled)
    decision, policy = (
        calibrated(decide(debate, ruled, criteria, scorecard, debate.conclusion), calibration),
        debate.settings.human_review,
    )
    return step.update(
        points=ruled,
        novelty=debate.novelty,
        criteria=criteria,
        scorecard=scorecard,
        decision=decision,
        waiting=policy == "always" or (policy == "when_needed" and decision.needs_human),
        revision=debate.revision and debate.revision.model_copy(update={"resolutions": resolutions(ruled)}),
        usage=usage_of(debate.calls, debate.clock + time.monotonic() - run.started),
    )


async def _calibration(step: Step) -> Calibration | None:
    """One that cannot be read does not cost the decision. The warning sends it to a person instead."""
    try:
        return None if step.debate.is_motion else await in_thread(load_calibration, step.debate.setup)
    except StoreError as error:
        # The error names the file, which is the operator's to know, and not every reader's of a report.
        log.warning("%s", error)
        step.warn("The calibration could not be read, so it was not applied. Run `counterpoint calibrate`.")
        return None
