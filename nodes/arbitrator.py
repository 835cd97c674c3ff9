"""The judges: each rules in a task of its own, and the tally then compares them."""

from functools import partial
from typing import cast

from ..debate.errors import OverLimit
from ..debate.notices import degraded
from ..debate.order import due_judges, is_second_opinion
from ..debate.replies import Judgement
from ..debate.rulings import gravest_written, join_batches
from ..debate.scorecard import answer_of
from ..debate.state import Debate, Speaker, Update
from ..prompts.judges import batches, judgement
from ..prompts.solo import solo_review
from .services import Services
from .speaking import read_the_text


async def arbitrator(debate: Debate, judge: Speaker, services: Services) -> Update:
    """Rule on every point, and give odds for the verdict. With no debate, find what is wrong, or search first."""
    try:
        if debate.settings.is_solo:
            replies, update = await read_the_text(debate, judge, services, solo_review)
        else:
            split, prompt = partial(batches, debate, judge), partial(judgement, debate, judge)
            answers = await services.ask_in_pieces(judge, debate.to_rule_on(), split, prompt)
            replies, update = [reply for _, reply in answers], Update()
    except OverLimit as error:
        if not is_second_opinion(debate):
            raise
        return {
            "limits_hit": [error.limit],
            "notices": [degraded(f"The {error.limit} left no room for a second judge.")],
        }
    if replies:
        update["judgements"] = {judge.name: join_batches(cast(list[Judgement], replies))}
    return update


async def tally(debate: Debate, services: Services) -> Update:
    """Keep the first judge's conclusion, if every judge reached the decision that it explains."""
    if due_judges(debate):
        return {}
    judgements = debate.judgements
    first = judgements[debate.in_role("arbitrator")[0].name]
    answers = {answer_of(debate, judgements), *(answer_of(debate, {name: own}) for name, own in judgements.items())}
    if written := debate.job.verdict_for(gravest_written(first)):
        answers.add(written)
    return {"conclusion": first.conclusion if len(answers) == 1 else None}
