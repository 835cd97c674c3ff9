"""What the rest of a debate will take, and how limits are shared out so that a judge is always paid for."""

import math
from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel

from ..debate.budget import Allowance, Spend, spent_on, worst_case
from ..debate.errors import InputError
from ..debate.evidence import MAX_QUERIES, PASSAGES_PER_QUERY, can_search
from ..debate.order import due_debaters, due_judges
from ..debate.record import StopReason
from ..debate.state import Debate, Speaker
from ..debate.tokens import correction
from . import debaters, judges
from .document import text_parts
from .fit import EVIDENCE_SHARE, room_of
from .working import finding_request, needs_working, working_request

SHORT_REPLY, USUAL_REPLY, PLANNED_REPLY, LONGEST_REPLY = 0.05, 0.35, 0.5, 1.0
"""As shares of the reply limit. Caps are planned with `PLANNED_REPLY`, which leaves some margin over the usual."""
_THINKING_MARGIN = 1.5
"""A later call, above all a judge's, may think this many times as long as any so far."""
_SHORTEST_DEADLINE = 1
_MOST_TOKENS_PER_WORD = 8
_JUDGES_TIME = 2.5
"""Kept for the judges, in turns: their replies are longer."""
_ROOM_WITH_PASSAGES = 3
"""A point that must bring its passages along takes about this many times its own room."""
_FOUND_IN_A_STEP = MAX_QUERIES * PASSAGES_PER_QUERY * 150
"""The most tokens that one step of searching adds to a prompt."""
_LEAST_OF_ESTIMATE = 0.4
"""Prompts are sized on the high side, so the real least is lower."""


class Estimate(BaseModel):
    """Each range is the least and the most, without retries and without a discount for cached tokens."""

    calls: tuple[int, int]
    """Calls to models."""
    tokens: tuple[int, int]
    """Prompt and completion together."""
    cost: tuple[float, float] | None
    """US dollars. None when a price is unknown."""
    likely_cost: float | None = None
    """US dollars for a usual debate."""
    past_debates: int = 0
    """How many stored debates with the same setup `likely_cost` rests on. With none, it is a rule of thumb."""


def _expected(debate: Debate, speaker: Speaker, history: float, share: float, opening: bool = False) -> Spend:
    """One speaker's next reply, after `history` more tokens have been added to its prompt."""
    if not speaker.model:
        return Spend()
    room = room_of(speaker, debate.calls)
    steps = debate.settings.search_steps if can_search(debate) else 0
    if opening:
        parts = text_parts(debate, partial(debaters.opening, debate, speaker, steps=steps), room, debate.document)
        sizes = [
            min(debaters.opening(debate, speaker, room, part, steps).size + history, room.prompt) for part in parts
        ]
        if needs_working(debate, speaker):
            finding = finding_request(debate, speaker, "").size + int(share * room.reply)
            sizes += [working_request(debate).size, finding]
    elif speaker.role == "arbitrator":
        batches = len(judges.batches(debate, speaker, room, debate.to_rule_on()))
        whole = judges.whole_judgement(debate, speaker, debate.to_rule_on()).size + history
        batches += int(_ROOM_WITH_PASSAGES * history / room.prompt) if whole > room.prompt else 0
        sizes = [min(whole, room.prompt)] * batches
    else:
        reader = speaker if speaker.role in ("advocate", "critic") else debate.in_role("critic")[0]
        sizes = [min(debaters.whole_turn(debate, reader, room, steps).size + history, room.prompt)]
    reply = int(share * room.reply + _thinking(debate, speaker, share))
    prompts = [size * correction(speaker, debate.calls) for size in sizes]
    if share >= PLANNED_REPLY:  # a cap must cover what each call reserves
        return sum((worst_case(prompt, reply, speaker.price) for prompt in prompts), Spend())
    prompt, replies = sum(prompts), len(sizes) * reply
    return Spend(len(sizes), prompt + replies, speaker.price.of(prompt, replies) if speaker.price else 0)


def _thinking(debate: Debate, speaker: Speaker, share: float) -> float:
    """The tokens that the speaker's model thinks before a reply of this length."""
    if share in (SHORT_REPLY, LONGEST_REPLY):
        return speaker.thinking_tokens if share == LONGEST_REPLY else 0
    answered = [c for c in debate.calls if c.model == speaker.model and c.outcome == "ok" and not c.estimated]
    # Some providers do not count thinking apart.
    seen = [max(call.reasoning_tokens, call.completion_tokens - speaker.reply_tokens) for call in answered]
    return _THINKING_MARGIN * max(seen) if seen else speaker.likely_thinking


def _turns(
    debate: Debate, speakers: Sequence[Speaker], history: float, share: float, opening: bool = False, searches: int = 0
) -> tuple[Spend, float]:
    """What these speakers spend on a turn each, searching this many times, and the history's size after it."""
    total, before = Spend(), history
    for speaker in speakers:
        room = room_of(speaker, debate.calls)
        found = [min(step * share * _FOUND_IN_A_STEP, EVIDENCE_SHARE * room.prompt) for step in range(2 * searches + 1)]
        # Openings do not see each other. A later turn still has before it what the speaker's earlier ones found.
        added = (
            [before + tokens for tokens in found[: searches + 1]]
            if opening
            else [history + t for t in found[searches:]]
        )
        asks = [_expected(debate, speaker, tokens, share, opening) for tokens in added]
        total += sum(asks, Spend())
        history += asks[-1].calls * share * min(room.reply, _MOST_TOKENS_PER_WORD * debate.settings.turn_words)
    return total, history


def _arbitration(debate: Debate, history: float, share: float) -> Spend:
    """What a decision cannot do without. A second opinion is asked only if something is left."""
    writers = [speaker for speaker in debate.in_role("synthesizer") if speaker.own_model]
    return sum((_expected(debate, speaker, history, share) for speaker in due_judges(debate) + writers), Spend())


def _remaining(debate: Debate) -> Spend:
    limits = Spend(0, debate.settings.max_tokens or math.inf, debate.settings.max_cost or math.inf)
    return limits - sum(map(spent_on, debate.calls), Spend())


def _is_capped(debate: Debate) -> bool:
    return bool(debate.settings.max_tokens or debate.settings.max_cost)


def _slowest(debate: Debate) -> float:
    return max((call.seconds for call in debate.calls if call.outcome == "ok"), default=0)


def seconds_to_spare(debate: Debate) -> float:
    """The time until the deadline, less what is kept for the judges."""
    kept = 0 if debate.stop_reason else _JUDGES_TIME * _slowest(debate)
    return (debate.settings.deadline or math.inf) - debate.clock - kept


def limit_reached(debate: Debate) -> StopReason | None:
    """The limit, if any, under which the rest of this round would eat into the judges' share."""
    critic_follows = debate.speaking == ["advocate"]
    if seconds_to_spare(debate) < _slowest(debate) * (1 + critic_follows):
        return "deadline"
    if _is_capped(debate):
        speakers = due_debaters(debate) + (debate.in_role("critic") if critic_follows else [])
        turns, history = _turns(debate, speakers, 0, PLANNED_REPLY)
        if not _remaining(debate).covers(turns + _arbitration(debate, history, PLANNED_REPLY)):
            return "budget"
    return None


def limit_on_searching(debate: Debate) -> StopReason | None:
    """The limit, if any, under which one more search would leave too little for the turn itself and the judges."""
    if seconds_to_spare(debate) < 2 * _slowest(debate):
        return "deadline"
    if _is_capped(debate):
        turns, history = _turns(debate, due_debaters(debate), 0, PLANNED_REPLY, debate.rounds == 1, searches=1)
        if not _remaining(debate).covers(turns + _arbitration(debate, history, PLANNED_REPLY)):
            return "budget"
    return None


def allowance(debate: Debate, speaker: Speaker, now: float) -> Allowance:
    """The speaker's share of what this step may use, in proportion to what it is likely to need."""
    ends = now + seconds_to_spare(debate)
    if not _is_capped(debate):
        return Allowance(ends=ends)
    speaking, opening, free = due_debaters(debate), debate.step == 1 and not debate.stop_reason, _remaining(debate)
    if not debate.stop_reason:
        free -= _arbitration(debate, _turns(debate, speaking, 0, PLANNED_REPLY, opening)[1], PLANNED_REPLY)
    together = next((group for group in (speaking, due_judges(debate)) if speaker in group), [speaker])
    needs = {other.name: _expected(debate, other, 0, PLANNED_REPLY, opening) for other in together}
    own, total = needs[speaker.name], sum(needs.values(), Spend())
    return Allowance(
        free.tokens * own.tokens / total.tokens, free.cost * own.cost / total.cost if own.cost else math.inf, ends
    )


def refuse_hopeless_limits(debate: Debate) -> None:
    settings = debate.settings
    if settings.deadline and settings.deadline < _SHORTEST_DEADLINE:
        raise InputError(f"A deadline of {settings.deadline:g} s is too short for any decision. Allow 30 s or more.")
    if _is_capped(debate):
        openings, history = _turns(debate, due_debaters(debate), 0, PLANNED_REPLY, opening=True)
        least = openings + _arbitration(debate, history, PLANNED_REPLY)
        if least.tokens > _remaining(debate).tokens:
            raise InputError(f"`max_tokens` is too small for a decision. Allow at least {math.ceil(least.tokens)}.")
        if least.cost > _remaining(debate).cost:
            raise InputError(
                f"`max_cost` is too small for a decision. Allow at least ${math.ceil(least.cost * 1e4) / 1e4}."
            )


def estimate(debate: Debate) -> Estimate:
    settings, everybody = debate.settings, debate.in_role("advocate", "critic")
    searches = settings.search_steps if can_search(debate) else 0
    openings, history = _turns(debate, everybody, 0, SHORT_REPLY, opening=True)
    least = openings + _arbitration(debate, history, SHORT_REPLY)

    # A usual debate: the openings after one search, the advocate's answer to the objections, and a ruling.
    usual, history = _turns(debate, everybody, 0, USUAL_REPLY, opening=True, searches=min(searches, 1))
    answers, history = _turns(
        debate, debate.in_role("advocate") if settings.max_rounds > 1 else [], history, USUAL_REPLY
    )
    usual += answers + _arbitration(debate, history, USUAL_REPLY)

    most, history = _turns(debate, everybody, 0, LONGEST_REPLY, opening=True, searches=searches)
    for held in range(1, settings.max_rounds):
        if held > 1 and any(
            _expected(debate, s, history, SHORT_REPLY).tokens >= room_of(s, []).prompt for s in everybody if s.model
        ):
            most += _expected(debate, debate.named("summarizer"), history, LONGEST_REPLY)
        turns, history = _turns(debate, everybody, history, LONGEST_REPLY, searches=searches)
        most += turns
    history += _FOUND_IN_A_STEP if searches else 0
    rulings = sum((_expected(debate, judge, history, LONGEST_REPLY) for judge in debate.in_role("arbitrator")), Spend())
    most += rulings
    if rulings.calls > 1 or debate.named("synthesizer").own_model:
        most += _expected(debate, debate.named("synthesizer"), history, LONGEST_REPLY)

    priced = all(speaker.price for speaker in debate.seats if speaker.model)
    costs = round(_LEAST_OF_ESTIMATE * least.cost, 5), round(min(most.cost, settings.max_cost or math.inf), 5)
    return Estimate(
        calls=(least.calls, most.calls),
        tokens=(int(_LEAST_OF_ESTIMATE * least.tokens), int(min(most.tokens, settings.max_tokens or math.inf))),
        cost=costs if priced else None,
        likely_cost=min(round(usual.cost, 5), costs[1]) if priced else None,
    )
