"""A debate in progress: JSON in the graph's channels, and a typed view of it in the nodes."""

import operator
from functools import cached_property
from typing import Annotated, Any, TypedDict

from pydantic import BaseModel

from .ledger import Point, Side, Turn
from .passages import Passage
from .record import Member, Memory, Novelty, Revision, Search, StopReason, Subject
from .replies import Conclusion, Judgement
from .settings import Settings
from .usage import Call, Price, Role

Json = dict[str, Any]


def _add_new(old: list[str], new: list[str]) -> list[str]:
    return list(dict.fromkeys(old + new))


def _latest(old: float, new: float) -> float:
    return max(old, new)


class State(TypedDict, total=False):
    """The graph's working channels. Those with a reducer are written by parallel nodes."""

    id: str
    setup: str
    subject: Json
    settings: Json
    seats: list[Json]
    passages: list[Json]
    revision: Json | None
    points: list[Json]
    transcript: Annotated[list[Json], operator.add]
    searches: list[Json]
    rounds: int
    step: int
    speaking: list[str]
    memory: Json
    novelty: list[Json]
    stop_reason: str | None
    limits_hit: Annotated[list[str], _add_new]
    judgements: dict[str, Json]
    conclusion: Json | None
    calls: Annotated[list[Json], operator.add]
    warnings: Annotated[list[str], _add_new]
    clock: Annotated[float, _latest]
    decision: Json | None
    waiting: bool


class ResolvedSettings(Settings, frozen=True):
    """Settings with every gap filled."""

    max_rounds: int = 3
    judges: int = 2
    turn_words: int = 200


class Speaker(Member):
    """A participant, with all that is needed to size and price its calls."""

    label: str
    """What the other models know it as."""
    persona: str | None = None
    temperature: float = 0
    reply_tokens: int = 0
    window: int = 0
    price: Price | None = None
    embedded: bool = False
    narrow: bool = False
    """Its schemas are decoding grammars, narrowed each turn to the legal replies."""
    own_model: bool = False
    """It was given a model of its own."""


class Debate(BaseModel):
    id: str
    setup: str
    subject: Subject
    settings: ResolvedSettings
    seats: list[Speaker]
    passages: list[Passage]
    revision: Revision | None = None
    points: list[Point] = []
    transcript: list[Turn] = []
    searches: list[Search] = []
    rounds: int = 1
    """The round under way, and at the end the last one held."""
    step: int = 1
    speaking: list[Side] = ["advocate", "critic"]
    """The sides whose turn it is in this step."""
    memory: Memory = Memory()
    novelty: list[Novelty] = []
    stop_reason: StopReason | None = None
    limits_hit: list[StopReason] = []
    judgements: dict[str, Judgement] = {}
    conclusion: Conclusion | None = None
    calls: list[Call] = []
    warnings: list[str] = []
    clock: float = 0
    """Seconds that the debate has run. It stands still while the debate is paused or crashed."""

    @cached_property
    def texts(self) -> dict[int, str]:
        return {passage.number: passage.text for passage in self.passages}

    @property
    def is_motion(self) -> bool:
        return self.subject.job == "motion"

    @property
    def has_embedder(self) -> bool:
        """It is neither switched off nor known to have failed."""
        return self.settings.embedder != "off" and not any(w.startswith("The embedder") for w in self.warnings)

    @property
    def may_need_embedder(self) -> bool:
        """To stop a round early, or to group a panel's objections."""
        return self.has_embedder and (self.settings.max_rounds > 2 or len(self.in_role("critic")) > 1)

    def named(self, name: str) -> Speaker:
        return next(speaker for speaker in self.seats if speaker.name == name)

    def in_role(self, *roles: Role) -> list[Speaker]:
        return [speaker for speaker in self.seats if speaker.role in roles]

    def to_rule_on(self) -> list[Point]:
        return [point for point in self.points if self.is_motion or point.kind == "objection"]
