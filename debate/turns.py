"""From a debater's reply to a turn on the ledger."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from .evidence import MAX_LOOKUPS
from .figures import check_figure
from .language import detect_language
from .ledger import GRAVITY, Claim, Move, MoveName, Point, Quote, Side, Turn, legal_moves
from .passages import Passage
from .replies import InvalidReply, Lookup, Lookups, NewMove, NewPoint, TurnReply, check_passages
from .state import Debate, Speaker


class History(BaseModel):
    """What a participant that is a Python function is given."""

    text: str
    """The proposal or the motion."""
    passages: list[Passage]
    """Its passages, and the background's."""
    round: int
    """The round to speak in."""
    points: list[Point]
    """The ledger so far."""
    transcript: list[Turn]
    """Every turn so far."""
    legal_moves: dict[str, list[MoveName]]
    """The moves open to this participant, by point id."""


def side_of(speaker: Speaker) -> Side:
    return "advocate" if speaker.role == "advocate" else "critic"


def open_moves(debate: Debate, speaker: Speaker) -> dict[str, list[MoveName]]:
    """Legal moves by point id, the most pressing first. Openings are independent, so they have none."""
    if debate.rounds == 1:
        return {}
    moves = {point.id: legal_moves(point, speaker.name, side_of(speaker)) for point in debate.points}
    pressing = sorted(debate.points, key=lambda p: (moves[p.id] == ["concede"], p.kind != "objection", -p.gravity))
    return {point.id: moves[point.id] for point in pressing if moves[point.id]}


def moves_to_offer(debate: Debate, speaker: Speaker) -> dict[str, list[MoveName]]:
    """The legal moves that a model is told of. Granting a point that nobody rules on is not worth its words."""
    ruled_on = {point.id for point in debate.to_rule_on()}
    offered: dict[str, list[MoveName]] = {
        point_id: [move for move in moves if move != "concede" or point_id in ruled_on]
        for point_id, moves in open_moves(debate, speaker).items()
    }
    return {point_id: moves for point_id, moves in offered.items() if moves}


def lookups_in(debate: Debate, decoded: Any, may_look: bool) -> list[Lookup]:
    """What a reply asks of the tools. If its speaker may not use them, a reply with nothing else in it is invalid."""
    asked = Lookups.model_validate(decoded).lookups or []
    if not may_look:
        if asked and not any(decoded.get(key) for key in ("moves", "points", "rulings", "findings")):
            raise InvalidReply('you cannot look anything up now; leave "lookups" empty, and answer from what you have')
        return []
    if unknown := [lookup.tool for lookup in asked if lookup.tool not in debate.tools]:
        raise InvalidReply(f"there is no tool {unknown[0]!r}; use {' or '.join(debate.tools)}")
    return asked[:MAX_LOOKUPS]


def check_turn(debate: Debate, speaker: Speaker, reply: TurnReply) -> TurnReply:
    legal, moved = open_moves(debate, speaker), [move.point for move in reply.moves]
    for move in reply.moves:
        if move.point not in legal:
            raise InvalidReply(f"you have no move on {move.point!r}; you may move on {list(legal)[:30]} only")
        if move.move not in legal[move.point]:
            raise InvalidReply(f"you may not {move.move} {move.point}; you may {' or '.join(legal[move.point])}")
        if moved.count(move.point) > 1:
            raise InvalidReply(f"you moved on {move.point} twice; make one move on a point")
    if speaker.role == "critic" and debate.job.remedies and any(point.remedy is None for point in reply.points):
        raise InvalidReply("every objection needs a remedy: note, condition, rework or fatal")
    cited = (number for item in (*reply.moves, *reply.points) for number in item.passages)
    check_passages(cited, debate.numbers)
    return reply


def make_turn(debate: Debate, speaker: Speaker, replies: Sequence[TurnReply]) -> Turn:
    """Several replies make one turn when a long text was read in parts."""
    side, team = side_of(speaker), debate.in_role(speaker.role)
    # Each member of a panel numbers its own points, so ids do not depend on who finishes first.
    prefix = ("S" if side == "advocate" else "O") + (f"{team.index(speaker) + 1}." if len(team) > 1 else "")
    raised = sum(point.author == speaker.name and point.round > 0 for point in debate.points)
    points = [point for reply in replies for point in reply.points]
    with_remedy = side == "critic" and bool(debate.job.remedies)
    return Turn(
        speaker=speaker.name,
        side=side,
        round=debate.rounds,
        step=debate.step,
        moves=[
            Move(
                **dict(_with_its_remedy(debate, speaker, move)),
                by=speaker.name,
                side=side,
                round=debate.rounds,
                step=debate.step,
            )
            for reply in replies
            for move in reply.moves
        ],
        points=[make_claim(debate, f"{prefix}{n}", point, with_remedy) for n, point in enumerate(points, raised + 1)],
    )


def _with_its_remedy(debate: Debate, speaker: Speaker, move: NewMove) -> NewMove:
    """A move keeps its remedy only if that disputes or changes the objection's."""
    asked = next(point for point in debate.points if point.id == move.point).remedy
    if not (asked and move.remedy) or move.remedy == asked:
        return move.model_copy(update={"remedy": None})
    if move.move == "maintain":
        return move
    may_dispute = move.move != "offer" and "rebut" in open_moves(debate, speaker)[move.point]
    if may_dispute and GRAVITY[move.remedy] < GRAVITY[asked]:
        return move.model_copy(update={"move": "rebut"})  # a concession at a milder remedy disputes the gravity
    return move.model_copy(update={"remedy": None})


def make_claim(debate: Debate, point_id: str, point: NewPoint, with_remedy: bool) -> Claim:
    cited = {number: debate.passage(number) for number in point.passages}
    figure = None
    if (calculation := point.calculation) and calculation.expression.strip():
        claimed = None if calculation.claimed in (None, "") else str(calculation.claimed)
        texts = {number: passage.text for number, passage in cited.items()}
        whole_text = {passage.number: passage.text for passage in debate.document}
        language = detect_language(debate.subject.text_as_read)
        figure = check_figure(calculation.expression, claimed, texts, language, whole_text=whole_text)
    return Claim(
        id=point_id,
        claim=point.claim,
        quotes=[Quote(passage=number, text=passage.text, header=passage.header) for number, passage in cited.items()],
        remedy=point.remedy if with_remedy else None,
        figure=figure,
    )
