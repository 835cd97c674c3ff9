"""A debater's prompt: rules, text, history, and last the role and the task, so that it only grows at the end."""

from collections.abc import Mapping, Sequence

from ..debate.ledger import MoveName, Point, Turn
from ..debate.passages import Passage
from ..debate.replies import TurnReply
from ..debate.request import Request
from ..debate.state import Debate, Speaker
from ..debate.tokens import estimate_tokens
from ..debate.turns import check_turn, open_moves
from .document import HEADINGS_ROOM, Nearby, excerpt, outline, pack, shared_context, show, size_of, take
from .lines import passage_line, quoted, section, thread_lines, turn_lines
from .schemas import ReplySchemas
from .texts import brief, rules, text

MAX_POINTS = 4
_SMALLEST_PART = 300


def _task(debate: Debate, speaker: Speaker, legal: Mapping[str, Sequence[MoveName]], note: str = "") -> str:
    lens, persona = speaker.lens and f"Your lens: {speaker.lens}", speaker.persona and f"Speak as: {speaker.persona}"
    meanings = "\n".join(text(move) for move in dict.fromkeys(move for moves in legal.values() for move in moves))
    lines = [
        f"You are the {speaker.label}, named {quoted(speaker.name)}. This is round {debate.rounds}.",
        brief(debate, speaker.role),
        lens or "",
        persona or "",
        note,
        text("carried") if debate.revision and speaker.role == "critic" else "",
        text("opening", points=MAX_POINTS) if debate.rounds == 1 else text("later", moves=meanings),
        text("no_remedy") if speaker.role == "advocate" or debate.is_motion else "",
        text("calculation"),
        text("length", words=debate.settings.turn_words),
    ]
    return section("Your task", lines)


def _request(
    debate: Debate,
    speaker: Speaker,
    before_task: str,
    legal: Mapping[str, Sequence[MoveName]],
    part: Sequence[Passage] = (),
    excerpted: bool = False,
) -> Request[TurnReply]:
    citable = [passage.number for passage in part or debate.passages]
    shapes = ReplySchemas(speaker, citable, debate.settings.turn_words)
    return Request(
        name=f"passages {part[0].number}-{part[-1].number}" if part else "turn",
        system=rules(debate),
        user=before_task + _task(debate, speaker, legal, text("part") if part else ""),
        schema=shapes.turn(legal, needs_remedy=speaker.role == "critic" and not debate.is_motion),
        read=lambda reply: check_turn(debate, speaker, TurnReply.model_validate(reply)),
        narrow=speaker.narrow,
        excerpted=excerpted,
    )


def opening_parts(debate: Debate, speaker: Speaker, passages: Sequence[Passage], room: int) -> list[list[Passage]]:
    """One part if the text fits. Otherwise as many as it takes to read every passage."""
    if len(passages) == len(debate.passages) and opening(debate, speaker, passages, room).size <= room:
        return [list(passages)]
    free = room - _request(debate, speaker, shared_context(debate), {}, passages[:1]).size - HEADINGS_ROOM
    return pack(passages, size_of, max(free - room // 12, _SMALLEST_PART))


def opening(debate: Debate, speaker: Speaker, part: Sequence[Passage], room: int) -> Request[TurnReply]:
    if len(part) == len(debate.passages):
        return _request(debate, speaker, show(part) + shared_context(debate), {})
    overview = section("Outline of the whole text", map(passage_line, outline(debate, room // 12)))
    return _request(debate, speaker, overview + shared_context(debate) + show(part, " (part)"), {}, part)


def unfolded_turns(debate: Debate) -> list[Turn]:
    return [turn for turn in debate.transcript if turn.round > debate.memory.through_round]


def history(debate: Debate, turns: Sequence[Turn]) -> str:
    summary = [quoted(debate.memory.summary)] if debate.memory.summary else []
    return section("Summary of earlier rounds", summary) + section("Debate", (turn_lines(debate, t) for t in turns))


def _menu_line(point: Point, moves: Sequence[MoveName], turns: Sequence[Turn]) -> str:
    """A point whose turn is no longer in the history is restated, word for word."""
    in_view = any(claim.id == point.id for turn in turns for claim in turn.points)
    choice = f"{point.id}, {point.status}: {' / '.join(moves)}"
    return choice if in_view else f"{thread_lines(point, latest_moves=1)}\n  {choice}"


def _menu(debate: Debate, legal: Mapping[str, Sequence[MoveName]], turns: Sequence[Turn]) -> dict[str, str]:
    points = {point.id: point for point in debate.points}
    return {point_id: _menu_line(points[point_id], moves, turns) for point_id, moves in legal.items()}


def _later(
    debate: Debate, speaker: Speaker, text_: str, turns: Sequence[Turn], menu: Mapping[str, str], cut: bool
) -> Request[TurnReply]:
    legal = {point_id: moves for point_id, moves in open_moves(debate, speaker).items() if point_id in menu}
    listed = section("Your possible moves", menu.values() or ["(none)"])
    return _request(
        debate, speaker, text_ + shared_context(debate) + history(debate, turns) + listed, legal, excerpted=cut
    )


def whole_turn(debate: Debate, speaker: Speaker) -> Request[TurnReply]:
    """A later turn with nothing left out, whether it fits or not."""
    turns = unfolded_turns(debate)
    return _later(
        debate, speaker, show(debate.passages), turns, _menu(debate, open_moves(debate, speaker), turns), False
    )


def later_turn(debate: Debate, speaker: Speaker, room: int, nearby: Nearby) -> Request[TurnReply]:
    """What does not fit gives way: the oldest turns, the least grave points, and the passages that they do not need."""
    if (whole := whole_turn(debate, speaker)).size <= room:
        return whole
    legal, document = open_moves(debate, speaker), show(debate.passages)
    bare = _request(debate, speaker, shared_context(debate) + history(debate, []), legal)
    free = room - bare.size - HEADINGS_ROOM
    spoken = free - min(estimate_tokens(document), 0.4 * free)

    newest_first = reversed(unfolded_turns(debate))
    turns = take(newest_first, lambda turn: estimate_tokens(turn_lines(debate, turn)) + 1, 0.7 * spoken)[::-1]
    used = sum(estimate_tokens(turn_lines(debate, turn)) + 1 for turn in turns)
    menu = dict(take(_menu(debate, legal, turns).items(), lambda item: estimate_tokens(item[1]) + 1, spoken - used))
    left = free - used - sum(estimate_tokens(line) + 1 for line in menu.values())
    if estimate_tokens(document) <= left + 1:
        return _later(debate, speaker, document, turns, menu, False)
    points = {point.id: point for point in debate.points}
    return _later(debate, speaker, excerpt(debate, [points[key] for key in menu], nearby, left), turns, menu, True)
