"""The judges' and the synthesizer's prompts. They show sides, never names or models."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..debate.evidence import steps_taken
from ..debate.language import tokens_per_word
from ..debate.ledger import Point
from ..debate.replies import Conclusion, InvalidReply, Judgement, read_reply
from ..debate.request import Request
from ..debate.rulings import check_judgement
from ..debate.state import Debate, Speaker
from ..debate.turns import lookups_in
from . import small
from .debaters import persons_reason
from .document import Preamble, no_text, request, size_of, text_within, whole_text, with_pool
from .evidence import checks_task, lookup_task
from .fit import HEADINGS_ROOM, LARGER_SHARE, STRENGTHS_SHARE, THREAD_SHARE, Room, line_size, pack, take
from .grammar import schemas_for
from .lines import quoted, section, thread_lines
from .texts import brief, text

_WORDS_PER_RULING = 55
_ROOM_FOR_NEAREST = 200
"""For the passages nearest to one point, when the whole text does not fit."""

Thread = tuple[Point, str]
"""A point, and its lines in the prompt."""


def judgement(debate: Debate, judge: Speaker, room: Room, batch: Sequence[Point], steps: int = 0) -> Request[Judgement]:
    """Asks for rulings on the batch. If that does not fit, the strengths, the oldest moves and the text give way."""
    whole = whole_judgement(debate, judge, room, batch, steps)
    if whole.size <= room.prompt:
        return whole
    free = free_room(debate, judge, room, batch, steps)
    context = ((point, thread_lines(debate, point, 1)) for point in _not_ruled_on(debate))
    threads = take(context, lambda thread: line_size(thread[1]), STRENGTHS_SHARE * free)
    threads += [(point, _thread_within(debate, point, THREAD_SHARE * free)) for point in batch]
    start = text_within(debate, batch, room, free - sum(line_size(lines) for _, lines in threads))
    return _judgement(debate, judge, batch, with_pool(debate, start, batch, room), threads, steps)


def whole_judgement(
    debate: Debate, judge: Speaker, room: Room, batch: Sequence[Point], steps: int
) -> Request[Judgement]:
    """A judge's prompt with the whole text and every move, whether it fits or not."""
    points = [*_not_ruled_on(debate), *batch]
    threads = [(point, thread_lines(debate, point)) for point in points]
    return _judgement(debate, judge, batch, with_pool(debate, whole_text(debate), points[::-1], room), threads, steps)


def free_room(debate: Debate, judge: Speaker, room: Room, batch: Sequence[Point], steps: int = 0) -> int:
    """What a judge's prompt has left for the text and the points."""
    start = with_pool(debate, no_text(debate), batch, room)
    return room.prompt - _judgement(debate, judge, batch, start, [], steps).size - HEADINGS_ROOM


def batches(debate: Debate, speaker: Speaker, room: Room, points: Sequence[Point], steps: int = 0) -> list[list[Point]]:
    """The points in as many batches as the window and the reply's length need, each with room for its passages."""
    most = max(room.reply // (_WORDS_PER_RULING * tokens_per_word(debate.subject.language)), 1)
    if len(points) <= most and whole_judgement(debate, speaker, room, points, steps).size <= room.prompt:
        return [list(points)]
    free = free_room(debate, speaker, room, points[:most])
    text_size = whole_text(debate).size - no_text(debate).size
    text_fits = text_size < free / 2

    def size(point: Point) -> int:
        own = line_size(_thread_within(debate, point, THREAD_SHARE * free))
        if text_fits:
            return own
        return own + sum(size_of(debate, debate.passage(n)) for n in set(point.cited)) + _ROOM_FOR_NEAREST

    return pack(
        points,
        size,
        (LARGER_SHARE - STRENGTHS_SHARE) * free if not text_fits else LARGER_SHARE * free - text_size,
        most,
    )


def _not_ruled_on(debate: Debate) -> list[Point]:
    return [point for point in debate.points if not debate.job.rules_on(point)]


def _thread_within(debate: Debate, point: Point, free: float) -> str:
    """A point's lines. Its claim is never shortened, but its oldest moves give way."""
    shorter = (thread_lines(debate, point, kept) for kept in range(len(point.moves), 0, -1))
    return next((lines for lines in shorter if line_size(lines) <= free), thread_lines(debate, point, 0))


def _judgement(
    debate: Debate, speaker: Speaker, batch: Sequence[Point], start: Preamble, threads: Sequence[Thread], steps: int
) -> Request[Judgement]:
    number, everything = debate.in_role("arbitrator").index(speaker), debate.to_rule_on()
    is_whole = len(batch) == len(everything)
    writes = is_whole and writes_conclusion(debate, speaker)
    # What concerns the whole case is asked with its first batch. A lookup would cost the other batches their replies.
    is_first, steps = batch[:1] == everything[:1], steps if is_whole else 0
    criteria = len(debate.settings.criteria) if is_first else 0

    def case(side: str) -> str:
        nothing = "(none shown)" if any(point.side == side for point in debate.points) else "(no points)"
        return section(f"The {side}'s case", [lines for point, lines in threads if point.side == side] or [nothing])

    # Judges favour a side by its position, so every second judge reads them the other way round.
    cases = case("critic") + case("advocate") if number % 2 else case("advocate") + case("critic")
    task = [
        f"You are judge {number + 1}.",
        brief(debate, "arbitrator"),
        lookup_task(debate, speaker, steps),
        checks_task(debate) if is_first else "",
        text(debate, "rule", ids=", ".join(point.id for point in batch) or "(nothing)"),
        text(debate, "findings") if debate.job.remedies else "",
        text(debate, "action") if debate.job.remedies else "",
        text(debate, "rule_carried") if any(point.carried_from for point in batch) else "",
        persons_reason(debate, batch),
        text(debate, "rule_criteria", count=criteria) if criteria else "",
        text(debate, "scores") if debate.job.scores_sides else "",
        text(debate, "odds"),
        commitments_task(debate, speaker) if is_first else "",
        text(debate, "conclusion") if writes else "",
    ]
    name = "rulings" if is_whole or not batch else f"rulings {batch[0].id}-{batch[-1].id}"
    if taken := steps_taken(debate, speaker):
        name += f" after lookup {taken}"
    schema = schemas_for(debate, speaker).judgement(batch, criteria, writes, steps > 0)
    read = partial(read_judgement, debate, speaker, batch, criteria, writes, steps)
    form = small.Form(cases + section("Your task", task), schema)
    if speaker.is_small:
        form = small.judgement(debate, speaker, batch, criteria, steps)
    return request(debate, speaker, name, start, form.text, form.schema, lambda reply: read(form.expand(reply)))


def writes_conclusion(debate: Debate, judge: Speaker) -> bool:
    """Whether this judge, if it sees the whole case, also explains it."""
    return judge == debate.in_role("arbitrator")[0] and not debate.named("synthesizer").own_model


def commitments_task(debate: Debate, judge: Speaker) -> str:
    if not debate.job.has_verdict:
        return ""
    return text(debate, "commitments" if judge == debate.in_role("arbitrator")[0] else "no_commitments")


def read_judgement(
    debate: Debate, judge: Speaker, batch: Sequence[Point], criteria: int, writes: bool, steps: int, decoded: Any
) -> Judgement:
    if lookups := lookups_in(debate, decoded, may_look=steps > 0):
        return Judgement(rulings=[], odds={}, lookups=lookups)
    reply = read_reply(Judgement, decoded, debate.labels)
    reply = check_judgement(debate, reply, batch, criteria)
    if writes and not reply.conclusion:
        raise InvalidReply("the conclusion is missing")
    return reply if writes else reply.model_copy(update={"conclusion": None})


def synthesis(debate: Debate, speaker: Speaker, room: Room, ruled: Sequence[Point], answer: str) -> Request[Conclusion]:
    """Asks for the conclusion that explains these rulings."""
    task = ["You are the synthesizer.", text(debate, "synthesize", answer=answer), text(debate, "conclusion")]

    def conclusion(start: Preamble, rulings: str) -> Request[Conclusion]:
        schema, rest = schemas_for(debate, speaker).conclusion(), rulings + section("Your task", task)
        return request(debate, speaker, "conclusion", start, rest, schema, Conclusion.model_validate)

    free = room.prompt - conclusion(no_text(debate), "").size - HEADINGS_ROOM
    gravest_first = sorted(ruled, key=lambda point: (not point.ruling, -point.gravity))
    lines = take((_ruled_lines(debate, point) for point in gravest_first), line_size, LARGER_SHARE * free)
    rulings = section("Rulings, gravest first", lines)
    return conclusion(text_within(debate, [], room, free - line_size(rulings)), rulings)


def _ruled_lines(debate: Debate, point: Point) -> str:
    lines = [thread_lines(debate, point, 2)]
    if ruling := point.ruling:
        action = f" Condition: {quoted(ruling.action)}" if ruling.action else ""
        lines.append(f"  ruled {ruling.ruling}: {quoted(ruling.reason)}{action}")
        lines += [f"  one judge dissents, for {other.ruling}: {quoted(other.reason)}" for other in ruling.dissent]
    return "\n".join(lines)
