"""The judges' and the synthesizer's prompts. They show sides, never names or models."""

from collections.abc import Sequence

from ..debate.language import tokens_per_word
from ..debate.ledger import Point
from ..debate.replies import Conclusion, Judgement
from ..debate.request import Request
from ..debate.rulings import check_judgement
from ..debate.state import Debate, Speaker
from ..debate.tokens import estimate_tokens
from .document import HEADINGS_ROOM, Nearby, cited_by, excerpt, pack, shared_context, show, size_of, take
from .lines import quoted, section, thread_lines
from .schemas import ReplySchemas
from .texts import brief, rules, text

_WORDS_PER_RULING = 55
_ROOM_FOR_NEAREST = 200


def _shapes(debate: Debate, speaker: Speaker) -> ReplySchemas:
    return ReplySchemas(speaker, list(debate.texts), debate.settings.turn_words)


def _request(
    debate: Debate,
    speaker: Speaker,
    document: str,
    batch: Sequence[Point],
    threads: Sequence[tuple[Point, str]],
    cut: bool,
) -> Request[Judgement]:
    number, everything = debate.in_role("arbitrator").index(speaker), debate.to_rule_on()
    writes = number == 0 and len(batch) == len(everything) and not debate.named("synthesizer").own_model
    criteria = len(debate.settings.criteria) if batch[:1] == everything[:1] else 0
    cases = [
        section(
            f"The {side}'s case",
            [lines for point, lines in threads if point.side == side] or ["(none shown)" if cut else "(no points)"],
        )
        for side in ("advocate", "critic")
    ]
    task = [
        f"You are judge {number + 1}.",
        brief(debate, "arbitrator"),
        text("rule_motion" if debate.is_motion else "rule", ids=", ".join(point.id for point in batch) or "(nothing)"),
        text("rule_carried") if any(point.carried_from for point in batch) else "",
        text("rule_criteria", count=criteria) if criteria else "",
        text("scores"),
        text("conclusion") if writes else "",
    ]
    # Judges favour a side by its position, so every second judge reads them the other way round.
    in_order = "".join(cases[::-1] if number % 2 else cases)
    return Request(
        name=f"rulings {batch[0].id}-{batch[-1].id}" if 0 < len(batch) < len(everything) else "rulings",
        system=rules(debate),
        user=document + shared_context(debate, with_carried=False) + in_order + section("Your task", task),
        schema=_shapes(debate, speaker).judgement(batch, debate.is_motion, criteria, writes),
        read=lambda reply: check_judgement(debate, batch, criteria, writes, Judgement.model_validate(reply)),
        narrow=speaker.narrow,
        excerpted=cut,
    )


def _beside(debate: Debate) -> list[Point]:
    """Shown for context, but not ruled on."""
    return [] if debate.is_motion else [point for point in debate.points if point.kind == "strength"]


def whole(debate: Debate, speaker: Speaker, batch: Sequence[Point]) -> Request[Judgement]:
    threads = [(point, thread_lines(point)) for point in (*_beside(debate), *batch)]
    return _request(debate, speaker, show(debate.passages), batch, threads, False)


def free_room(debate: Debate, speaker: Speaker, batch: Sequence[Point], room: int) -> int:
    return room - _request(debate, speaker, "", batch, [], True).size - HEADINGS_ROOM


def _thread_within(point: Point, room: float) -> str:
    """The claim is never shortened, but the oldest moves give way."""
    shorter = (thread_lines(point, kept) for kept in range(len(point.moves), 0, -1))
    return next((lines for lines in shorter if estimate_tokens(lines) <= room), thread_lines(point, 0))


def batches(debate: Debate, speaker: Speaker, points: Sequence[Point], room: int, reply_room: int) -> list[list[Point]]:
    """As many as the window and the reply's length need, each with room for its cited passages."""
    most = max(reply_room // (_WORDS_PER_RULING * tokens_per_word(debate.subject.language)), 1)
    if len(points) <= most and whole(debate, speaker, points).size <= room:
        return [list(points)]
    free = free_room(debate, speaker, points[:most], room)
    document = estimate_tokens(show(debate.passages))
    if document < free / 2:
        return pack(points, lambda p: estimate_tokens(_thread_within(p, free / 4)) + 1, 0.85 * free - document, most)

    def with_passages(point: Point) -> int:
        cited = sum(size_of(debate.passages[number - 1]) for number in set(cited_by(point)))
        return estimate_tokens(_thread_within(point, free / 4)) + cited + _ROOM_FOR_NEAREST

    return pack(points, with_passages, 0.75 * free, most)


def judgement(
    debate: Debate, speaker: Speaker, batch: Sequence[Point], room: int, nearby: Nearby
) -> Request[Judgement]:
    if (uncut := whole(debate, speaker, batch)).size <= room:
        return uncut
    free = free_room(debate, speaker, batch, room)
    context = ((point, thread_lines(point, 1)) for point in _beside(debate))
    threads = take(context, lambda thread: estimate_tokens(thread[1]) + 1, 0.12 * free)
    threads += [(point, _thread_within(point, free / 4)) for point in batch]
    left = free - sum(estimate_tokens(lines) + 1 for _, lines in threads)
    if estimate_tokens(document := show(debate.passages)) <= left:
        return _request(debate, speaker, document, batch, threads, False)
    return _request(debate, speaker, excerpt(debate, batch, nearby, left), batch, threads, True)


def _ruled_lines(point: Point) -> str:
    lines = [thread_lines(point, 2)]
    if ruling := point.ruling:
        lines.append(f"  ruled {ruling.ruling}: {quoted(ruling.reason)}")
        lines += [f"  one judge dissents, for {other.ruling}: {quoted(other.reason)}" for other in ruling.dissent]
    return "\n".join(lines)


def synthesis(debate: Debate, speaker: Speaker, ruled: Sequence[Point], answer: str, room: int) -> Request[Conclusion]:
    task = section("Your task", ["You are the synthesizer.", text("synthesize", answer=answer), text("conclusion")])

    def request(before_task: str) -> Request[Conclusion]:
        schema = _shapes(debate, speaker).conclusion()
        return Request(
            "conclusion", rules(debate), before_task + task, schema, Conclusion.model_validate, speaker.narrow
        )

    free = room - request("").size - HEADINGS_ROOM
    gravest_first = map(_ruled_lines, sorted(ruled, key=lambda point: (not point.ruling, -point.gravity)))
    rulings = section(
        "Rulings, gravest first", take(gravest_first, lambda lines: estimate_tokens(lines) + 1, 0.8 * free)
    )
    left = free - estimate_tokens(rulings)
    document = show(debate.passages)
    return request((document if estimate_tokens(document) <= left else excerpt(debate, [], {}, left)) + rulings)
