"""What each call to a model took, and the totals."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, NonNegativeFloat

Role = Literal["advocate", "critic", "summarizer", "arbitrator", "synthesizer", "transcriber"]
CallOutcome = Literal["working", "ok", "invalid", "cut_off", "overflow", "unsupported", "timed_out", "failed"]


class Price(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """US dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    """For prompt tokens read from the provider's cache. By default, as `input`."""
    cache_write: NonNegativeFloat | None = None
    """For prompt tokens written to it. By default, as `input`."""

    def at(self, prompt: float) -> "Price":
        """The rates for a prompt of this size. Some listed prices rise with it."""
        return self

    def of(self, prompt: float, reply: float, cached: float = 0, written: float = 0) -> float:
        read_rate = self.input if self.cached is None else self.cached
        write_rate = self.input if self.cache_write is None else self.cache_write
        plain = prompt - cached - written
        return (plain * self.input + cached * read_rate + written * write_rate + reply * self.output) / 1e6


class Call(BaseModel):
    """One attempt at one request."""

    participant: str
    """Who made it."""
    role: Role
    """Their role."""
    round: int
    """The round that it belongs to, or follows."""
    request: str
    """Names the request within its debate. Retries share it."""
    digest: str | None = None
    """Identifies the prompt and schema that were sent."""
    attempt: int
    """Counted from 1 for each request."""
    model: str
    """The model that was asked."""
    started: float
    """Unix time."""
    seconds: float = 0
    """How long the model took, without time spent queueing."""
    timeout: float
    """How long it was allowed."""
    outcome: CallOutcome = "working"
    """`working` in a finished debate marks a call that was interrupted."""
    fault: str | None = None
    """What went wrong."""
    prompt_tokens: int = 0
    """Cached ones included."""
    completion_tokens: int = 0
    """Reasoning included."""
    cached_tokens: int = 0
    """Prompt tokens that the provider had cached."""
    cache_write_tokens: int = 0
    """Prompt tokens that the provider wrote to its cache."""
    reasoning_tokens: int = 0
    """Completion tokens that the model spent on thinking."""
    estimated: bool = False
    """The server reported no usage, or counts that cannot be right, so the counts are ours."""
    cost: float | None = None
    """US dollars. None when the price is unknown."""
    held_tokens: int = 0
    """The most that it may have used, where the provider never said. Caps count this."""
    held_cost: float = 0
    """The same in US dollars."""
    sized_at: int = 0
    """Our own estimate of the prompt, which later estimates are corrected by."""
    window: int | None = None
    """The context window that an overflow revealed."""


class Totals(BaseModel):
    calls: int
    """Failed attempts included, as in every figure here."""
    failed_calls: int
    """Attempts that gave no usable reply."""
    tokens: int
    """Prompt and completion together."""
    prompt_tokens: int
    """Cached ones included."""
    completion_tokens: int
    """Reasoning included."""
    cached_tokens: int
    """Prompt tokens that the provider had cached."""
    cache_write_tokens: int = 0
    """Prompt tokens that the provider wrote to its cache."""
    reasoning_tokens: int
    """Completion tokens that the model spent on thinking."""
    estimated: bool
    """Some of the counts are estimates."""
    seconds: float
    """For a participant, the time in its calls. For the debate, the time that it ran."""
    cost: float | None
    """US dollars. None when any price is unknown."""


class Usage(Totals):
    by_participant: dict[str, Totals]
    """The same figures for each debater, judge, summarizer, synthesizer and transcriber."""


def add_up(calls: Sequence[Call]) -> Totals:
    costs = [call.cost for call in calls if call.cost is not None]
    counts = ("prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens")
    sums = {count: sum(getattr(call, count) for call in calls) for count in counts}
    return Totals(
        **sums,
        calls=len(calls),
        failed_calls=sum(call.outcome != "ok" for call in calls),
        tokens=sums["prompt_tokens"] + sums["completion_tokens"],
        estimated=any(call.estimated for call in calls),
        seconds=round(sum(call.seconds for call in calls), 3),
        cost=round(sum(costs), 8) if len(costs) == len(calls) else None,
    )


def usage_of(calls: Sequence[Call], seconds: float) -> Usage:
    names = dict.fromkeys(call.participant for call in calls)
    by_participant = {name: add_up([call for call in calls if call.participant == name]) for name in names}
    return Usage.model_validate(dict(add_up(calls), seconds=round(seconds, 3), by_participant=by_participant))
