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
from .speaking import lookups_allowed, read_the_text


async def arbitrator(debate: Debate, judge: Speaker, services: Services) -> Update:
    """Check the proposal against the evidence, rule on every point, and give odds. Or ask for a lookup first."""
    try:
        if debate.settings.is_solo:
            replies, update = await read_the_text(debate, judge, services, solo_review)
        else:
            replies, update = await _rule(debate, judge, services)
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


async def _rule(debate: Debate, judge: Speaker, services: Services) -> tuple[list[Judgement], Update]:
    """The judge's replies on every point, or none while it waits for the tools."""
    # A limit that leaves a judge no lookup degrades nothing: it has the pool, and says what that leaves unsettled.
    steps, _ = lookups_allowed(debate, judge)
    split, prompt = partial(batches, debate, judge, steps=steps), partial(judgement, debate, judge, steps=steps)
    replies = [reply for _, reply in await services.ask_in_pieces(judge, debate.to_rule_on(), split, prompt)]
    return ([], {"lookups": {judge.name: replies[0].lookups}}) if replies[0].lookups else (replies, {})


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
