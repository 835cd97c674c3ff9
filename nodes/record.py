"""Derives the decision and completes the record. It calls no chat model."""

import time

from ..debate.decision import decide
from ..debate.rulings import resolutions, rule
from ..debate.scorecard import scorecard_of
from ..debate.state import Json
from ..debate.usage import usage_of
from ..models.embedder import embedder
from .convergence import measure_novelty, unmeasured
from .step import Step
from .wiring import NodeRun


async def record(state: Json, run: NodeRun) -> Json:
    step = Step(state, run)
    debate = step.debate
    assert debate.conclusion
    compared = [own for turns in unmeasured(debate).values() for own, earlier in turns if earlier]
    # Waiting for the embedder is worth it only to show like objections together.
    has_objections_to_group = any(remark.raises_point for own in compared for remark in own)
    is_free = not compared or (debate.may_need_embedder and embedder(debate.settings.embedder).ready)
    if is_free or has_objections_to_group:
        await measure_novelty(step)
    debate.warnings += step.warnings
    ruled, criteria = rule(debate, debate.judgements)
    scorecard = scorecard_of(debate, ruled)
    return step.update(
        points=ruled,
        novelty=debate.novelty,
        criteria=criteria,
        scorecard=scorecard,
        decision=decide(debate, ruled, criteria, scorecard, debate.conclusion),
        revision=debate.revision and debate.revision.model_copy(update={"resolutions": resolutions(ruled)}),
        usage=usage_of(debate.calls, debate.clock + time.monotonic() - run.started),
    )
