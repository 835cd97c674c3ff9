"""What models are asked to return. Anything else is an `InvalidReply`, and is asked again."""

from collections.abc import Container, Iterable, Mapping
from datetime import date
from typing import Annotated, Any, TypeVar, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo, model_validator

from .ledger import MoveName, Remedy, Ruled
from .record import CheckStatus, CommitmentKind, CriterionStatus
from .settings import Text

Reply = TypeVar("Reply", bound=BaseModel)


def read_reply(kind: type[Reply], decoded: Any, labels: Mapping[int, str]) -> Reply:
    """A decoded reply as `kind`. A passage may be cited by its number, or by its label in the prompt."""
    return kind.model_validate(decoded, context={label: number for number, label in labels.items()})


def _label_as_number(cited: object, info: ValidationInfo) -> object:
    return cast(dict[str, int], info.context or {}).get(cited.strip("[] "), cited) if isinstance(cited, str) else cited


def _unless_blank(text: str | None) -> str | None:
    return (text and text.strip()) or None


Cited = list[Annotated[int, BeforeValidator(_label_as_number)]]
Action = Annotated[str | None, AfterValidator(_unless_blank)]
Score = Annotated[float, Field(ge=0, le=10)]
Share = Annotated[float, Field(ge=0, le=1e9)]


class InvalidReply(Exception):
    """The message names the fault, for the model to mend."""


class _Exact(BaseModel):
    """A part of a reply that may hold nothing under a key of the model's own choosing, where it would be lost."""

    @model_validator(mode="before")
    @classmethod
    def _nothing_misplaced(cls, reply: Any) -> Any:
        for key, value in reply.items() if hasattr(reply, "items") else ():
            if key not in cls.model_fields and value:
                raise ValueError(f"unknown key {key!r}; use only {', '.join(cls.model_fields)}")
        return reply


class Calculation(_Exact):
    expression: str
    claimed: str | float | None = None


class NewPoint(_Exact):
    passages: Cited = []
    claim: Text
    calculation: Calculation | None = None
    remedy: Remedy | None = None


class Finding(NewPoint):
    action: Action = None


class NewMove(_Exact):
    point: str
    passages: Cited = []
    reason: Text
    move: MoveName
    remedy: Remedy | None = None


class Lookup(_Exact):
    """A request to a tool."""

    about: Action = None
    tool: str = "search"
    input: Text


class Lookups(BaseModel):
    """What any reply of a speaker who may use the tools can hold. With one in it, the speaker is asked again."""

    lookups: list[Lookup] | None = None


class TurnReply(_Exact, Lookups):
    moves: list[NewMove] = []
    # No default: "the critic found nothing" must be said, and is never inferred from `{}`.
    points: list[NewPoint]


class NewRuling(_Exact):
    point: str
    passages: Cited = []
    reason: Text
    ruling: Ruled
    action: Action = None


class CriterionReply(_Exact):
    criterion: int
    passages: Cited = []
    reason: Text
    status: CriterionStatus


class CheckReply(_Exact):
    commitment: Text
    passages: Cited = []
    rule: Text
    status: CheckStatus
    material: bool = True


def _as_day(text: str | None) -> str | None:
    return date.fromisoformat(text).isoformat() if text else None


class CommitmentReply(_Exact):
    kind: CommitmentKind
    text: Text
    amount: Action = None
    start: Annotated[Action, AfterValidator(_as_day)] = None
    end: Annotated[Action, AfterValidator(_as_day)] = None
    passages: Cited = []


class SideScores(BaseModel):
    logic: Score
    evidence: Score
    rebuttal: Score
    persuasiveness: Score


class Conclusion(_Exact):
    headline: str = ""
    summary: Text
    agreements: list[str]
    disagreements: list[str]
    recommendations: list[str]


class Judgement(_Exact, Lookups):
    checks: list[CheckReply] = []
    rulings: list[NewRuling]
    findings: list[Finding] = []
    criteria: list[CriterionReply] = []
    advocate: SideScores | None = None
    critic: SideScores | None = None
    odds: dict[str, Share]
    commitments: list[CommitmentReply] = []
    conclusion: Conclusion | None = None


class Summary(BaseModel):
    summary: Text


def check_passages(cited: Iterable[int], known: Container[int]) -> None:
    if unknown := sorted({number for number in cited if number not in known}):
        raise InvalidReply(f"there is no passage {unknown[0]}; cite only passages that are shown above")


def check_each_once(what: str, given: list[Any], wanted: list[Any]) -> None:
    for item in given:
        if item not in wanted or given.count(item) > 1:
            raise InvalidReply(f"{what} {item!r} is unknown or repeated; give exactly one for each of {wanted}")
    if missing := [item for item in wanted if item not in given]:
        raise InvalidReply(f"{what} is missing for {missing}")
