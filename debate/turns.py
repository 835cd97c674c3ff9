"""From a debater's reply to a turn on the ledger."""

from collections.abc import Sequence

from pydantic import BaseModel

from .figures import check_figure
from .language import detect_language
from .ledger import Claim, Move, MoveName, Point, Quote, Side, Turn, legal_moves
from .passages import Passage
from .replies import InvalidReply, NewPoint, TurnReply, check_passages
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


def check_turn(debate: Debate, speaker: Speaker, reply: TurnReply) -> TurnReply:
    legal, moved = open_moves(debate, speaker), [move.point for move in reply.moves]
    for move in reply.moves:
        if move.point not in legal:
            raise InvalidReply(f"you have no move on {move.point!r}; you may move on {list(legal)[:30]} only")
        if move.move not in legal[move.point]:
            raise InvalidReply(f"you may not {move.move} {move.point}; you may {' or '.join(legal[move.point])}")
        if moved.count(move.point) > 1:
            raise InvalidReply(f"you moved on {move.point} twice; make one move on a point")
    if speaker.role == "critic" and not debate.is_motion and any(point.remedy is None for point in reply.points):
        raise InvalidReply("every objection needs a remedy: note, condition, rework or fatal")
    check_passages((number for item in (*reply.moves, *reply.points) for number in item.passages), debate.texts)
    return reply


def make_turn(debate: Debate, speaker: Speaker, replies: Sequence[TurnReply]) -> Turn:
    """Several replies make one turn when a long text was read in parts."""
    side, team = side_of(speaker), debate.in_role(speaker.role)
    # Each member of a panel numbers its own points, so ids do not depend on who finishes first.
    prefix = ("S" if side == "advocate" else "O") + (f"{team.index(speaker) + 1}." if len(team) > 1 else "")
    raised = sum(point.author == speaker.name and point.round > 0 for point in debate.points)
    points = [point for reply in replies for point in reply.points]
    with_remedy = side == "critic" and not debate.is_motion
    return Turn(
        speaker=speaker.name,
        side=side,
        round=debate.rounds,
        step=debate.step,
        moves=[
            Move(**dict(move), by=speaker.name, side=side, round=debate.rounds, step=debate.step)
            for reply in replies
            for move in reply.moves
        ],
        points=[make_claim(debate, f"{prefix}{n}", point, with_remedy) for n, point in enumerate(points, raised + 1)],
    )


def make_claim(debate: Debate, point_id: str, point: NewPoint, with_remedy: bool) -> Claim:
    cited = {number: debate.texts[number] for number in point.passages}
    figure = None
    if (calculation := point.calculation) and calculation.expression.strip():
        claimed = None if calculation.claimed in (None, "") else str(calculation.claimed)
        figure = check_figure(calculation.expression, claimed, cited, detect_language(debate.subject.text))
    return Claim(
        id=point_id,
        claim=point.claim,
        quotes=[Quote(passage=number, text=text) for number, text in cited.items()],
        remedy=point.remedy if with_remedy else None,
        figure=figure,
    )
