"""The graph's state. Its channels hold plain JSON; a node gets them as a `Debate`, and returns an `Update`."""

import operator
from functools import cached_property
from typing import Annotated, Any, TypedDict

from pydantic import BaseModel, field_validator

from .jobs import JOBS, Job
from .ledger import Point, Side, Turn
from .notices import Notice
from .passages import INPUT_SOURCES, Passage
from .record import (
    Check,
    Criterion,
    Decision,
    HumanDecision,
    Member,
    Memory,
    Novelty,
    Revision,
    Scorecard,
    Search,
    StopReason,
    Subject,
)
from .replies import Conclusion, Judgement, Lookup, TurnReply
from .settings import Settings
from .usage import Call, Price, Role, Usage

Json = dict[str, Any]


class ResolvedSettings(Settings, frozen=True):
    """Settings with every gap filled."""

    max_rounds: int = 3
    turn_words: int = 200


class Speaker(Member):
    """A participant, with all that is needed to size and price its calls."""

    label: str
    """What the other models know it as."""
    persona: str | None = None
    temperature: float = 0
    reply_tokens: int = 0
    thinking_tokens: int = 0
    """Room to think, on top of `reply_tokens`."""
    likely_thinking: int = 0
    """Thinking tokens to expect of a call, until the debate's own calls show better."""
    window: int = 0
    price: Price | None = None
    embedded: bool = False
    large: bool = False
    """Its embedded model was loaded, and has enough weights to be relied on."""
    narrow: bool = False
    """Its schemas are decoding grammars, narrowed each turn to the legal replies."""
    own_model: bool = False
    """It was given a model of its own."""

    @property
    def is_small(self) -> bool:
        """Whether it speaks through a small embedded model. One that is not loaded yet is taken to be small."""
        return self.embedded and not self.large


class Part(BaseModel):
    """A speaker's reply on one part of a long text."""

    passages: list[int]
    reply: TurnReply | Judgement


def add_new(old: list[Any], new: list[Any]) -> list[Any]:
    both = old + new
    return [item for index, item in enumerate(both) if item not in both[:index]]


def _merged(old: Json, new: Json) -> Json:
    return old | new


def _either(old: bool, new: bool) -> bool:
    return old or new


def _latest(old: float, new: float) -> float:
    return max(old, new)


class Debate(BaseModel):
    """A debate in progress. The fields with a reducer are written by parallel nodes."""

    id: str
    setup: str
    subject: Subject
    settings: ResolvedSettings
    seats: list[Speaker]
    """Everybody who takes part."""
    passages: list[Passage]
    """All that can be cited, in the order of their numbers."""
    today: str = ""
    """The day that it is judged on."""
    library_titles: list[str] = []
    """What can be searched, and is not shown whole."""
    whole_library: list[int] = []
    """The numbers of the library's passages, if it is small enough for every prompt to begin with all of it."""
    tools: dict[str, str] = {}
    """What a speaker may ask for by name, each with its description."""
    library_files: list[str] = []
    """The files that the library had at the start, so that one that goes away is missed."""
    under_review: list[str] = []
    """The identities of the proposal's own files and texts, which no search may find."""
    revision: Revision | None = None
    points: list[Point] = []
    transcript: Annotated[list[Turn], operator.add] = []
    rounds: int = 1
    """The round under way, and at the end the last one held."""
    step: int = 1
    """The speaking step under way. The turns of one step run in parallel."""
    speaking: list[Side] = ["advocate", "critic"]
    """The sides whose turn it is in this step."""
    lookups: Annotated[dict[str, list[Lookup]], _merged] = {}
    """What each speaker has asked of the tools, and is waiting for."""
    parts: Annotated[dict[str, list[Part]], _merged] = {}
    """What each speaker has said of a long text, while it waits for searches on the other parts."""
    searches: list[Search] = []
    memory: Memory = Memory()
    novelty: list[Novelty] = []
    embedder_failed: Annotated[bool, _either] = False
    stop_reason: StopReason | None = None
    limits_hit: Annotated[list[StopReason], add_new] = []
    judgements: Annotated[dict[str, Judgement], _merged] = {}
    conclusion: Conclusion | None = None
    decision: Decision | None = None
    waiting: bool = False
    calls: Annotated[list[Call], operator.add] = []
    notices: Annotated[list[Notice], add_new] = []
    """They become the record's `warnings`, and their kinds decide whether a person is asked."""
    human_decisions: list[HumanDecision] = []
    """What people decided about this proposal, on this thread."""
    decided: dict[str, list[HumanDecision]] = {}
    """The same for the thread's other proposals, by their identity."""
    clock: Annotated[float, _latest] = 0
    """Seconds that the debate has run. It stands still while the debate is paused or crashed."""

    @field_validator("judgements", mode="before")
    @classmethod
    def _only_with_odds(cls, stored: Json) -> Json:
        """A stored checkpoint may hold a judgement without odds. It counts for nothing, so its judge is asked again."""
        return {judge: one for judge, one in stored.items() if dict(one).get("odds")}

    @property
    def job(self) -> Job:
        return JOBS[self.subject.job]

    @cached_property
    def document(self) -> list[Passage]:
        """The passages of the input, which every speaker reads."""
        return [passage for passage in self.passages if passage.source in INPUT_SOURCES]

    @cached_property
    def labels(self) -> dict[int, str]:
        """B1... for the background and L1... for a whole library, which must read the same beside any proposal."""
        background = (passage for passage in self.passages if passage.source == "background")
        labels = {passage.number: f"B{index}" for index, passage in enumerate(background, 1)}
        return labels | {number: f"L{index}" for index, number in enumerate(self.whole_library, 1)}

    @property
    def is_checked(self) -> bool:
        """Whether its judges check the proposal against a library or sources."""
        return self.job.has_verdict and bool(self.whole_library or self.library_titles)

    @property
    def has_only_small_models(self) -> bool:
        return all(seat.is_small for seat in self.seats if seat.model)

    @property
    def bench(self) -> list[Judgement]:
        """The judgements so far, in the order of the judges' seats."""
        return [self.judgements[seat.name] for seat in self.seats if seat.name in self.judgements]

    @property
    def numbers(self) -> range:
        """Those of all its passages."""
        return range(1, len(self.passages) + 1)

    def passage(self, number: int) -> Passage:
        return self.passages[number - 1]

    def named(self, name: str) -> Speaker:
        return next(speaker for speaker in self.seats if speaker.name == name)

    def in_role(self, *roles: Role) -> list[Speaker]:
        return [speaker for speaker in self.seats if speaker.role in roles]

    def to_rule_on(self) -> list[Point]:
        return [point for point in self.points if self.job.rules_on(point)]


class Update(TypedDict, total=False):
    """What a node changes, in the `Debate` or in the `Record` that the graph returns."""

    passages: list[Passage]
    revision: Revision | None
    points: list[Point]
    transcript: list[Turn]
    rounds: int
    step: int
    speaking: list[Side]
    lookups: dict[str, list[Lookup]]
    parts: dict[str, list[Part]]
    searches: list[Search]
    memory: Memory
    novelty: list[Novelty]
    stop_reason: StopReason | None
    limits_hit: list[StopReason]
    judgements: dict[str, Judgement]
    conclusion: Conclusion | None
    notices: list[Notice]
    warnings: list[str]
    criteria: list[Criterion]
    checks: list[Check]
    scorecard: Scorecard
    decision: Decision
    usage: Usage
    waiting: bool
    reopens: int
