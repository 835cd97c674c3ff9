"""What the rest of a debate will take, and how limits are shared out so that the arbitrator is always paid for."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from ..debate.budget import Allowance, Spend
from ..debate.errors import InputError
from ..debate.record import StopReason
from ..debate.state import Debate, Speaker
from ..debate.tokens import correction, prompt_room, reply_room
from ..debate.usage import Role
from . import debaters, judges

SHORT_REPLY, LIKELY_REPLY, LONGEST_REPLY = 0.05, 0.5, 1.0
"""As shares of the reply limit."""
_SHORTEST_DEADLINE = 1
_DEBATERS: tuple[Role, ...] = ("advocate", "critic")


class Estimate(BaseModel):
    """Each is the least and the most, without retries and without a discount for cached tokens."""

    calls: tuple[int, int]
    """Calls to models."""
    tokens: tuple[int, int]
    """Prompt and completion together."""
    cost: tuple[float, float] | None
    """US dollars. None when a price is unknown."""


def _spend(debate: Debate, speaker: Speaker, sizes: Sequence[float], share: float) -> Spend:
    # Parallel pieces each hold their whole reply limit while they run.
    share = LONGEST_REPLY if len(sizes) > 1 and share == LIKELY_REPLY else share
    prompt, reply = (
        sum(sizes) * correction(speaker, debate.calls),
        len(sizes) * share * reply_room(speaker, debate.calls),
    )
    return Spend(len(sizes), prompt + reply, speaker.price.of(prompt, reply) if speaker.price else 0)


def _expected(debate: Debate, speaker: Speaker, said: float, share: float, opening: bool = False) -> Spend:
    """One step by one speaker, after `said` more tokens have been spoken."""
    if not speaker.model:
        return Spend()
    room = prompt_room(speaker, debate.calls)
    if opening:
        parts = debaters.opening_parts(debate, speaker, debate.passages, room)
        sizes = [debaters.opening(debate, speaker, part, room).size for part in parts]
    elif speaker.role == "arbitrator":
        batches = judges.batches(debate, speaker, debate.to_rule_on(), room, reply_room(speaker, debate.calls))
        whole = judges.whole(debate, speaker, debate.to_rule_on()).size + said
        # A point that must bring its passages along takes about three times its own room.
        sizes = [min(whole, room)] * (len(batches) + (int(3 * said / room) if whole > room else 0))
    else:
        sizes = [min(debaters.whole_turn(debate, debate.in_role("critic")[0]).size + said, room)]
    return _spend(debate, speaker, sizes, share)


def _steps(
    debate: Debate, roles: Sequence[Role], said: float, share: float, opening: bool = False
) -> tuple[Spend, float]:
    """What these roles spend on one turn each, and how much will have been said after it."""
    total = Spend()
    for speaker in debate.in_role(*roles):
        total += (spend := _expected(debate, speaker, said, share, opening))
        said += spend.calls * share * min(reply_room(speaker, debate.calls), 8 * debate.settings.turn_words)
    return total, said


def _arbitration(debate: Debate, said: float, share: float) -> Spend:
    seats = debate.in_role("arbitrator") + [speaker for speaker in debate.in_role("synthesizer") if speaker.own_model]
    return sum((_expected(debate, speaker, said, share) for speaker in seats), Spend())


def _remaining(debate: Debate) -> Spend:
    tokens = sum(call.prompt_tokens + call.completion_tokens for call in debate.calls)
    limits = Spend(0, debate.settings.max_tokens or math.inf, debate.settings.max_cost or math.inf)
    return limits - Spend(0, tokens, sum(call.cost or 0 for call in debate.calls))


def _is_capped(debate: Debate) -> bool:
    return bool(debate.settings.max_tokens or debate.settings.max_cost)


def _slowest(debate: Debate) -> float:
    return max((call.seconds for call in debate.calls if call.outcome == "ok"), default=0)


def seconds_to_spare(debate: Debate) -> float:
    """Until the deadline, less what is kept for the judges, whose replies are longer than a turn."""
    kept = 0 if debate.stop_reason else 2.5 * _slowest(debate)
    return (debate.settings.deadline or math.inf) - debate.clock - kept


def limit_reached(debate: Debate) -> StopReason | None:
    """Whether the rest of this round would eat into the arbitrator's share."""
    roles: Sequence[Role] = _DEBATERS if "advocate" in debate.speaking else ["critic"]
    if seconds_to_spare(debate) < _slowest(debate) * (len(roles) - len(debate.speaking) + 1):
        return "deadline"
    if _is_capped(debate):
        turns, said = _steps(debate, roles, 0, LIKELY_REPLY)
        if not _remaining(debate).covers(turns + _arbitration(debate, said, LIKELY_REPLY)):
            return "budget"
    return None


def allowance(debate: Debate, speaker: Speaker, now: float) -> Allowance:
    """The speaker's share of what this step may use, in proportion to what it is likely to need."""
    ends = now + seconds_to_spare(debate)
    if not _is_capped(debate):
        return Allowance(ends=ends)
    roles: Sequence[Role] = debate.speaking if speaker.role in _DEBATERS else [speaker.role]
    opening, free = debate.step == 1 and speaker.role in _DEBATERS, _remaining(debate)
    if not debate.stop_reason:
        free -= _arbitration(debate, _steps(debate, debate.speaking, 0, LIKELY_REPLY, opening)[1], LIKELY_REPLY)
    needs = {other.name: _expected(debate, other, 0, LIKELY_REPLY, opening) for other in debate.in_role(*roles)}
    own, total = needs[speaker.name], sum(needs.values(), Spend())
    return Allowance(
        free.tokens * own.tokens / total.tokens, free.cost * own.cost / total.cost if own.cost else math.inf, ends
    )


def refuse_hopeless_limits(debate: Debate) -> None:
    settings = debate.settings
    if settings.deadline and settings.deadline < _SHORTEST_DEADLINE:
        raise InputError(f"A deadline of {settings.deadline:g} s is too short for any decision. Allow 30 s or more.")
    if _is_capped(debate):
        openings, said = _steps(debate, _DEBATERS, 0, LIKELY_REPLY, opening=True)
        least = openings + _arbitration(debate, said, LIKELY_REPLY)
        if least.tokens > _remaining(debate).tokens:
            raise InputError(f"`max_tokens` is too small for a decision. Allow at least {math.ceil(least.tokens)}.")
        if least.cost > _remaining(debate).cost:
            raise InputError(
                f"`max_cost` is too small for a decision. Allow at least ${math.ceil(least.cost * 1e4) / 1e4}."
            )


def estimate(debate: Debate) -> Estimate:
    openings, said = _steps(debate, _DEBATERS, 0, SHORT_REPLY, opening=True)
    least = openings + _arbitration(debate, said, SHORT_REPLY)
    most, said = _steps(debate, _DEBATERS, 0, LONGEST_REPLY, opening=True)
    summarizer, synthesizer = debate.named("summarizer"), debate.named("synthesizer")
    for held in range(1, debate.settings.max_rounds):
        if held > 1 and any(
            _expected(debate, s, said, 0).tokens >= prompt_room(s, []) for s in debate.in_role(*_DEBATERS) if s.model
        ):
            most += _expected(debate, summarizer, said, LONGEST_REPLY)
        turns, said = _steps(debate, _DEBATERS, said, LONGEST_REPLY)
        most += turns
    ruling = _arbitration(debate, said, LONGEST_REPLY)
    most += ruling
    if ruling.calls > 1 and not synthesizer.own_model:
        most += _expected(debate, synthesizer, said, LONGEST_REPLY)
    # Prompts are sized on the high side, so the real least is lower.
    low, settings = 0.4, debate.settings
    priced = all(speaker.price for speaker in debate.seats if speaker.model)
    return Estimate(
        calls=(least.calls, most.calls),
        tokens=(int(low * least.tokens), int(min(most.tokens, settings.max_tokens or math.inf))),
        cost=(round(low * least.cost, 5), round(min(most.cost, settings.max_cost or math.inf), 5)) if priced else None,
    )
