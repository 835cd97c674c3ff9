"""Hard limits on tokens, money and time, checked before each call."""

import asyncio
import math
import threading
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from .errors import CounterpointError, InputError, ModelError
from .usage import Call, Price

PROMPT_MARGIN = 1.25
"""A provider may count this many times our estimate of a prompt, and a cap still holds."""
_SHORTEST_USEFUL_REPLY = 150
_FREE = Price(input=0, output=0)


class OverLimit(ModelError):
    def __init__(self, limit: Literal["budget", "deadline"], cause: str) -> None:
        setting = "`deadline`" if limit == "deadline" else "`max_cost` or `max_tokens`"
        super().__init__(f"The {limit} ran out before a decision was reached ({cause}). Raise {setting}.")
        self.limit: Literal["budget", "deadline"] = limit


class HeldBack(CounterpointError):
    """A batch's cap kept a proposal from its decision. Nothing failed, and the next run takes it up."""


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


def spent_on(call: Call) -> Spend:
    """What a call counts for against a cap: all that was reserved, unless the provider has said what it used."""
    tokens = max(call.prompt_tokens + call.completion_tokens, call.held_tokens)
    return Spend(1, tokens, max(call.cost or 0, call.held_cost))


def worst_case(prompt: float, reply_limit: int, price: Price | None) -> Spend:
    """The most that a call can use, with its whole prompt written to the cache."""
    most = PROMPT_MARGIN * prompt
    price = (price or _FREE).at(most)
    return Spend(1, most + reply_limit, max(price.of(most, reply_limit), price.of(most, reply_limit, written=most)))


class Allowance:
    """What one participant may use in one step. Calls on any thread or event loop may share it."""

    def __init__(self, tokens: float = math.inf, cost: float = math.inf, ends: float = math.inf) -> None:
        self.left = Spend(0, tokens, cost)
        """Less the calls that have ended."""
        self.ends = ends
        """On the monotonic clock."""
        self._held = Spend()
        self._waiters: list[Future[None]] = []
        self._lock = threading.Lock()

    @property
    def is_capped(self) -> bool:
        return min(self.left.tokens, self.left.cost) < math.inf

    def seconds_left(self, now: float) -> float:
        return self.ends - now

    def exhausted(self, cause: str) -> CounterpointError:
        return OverLimit("budget", cause)

    def spend(self, call: Call) -> None:
        with self._lock:
            self.left -= spent_on(call)

    @asynccontextmanager
    async def reserved(self, call: Call, prompt: int, limit: int, price: Price | None) -> AsyncGenerator[int]:
        """Holds the most that the call could use, and yields the reply limit that can be afforded."""
        while True:
            with self._lock:
                granted = _affordable(self.left - self._held, prompt, limit, price)
                # Calls under way seldom use all that they hold, so a call waits for them before it makes do with less.
                if granted == limit or not self._held.calls:
                    if granted < min(limit, _SHORTEST_USEFUL_REPLY):
                        raise self.exhausted(f"nothing was left for a call by {call.participant}")
                    self._held += (held := worst_case(prompt, granted, price))
                    break
                self._waiters.append(released := Future[None]())
                released.set_running_or_notify_cancel()  # so that a cancelled waiter can still be woken
            await asyncio.wrap_future(released)
        try:
            yield granted
        finally:
            with self._lock:
                self._held -= held
                self.left -= spent_on(call) if call.started else Spend()
                while self._waiters:
                    self._waiters.pop(0).set_result(None)


def _affordable(free: Spend, prompt: int, limit: int, price: Price | None) -> int:
    """The longest reply, up to `limit`, that can be paid for after the prompt."""
    after_prompt = free - worst_case(prompt, 0, price)
    if after_prompt.cost < 0:
        return 0
    each = worst_case(prompt, 1, price).cost - worst_case(prompt, 0, price).cost
    return int(min(limit, after_prompt.tokens, after_prompt.cost / each if each else math.inf))


class BatchCap(Allowance):
    """The dollars that all the debates of a batch may use together."""

    def __init__(self, dollars: float) -> None:
        super().__init__(cost=dollars)
        self.dollars = dollars

    def exhausted(self, cause: str) -> CounterpointError:
        return HeldBack(f"The batch's cap of ${self.dollars:g} stopped this debate. Run the batch again to resume it.")

    @contextmanager
    def applied(self) -> Generator[None]:
        """Every call that this task makes, however deep in the graph, reserves against the cap."""
        token = _batch_cap.set(self)
        try:
            yield
        finally:
            _batch_cap.reset(token)


_batch_cap: ContextVar[BatchCap | None] = ContextVar("batch_cap", default=None)


@dataclass
class Reservation:
    limit: int
    """The reply limit that every cap can afford."""
    is_capped: bool = False
    lowered_by: Allowance | None = None


@asynccontextmanager
async def reserve(
    allowance: Allowance, call: Call, prompt: int, limit: int, price: Price | None
) -> AsyncGenerator[Reservation]:
    """Reserves a call against its participant's allowance and any batch's cap, and charges both when it ends."""
    batch_cap, reservation = _batch_cap.get(), Reservation(limit)
    if batch_cap and not price:
        raise InputError(f"The batch's cap cannot be kept: the price of {call.model} is unknown.")
    async with AsyncExitStack() as holds:
        for cap in filter(None, [allowance, batch_cap]):
            granted = await holds.enter_async_context(cap.reserved(call, prompt, reservation.limit, price))
            if granted < reservation.limit:
                reservation.limit, reservation.lowered_by = granted, cap
            reservation.is_capped |= cap.is_capped
        most = worst_case(prompt, reservation.limit, price)
        call.held_tokens, call.held_cost = int(most.tokens), most.cost
        yield reservation
