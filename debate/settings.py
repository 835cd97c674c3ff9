"""What a caller may choose about a debate. Keys and endpoints are not among it."""

import difflib
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, field_validator
from pydantic.json_schema import SkipJsonSchema

from .errors import InputError
from .ledger import Side
from .usage import Role

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_THRESHOLD = 0.26

Preset = Literal["solo", "fast", "balanced", "thorough"]
ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _path_as_text(path: object) -> object:
    return str(path) if hasattr(path, "__fspath__") else path


def _as_list(paths: object) -> object:
    return [paths] if isinstance(_path_as_text(paths), str) else paths


AnyPath = Annotated[Text, BeforeValidator(_path_as_text)]
Paths = Annotated[list[AnyPath], BeforeValidator(_as_list)]
"""Settings of these types are the operator's. They are left out of the state and of a server's form."""


class Checked(BaseModel, frozen=True):
    """What users write by hand: a mistake raises `InputError`, with the fix."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)
    key_noun: ClassVar[str] = "setting"
    """What an error calls one of its keys."""

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(" ".join(map(self._explain, error.errors()))) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            known = [key for key in cls.model_fields if key != "function"]
            close = difflib.get_close_matches(name, known, n=1)
            fix = f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(known)}."
            return f"Unknown {cls.key_noun} {name!r}. {fix}"
        if problem["type"] == "model_type":  # Pydantic's own words name our class.
            return f"{name}: give it as a table, or in Python as a dict."
        cause = problem["msg"].removeprefix("Value error, ")
        return f"{name}: {cause}{'' if cause.endswith(('.', '?')) else '.'}".removeprefix(": ")


class RoleSettings(Checked, frozen=True):
    model: Text | None = None
    """A model of its own."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """A temperature of its own."""
    reasoning_effort: ReasoningEffort | None = None
    """How hard its model thinks."""
    max_tokens: int | None = Field(default=None, ge=16)
    """The limit on one reply, thinking included."""
    context_window: int | None = Field(default=None, ge=1)
    """Its model's window, in tokens."""


class Participant(RoleSettings, frozen=True):
    name: Annotated[Text, StringConstraints(max_length=60, pattern=r"^[^\x00-\x1f]+$")]
    """Unique within the debate. Judges never see it."""
    side: Side = "critic"
    """`advocate` or `critic`."""
    lens: Text | None = None
    """The stance or angle that it argues from, such as "cash flow and payback"."""
    persona: Text | None = None
    """Who it speaks as."""
    function: SkipJsonSchema[Callable[..., Any] | None] = Field(default=None, exclude=True)
    """Speaks in place of a model: takes a `History`, and returns a turn, a string as one point, or None."""


def _prompt(node: str) -> Any:
    return Field(default=None, json_schema_extra={"langgraph_nodes": [node], "langgraph_type": "prompt"})


class Settings(Checked, frozen=True):
    """The graph's context. What is left out comes from the environment, counterpoint.toml or the preset."""

    model: Text | None = None
    """NAME or PROVIDER:NAME. "local" is the small embedded model, for trying it out."""
    preset: Preset | None = None
    """solo: no debate. fast: 2 rounds. balanced: 3 rounds, a second judge if close. thorough: 3 critics, 3 judges."""
    max_rounds: int | None = Field(default=None, ge=0, le=200)
    """The most rounds to hold, the openings included. With 0 there is no debate, and the judge reviews alone."""
    stop_early: bool = True
    """Off, everybody speaks in every round, even after consensus or a stall."""
    judges: int | None = Field(default=None, ge=1, le=15)
    """How many judges rule, in parallel. By default one does, and a second is asked on a close call."""
    turn_order: Literal["alternating", "simultaneous"] = "alternating"
    """After the openings, whether the critics speak after the advocates or at the same time."""
    turn_words: int | None = Field(default=None, ge=20, le=5000)
    """The length limit of a turn, the same for both sides: 200 words, or 80 on the embedded model."""
    language: Text | None = None
    """The language that every role writes in. By default, the proposal's."""
    criteria: list[Text] = []
    """Your team's own tests, such as "payback within 12 months"."""
    participants: list[Participant] | None = None
    """The panel. A side with nobody on it gets one plain member."""
    human_review: Literal["never", "when_needed", "always"] = "never"
    """When to pause for a person's decision."""
    roles: dict[Role, RoleSettings] = {}
    """A model, temperature, reply limit or window for one role."""
    fallback_model: Text | None = None
    """Asked when a role's own model fails. Its use is disclosed."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """By default 0.4 for debaters and 0 for the other roles, and none for a model that thinks."""
    reasoning_effort: ReasoningEffort | None = None
    """How hard a model thinks before it answers. By default, as its provider chooses."""
    context_window: int | None = Field(default=None, ge=1)
    """In tokens. By default from the provider's settings, the server or the model's profile."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds for one call: by default 180 or more, by the reply's limit, and 900 for a model on this machine."""
    retries: int = Field(default=3, ge=0, le=20)
    """Further attempts at a request after a transient fault or an invalid reply."""
    max_cost: float | None = Field(default=None, gt=0)
    """US dollars for the whole debate. It ends early to stay within this."""
    max_tokens: int | None = Field(default=None, gt=0)
    """Tokens for the whole debate. It ends early to stay within this."""
    deadline: float | None = Field(default=None, gt=0)
    """Seconds for the whole debate. It ends early to stay within this."""
    close_call: int = Field(default=85, ge=0, le=100)
    """With lower odds than this on the verdict's side of approve-or-not, a person is asked."""
    library: SkipJsonSchema[Paths] = Field(default=[], exclude=True)
    """Folders and files of the company's own documents, which the debaters search."""
    library_exclude: SkipJsonSchema[Paths] = Field(default=[], exclude=True)
    """Patterns, such as "scans/*" or "*.key", and whole paths, of what is left out of the library."""
    search_steps: int = Field(default=3, ge=0, le=10)
    """How many times a speaker may use the tools before it answers, in each turn."""
    whole_library_tokens: int | None = Field(default=None, ge=0)
    """A library up to this size is given whole, and not searched. By default, as the window and the prices allow."""
    nearest_passages: int | None = Field(default=None, ge=1, le=100)
    """Look the whole proposal up in the library first, and give this many passages to whoever opens."""
    precedents: SkipJsonSchema[AnyPath | None] = Field(default=None, exclude=True)
    """A table of past decisions, or "store" for what people decided here. The nearest go to the provider."""
    background: SkipJsonSchema[Paths] = Field(default=[], exclude=True)
    """Files that every debate is given whole, before any background in its input."""
    embedder: Text = DEFAULT_EMBEDDER
    """The sentence-transformers model that recognises repeats, or "off"."""
    repeat_threshold: float = Field(default=DEFAULT_THRESHOLD, ge=0, le=1)
    """The score from which words count as a repeat. Higher stops fewer debates."""
    advocate_prompt: Text | None = _prompt("advocate")
    """The advocate's brief in a review."""
    critic_prompt: Text | None = _prompt("critic")
    """The critic's brief in a review."""
    arbitrator_prompt: Text | None = _prompt("arbitrator")
    """The judges' brief in a review."""
    motion_advocate_prompt: Text | None = _prompt("advocate")
    """The advocate's brief in a motion."""
    motion_critic_prompt: Text | None = _prompt("critic")
    """The critic's brief in a motion."""
    motion_arbitrator_prompt: Text | None = _prompt("arbitrator")
    """The judges' brief in a motion."""

    @field_validator("human_review", mode="before")
    @classmethod
    def _any_spelling(cls, value: object) -> object:
        return re.sub("[- ]", "_", value) if isinstance(value, str) else value

    @field_validator("participants")
    @classmethod
    def _distinct_names(cls, participants: list[Participant] | None) -> list[Participant] | None:
        names = [participant.name.casefold() for participant in with_both_sides(participants or [])]
        for name in names:
            if names.count(name) > 1 or re.fullmatch(
                r"default|fallback|agreement|summarizer|synthesizer|transcriber|arbitrator( \d+)?", name
            ):
                raise ValueError(f"the name {name!r} is taken. Give each participant a name of its own")
        return participants

    @property
    def is_solo(self) -> bool:
        """Whether the judge reviews alone, with no debate."""
        return self.max_rounds == 0

    def given(self) -> dict[str, Any]:
        """Only what was really chosen."""
        chosen = self.model_fields_set
        return {name: value for name, value in vars(self).items() if name in chosen and value is not None}

    def for_speaker(self, name: str, role: Role) -> RoleSettings:
        """What was chosen for one speaker: as a participant, or else for its role, or else for everybody."""
        shared = RoleSettings(temperature=self.temperature, reasoning_effort=self.reasoning_effort)
        as_participant = [one for one in self.participants or [] if one.name == name]
        for chosen in [self.roles.get(role, RoleSettings()), *as_participant]:
            own = chosen.model_dump(include=set(RoleSettings.model_fields), exclude_none=True)
            shared = shared.model_copy(update=own)
        return shared

    def over(self, lower: Self) -> Self:
        """These settings, with the gaps filled from ones of lower precedence."""
        roles = {
            role: lower.roles.get(role, RoleSettings()).model_copy(update=own.model_dump(exclude_none=True))
            for role, own in self.roles.items()
        }
        own = self.given() | {"roles": lower.roles | roles}
        if "library_exclude" in own:  # They add up: excluding one more file must not let in the others.
            own["library_exclude"] = lower.library_exclude + self.library_exclude
        return lower.model_copy(update=own)


def with_both_sides(participants: list[Participant]) -> list[Participant]:
    """The debaters in speaking order: advocates, then critics."""
    sides: tuple[Side, ...] = ("advocate", "critic")
    return [
        participant
        for side in sides
        for participant in [p for p in participants if p.side == side] or [Participant(name=side, side=side)]
    ]


PRESETS: dict[Preset, Settings] = {
    "solo": Settings(max_rounds=0, judges=1),
    "fast": Settings(max_rounds=2, judges=1),
    "balanced": Settings(max_rounds=3),
    "thorough": Settings(
        max_rounds=3,
        judges=3,
        participants=[
            Participant(name="finance", lens="money: costs, returns, cash flow and whether the figures add up"),
            Participant(name="execution", lens="execution: people, timeline, dependencies and compliance"),
            Participant(name="market", lens="the market: customers, demand, competitors and reputation"),
        ],
    ),
}
