"""What the rest of a debate will take, by arithmetic, and how limits are shared so that a judge is paid for."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from ..debate.errors import InputError
from ..debate.evidence import PASSAGES_PER_STEP, found_in, has_tools
from ..debate.order import due_debaters, due_judges, due_speakers
from ..debate.record import StopReason
from ..debate.request import PICTURE_TOKENS
from ..debate.state import Debate, Speaker
from ..debate.tokens import correction, estimate_tokens, prompt_room, reply_room
from .budget import Budget, Spend, spent_on, worst_case

SHORT_REPLY, USUAL_REPLY, PLANNED_REPLY, LONGEST_REPLY = 0.05, 0.35, 0.5, 1.0
"""As shares of the reply limit. Caps are planned with `PLANNED_REPLY`, which leaves some margin over the usual."""
OWN_WORDS, LIBRARY_WORDS = 2200, 700
"""Tokens of the rules, a task and a schema, and what a library adds to them. A test keeps these near the truth."""
_SMALL_MODELS_WORDS = 300
_PER_LINE = 6
"""Tokens around a passage, a claim or a move: its number, quotes and labels."""
_PICTURE_PROMPT = PICTURE_TOKENS + 500
_SMALLEST_PART = 300
_THINKING_MARGIN = 1.5
"""A later call, above all a judge's, may think this many times as long as any so far."""
_SHORTEST_DEADLINE = 1
_MOST_TOKENS_PER_WORD = 8
_JUDGES_TIME = 2.5
"""Kept for the judges, in turns: their replies are longer."""
_PICTURES_TIME = 0.5
"""The share of a deadline that reading pictures may take."""
_ROOM_WITH_PASSAGES = 3
"""A point that must bring its passages along takes about this many times its own room."""
_FOUND_IN_A_STEP = PASSAGES_PER_STEP * 180
"""The most tokens that one step of searching adds to a prompt."""
_WHOLE_IF_CACHED, _WHOLE_IF_NOT = 60_000, 8000
_CACHED_SHARE = 0.25
"""A cache counts if reading from it costs at most this share of the price."""
_CALLS_UNDER_A_CAP = 10
"""A cap must cover the whole library this many times, since every call reserves all of it."""
_LEAST_OF_ESTIMATE = 0.3
"""Prompts are sized on the high side, so the real least is lower."""


class Estimate(BaseModel):
    """Each range is the least and the most, without retries. The most has no discount for cached tokens."""

    calls: tuple[int, int]
    """Calls to models."""
    tokens: tuple[int, int]
    """Prompt and completion together."""
    cost: tuple[float, float] | None
    """US dollars. None when a price is unknown."""
    likely_cost: float | None = None
    """US dollars for a usual debate."""


def _size(lines: Sequence[str | None]) -> int:
    return estimate_tokens("".join(filter(None, lines))) + _PER_LINE * sum(map(bool, lines))


class _Plan:
    """Adds up the calls that are yet to come, with replies at `share` of their limits."""

    def __init__(self, debate: Debate, share: float) -> None:
        self.total = Spend()
        self._debate, self._share = debate, share
        briefs = [value for name, value in debate.settings if name.endswith("_prompt") and value]
        shared = [
            *debate.settings.criteria,
            *debate.library_titles,
            *debate.tools.values(),
            max(briefs, key=len, default=None),
        ]
        shared += [passage.text for passage in debate.passages if passage.precedent]
        self._library = _size([debate.passage(number).text for number in debate.whole_library])
        own_words = OWN_WORDS + LIBRARY_WORDS * (debate.is_checked or has_tools(debate))
        self._start = (
            (_SMALL_MODELS_WORDS if debate.has_only_small_models else own_words) + _size(shared) + self._library
        )
        self._text = _size([passage.text for passage in debate.document])
        self._found = _size([debate.passage(number).text for number in found_in(debate.searches)])
        self._said = _size(
            [said for point in debate.points for said in (point.claim, *(m.reason for m in point.moves))]
        )
        self._is_opening = debate.rounds <= 1 and not debate.transcript

    def step(self, speakers: Sequence[Speaker], searches: int = 0) -> None:
        """These speakers reply side by side, each after searching this many times."""
        said = 0.0
        for speaker in (speaker for speaker in speakers if speaker.model):
            calls = [self._reply(speaker, done * self._share * _FOUND_IN_A_STEP) for done in range(searches + 1)]
            longest = _MOST_TOKENS_PER_WORD * self._debate.settings.turn_words
            said += calls[-1] * self._share * min(reply_room(speaker, self._debate.calls), longest)
        if speakers:
            self._found += searches * self._share * _FOUND_IN_A_STEP
            self._said, self._is_opening = self._said + said, False

    def decision(self, searches: int = 0) -> Spend:
        """The total, with what a decision cannot do without. A second opinion is asked only if something is left."""
        self.step(due_judges(self._debate), searches if self._debate.stop_reason else 0)
        self.step([speaker for speaker in self._debate.in_role("synthesizer") if speaker.own_model])
        return self.total

    def picture(self, speaker: Speaker) -> Spend:
        reply = self._share * speaker.reply_tokens + self._thinking(speaker)
        return Spend(1, _PICTURE_PROMPT + reply, speaker.price.of(_PICTURE_PROMPT, reply) if speaker.price else 0)

    def overflows(self, speaker: Speaker) -> bool:
        return self._start + self._text + self._found + self._said > prompt_room(speaker, self._debate.calls)

    def _reply(self, speaker: Speaker, found: float) -> int:
        """Adds one reply, and returns how many calls it takes."""
        known, calls = self._debate.calls, 1
        room = prompt_room(speaker, known)
        if self._is_opening:  # a long text is read in parts
            calls = math.ceil(self._text / max(room - self._start, _SMALLEST_PART))
        elif speaker.role == "arbitrator" and self.overflows(speaker):  # and its points are ruled on in batches
            calls += int(_ROOM_WITH_PASSAGES * self._said / room)
        whole = self._start + self._text / (calls if self._is_opening else 1) + self._found + found + self._said
        prompt = min(whole, room) * correction(speaker, known)
        reply = int(self._share * reply_room(speaker, known) + self._thinking(speaker))
        cached = (
            min(self._library, prompt) if self.total.calls or self._share == SHORT_REPLY else 0
        )  # by an earlier call
        each = Spend(1, prompt + reply, speaker.price.of(prompt, reply, cached) if speaker.price else 0)
        if self._share >= PLANNED_REPLY:  # a cap must cover what each call reserves
            each = worst_case(prompt, reply, speaker.price)
        self.total += Spend(calls, calls * each.tokens, calls * each.cost)
        return calls

    def _thinking(self, speaker: Speaker) -> float:
        """The tokens that the speaker's model thinks before a reply."""
        if self._share in (SHORT_REPLY, LONGEST_REPLY):
            return speaker.thinking_tokens if self._share == LONGEST_REPLY else 0
        answered = [c for c in self._debate.calls if c.model == speaker.model and c.outcome == "ok" and not c.estimated]
        # Some providers do not count thinking apart.
        seen = [max(call.reasoning_tokens, call.completion_tokens - speaker.reply_tokens) for call in answered]
        return _THINKING_MARGIN * max(seen) if seen else speaker.likely_thinking


def _planned(debate: Debate, *steps: Sequence[Speaker], searches: int = 0) -> _Plan:
    plan = _Plan(debate, PLANNED_REPLY)
    for speakers in steps:
        plan.step(speakers, searches)
    return plan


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


def limit_reached(debate: Debate, searches: int = 0) -> StopReason | None:
    """The limit, if any, that leaves the judges too little after this round, or after this many searches in it."""
    critics = debate.in_role("critic") if debate.speaking == ["advocate"] and not searches else []
    if seconds_to_spare(debate) < _slowest(debate) * (1 + searches + bool(critics)):
        return "deadline"
    if _is_capped(debate):
        needed = _planned(
            debate, [] if debate.stop_reason else due_debaters(debate), critics, searches=searches
        ).decision(searches)
        return None if _remaining(debate).covers(needed) else "budget"
    return None


def budget_for(debate: Debate, speaker: Speaker) -> Budget:
    """The speaker's share of what this step may use, in proportion to what it is likely to need."""
    if not _is_capped(debate):
        return Budget(seconds=seconds_to_spare(debate))
    free, due = _remaining(debate), due_speakers(debate)
    if not debate.stop_reason:
        plan = _planned(debate, due)
        turns = plan.total
        free -= plan.decision() - turns
    own, total = _planned(debate, [speaker]).total, _planned(debate, due if speaker in due else [speaker]).total
    cost = free.cost * own.cost / total.cost if own.cost else free.cost
    return Budget(tokens=free.tokens * own.tokens / total.tokens, cost=cost, seconds=seconds_to_spare(debate))


def budget_for_pictures(debate: Debate) -> Budget:
    """What the limits leave beside the openings and a decision."""
    free = _remaining(debate) - _planned(debate, due_debaters(debate)).decision()
    return Budget(tokens=free.tokens, cost=free.cost, seconds=_PICTURES_TIME * seconds_to_spare(debate))


def whole_library_tokens(debate: Debate) -> float:
    """The largest library that is worth giving whole, by what it would cost.

    Read from a cache, `_WHOLE_IF_CACHED` tokens cost a call less than the passages that searching would add to it, and
    written once by a cold debate, some 15 cents. With no cache, every call pays for all of it.
    """
    settings = debate.settings
    if settings.whole_library_tokens is not None:
        return settings.whole_library_tokens
    prices = [speaker.price for speaker in debate.seats if speaker.price]
    is_cached = all(price.of(1, 0, cached=1) <= _CACHED_SHARE * price.of(1, 0) for price in prices)
    is_slow = any(speaker.narrow for speaker in debate.seats)  # on one's own machine, the cost is time
    dearest = max((price.of(1, 0, written=1) for price in prices), default=0)
    affordable = min(
        settings.max_tokens or math.inf, settings.max_cost / dearest if settings.max_cost and dearest else math.inf
    )
    return min(_WHOLE_IF_CACHED if is_cached and not is_slow else _WHOLE_IF_NOT, affordable / _CALLS_UNDER_A_CAP)


def refuse_hopeless_limits(debate: Debate) -> None:
    settings = debate.settings
    if settings.deadline and settings.deadline < _SHORTEST_DEADLINE:
        raise InputError(f"A deadline of {settings.deadline:g} s is too short for any decision. Allow 30 s or more.")
    if _is_capped(debate):
        least, limits = _planned(debate, due_debaters(debate)).decision(), _remaining(debate)
        if least.tokens > limits.tokens:
            raise InputError(f"`max_tokens` is too small for a decision. Allow at least {math.ceil(least.tokens)}.")
        if least.cost > limits.cost:
            dollars = math.ceil(least.cost * 1e4) / 1e4
            raise InputError(f"`max_cost` is too small for a decision. Allow at least ${dollars}.")


def estimate(debate: Debate, transcribers: Sequence[Speaker] = ()) -> Estimate:
    """`transcribers` has a speaker for each picture that is yet to be read."""
    settings, debaters = debate.settings, debate.in_role("advocate", "critic")
    searches = settings.search_steps if has_tools(debate) else 0
    shortest, usual = _Plan(debate, SHORT_REPLY), _Plan(debate, USUAL_REPLY)
    shortest.step(debaters)
    # A usual debate: the openings after one search, the advocate's answer to the objections, and a ruling.
    first = min(searches, 1) if debate.library_titles else 0
    usual.step(debaters, first)
    usual.step(debate.in_role("advocate") if settings.max_rounds > 1 else [])
    least, likely, most = shortest.decision(), usual.decision(first), _longest(debate, searches)
    for speaker in transcribers:
        least, likely = least + shortest.picture(speaker), likely + usual.picture(speaker)
        most += worst_case(_PICTURE_PROMPT, speaker.reply_tokens + speaker.thinking_tokens, speaker.price)
    priced = all(speaker.price for speaker in [*debate.seats, *transcribers] if speaker.model)
    costs = round(_LEAST_OF_ESTIMATE * least.cost, 5), round(min(most.cost, settings.max_cost or math.inf), 5)
    return Estimate(
        calls=(least.calls, most.calls),
        tokens=(int(_LEAST_OF_ESTIMATE * least.tokens), int(min(most.tokens, settings.max_tokens or math.inf))),
        cost=costs if priced else None,
        likely_cost=min(round(likely.cost, 5), costs[1]) if priced else None,
    )


def _longest(debate: Debate, searches: int) -> Spend:
    """Every round, search, summary and judge, with every reply at its limit."""
    plan, debaters = _Plan(debate, LONGEST_REPLY), debate.in_role("advocate", "critic")
    plan.step(debaters, searches)
    for held in range(1, debate.settings.max_rounds):
        if held > 1 and any(plan.overflows(speaker) for speaker in debaters if speaker.model):
            plan.step(debate.in_role("summarizer"))
        plan.step(debate.in_role("advocate"), searches)
        plan.step(debate.in_role("critic"), searches)
    before = plan.total.calls
    plan.step(debate.in_role("arbitrator"), searches)
    if plan.total.calls - before > 1 or debate.named("synthesizer").own_model:
        plan.step(debate.in_role("synthesizer"))
    return plan.total
