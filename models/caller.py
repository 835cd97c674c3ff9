"""The one layer of retries: from the journal, then the participant's own model, then the fallback."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from ..debate.budget import Allowance, OverLimit
from ..debate.errors import AccessError, ModelError
from ..debate.request import Request
from ..debate.state import Debate, Speaker
from ..debate.tokens import RETRY_ROOM, correction, prompt_room, reply_room, window_of
from ..debate.usage import Call, Price
from .answers import read_answer
from .attempt import Asking, Attempt
from .endpoint import Endpoint
from .faults import Fault
from .loop import in_thread, shared

T = TypeVar("T")

FIRST_BACKOFF = 1.0
LONGEST_BACKOFF = 30
LONGEST_WAIT = 120
THINKING_ROOM = 8000
_MOST_CUT_OFFS = 2


class Journal(Protocol):
    """Keeps every attempt, so that a resumed debate pays for nothing twice."""

    def attempts(self, debate: str, request: str) -> list[tuple[Call, str | None]]: ...
    def keep(self, debate: str, call: Call, reply: str | None) -> None: ...


class Overflow(Exception):
    """The window is smaller than was thought. The prompt must be made again, for the new `Caller.room`."""


@dataclass
class Caller:
    """Makes one participant's calls in one step, and accounts for them."""

    debate: Debate
    speaker: Speaker
    models: Sequence[tuple[Endpoint, Price | None]]
    """Its own model, then the fallback."""
    allowance: Allowance
    journal: Journal | None
    report: Callable[..., None]
    calls: list[Call] = field(default_factory=list[Call])
    warnings: list[str] = field(default_factory=list[str])

    @property
    def room(self) -> int:
        return prompt_room(self.speaker, self._all_calls)

    @property
    def window(self) -> int:
        return window_of(self.speaker, self._all_calls)

    @property
    def reply_room(self) -> int:
        return reply_room(self.speaker, self._all_calls)

    @property
    def _all_calls(self) -> list[Call]:
        return self.debate.calls + self.calls

    async def ask(self, request: Request[T]) -> T:
        for model, reply in await self._journalled(request):
            with suppress(Fault):  # a reply kept by another version may no longer be valid
                return self._disclosed(read_answer(request, reply), model, model != self.speaker.model)
        errors: list[ModelError] = []
        for endpoint, price in self.models:
            work = self._insist(request, Asking(endpoint, price, self._first_limit(request, endpoint)))
            try:
                return self._disclosed(await (shared(work) if endpoint.gate else work), endpoint.name, bool(errors))
            except OverLimit:
                self.report("failed")
                raise
            except ModelError as error:
                errors.append(error)
        self.report("failed")
        kind = AccessError if all(isinstance(error, AccessError) for error in errors) else ModelError
        raise kind(" Then the fallback failed too. ".join(map(str, errors)))

    def _name(self, request: Request[Any]) -> str:
        return f"{self.speaker.name}, step {self.debate.step}, {request.name}"

    async def _journalled(self, request: Request[Any]) -> list[tuple[str, str]]:
        """Accounts for an earlier run's attempts at the request, and returns their replies, each with its model."""
        earlier = await in_thread(self.journal.attempts, self.debate.id, self._name(request)) if self.journal else []
        for call, _ in earlier:
            if not any((made.request, made.attempt) == (call.request, call.attempt) for made in self.calls):
                # What overflowed then may fit now: a larger window is a likely fix.
                self.calls.append(call.model_copy(update={"window": None}))
                self.allowance.spend(call)
        # Under other limits a request of the same name may hold another transcript, which the old reply never saw.
        return [(call.model, reply) for call, reply in earlier if reply is not None and call.digest == request.digest]

    async def _keep(self, call: Call, reply: str | None) -> None:
        if not any(made is call for made in self.calls):
            self.calls.append(call)
        if self.journal:
            await in_thread(self.journal.keep, self.debate.id, call, reply)

    def _disclosed(self, answer: T, model: str, fell_back: bool) -> T:
        if fell_back:
            self.warnings.append(
                f"{self.speaker.model} failed for {self.speaker.name}; the fallback {model} answered instead."
            )
        return answer

    def _prompt_tokens(self, request: Request[Any]) -> int:
        return round(request.size * correction(self.speaker, self._all_calls))

    def _grown(self, limit: int, wanted: int, prompt_tokens: int) -> int:
        return max(limit, min(wanted, self.window - prompt_tokens - RETRY_ROOM))

    def _first_limit(self, request: Request[Any], endpoint: Endpoint) -> int:
        """A model that has once thought its limit away gets room to think from the start."""
        limit = self.reply_room
        thinks = any(
            c.model == endpoint.name and c.outcome == "cut_off" and c.reasoning_tokens for c in self._all_calls
        )
        return self._grown(limit, limit + THINKING_ROOM, self._prompt_tokens(request)) if thinks else limit

    def _attempt(self, request: Request[T], asking: Asking) -> Attempt[T]:
        name, endpoint = self._name(request), asking.endpoint
        call = Call(
            participant=self.speaker.name,
            role=self.speaker.role,
            round=self.debate.rounds,
            request=name,
            digest=request.digest,
            attempt=1 + sum(made.request == name for made in self.calls),
            model=endpoint.name,
            started=0,
            timeout=self.debate.settings.timeout or endpoint.provider.timeout,
            sized_at=request.size,
        )
        return Attempt(
            request,
            asking,
            endpoint.dialect,
            call,
            debate_id=self.debate.id,
            temperature=self.speaker.temperature,
            prompt_tokens=self._prompt_tokens(request),
            window=self.window,
            allowance=self.allowance,
            keep=self._keep,
            report=self.report,
        )

    async def _insist(self, request: Request[T], asking: Asking) -> T:
        while True:
            attempt = self._attempt(request, asking)
            try:
                return await attempt.make()
            except Fault as raised:
                fault = raised
            finally:
                self._check_limit_held(attempt)
            if not _rephrased(attempt, fault):
                await self._prepare_retry(attempt, fault)

    def _check_limit_held(self, attempt: Attempt[Any]) -> None:
        call, asking, dialect = attempt.call, attempt.asking, attempt.dialect
        visible = call.completion_tokens - call.reasoning_tokens
        if asking.endpoint.gate and not call.estimated and visible > 1.1 * asking.limit:
            asking.endpoint.learn(dialect, dialect.with_other_limit_field())
            self.warnings.append(f"{call.model} ignored a reply's token limit, so limits on cost may be passed.")

    async def _prepare_retry(self, attempt: Attempt[Any], fault: Fault) -> None:
        """Changes what the next attempt asks, or waits for it. Raises if there is to be none."""
        asking, call = attempt.asking, attempt.call
        asking.failures += 1
        asking.cut_offs += fault.kind == "cut_off"
        hopeless = fault.kind in ("access", "refused", "unsupported") or (fault.wait or 0) > LONGEST_WAIT
        if hopeless or asking.failures > self.debate.settings.retries or asking.cut_offs > _MOST_CUT_OFFS:
            raise _failure(self.speaker, asking, fault)
        wait = 0.0
        if fault.kind == "invalid":
            asking.note = f"Your last reply was not accepted: {fault.cause[:300]}. Reply again, in full."
        elif fault.kind == "cut_off":
            wanted = 2 * asking.limit + (THINKING_ROOM if call.reasoning_tokens else 0)
            asking.limit = self._grown(asking.limit, wanted, call.prompt_tokens)
            asking.note = "Your last reply was cut off. Be brief."
        else:
            backoff = min(FIRST_BACKOFF * 2 ** (asking.failures - 1), LONGEST_BACKOFF) * random.uniform(0.5, 1)
            wait = backoff if fault.wait is None else fault.wait + backoff / 4
        if wait >= self.allowance.seconds_left(time.monotonic()):
            raise OverLimit("deadline", fault.cause)
        if fault.rate_limited and asking.endpoint.gate:
            asking.endpoint.gate.hold(wait)
        self.report("retrying", fault=fault.kind, wait=round(wait, 4))
        await asyncio.sleep(wait)


def _rephrased(attempt: Attempt[Any], fault: Fault) -> bool:
    """Learns from a fault in how we asked, which uses up no retry."""
    asking, endpoint = attempt.asking, attempt.asking.endpoint
    if fault.kind == "overflow":
        if fault.window and endpoint.window_expires:
            endpoint.window = min(endpoint.window, fault.window)
        raise Overflow
    if fault.kind == "doubtful":
        # If a longer prompt is counted the same, it was cut.
        asking.doubted, asking.note = True, f"{asking.note} Reply in full, exactly as asked above.".strip()
        return True
    if fault.kind == "unsupported" and (better := attempt.dialect.after(fault.cause, asking.limit)):
        endpoint.learn(attempt.dialect, better)
        return True
    return False


def _failure(speaker: Speaker, asking: Asking, fault: Fault) -> ModelError:
    who = speaker.role if speaker.role == speaker.name else f"{speaker.role} {speaker.name!r}"
    tries = f" after {asking.failures} attempts" if asking.failures > 1 else ""
    fix = fault.fix or "Choose a model that follows a JSON schema better."
    if (fault.wait or 0) > LONGEST_WAIT:
        fix = f"The server asks for a wait of {fault.wait:.0f} s: run it again after that."
    message = f"The {who} ({asking.endpoint.name}) failed{tries}: {fault.cause.rstrip('.')}. {fix}"
    return AccessError(message) if fault.kind == "access" else ModelError(message)
