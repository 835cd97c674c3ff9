"""Hard limits on tokens, money and time, checked before each call."""

import math
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from .errors import ModelError
from .usage import Call, Price

_SHORTEST_USEFUL_REPLY = 150


class OverLimit(ModelError):
    def __init__(self, limit: Literal["budget", "deadline"], cause: str) -> None:
        setting = "`deadline`" if limit == "deadline" else "`max_cost` or `max_tokens`"
        super().__init__(f"The {limit} ran out before a decision was reached ({cause}). Raise {setting}.")
        self.limit: Literal["budget", "deadline"] = limit


@dataclass(frozen=True)
class Spend:
    calls: int = 0
    tokens: float = 0
    cost: float = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.calls + other.calls, self.tokens + other.tokens, self.cost + other.cost)

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(self.calls - other.calls, self.tokens - other.tokens, self.cost - other.cost)

    def covers(self, other: "Spend") -> bool:
        return self.tokens >= other.tokens and self.cost >= other.cost


@dataclass
class Allowance:
    """What one participant may use in one step."""

    tokens: float = math.inf
    cost: float = math.inf
    ends: float = math.inf
    """On the monotonic clock."""

    def seconds_left(self, now: float) -> float:
        return self.ends - now

    def spend(self, call: Call) -> None:
        self.tokens -= call.prompt_tokens + call.completion_tokens
        self.cost -= call.cost or 0

    @contextmanager
    def reserved(self, call: Call, prompt: int, reply_limit: int, price: Price | None) -> Generator[int]:
        """Holds the most that the call could use, and yields the reply limit that can be afforded."""
        price = price or Price(input=0, output=0)
        affordable = (self.cost - price.of(prompt, 0)) / price.of(0, 1) if price.output else math.inf
        granted = int(min(reply_limit, self.tokens - prompt, affordable))
        if granted < min(reply_limit, _SHORTEST_USEFUL_REPLY) or price.of(prompt, 0) > max(self.cost, 0):
            raise OverLimit("budget", f"nothing was left for a call by {call.participant}")
        self.tokens -= prompt + granted
        self.cost -= price.of(prompt, granted)
        try:
            yield granted
        finally:
            self.tokens += prompt + granted
            self.cost += price.of(prompt, granted)
            self.spend(call)
