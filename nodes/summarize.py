"""Folds the oldest rounds into a running summary, when the next prompt would not fit."""

from ..debate.errors import ModelError
from ..debate.ledger import Turn
from ..debate.record import Memory
from ..debate.state import Json
from ..models.caller import Overflow
from ..prompts.forecast import allowance
from ..prompts.summaries import foldable_turns, summary
from .step import Step
from .wiring import NodeRun


async def summarize(state: Json, run: NodeRun) -> Json:
    step = Step(state, run)
    debate, speaker = step.debate, step.debate.named("summarizer")
    caller = await step.caller(speaker, allowance(debate, speaker, run.started))
    waiting = foldable_turns(debate)
    through_round = waiting[-1].round
    try:
        while waiting:
            turns: list[Turn] = waiting
            while turns and summary(debate, speaker, turns).size > caller.room:
                turns = turns[:-1]
            if not turns:
                # A turn that is larger than the window, such as the opening on a long text, lives on in the ledger.
                waiting = waiting[1:]
                continue
            try:
                written = await caller.ask(summary(debate, speaker, turns))
            except Overflow:
                continue
            debate.memory, waiting = Memory(summary=written.summary), waiting[len(turns) :]
    except ModelError as error:
        step.warn(f"Old rounds were left out of prompts, not summarized; the ledger has them. {error}")
        return step.update()
    return step.update(memory=Memory(summary=debate.memory.summary, through_round=through_round))
