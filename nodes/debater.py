"""The advocate and the critic: one participant's turn. The sides differ only in their brief."""

import asyncio
import inspect
import time
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from ..debate.budget import OverLimit
from ..debate.errors import AccessError, InputError, ModelError
from ..debate.passages import Passage
from ..debate.replies import InvalidReply, NewPoint, TurnReply
from ..debate.request import Request
from ..debate.state import Json, Speaker
from ..debate.turns import History, check_turn, make_turn, open_moves
from ..models.caller import Caller
from ..models.loop import in_thread
from ..prompts.debaters import later_turn, opening, opening_parts
from ..prompts.forecast import allowance
from .step import Step, ask_in_pieces
from .wiring import NodeRun

_SECONDS_TO_FINISH = 60
_speaking: set[tuple[str, str]] = set()


async def debater(state: Json, run: NodeRun) -> Json:
    step = Step(state, run)
    speaker = (step.debate.id, state["speaker"])
    _speaking.add(speaker)
    try:
        return await _take_turn(step, step.debate.named(state["speaker"]))
    except ModelError as error:
        _speaking.discard(speaker)
        # A failing node cancels those beside it, whose calls are being paid for. Let them reach the journal first.
        if run.wiring.journal and not isinstance(error, AccessError):
            gives_up = time.monotonic() + _SECONDS_TO_FINISH
            while time.monotonic() < gives_up and any(debate == step.debate.id for debate, _ in _speaking.copy()):
                await asyncio.sleep(0.05)
        raise
    finally:
        _speaking.discard(speaker)


async def _take_turn(step: Step, speaker: Speaker) -> Json:
    debate, run = step.debate, step.run
    if not speaker.model:
        replies = [await _call_function(step, speaker)]
    else:
        caller = await step.caller(speaker, allowance(debate, speaker, run.started))
        try:
            replies = await (_open if debate.rounds == 1 else _answer)(step, caller)
        except OverLimit as error:
            if debate.rounds == 1:
                raise
            step.warn(f"The {error.limit} cut off the turn of {speaker.name} in round {debate.rounds}.")
            return step.update(limits_hit=[error.limit])
    turn = make_turn(debate, speaker, replies)
    step.emit("turn", turn=turn.model_dump(mode="json"))
    return step.update(transcript=[turn])


async def _open(step: Step, caller: Caller) -> list[TurnReply]:
    debate, speaker = step.debate, caller.speaker

    async def prepare(part: Sequence[Passage]) -> Request[TurnReply]:
        return opening(debate, speaker, part, caller.room)

    replies = await ask_in_pieces(
        caller, debate.passages, lambda some: opening_parts(debate, speaker, some, caller.room), prepare
    )
    if len(replies) > 1:
        step.warn(
            f"The text is too long for the model's window, so {speaker.name} read it in {len(replies)} parts. "
            "A contradiction between distant parts may have been missed."
        )
    return replies


async def _answer(step: Step, caller: Caller) -> list[TurnReply]:
    debate, speaker = step.debate, caller.speaker
    movable = open_moves(debate, speaker)

    async def prepare(_: object) -> Request[TurnReply]:
        points = [point for point in debate.points if point.id in movable]
        return await step.with_passages(points, lambda nearby: later_turn(debate, speaker, caller.room, nearby))

    return await ask_in_pieces(caller, [], lambda nothing: [nothing], prepare)


async def _call_function(step: Step, speaker: Speaker) -> TurnReply:
    debate = step.debate
    function = next((p.function for p in step.run.context.participants or [] if p.name == speaker.name), None)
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
    step.report(speaker, "working")
    try:
        said: Any = await in_thread(function, history.model_copy(deep=True))
        said = await said if inspect.isawaitable(said) else said
    except Exception as error:
        step.report(speaker, "failed")
        raise InputError(f"The function {speaker.name} raised {error!r}. Mend it, or take it off the panel.") from error
    step.report(speaker, "done")
    try:
        if said is None or isinstance(said, str):
            # A rule checker says the same thing each round, and once is enough.
            is_new = said and said.strip() not in {"", *(p.claim for p in debate.points if p.author == speaker.name)}
            return TurnReply(points=[NewPoint(claim=said, remedy="condition")] if said and is_new else [])
        unknown = set(said) - set(TurnReply.model_fields)
        if unknown:
            raise InvalidReply(f"unknown key {unknown.pop()!r}")
        return check_turn(debate, speaker, TurnReply.model_validate({"points": [], **said}))
    except (InvalidReply, ValidationError, TypeError) as error:
        raise InputError(
            f"The function {speaker.name} returned an invalid turn: {error}. Return a string, None, or a dict with "
            "`points` and `moves`."
        ) from None
