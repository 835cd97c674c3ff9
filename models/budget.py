"""Hard limits on tokens, money and time. Each call reserves the most that it could use, and settles when it ends."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ..debate.errors import CounterpointError, HeldBack, InputError, OverLimit
from ..debate.settings import Settings
from ..debate.usage import Call, Price
from .loop import in_thread

PROMPT_MARGIN = 1.25
"""A provider may count this many times our estimate of a prompt, and a cap still holds."""
_SHORTEST_USEFUL_REPLY = 150
_FREE = Price(input=0, output=0)

_applied: ContextVar["Budget | None"] = ContextVar("budget", default=None)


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


@dataclass
class Reservation:
    limit: int
    """The reply limit that every budget can afford."""
    is_capped: bool = False
    lowered_by: "Budget | None" = None


@dataclass
class Share:
    dollars: float
    """What was set aside."""
    spent: float
    """All of it, until its holder knows better."""


class Budget:
    """What a speaker, a batch or a day may use. Calls on any thread or event loop may share it.

    With `held_back`, running out raises `HeldBack` with that message, and not a debate's own `OverLimit`.
    `on_charge` keeps the account on disk: it gets a call's reservation in dollars before the call is made, and
    afterwards the correction, which is usually negative. It may block.
    """

    def __init__(
        self,
        *,
        tokens: float = math.inf,
        cost: float = math.inf,
        seconds: float = math.inf,
        held_back: str | None = None,
        on_charge: Callable[[float], object] | None = None,
    ) -> None:
        self.left = Spend(0, tokens, cost)
        """Less the calls that have ended."""
        self._ends, self._held_back, self._on_charge = time.monotonic() + seconds, held_back, on_charge
        self._held = Spend()
        self._waiters: list[Future[None]] = []
        self._lock = threading.Lock()

    @classmethod
    def of(cls, settings: Settings, seconds_used: float = 0) -> "Budget":
        """A debate's whole caps."""
        seconds = (settings.deadline or math.inf) - seconds_used
        return cls(tokens=settings.max_tokens or math.inf, cost=settings.max_cost or math.inf, seconds=seconds)

    @property
    def seconds_left(self) -> float:
        return self._ends - time.monotonic()

    def exhausted(self, cause: str) -> CounterpointError:
        return HeldBack(self._held_back) if self._held_back else OverLimit("budget", cause)

    def charge(self, spend: Spend) -> None:
        """Count what was not reserved here: an earlier run's calls, or a server's."""
        with self._lock:
            self.left -= spend

    @contextmanager
    def applied(self) -> Generator[None]:
        """Every call that this task makes, however deep in a graph, reserves against this budget beside its own."""
        token = _applied.set(self)
        try:
            yield
        finally:
            _applied.reset(token)

    @asynccontextmanager
    async def reserve(self, call: Call, prompt: int, limit: int, price: Price | None) -> AsyncGenerator[Reservation]:
        """Hold the most that the call could use, here and in any budget that is applied, and settle when it ends."""
        reservation = Reservation(limit)

        def spent() -> Spend:
            return spent_on(call) if call.started else Spend()

        async with AsyncExitStack() as holds:
            for budget in filter(None, [self, applied_budget()]):
                if budget.left.cost < math.inf and not price:
                    raise InputError(f"The cap on cost cannot be kept: the price of {call.model} is unknown.")
                wanted = worst_case(prompt, reservation.limit, price)
                held = await holds.enter_async_context(budget._holding(wanted, spent))
                if held != wanted:
                    reservation.limit, reservation.lowered_by = (
                        _affordable(held, prompt, reservation.limit, price),
                        budget,
                    )
                    if reservation.limit < min(limit, _SHORTEST_USEFUL_REPLY):
                        raise budget.exhausted(f"nothing was left for a call by {call.participant}")
                reservation.is_capped |= min(budget.left.tokens, budget.left.cost) < math.inf
            most = worst_case(prompt, reservation.limit, price)
            call.held_tokens, call.held_cost = int(most.tokens), most.cost
            yield reservation

    @asynccontextmanager
    async def set_aside(self, least: float, most: float) -> AsyncGenerator[Share]:
        """Hold dollars for a debate that runs elsewhere, and settle on what the share then says was spent."""
        share = Share(0, 0)
        async with self._holding(Spend(1, 0, most), lambda: Spend(1, 0, share.spent)) as held:
            if held.cost < least:
                raise self.exhausted("too little was left for a debate")
            share.dollars = share.spent = held.cost
            yield share

    @asynccontextmanager
    async def _holding(self, wanted: Spend, spent: Callable[[], Spend]) -> AsyncGenerator[Spend]:
        """Holds what is wanted, or else all that is left. At the end it is given back, and `spent` is charged."""
        while True:
            with self._lock:
                free = self.left - self._held
                # Others seldom use all that they hold, so it is worth waiting for them before making do with less.
                if free.covers(wanted) or not self._held.calls:
                    held = Spend(1, min(wanted.tokens, free.tokens), min(wanted.cost, free.cost))
                    self._held += held
                    break
                self._waiters.append(released := Future[None]())
                released.set_running_or_notify_cancel()  # so that a cancelled waiter can still be woken
            await asyncio.wrap_future(released)
        on_disk = 0.0
        try:
            if self._on_charge:
                await in_thread(self._on_charge, held.cost)
                on_disk = held.cost
            yield held
        finally:
            with self._lock:
                self._held -= held
                self.left -= spent()
                while self._waiters:
                    self._waiters.pop(0).set_result(None)
            if self._on_charge and on_disk:
                await in_thread(self._on_charge, spent().cost - on_disk)


def applied_budget() -> Budget | None:
    """The batch's or the day's budget that this task runs under, if any."""
    return _applied.get()


def _affordable(free: Spend, prompt: int, limit: int, price: Price | None) -> int:
    """The longest reply, up to `limit`, that can be paid for after the prompt."""
    after_prompt = free - worst_case(prompt, 0, price)
    if after_prompt.cost < 0:
        return 0
    each = worst_case(prompt, 1, price).cost - worst_case(prompt, 0, price).cost
    return int(min(limit, after_prompt.tokens, after_prompt.cost / each if each else math.inf))
