"""The advocate and the critic. Each task is one participant's turn, or its request for a lookup."""

import inspect
from functools import partial
from typing import Any, cast

from pydantic import ValidationError

from ..debate.errors import InputError, OverLimit
from ..debate.notices import degraded
from ..debate.replies import InvalidReply, NewPoint, TurnReply
from ..debate.state import Debate, Speaker, Update
from ..debate.turns import History, check_turn, make_turn, open_moves
from ..models.loop import in_thread
from ..prompts.debaters import later_turn, opening
from .services import Services
from .speaking import lookups_allowed, read_the_text


async def advocate(debate: Debate, speaker: Speaker, services: Services) -> Update:
    """Make the case for the proposal, and test the critic's objections."""
    return await _take_turn(debate, speaker, services)


async def critic(debate: Debate, speaker: Speaker, services: Services) -> Update:
    """Raise objections, or answer the advocate's replies to them."""
    return await _take_turn(debate, speaker, services)


async def _take_turn(debate: Debate, speaker: Speaker, services: Services) -> Update:
    """The sides differ only in their brief and their legal moves. `convergence` applies the turn to the ledger."""
    if not speaker.model:
        replies, update = [await _call_function(debate, speaker, services)], Update()
    elif debate.rounds == 1:
        replies, update = await read_the_text(debate, speaker, services, opening)
    else:
        replies, update = await _answer(debate, speaker, services)
    if not replies:
        return update
    turn = make_turn(debate, speaker, cast(list[TurnReply], replies))
    services.emit("turn", turn=turn.model_dump(mode="json"))
    return update | Update(transcript=[turn])


async def _answer(debate: Debate, speaker: Speaker, services: Services) -> tuple[list[TurnReply], Update]:
    """A turn after the opening, or none if the speaker asked for a lookup or a limit cut it off."""
    steps, notices = lookups_allowed(debate, speaker)
    try:
        reply = await services.ask(speaker, partial(later_turn, debate, speaker, steps=steps))
    except OverLimit as error:
        cut_off = degraded(f"The {error.limit} cut off the turn of {speaker.name} in round {debate.rounds}.")
        return [], {"limits_hit": [error.limit], "notices": [cut_off]}
    return ([], {"lookups": {speaker.name: reply.lookups}}) if reply.lookups else ([reply], {"notices": notices})


async def _call_function(debate: Debate, speaker: Speaker, services: Services) -> TurnReply:
    """The turn of a participant that is a Python function."""
    panel = await in_thread(lambda: services.run.settings.participants)
    function = next((member.function for member in panel or [] if member.name == speaker.name), None)
    if not function:
        raise InputError(f"{speaker.name} is a Python function. Resume this debate with the same `participants`.")
    history = History(
        text=debate.subject.text_as_read,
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
