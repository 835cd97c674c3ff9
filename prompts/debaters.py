"""A debater's prompt: the text, the evidence, the history, and last its task, so that it only grows at the end."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..debate.evidence import steps_taken
from ..debate.ledger import MoveName, Point, Turn
from ..debate.passages import Passage
from ..debate.replies import TurnReply, read_reply
from ..debate.request import Request
from ..debate.revisions import FROM_PERSON
from ..debate.state import Debate, Speaker
from ..debate.turns import check_turn, lookups_in, moves_to_offer
from . import small
from .document import Preamble, no_text, part_of_text, request, text_within, whole_text, with_pool
from .evidence import lookup_task
from .fit import HEADINGS_ROOM, HISTORY_SHARE, TEXT_SHARE, Room, line_size, take
from .grammar import schemas_for
from .lines import claim_line, quoted, section, thread_lines, turn_lines
from .texts import brief, text

MAX_POINTS = 4

Moves = Mapping[str, Sequence[MoveName]]
"""By point id."""


def opening(
    debate: Debate, speaker: Speaker, room: Room, part: Sequence[Passage], steps: int = 0
) -> Request[TurnReply]:
    """A first turn, on the whole text or a part of it. The speaker may use the tools `steps` more times."""
    start = with_pool(debate, part_of_text(debate, part, room), [], room)
    return _turn(debate, speaker, start, "", {}, steps, () if len(part) == len(debate.document) else part)


def later_turn(debate: Debate, speaker: Speaker, room: Room, steps: int = 0) -> Request[TurnReply]:
    """A turn after the opening. If it does not fit, the oldest turns, the mildest points and the text give way."""
    whole = whole_turn(debate, speaker, room, steps)
    if whole.size <= room.prompt:
        return whole
    moves, bare = moves_to_offer(debate, speaker), no_text(debate)
    points = {point.id: point for point in debate.points}
    pressing = [points[point_id] for point_id in moves][:MAX_POINTS]
    least = _turn(debate, speaker, with_pool(debate, bare, pressing, room), history(debate, []), moves, steps)
    free = room.prompt - least.size - HEADINGS_ROOM
    for_debate = free - min(whole_text(debate).size - bare.size, TEXT_SHARE * free)

    def turn_size(turn: Turn) -> int:
        return line_size(turn_lines(debate, turn))

    turns = take(reversed(unfolded_turns(debate)), turn_size, HISTORY_SHARE * for_debate)[::-1]
    used = sum(map(turn_size, turns))
    menu = dict(take(_menu(debate, moves, turns).items(), lambda item: line_size(item[1]), for_debate - used))
    left = free - used - sum(map(line_size, menu.values()))
    start = with_pool(debate, text_within(debate, [points[point_id] for point_id in menu], room, left), pressing, room)
    said = history(debate, turns) + _menu_section(menu)
    return _turn(debate, speaker, start, said, {point_id: moves[point_id] for point_id in menu}, steps)


def whole_turn(debate: Debate, speaker: Speaker, room: Room, steps: int = 0) -> Request[TurnReply]:
    """A later turn with the whole text and history, whether it fits or not."""
    turns, moves = unfolded_turns(debate), moves_to_offer(debate, speaker)
    said = history(debate, turns) + _menu_section(_menu(debate, moves, turns))
    return _turn(debate, speaker, with_pool(debate, whole_text(debate), debate.points, room), said, moves, steps)


def unfolded_turns(debate: Debate) -> list[Turn]:
    """The turns that the summary does not cover."""
    return [turn for turn in debate.transcript if turn.round > debate.memory.through_round]


def history(debate: Debate, turns: Sequence[Turn]) -> str:
    summary = [quoted(debate.memory.summary)] if debate.memory.summary else []
    return section("Summary of earlier rounds", summary) + section("Debate", (turn_lines(debate, t) for t in turns))


def carried_objections(debate: Debate) -> str:
    carried = (claim_line(debate, point) for point in debate.points if point.carried_from)
    return section("Objections from the review of an earlier version", carried)


def persons_reason(debate: Debate, points: Sequence[Point]) -> str:
    """Says which of these points, if any, is the reason that a person gave on the earlier version."""
    return " ".join(text(debate, "from_person", id=point.id) for point in points if point.carried_from == FROM_PERSON)


def _menu(debate: Debate, moves: Moves, turns: Sequence[Turn]) -> dict[str, str]:
    """A line for each point to move on. One whose turn is no longer in the history is restated, word for word."""
    points = {point.id: point for point in debate.points}
    in_view = {claim.id for turn in turns for claim in turn.points}
    menu: dict[str, str] = {}
    for point_id, offered in moves.items():
        choice = f"{point_id}, {points[point_id].status}: {' / '.join(offered)}"
        menu[point_id] = choice if point_id in in_view else f"{thread_lines(debate, points[point_id], 1)}\n  {choice}"
    return menu


def _menu_section(menu: Mapping[str, str]) -> str:
    return section("Your possible moves", menu.values() or ["(none)"])


def _turn(
    debate: Debate, speaker: Speaker, start: Preamble, said: str, moves: Moves, steps: int, part: Sequence[Passage] = ()
) -> Request[TurnReply]:
    if speaker.is_small:
        form = small.turn(debate, speaker, moves, steps, part)
    else:
        schema = schemas_for(debate, speaker, part).turn(moves, steps > 0)
        form = small.Form(carried_objections(debate) + said + _task(debate, speaker, moves, steps, part), schema)

    def read(decoded: Any) -> TurnReply:
        decoded = form.expand(decoded)
        lookups = lookups_in(debate, decoded, may_look=steps > 0)
        # The advocate's opening is about the gains, so it need not wait for what the advocate looks up.
        if lookups and not (speaker.role == "advocate" and debate.rounds == 1 and decoded.get("points")):
            return TurnReply(points=[], lookups=lookups)
        reply = read_reply(TurnReply, decoded, debate.labels).model_copy(update={"lookups": lookups})
        return check_turn(debate, speaker, reply)

    name = f"passages {part[0].number}-{part[-1].number}" if part else "turn"
    if taken := steps_taken(debate, speaker):
        name += f" after lookup {taken}"
    return request(debate, speaker, name, start, form.text, form.schema, read)


def _task(debate: Debate, speaker: Speaker, moves: Moves, steps: int, part: Sequence[Passage]) -> str:
    is_critic = speaker.role == "critic"
    lines = [
        f"You are the {speaker.label}, named {quoted(speaker.name)}. This is round {debate.rounds}.",
        brief(debate, speaker.role),
        f"Your lens: {speaker.lens}" if speaker.lens else "",
        f"Speak as: {speaker.persona}" if speaker.persona else "",
        text(debate, "part") if part else "",
        text(debate, "carried") if debate.revision and is_critic else "",
        persons_reason(debate, debate.points),
        text(debate, "evidence_critic") if is_critic and debate.is_checked and debate.rounds == 1 else "",
        lookup_task(debate, speaker, steps),
        text(debate, "opening", points=MAX_POINTS) if debate.rounds == 1 else _moves_task(debate, moves),
        "" if is_critic and debate.job.remedies else text(debate, "no_remedy"),
        text(debate, "calculation"),
        text(debate, "length", words=debate.settings.turn_words),
    ]
    return section("Your task", lines)


def _moves_task(debate: Debate, moves: Moves) -> str:
    meanings = [text(debate, move) for move in dict.fromkeys(move for offered in moves.values() for move in offered)]
    if set(moves) - {point.id for point in debate.to_rule_on()}:
        meanings.append(text(debate, "strengths"))
    return text(debate, "later", moves="\n".join([*meanings, text(debate, "move_remedy")]))
