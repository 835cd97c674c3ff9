"""When a debate has run its course: consensus, or a critic who only repeats itself."""

from dataclasses import dataclass

from .ledger import Move, Point
from .record import Novelty, Pair
from .state import Debate


@dataclass(frozen=True)
class Match:
    """How a text stands to the earlier ones."""

    earlier: int
    """The index of the nearest earlier text."""
    score: float
    """From 0 to 1; the text counts as a repeat when this reaches the threshold."""


@dataclass(frozen=True)
class Remark:
    """Something that a critic said: an objection, or the reason for holding to one."""

    point: Point
    text: str
    speaker: str
    round: int
    raises_point: bool
    passages: frozenset[int]
    """The passages that it cites."""


def _in_dispute(debate: Debate) -> list[Point]:
    return [point for point in debate.points if point.in_dispute and not debate.job.is_left_to_judge(point)]


def has_consensus(debate: Debate) -> bool:
    """Whether nothing contested is graver than what is already conceded, agreed or on offer."""
    if debate.settings.is_solo:
        return False
    settled = debate.job.settled_gravity(debate.points)
    return not any(point.asked_gravity > settled for point in _in_dispute(debate))


def _remarks(debate: Debate) -> list[Remark]:
    """All that the critics said, in order."""
    points = {point.id: point for point in debate.points}

    def raised(point: Point) -> Remark:
        cited = frozenset(quote.passage for quote in point.quotes)
        return Remark(point, point.claim, point.author, point.round, True, cited)

    def held(move: Move) -> Remark:
        return Remark(points[move.point], move.reason, move.by, move.round, False, frozenset(move.passages))

    made = [raised(point) for point in debate.points if point.carried_from]
    for turn in (turn for turn in debate.transcript if turn.side == "critic"):
        made += [held(move) for move in turn.moves if move.move in debate.job.repeatable_moves]
        made += [raised(points[claim.id]) for claim in turn.points]
    return made


@dataclass(frozen=True)
class Comparison:
    """What one critic said in one turn, and the earlier remarks that it might repeat."""

    latest: list[Remark]
    earlier: list[Remark]


def unmeasured(debate: Debate) -> dict[int, list[Comparison]]:
    """The comparisons to make, for each round that has not been measured."""
    made, measured = _remarks(debate), {novelty.round for novelty in debate.novelty}
    rounds: dict[int, list[Comparison]] = {}
    for turn in (turn for turn in debate.transcript if turn.side == "critic" and turn.round not in measured):
        comparisons = rounds.setdefault(turn.round, [])
        if own := [remark for remark in made if (remark.round, remark.speaker) == (turn.round, turn.speaker)]:
            comparisons.append(Comparison(own, made[: made.index(own[0])]))
    return rounds


def pair_up(remark: Remark, earlier: list[Remark], match: Match, threshold: float) -> Pair:
    """A remark beside its nearest match. A graver objection, or a passage new to the point, is never a repeat."""
    nearest = earlier[match.earlier]
    is_graver = remark.raises_point and remark.point.gravity > nearest.point.gravity
    point = nearest.point if remark.raises_point else remark.point
    cited = {number for said in earlier if said.point.id == point.id for number in said.passages}
    cited.update(number for answer in point.answers for number in answer.passages)
    return Pair(
        point=remark.point.id,
        text=remark.text,
        earlier_point=nearest.point.id,
        earlier_text=nearest.text,
        score=round(match.score, 4),
        repeat=match.score >= threshold and not is_graver and remark.passages <= cited,
    )


def novelty_of(round_number: int, pairs: list[Pair], remarks_made: int) -> Novelty:
    """Words with nothing before them to repeat are wholly new."""
    novelty = 1.0 if remarks_made > len(pairs) else 1 - min((pair.score for pair in pairs), default=1)
    return Novelty(round=round_number, novelty=round(novelty, 4), pairs=pairs)


def mark_repeats(debate: Debate, novelty: list[Novelty]) -> list[Point]:
    """Link each repeated objection to its original. Nothing is merged or removed."""
    points = {point.id: point for point in debate.points}
    for pair in (pair for measured in novelty for pair in measured.pairs if pair.repeat):
        point, earlier = points[pair.point], points[pair.earlier_point]
        if pair.text == point.claim and point.kind == earlier.kind and point.id not in (earlier.id, earlier.repeats):
            points[point.id] = point.model_copy(update={"repeats": earlier.repeats or earlier.id})
    return list(points.values())


def _gives_way(move: Move) -> bool:
    return move.move in ("concede", "withdraw", "accept") or (move.move == "maintain" and move.remedy is not None)


def could_stall(debate: Debate) -> bool:
    """The ledger's half of a stall: the critics have seen an answer to every objection, and nobody gave way."""
    moves = [move for turn in debate.transcript if turn.round == debate.rounds for move in turn.moves]
    # Granting one of the advocate's strengths changes no position on what is in dispute in a review.
    weighed = {point.id for point in debate.to_rule_on()}
    if any(_gives_way(move) and move.point in weighed for move in moves):
        return False
    standing = [p for p in _in_dispute(debate) if p.round < debate.rounds and not p.repeats]
    return debate.rounds > 1 and all(p.answers and p.answers[-1].step < debate.step for p in standing)


def has_stalled(debate: Debate) -> bool:
    """Whether all that the critics said in this round is a repeat. Their first remark has no pair, and is none."""
    measured = next((novelty for novelty in debate.novelty if novelty.round == debate.rounds), None)
    said = sum(remark.round == debate.rounds for remark in _remarks(debate))
    return bool(measured and could_stall(debate) and sum(pair.repeat for pair in measured.pairs) == said)
