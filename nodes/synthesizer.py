"""Writes the conclusion from the merged rulings, when no single judge's prose speaks for them."""

from ..debate.budget import OverLimit
from ..debate.decision import deciding_points
from ..debate.errors import AccessError, ModelError
from ..debate.replies import Conclusion
from ..debate.request import Request
from ..debate.rulings import rule
from ..debate.scorecard import answer_of
from ..debate.state import Json
from ..prompts.forecast import allowance
from ..prompts.judges import synthesis
from .step import Step, ask_in_pieces
from .wiring import NodeRun


async def synthesizer(state: Json, run: NodeRun) -> Json:
    step = Step(state, run)
    debate, speaker = step.debate, step.debate.named("synthesizer")
    caller = await step.caller(speaker, allowance(debate, speaker, run.started))
    ruled, answer = rule(debate, debate.judgements)[0], answer_of(debate, debate.judgements)

    async def prepare(_: object) -> Request[Conclusion]:
        return synthesis(debate, speaker, ruled, answer, caller.room)

    try:
        [conclusion] = await ask_in_pieces(caller, [], lambda nothing: [nothing], prepare)
    except AccessError:
        raise
    except ModelError as error:
        why = f"The {error.limit} left no room for one." if isinstance(error, OverLimit) else error
        step.warn(f"No conclusion was written, so the summary quotes the rulings. {why}")
        reasons = [point.ruling.reason for point in deciding_points(ruled)[:3] if point.ruling]
        conclusion = Conclusion(
            summary=" ".join([f"{answer}.", *reasons]), agreements=[], disagreements=[], recommendations=[]
        )
    return step.update(conclusion=conclusion)
