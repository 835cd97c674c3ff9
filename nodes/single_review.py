"""One judge who reviews with no debate. Evaluation uses it as the baseline that a debate has to beat."""

from functools import partial

from ..debate.replies import Judgement
from ..debate.rulings import join_batches
from ..debate.state import Debate, Update
from ..prompts.document import text_parts
from ..prompts.single_review import lone_review
from .debaters import read_in_parts
from .research import look_up, searches_allowed
from .services import Services
from .working import with_working

NEAREST_PASSAGES = 40


async def nearest(debate: Debate, services: Services) -> Update:
    """Give the judge the library's passages that are nearest to the proposal as a whole."""
    judge = debate.in_role("arbitrator")[0]
    return await look_up(debate, services, {judge.name: [debate.subject.text]}, NEAREST_PASSAGES)


async def single_review(debate: Debate, services: Services) -> Update:
    """Find what is wrong with the proposal, or ask for a search first."""
    judge = debate.in_role("arbitrator")[0]
    steps, warnings = searches_allowed(debate, judge)
    debate, failures = await with_working(debate, judge, services)
    prompt = partial(lone_review, debate, judge, steps=steps)
    replies = await services.ask_in_pieces(debate, judge, debate.document, partial(text_parts, debate, prompt), prompt)
    if queries := [query for reply in replies if isinstance(reply, list) for query in reply]:
        return {"queries": {judge.name: queries}, "workings": debate.workings}
    judgement = join_batches([reply for reply in replies if isinstance(reply, Judgement)])
    return {"judgements": {judge.name: judgement}, "warnings": warnings + failures + read_in_parts(judge, replies)}
