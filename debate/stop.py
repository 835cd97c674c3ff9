"""When a debate has run its course."""

from dataclasses import dataclass

from .ledger import Point
from .record import Novelty, Pair
from .state import Debate


@dataclass(frozen=True)
class Match:
    """How a text stands to the earlier ones."""

    earlier: int
    """The index of the nearest earlier text."""
    score: float
    """From 0 to 1; higher is more surely a repeat. It is one when this reaches the threshold."""


@dataclass(frozen=True)
class Remark:
    """Something that a critic said: an objection, or the reason for holding to one."""

    point: Point
    text: str
    speaker: str
    round: int
    raises_point: bool


def has_consensus(debate: Debate) -> bool:
    return not any(point.in_dispute for point in debate.points)


def remarks(debate: Debate) -> list[Remark]:
    """In the order they were made. Rebuttals count in a motion, where the advocate's points are ruled on too."""
    points = {point.id: point for point in debate.points}
    counted = ("maintain", "rebut") if debate.is_motion else ("maintain",)
    made = [Remark(point, point.claim, point.author, 0, True) for point in debate.points if point.round == 0]
    for turn in (turn for turn in debate.transcript if turn.side == "critic"):
        made += [
            Remark(points[m.point], m.reason, turn.speaker, turn.round, False) for m in turn.moves if m.move in counted
        ]
        made += [Remark(points[claim.id], claim.claim, turn.speaker, turn.round, True) for claim in turn.points]
    return made


def pair_up(remark: Remark, earlier: Remark, match: Match, threshold: float) -> Pair:
    graver = remark.raises_point and remark.point.gravity > earlier.point.gravity
    return Pair(
        point=remark.point.id,
        text=remark.text,
        earlier_point=earlier.point.id,
        earlier_text=earlier.text,
        score=round(match.score, 4),
        repeat=match.score >= threshold and not graver,
    )


def novelty_of(round_number: int, pairs: list[Pair], remarks_made: int) -> Novelty:
    """Words with nothing before them to repeat are wholly new."""
    novelty = 1.0 if remarks_made > len(pairs) else 1 - min((pair.score for pair in pairs), default=1)
    return Novelty(round=round_number, novelty=round(novelty, 4), pairs=pairs)


def mark_repeats(debate: Debate) -> list[Point]:
    """Link each repeated objection to its original. Nothing is merged or removed."""
    points = {point.id: point for point in debate.points}
    for pair in (pair for measured in debate.novelty for pair in measured.pairs if pair.repeat):
        point, earlier = points[pair.point], points[pair.earlier_point]
        if pair.text == point.claim and point.kind == earlier.kind and point.id not in (earlier.id, earlier.repeats):
            points[point.id] = point.model_copy(update={"repeats": earlier.repeats or earlier.id})
    return list(points.values())


def could_stall(debate: Debate) -> bool:
    """The ledger's half of a stall: the critics have seen an answer to every objection, and nobody gave way."""
    moves = [move for turn in debate.transcript if turn.round == debate.rounds for move in turn.moves]
    # Granting one of the advocate's strengths changes no position on what is in dispute in a review.
    weighed = {point.id for point in debate.to_rule_on()}
    if any(move.move in ("concede", "withdraw", "accept") and move.point in weighed for move in moves):
        return False
    standing = [p for p in debate.points if p.in_dispute and p.round < debate.rounds and not p.repeats]
    return debate.rounds > 1 and all(p.answers and p.answers[-1].step < debate.step for p in standing)


def has_stalled(debate: Debate) -> bool:
    measured = next((novelty for novelty in debate.novelty if novelty.round == debate.rounds), None)
    return bool(measured and could_stall(debate) and all(pair.repeat for pair in measured.pairs))
