"""What happened in a debate, call by call. It needs no record, so it serves failed and running debates too."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Literal

from pydantic import BaseModel

from ..debate.ledger import Turn
from ..debate.record import Member
from ..debate.usage import Call, CallOutcome, Role, Totals, add_up
from .terminal import Printout
from .text import counted, duration


class Attempt(Call):
    offset: float
    """Seconds after the first call began."""
    state: CallOutcome | Literal["interrupted", "stuck"]
    """Its outcome. An unfinished call is `interrupted` if the debate went on without it, `stuck` past its timeout."""


class Activity(Totals):
    name: str
    role: Role
    turns: int
    retries: int
    """Attempts after the first at a request."""
    median_seconds: float | None
    """Over its finished calls. None if it has none."""
    slowest_seconds: float | None


class Exchange(BaseModel):
    speaker: str
    answered: str
    """The author of the points, or on the speaker's own points, whoever last answered them."""
    moves: int


class Finding(BaseModel):
    code: Literal["stuck", "no_reply"]
    participant: str
    text: str


class Trace(BaseModel):
    """`model_dump_json()` gives what `show ID --trace --json` prints."""

    findings: list[Finding]
    timeline: list[Attempt]
    participants: list[Activity]
    exchanges: list[Exchange]
    total: Totals


def trace_of(calls: Sequence[Call], transcript: Sequence[Turn], participants: Sequence[Member], now: float) -> Trace:
    """`now` is Unix time, and tells a call that is under way from one that is past its timeout."""
    ordered = sorted(calls, key=lambda call: call.started)
    timeline = [_attempt(call, ordered, now) for call in ordered]
    roles: dict[str, Role] = {call.participant: call.role for call in timeline}
    return Trace(
        findings=list(_findings(timeline)),
        timeline=timeline,
        participants=[_activity(name, role, timeline, transcript) for name, role in roles.items()],
        exchanges=_exchanges(transcript, participants),
        total=_totals(timeline),
    )


def _exchanges(transcript: Sequence[Turn], participants: Sequence[Member]) -> list[Exchange]:
    authors = {claim.id: turn.speaker for turn in transcript for claim in turn.points}
    # Points carried over from an earlier review belong to the first critic that is a model.
    adopter = next((member.name for member in participants if member.role == "critic" and member.model), "critic")
    last_answer: dict[str, str] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for turn in transcript:
        for move in turn.moves:
            author = authors.get(move.point, adopter)
            if move.move in ("rebut", "offer"):
                last_answer[move.point] = move.by
            counts[move.by, last_answer.get(move.point, author) if move.by == author else author] += 1
    return [Exchange(speaker=by, answered=to, moves=count) for (by, to), count in counts.most_common()]


def _attempt(call: Call, calls: Sequence[Call], now: float) -> Attempt:
    attempt = Attempt(**dict(call), offset=round(call.started - calls[0].started, 3), state=call.outcome)
    if call.outcome != "working":
        return attempt
    if any(c.round > call.round or (c.request == call.request and c.attempt > call.attempt) for c in calls):
        attempt.state = "interrupted"
    elif now - call.started > call.timeout:
        attempt.state = "stuck"
    else:
        attempt.seconds = round(max(now - call.started, 0), 3)
    return attempt


def _totals(attempts: Sequence[Attempt]) -> Totals:
    failed = sum(attempt.state not in ("ok", "working") for attempt in attempts)
    return add_up(attempts).model_copy(update={"failed_calls": failed})


def _activity(name: str, role: Role, timeline: Sequence[Attempt], transcript: Sequence[Turn]) -> Activity:
    own = [attempt for attempt in timeline if attempt.participant == name]
    seconds = [attempt.seconds for attempt in own if attempt.outcome != "working"]
    return Activity(
        **dict(_totals(own)),
        name=name,
        role=role,
        turns=sum(turn.speaker == name for turn in transcript),
        retries=sum(attempt.attempt > 1 for attempt in own),
        median_seconds=round(median(seconds), 3) if seconds else None,
        slowest_seconds=max(seconds, default=None),
    )


def _findings(timeline: Sequence[Attempt]) -> Iterator[Finding]:
    for last in {attempt.request: attempt for attempt in timeline}.values():
        who, call = last.participant, f"{last.participant}'s call in round {last.round}"
        if last.state == "stuck":
            text = f"{call} is past its timeout of {duration(last.timeout)}: it is stuck, or its process was stopped."
            yield Finding(code="stuck", participant=who, text=text)
        elif last.outcome not in ("ok", "working") and not any(
            later.participant == who and later.offset > last.offset for later in timeline
        ):
            text = f"{call} has no usable reply after {counted(last.attempt, 'attempt')}: {last.fault or last.outcome}"
            yield Finding(code="no_reply", participant=who, text=text)


def trace_view(trace: Trace) -> Printout:
    """The calls that hang or failed, the timeline, each participant's totals and who answered whom."""
    return Printout("trace.md", trace=trace)
