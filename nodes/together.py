"""The nodes that set several reviews against each other. The first judge's model answers for all of them."""

import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from typing import Any, TypeVar

from langgraph.config import get_config, get_stream_writer
from pydantic_core import to_jsonable_python

from ..debate.funding import Worth, allocate, read_amounts, read_budget
from ..debate.record import Clash
from ..debate.request import Request
from ..debate.state import Json
from ..debate.together import Review, Together
from ..debate.tokens import estimate_tokens
from ..debate.usage import Call
from ..evidence.precedents import FROM_THE_STORE
from ..evidence.ranking import fuse, nearest
from ..models.budget import Budget, Spend, spent_on
from ..models.caller import Overflow, Voice, ask
from ..models.loop import all_of, in_thread
from ..models.roster import name_of
from ..prompts.together import Prompts, case_line, commitment_lines
from .run import Run
from .services import TooLarge, log, too_small

T = TypeVar("T")

_NEW_TOKENS, _EARLIER_TOKENS = 48_000, 20_000
"""The most that one call is shown of new approvals, and of the others. This bounds a check, however many are live."""
_NEW_SHARE, _EARLIER_SHARE = 0.5, 0.3
"""The same, as shares of a small window."""
_NEAREST = 200
_RANKED_IN_A_CALL = 10


class Clerk:
    """One run of one node: its model, its caps, and the account of its calls."""

    def __init__(self, run: Run, node: str, state: Together) -> None:
        self.run, self.prompts, self._node = run, Prompts(state, run.settings.language), node
        self._write, self._variables = get_stream_writer(), copy_context()
        self._run_id = get_config().get("configurable", {}).get("debate_id", "")
        earlier = [*state.spent, *state.calls]
        self._budget, self._voice = Budget.of(run.settings, _seconds_of(earlier)), None
        for spend in filter(lambda spend: spend.covers(Spend()), map(spent_on, earlier)):
            self._budget.charge(spend)

    async def answer(self, node: Callable[[Together, "Clerk"], Awaitable[Json]], state: Together) -> Json:
        """The node's update, with this account added."""
        update = await node(state, self)
        calls, notices = (self._voice.calls, self._voice.notices) if self._voice else ([], [])
        warnings = [*state.warnings, *update.get("warnings", []), *(notice.text for notice in notices)]
        return to_jsonable_python(update | {"calls": [*state.calls, *calls], "warnings": list(dict.fromkeys(warnings))})

    def may_see(self, review: Review) -> bool:
        roster, judge = self.run.roster, self.run.roster.choice(self.run.roster.first_judge)
        is_shared = self.run.settings.precedents == FROM_THE_STORE
        return is_shared or review.seen_by in (None, roster.destination(judge), name_of(judge))

    async def ask(self, requests: Callable[[int], Sequence[Request[T]]]) -> list[T]:
        """The replies to the requests that are made for a room of so many tokens."""
        voice = self._voice = self._voice or await in_thread(self._connect)
        while True:
            made = await in_thread(requests, voice.room)
            if any(request.size > voice.room for request in made):
                raise TooLarge(too_small(voice.speaker, voice.window))
            with suppress(Overflow):  # the window proved smaller, so they are made again
                return await all_of(ask(voice, request, self._budget) for request in made)

    def _connect(self) -> Voice:
        roster = self.run.roster
        voice = roster.lone_judge("th")  # Its reply gets the room of a language that takes many tokens.
        own = roster.destination(roster.choice(roster.first_judge))
        is_elsewhere = roster.fallback and roster.destination(roster.fallback) != own
        models = voice.models[:1] if is_elsewhere and self.run.settings.precedents != FROM_THE_STORE else voice.models
        return replace(
            voice, models=models, run_id=self._run_id, journal=self.run.bindings.journal, report=self._report
        )

    def _report(self, state: str, **details: Any) -> None:
        line = {"event": "state", "node": self._node, "participant": self._node, "state": state, **details}
        self._variables.copy().run(self._write, line)
        log.info("%s", line, extra={"counterpoint": line})


async def clashes(state: Together, clerk: Clerk) -> Json:
    """Check the new approvals against each other and the live ones."""
    hidden = {
        seen_by for seen_by, one in {one.seen_by: one for one in state.approvals}.items() if not clerk.may_see(one)
    }
    visible = [one for one in state.approvals if one.seen_by not in hidden]
    live = [one for one in (review.on(state.day) for review in visible) if one.commitments]
    new = [one for one in live if one.is_new]

    def requests(room: int) -> list[Request[list[Clash]]]:
        groups = _groups(new, _in_a_check, min(_NEW_TOKENS, _NEW_SHARE * room))
        most = min(_EARLIER_TOKENS, _EARLIER_SHARE * room)
        return [clerk.prompts.clashes(group, _nearest_to(group, live, most)) for group in groups]

    replies = await clerk.ask(requests) if new and len(live) > 1 else []
    found = {frozenset(one.id for one in clash.members): clash for reply in replies for clash in reply}
    warning = (
        f"Live approvals that another provider reviewed were not compared with this one "
        f'({len(state.approvals) - len(visible)}). To send their commitments too, set `precedents = "store"`.'
    )
    checked = [one.id for one in visible if one.is_new]
    return {"checked": checked, "clashes": list(found.values()), "warnings": [warning] if hidden and checked else []}


async def rank(state: Together, clerk: Clerk) -> Json:
    """Have each approval's gain estimated. An estimate is kept with its debate, so a rank holds from run to run."""
    read_budget(state.budget or "")  # before a call is paid for
    amounts, journal = read_amounts(state.amounts, state.budget or ""), clerk.run.bindings.journal
    ranked, worth = [one for one in state.approvals if one.id in amounts], dict[str, Worth]()
    for one in ranked:
        if journal and (kept := await in_thread(journal.recall, one.id, f"worth of {amounts[one.id]}")):
            worth[one.id] = Worth.model_validate_json(kept)
    unknown = [one for one in ranked if one.id not in worth]

    def requests(room: int) -> list[Request[dict[str, Worth]]]:
        groups = _groups(unknown, lambda one: {case_line(one)}, _NEW_SHARE * room, _RANKED_IN_A_CALL)
        return list(map(clerk.prompts.worth, groups))

    for reply in await clerk.ask(requests) if unknown else []:
        worth |= reply
    if journal:
        for one in unknown:
            await in_thread(journal.remember, one.id, f"worth of {amounts[one.id]}", worth[one.id].model_dump_json())
    return {"worth": worth}


async def fund(state: Together, _: Clerk) -> Json:
    """Share the budget, by code alone."""
    budget, amounts = read_budget(state.budget or ""), read_amounts(state.amounts, state.budget or "")
    approved = [one.id for one in state.approvals]
    allocation = allocate(
        budget,
        amounts,
        {name: state.worth[name] for name in approved if name in amounts},
        [*state.clashes, *(clash for one in state.approvals for clash in one.clashes)],
        going_ahead=[name for name in approved if name not in state.amounts],
    )
    allocation.unclear = {
        name: state.amounts[name] for name in approved if name in state.amounts.keys() - amounts.keys()
    }
    return {"allocation": allocation}


async def tabulate(_: Together, clerk: Clerk) -> Json:
    """Set the options out on common terms. Code works out the totals before anybody picks."""
    [table] = await clerk.ask(lambda _: [clerk.prompts.table()])
    return {"table": table}


async def pick(state: Together, clerk: Clerk) -> Json:
    table = state.table
    assert table
    [choice] = await clerk.ask(lambda _: [clerk.prompts.pick(table, clerk.run.settings.close_call)])
    return {"choice": choice}


def _seconds_of(calls: Sequence[Call]) -> float:
    """How long at least one of the calls was under way."""
    seconds = covered = 0.0
    for call in sorted(calls, key=lambda call: call.started):
        seconds += max(call.started + call.seconds - max(call.started, covered), 0)
        covered = max(covered, call.started + call.seconds)
    return seconds


def _groups(
    reviews: Sequence[Review], shown: Callable[[Review], set[str]], tokens: float, most: float = math.inf
) -> list[list[Review]]:
    """The reviews in order, in groups of at most so many tokens and members. A text that two share is shown once."""
    groups, texts, used = list[list[Review]](), set[str](), math.inf
    for review in reviews:
        own = shown(review)
        used += sum(map(estimate_tokens, own - texts))
        if used > tokens or len(groups[-1]) >= most:
            groups.append([])
            texts, used = set[str](), sum(map(estimate_tokens, own))
        groups[-1].append(review)
        texts |= own
    return groups


def _in_a_check(review: Review) -> set[str]:
    """What a check shows of it, with labels of a likely length."""
    labels = {passage.text: "E100" for passage in review.passages}
    return {f"{review.key[:8]} {commitment_lines(review, labels)}", *(f"[E100] {text}" for text in labels)}


def _nearest_to(group: Sequence[Review], live: Sequence[Review], tokens: float) -> list[Review]:
    """The other approvals that fit, nearest first. A passage that two cite joins them, whatever their languages."""
    ids = {one.id for one in group}
    others = [one for one in live if one.id not in ids]
    texts = {one.id: "\n".join(sorted(_in_a_check(one))) for one in live}
    among = [texts[one.id] for one in others]
    near = fuse([nearest(among, texts[one.id], None, _NEAREST) for one in group], _NEAREST)
    ordered = [others[index] for index in dict.fromkeys([*near, *range(len(others))])]
    return _groups(ordered, _in_a_check, tokens)[0] if ordered else []
