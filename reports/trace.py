"""What happened in a debate, call by call. It needs no record, so it serves failed and running debates too."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Literal

from pydantic import BaseModel
from rich.console import RenderableType

from ..debate.ledger import Turn
from ..debate.record import Member
from ..debate.usage import Call, CallOutcome, Role, Totals, add_up
from .outline import Outline
from .text import counted, duration, money, one_line

__all__ = ["Trace", "trace_of", "trace_view"]

_LOOP = 3
_ON_CALL = ("summarizer", "synthesizer")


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
    code: Literal["never_spoke", "never_answered", "loops", "stuck", "no_reply"]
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
    roles: dict[str, Role] = {m.name: m.role for m in participants if m.role not in _ON_CALL}
    roles.update((call.participant, call.role) for call in timeline)
    debaters = [member for member in participants if member.role in ("advocate", "critic")]
    return Trace(
        findings=[*_call_findings(timeline), *(f for m in debaters for f in _findings(m, timeline, transcript))],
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


def _call_findings(timeline: Sequence[Attempt]) -> Iterator[Finding]:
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


def _findings(member: Member, timeline: Sequence[Attempt], transcript: Sequence[Turn]) -> Iterator[Finding]:
    name = member.name
    own = [turn for turn in transcript if turn.speaker == name]
    others = [turn for turn in transcript if turn.side != member.role]
    under_way = any(attempt.state == "working" for attempt in timeline)
    if not any(turn.points or turn.moves for turn in own) and (own or (timeline and not under_way)):
        text = f"{name} made no point or move in {counted(len(own), 'turn')}." if own else f"{name} never spoke."
        yield Finding(code="never_spoke", participant=name, text=text)

    raised = {claim.id: turn.step for turn in own for claim in turn.points}
    spoken_on = {*raised, *(move.point for turn in own for move in turn.moves)}
    if raised and not any(move.point in spoken_on for turn in others for move in turn.moves):
        judged = any(attempt.role == "arbitrator" for attempt in timeline)
        if judged or any(turn.step > min(raised.values()) for turn in others):
            text = f"{name} was never answered on {', '.join(raised)}."
            yield Finding(code="never_answered", participant=name, text=text)

    moves = [move for turn in own for move in turn.moves]
    claims = Counter(one_line(claim.claim).casefold() for turn in own for claim in turn.points)
    words = Counter((move.point, one_line(move.reason).casefold()) for move in moves)
    words.update((claim.id, one_line(claim.claim).casefold()) for turn in own for claim in turn.points)
    looped = {point for point, count in Counter(move.point for move in moves).items() if count >= _LOOP}
    looped |= {point for (point, _), count in words.items() if count > 1}
    looped |= {c.id for turn in own for c in turn.points if claims[one_line(c.claim).casefold()] > 1}
    if looped:
        text = f"{name} loops on {', '.join(sorted(looped))}: the same words twice, or {_LOOP} moves on one point."
        yield Finding(code="loops", participant=name, text=text)


def trace_view(trace: Trace) -> RenderableType:
    """The findings first, then the timeline, each participant's totals and who answered whom."""
    out = Outline()
    out.bullets("Findings", [finding.text for finding in trace.findings] or ["None."])
    out.heading("Timeline")
    if trace.timeline:
        header = ["participant", "outcome", "round", "try", "start", "took", "tokens", "cost"]
        out.table(header, [_timeline_row(attempt) for attempt in trace.timeline], left=2)
    else:
        out.add("No call has been made.", indent=2)
    faults = [f"{a.participant}, round {a.round}, try {a.attempt}: {a.fault}" for a in trace.timeline if a.fault]
    out.bullets("Faults", faults)
    out.heading("Participants")
    header = ["participant", "turns", "calls", "retries", "median", "slowest", "tokens", "cost"]
    total = ["total", "", str(trace.total.calls), "", "", "", *_spent(trace.total)]
    out.table(header, [*map(_activity_row, trace.participants), total])
    answers = [f"{one.speaker} answered {one.answered} {counted(one.moves, 'time')}" for one in trace.exchanges]
    out.bullets("Who answered whom", answers or ["Nobody has answered anybody."])
    return out


def _timeline_row(one: Attempt) -> list[str]:
    took = "?" if one.state in ("interrupted", "stuck") else duration(one.seconds)
    return [one.participant, one.state, str(one.round), str(one.attempt), duration(one.offset), took, *_spent(one)]


def _activity_row(one: Activity) -> list[str]:
    latency = ["-" if seconds is None else duration(seconds) for seconds in (one.median_seconds, one.slowest_seconds)]
    return [one.name, str(one.turns), str(one.calls), str(one.retries), *latency, *_spent(one)]


def _spent(one: Call | Totals) -> list[str]:
    return [f"{'~' if one.estimated else ''}{one.prompt_tokens + one.completion_tokens:,}", money(one.cost)]
