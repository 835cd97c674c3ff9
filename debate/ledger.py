"""The ledger of points, and the moves that change it."""

from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import BaseModel

from .figures import Figure
from .passages import rarely_set

Side = Literal["advocate", "critic"]
Remedy = Literal["note", "condition", "rework", "fatal"]
Ruled = Literal["dismissed", "note", "condition", "rework", "fatal", "upheld"]
Status = Literal["open", "answered", "conceded", "withdrawn", "agreed"]
MoveName = Literal["rebut", "offer", "concede", "maintain", "withdraw", "accept"]

REMEDIES: tuple[Remedy, ...] = get_args(Remedy)
GRAVITY: dict[Ruled, int] = {"dismissed": 0, "note": 1, "condition": 2, "upheld": 2, "rework": 3, "fatal": 4}

# When parallel moves meet on one point, the first one listed here decides its status.
_RESULTS: dict[MoveName, Status] = {
    "concede": "conceded",
    "accept": "agreed",
    "withdraw": "withdrawn",
    "maintain": "open",
    "offer": "answered",
    "rebut": "answered",
}


class Quote(BaseModel):
    passage: int
    """The passage's number."""
    text: str
    """Its text, supplied by code and never by a model."""
    header: str | None = rarely_set()
    """The header row, if the passage is a row of a table."""


class Move(BaseModel):
    point: str
    """The id of the point that it acts on."""
    move: MoveName
    """What was done."""
    reason: str
    """Why. For an `offer`, the condition itself."""
    passages: list[int] = []
    """The passages that it cites."""
    remedy: Remedy | None = rarely_set()
    """In a `rebut`, the milder remedy that the advocate would grant. In a `maintain`, the one now asked for."""
    by: str
    """The participant's name."""
    side: Side
    """The participant's side."""
    round: int
    """The round that it was made in."""
    step: int
    """The speaking step. Turns with the same step ran in parallel."""


class Opinion(BaseModel):
    judge: str
    """Which judge gave it."""
    ruling: Ruled
    """`dismissed` or a remedy; for a motion, `dismissed` or `upheld`."""
    reason: str
    """The judge's reason."""
    passages: list[int] = []
    """The passages that the reason cites."""
    action: str | None = rarely_set()
    """For a condition, what to obtain or confirm first. For `rework`, what to change."""


class Ruling(Opinion):
    dissent: list[Opinion] = []
    """The judges who ruled otherwise."""


class Claim(BaseModel):
    id: str
    """S1 is a strength, O1 an objection and F1 a finding; on a panel, O2.1 is the second critic's first objection."""
    claim: str
    """The point, in its author's words."""
    quotes: list[Quote] = []
    """The passages that it rests on. Empty when it is about something missing."""
    remedy: Remedy | None = None
    """What an objection or a finding calls for, as last held. None for strengths and in a motion."""
    figure: Figure | None = None
    """Its calculation, as checked by code."""


class Point(Claim):
    kind: Literal["strength", "objection", "finding"]
    """Raised by an advocate, a critic or a judge."""
    author: str
    """The name of whoever raised it."""
    round: int
    """The round that it was raised in; 0 if it was carried over from an earlier review."""
    status: Status = "open"
    """Where the debaters left it."""
    moves: list[Move] = []
    """Every move made on it, in order."""
    offer: str | None = None
    """The condition on offer, or agreed. It is advice to the judges, and binds none."""
    repeats: str | None = None
    """The id of the earlier point that it restates. It still has its own status and ruling."""
    carried_from: str | None = None
    """Its id in the earlier review that this debate revises, or "person" for the reason that a person gave."""
    ruling: Ruling | None = None
    """The judges' merged ruling. A proposal's strengths get none."""

    @property
    def side(self) -> Side:
        return "advocate" if self.kind == "strength" else "critic"

    @property
    def contested(self) -> bool:
        return self.status in ("open", "answered")

    @property
    def in_dispute(self) -> bool:
        """Whether it is a contested objection above a note."""
        return self.kind == "objection" and self.contested and self.remedy != "note"

    @property
    def answers(self) -> list[Move]:
        return [move for move in self.moves if move.side != self.side]

    @property
    def cited(self) -> list[int]:
        """The passages under it, its moves and its ruling."""
        opinions = [self.ruling, *self.ruling.dissent] if self.ruling else []
        return [quote.passage for quote in self.quotes] + [n for one in (*self.moves, *opinions) for n in one.passages]

    @property
    def gravity(self) -> int:
        """The gravity of its ruling, or of the remedy that it calls for until it has one."""
        return GRAVITY[self.ruling.ruling] if self.ruling else self.asked_gravity

    @property
    def asked_gravity(self) -> int:
        return GRAVITY[self.remedy or ("upheld" if self.kind == "objection" else "note")]


class Turn(BaseModel):
    speaker: str
    """The participant's name."""
    side: Side
    """The participant's side."""
    round: int
    """Round 1 holds the openings."""
    step: int
    """The speaking step. Turns with the same step ran in parallel."""
    moves: list[Move] = []
    """Its moves on earlier points."""
    points: list[Claim] = []
    """The points that it raised."""


def legal_moves(point: Point, name: str, side: Side) -> list[MoveName]:
    if not point.contested:
        return []
    if point.author == name:
        if point.status == "open":
            return []
        return ["maintain", "withdraw", "accept"] if point.offer else ["maintain", "withdraw"]
    if point.side == side:
        return [] if any(move.by == name for move in point.moves) else ["concede"]
    if point.status == "answered":
        return ["concede"]
    return ["rebut", "offer", "concede"] if point.kind == "objection" else ["rebut", "concede"]


def apply_turns(points: Sequence[Point], turns: Sequence[Turn]) -> list[Point]:
    """The ledger after turns that ran in parallel, each checked against the ledger as it stood before them."""
    before = {point.id: point for point in points}
    made: dict[str, list[Move]] = {}
    for move in (move for turn in turns for move in turn.moves):
        if move.point not in before or move.move not in legal_moves(before[move.point], move.by, move.side):
            raise ValueError(f"{move.by} may not {move.move} {move.point}")
        made.setdefault(move.point, []).append(move)
    raised = [
        Point(
            **dict(claim),
            kind="strength" if turn.side == "advocate" else "objection",
            author=turn.speaker,
            round=turn.round,
        )
        for turn in turns
        for claim in turn.points
    ]
    return [_after(point, made[point.id]) if point.id in made else point for point in points] + raised


def _after(point: Point, moves: list[Move]) -> Point:
    point = point.model_copy(update={"moves": point.moves + moves})
    # A concession from the author's own side is a vote, and settles nothing.
    binding = [move for move in moves if move.move != "concede" or move.side != point.side]
    if binding:
        deciding = min(binding, key=lambda move: list(_RESULTS).index(move.move))
        point.status = _RESULTS[deciding.move]
        if deciding.move != "accept":
            point.offer = deciding.reason if deciding.move == "offer" else None
        if deciding.move == "maintain" and deciding.remedy:
            point.remedy = deciding.remedy
            if _is_granted(point):
                point.status = "agreed"
    return point


def _is_granted(point: Point) -> bool:
    """Whether the latest answer granted the remedy that the objection is now held at."""
    granted = point.answers[-1].remedy
    return bool(granted) and point.asked_gravity <= GRAVITY[granted]
