"""What models are asked to return. Anything else is an `InvalidReply`, and is asked again."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

from .ledger import MoveName, Remedy, Ruled
from .record import CriterionStatus
from .settings import Text

Score = Annotated[float, Field(ge=0, le=10)]


class InvalidReply(Exception):
    """The message names the fault, for the model to mend."""


class Calculation(BaseModel):
    expression: str
    claimed: str | float | None = None


class NewPoint(BaseModel):
    passages: list[int] = []
    claim: Text
    calculation: Calculation | None = None
    remedy: Remedy | None = None


class NewMove(BaseModel):
    point: str
    passages: list[int] = []
    reason: Text
    move: MoveName


class _Whole(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _nothing_misplaced(cls, reply: Any) -> Any:
        """Stray prose is harmless, but objections under a key of the model's own choosing would be lost."""
        for key, value in reply.items() if hasattr(reply, "items") else ():
            if key not in cls.model_fields and value and type(value) in (list, dict):
                raise ValueError(f"unknown key {key!r}; use only {', '.join(cls.model_fields)}")
        return reply


class TurnReply(_Whole):
    moves: list[NewMove] = []
    # No default: "the critic found nothing" must be said, and is never inferred from `{}`.
    points: list[NewPoint]


class NewRuling(BaseModel):
    point: str
    passages: list[int] = []
    reason: Text
    ruling: Ruled


class CriterionReply(BaseModel):
    criterion: int
    passages: list[int] = []
    reason: Text
    status: CriterionStatus


class SideScores(BaseModel):
    logic: Score
    evidence: Score
    rebuttal: Score
    persuasiveness: Score


class Conclusion(BaseModel):
    summary: Text
    agreements: list[str]
    disagreements: list[str]
    recommendations: list[str]


class Judgement(_Whole):
    rulings: list[NewRuling]
    findings: list[NewPoint] = []
    criteria: list[CriterionReply] = []
    advocate: SideScores
    critic: SideScores
    conclusion: Conclusion | None = None


class Summary(BaseModel):
    summary: Text


def check_passages(cited: Iterable[int], known: Collection[int]) -> None:
    if unknown := sorted({number for number in cited if number not in known}):
        raise InvalidReply(f"there is no passage {unknown[0]}; passages run from 1 to {len(known)}")


def check_each_once(what: str, given: list[Any], wanted: list[Any]) -> None:
    for item in given:
        if item not in wanted or given.count(item) > 1:
            raise InvalidReply(f"{what} {item!r} is unknown or repeated; give exactly one for each of {wanted}")
    if missing := [item for item in wanted if item not in given]:
        raise InvalidReply(f"{what} is missing for {missing}")
