"""The judges: each rules in a task of its own, and the tally then compares them."""

from functools import partial

from ..debate.budget import OverLimit
from ..debate.jobs import verdict_for
from ..debate.order import due_judges, is_second_opinion
from ..debate.rulings import gravest_written, join_batches
from ..debate.scorecard import answer_of
from ..debate.state import Debate, Speaker, Update
from ..prompts.judges import batches, judgement
from .services import Services


async def arbitrator(debate: Debate, judge: Speaker, services: Services) -> Update:
    """Rule on every point, and give odds for the verdict."""
    split, prompt = partial(batches, debate, judge), partial(judgement, debate, judge)
    try:
        replies = await services.ask_in_pieces(debate, judge, debate.to_rule_on(), split, prompt)
    except OverLimit as error:
        if not is_second_opinion(debate):
            raise
        return {"limits_hit": [error.limit], "warnings": [f"The {error.limit} left no room for a second judge."]}
    return {"judgements": {judge.name: join_batches(replies)}}


async def tally(debate: Debate, services: Services) -> Update:
    """Keep the first judge's conclusion, if every judge reached the decision that it explains."""
    if due_judges(debate):
        return {}
    judgements = debate.judgements
    first = judgements[debate.in_role("arbitrator")[0].name]
    answers = {answer_of(debate, judgements), *(answer_of(debate, {name: own}) for name, own in judgements.items())}
    if debate.job.remedies:
        answers.add(verdict_for(gravest_written(first)))
    return {"conclusion": first.conclusion if len(answers) == 1 else None}
