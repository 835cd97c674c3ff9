"""The judges rule on every point, in parallel."""

from collections.abc import Sequence

from ..debate.ledger import Point
from ..debate.replies import Judgement
from ..debate.request import Request
from ..debate.rulings import join_batches, verdict_as_written
from ..debate.scorecard import answer_of
from ..debate.state import Json, Speaker
from ..prompts.forecast import allowance
from ..prompts.judges import batches, judgement
from .step import Step, all_of, ask_in_pieces
from .wiring import NodeRun


async def arbitrator(state: Json, run: NodeRun) -> Json:
    step = Step(state, run)
    debate, judges = step.debate, step.debate.in_role("arbitrator")
    replies = await all_of(_judge(step, speaker) for speaker in judges)
    judgements = {speaker.name: reply for speaker, reply in zip(judges, replies, strict=True)}
    # The first judge's prose stands only if every judge reached the decision that it explains.
    answers = {answer_of(debate, judgements), *(answer_of(debate, {name: own}) for name, own in judgements.items())}
    if not debate.is_motion:
        answers.add(verdict_as_written(replies[0]))
    return step.update(judgements=judgements, conclusion=replies[0].conclusion if len(answers) == 1 else None)


async def _judge(step: Step, speaker: Speaker) -> Judgement:
    debate = step.debate
    caller = await step.caller(speaker, allowance(debate, speaker, step.run.started))

    def split(points: Sequence[Point]) -> list[list[Point]]:
        return batches(debate, speaker, points, caller.room, caller.reply_room)

    async def prepare(batch: Sequence[Point]) -> Request[Judgement]:
        return await step.with_passages(batch, lambda nearby: judgement(debate, speaker, batch, caller.room, nearby))

    return join_batches(await ask_in_pieces(caller, debate.to_rule_on(), split, prepare))
