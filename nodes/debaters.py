"""The advocate and the critic. Each task is one participant's turn, or its request for a search."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic import ValidationError

from ..debate.budget import OverLimit
from ..debate.errors import InputError
from ..debate.replies import InvalidReply, NewPoint, TurnReply
from ..debate.state import Debate, Speaker, Update
from ..debate.turns import History, check_turn, make_turn, open_moves
from ..models.loop import in_thread
from ..prompts.debaters import later_turn, opening
from ..prompts.document import text_parts
from .research import searches_allowed
from .services import Services
from .working import with_working


async def advocate(debate: Debate, speaker: Speaker, services: Services) -> Update:
    """Make the case for the proposal, and test the critic's objections."""
    return await _take_turn(debate, speaker, services)


async def critic(debate: Debate, speaker: Speaker, services: Services) -> Update:
    """Raise objections, or answer the advocate's replies to them."""
    return await _take_turn(debate, speaker, services)


async def _take_turn(debate: Debate, speaker: Speaker, services: Services) -> Update:
    """The sides differ only in their brief and their legal moves. `convergence` applies the turn to the ledger."""
    steps, warnings = searches_allowed(debate, speaker)
    if not speaker.model:
        replies = [await _call_function(debate, speaker, services)]
    elif debate.rounds == 1:
        debate, failures = await with_working(debate, speaker, services)
        prompt = partial(opening, debate, speaker, steps=steps)
        replies = await services.ask_in_pieces(
            debate, speaker, debate.document, partial(text_parts, debate, prompt), prompt
        )
        warnings += failures + read_in_parts(speaker, replies)
    else:
        try:
            replies = [await services.ask(debate, speaker, partial(later_turn, debate, speaker, steps=steps))]
        except OverLimit as error:
            warning = f"The {error.limit} cut off the turn of {speaker.name} in round {debate.rounds}."
            return {"limits_hit": [error.limit], "warnings": [warning]}
    if queries := [query for reply in replies for query in reply.searches or []]:
        return {"queries": {speaker.name: queries}, "workings": debate.workings}
    turn = make_turn(debate, speaker, replies)
    services.emit("turn", turn=turn.model_dump(mode="json"))
    return {"transcript": [turn], "workings": debate.workings, "warnings": warnings}


def read_in_parts(speaker: Speaker, replies: Sequence[object]) -> list[str]:
    """A warning, if the text took several requests."""
    warning = (
        f"The text is too long for the model's window, so {speaker.name} read it in {len(replies)} parts. "
        "A contradiction between distant parts may have been missed."
    )
    return [warning] if len(replies) > 1 else []


async def _call_function(debate: Debate, speaker: Speaker, services: Services) -> TurnReply:
    """The turn of a participant that is a Python function."""
    panel = await in_thread(lambda: services.run.settings.participants)
    function = next((member.function for member in panel or [] if member.name == speaker.name), None)
    if not function:
        raise InputError(f"{speaker.name} is a Python function. Resume this debate with the same `participants`.")
    history = History(
        text=debate.subject.text,
        passages=debate.passages,
        round=debate.rounds,
        points=debate.points,
        transcript=debate.transcript,
        legal_moves=open_moves(debate, speaker),
    )
    services.report(speaker, "working")
    try:
        said: Any = await in_thread(function, history.model_copy(deep=True))
        said = await said if inspect.isawaitable(said) else said
    except Exception as error:
        services.report(speaker, "failed")
        raise InputError(f"The function {speaker.name} raised {error!r}. Mend it, or take it off the panel.") from error
    services.report(speaker, "done")
    try:
        return _as_reply(debate, speaker, said)
    except (InvalidReply, ValidationError, TypeError) as error:
        raise InputError(
            f"The function {speaker.name} returned an invalid turn: {error}. Return a string, None, or a dict with "
            "`points` and `moves`."
        ) from None


def _as_reply(debate: Debate, speaker: Speaker, said: Any) -> TurnReply:
    if said is None or isinstance(said, str):
        # A rule checker says the same thing each round, and once is enough.
        earlier = {point.claim for point in debate.points if point.author == speaker.name}
        claim = (said or "").strip()
        return TurnReply(points=[NewPoint(claim=claim, remedy="condition")] if claim and claim not in earlier else [])
    if unknown := set(said) - {"points", "moves"}:
        raise InvalidReply(f"unknown key {unknown.pop()!r}")
    return check_turn(debate, speaker, TurnReply.model_validate({"points": [], **said}))
