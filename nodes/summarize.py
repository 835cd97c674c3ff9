"""Folds the oldest rounds into a running summary, when the next prompt would not fit."""

from functools import partial

from ..debate.errors import ModelError
from ..debate.notices import degraded
from ..debate.record import Memory
from ..debate.state import Debate, Update
from ..prompts.summaries import foldable_turns, summary
from .services import Services


async def summarize(debate: Debate, services: Services) -> Update:
    """Summarize all but the latest round, in as many requests as it takes. The ledger keeps every word."""
    writer, waiting = debate.named("summarizer"), foldable_turns(debate)
    memory = Memory(summary=debate.memory.summary, through_round=waiting[-1].round)
    try:
        while waiting:
            prompt = partial(summary, debate.model_copy(update={"memory": memory}), writer, turns=waiting)
            memory.summary, folded = await services.ask(writer, prompt)
            waiting = waiting[folded:]
    except ModelError as error:
        return {"notices": [degraded(f"Old rounds were left out of prompts, not summarized. {error}")]}
    return {"memory": memory}
