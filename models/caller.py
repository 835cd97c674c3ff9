"""The one place that calls a model, and the one layer of retries."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from pydantic import ValidationError

from ..debate.budget import Allowance, OverLimit
from ..debate.errors import AccessError, ModelError
from ..debate.replies import InvalidReply
from ..debate.request import Request
from ..debate.state import Debate, Seat
from ..debate.tokens import RETRY_ROOM, correction, prompt_room, reply_room, was_cut, window_of
from ..debate.usage import Call, Price
from .answers import check_finished, decode, visible_text
from .endpoint import Dialect, Endpoint
from .faults import Fault
from .loop import in_thread, shared
from .metering import count, meter, note_fault

T = TypeVar("T")

FIRST_BACKOFF = 1.0
LONGEST_WAIT = 120
THINKING_ROOM = 8000
# A smaller one is a server set up wrongly, which its owner will mend while this process lives on.
_WINDOW_WORTH_KEEPING = 4000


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
    seat: Seat
    models: Sequence[tuple[Endpoint, Price | None]]
    """Its own model, then the fallback."""
    allowance: Allowance
    journal: Journal | None
    report: Callable[..., None]
    calls: list[Call] = field(default_factory=list[Call])
    warnings: list[str] = field(default_factory=list[str])

    @property
    def room(self) -> int:
        return prompt_room(self.seat, self.debate.calls + self.calls)

    @property
    def window(self) -> int:
        return window_of(self.seat, self.debate.calls + self.calls)

    @property
    def reply_room(self) -> int:
        return reply_room(self.seat, self.debate.calls + self.calls)

    async def ask(self, request: Request[T]) -> T:
        name = f"{self.seat.name}, step {self.debate.step}, {request.name}"
        earlier = await in_thread(self.journal.attempts, self.debate.id, name) if self.journal else []
        for call, reply in earlier:
            if not any((made.request, made.attempt) == (name, call.attempt) for made in self.calls):
                # What overflowed then may fit now: a larger window is a likely fix.
                self.calls.append(call.model_copy(update={"window": None}))
                self.allowance.spend(call)
            if reply is not None:
                self._disclose(call.model, call.model != self.seat.model)
                return _read(request, reply)
        errors: list[ModelError] = []
        for endpoint, price in self.models:
            try:
                work = self._insist(request, name, endpoint, price)
                answer = await (shared(work) if endpoint.gate else work)
            except ModelError as error:
                errors.append(error)
            else:
                self._disclose(endpoint.name, bool(errors))
                return answer
        self.report("failed")
        raise type(errors[-1])(" Then the fallback failed too. ".join(map(str, errors)))

    def _disclose(self, model: str, fell_back: bool) -> None:
        if fell_back:
            self.warnings.append(
                f"{self.seat.model} failed for {self.seat.name}; the fallback {model} answered instead."
            )

    async def _insist(self, request: Request[T], name: str, endpoint: Endpoint, price: Price | None) -> T:
        limit, note, failures, cut_offs = self.reply_room, "", 0, 0
        while True:
            dialect = endpoint.dialect
            call = Call(
                participant=self.seat.name,
                role=self.seat.role,
                round=self.debate.rounds,
                request=name,
                attempt=1 + sum(made.request == name for made in self.calls),
                model=endpoint.name,
                started=0,
                timeout=self.debate.settings.timeout or endpoint.provider.timeout,
                sized_at=request.size,
            )
            try:
                return await self._attempt(request, call, endpoint, dialect, price, limit, note)
            except Fault as raised:
                fault = raised
            if fault.kind == "overflow":
                raise Overflow
            if fault.kind == "unsupported" and (other := dialect.after(fault.cause)):
                # A parallel call may have learned it already.
                endpoint.dialect = other if endpoint.dialect == dialect else endpoint.dialect
                continue
            failures, cut_offs = failures + 1, cut_offs + (fault.kind == "cut_off")
            hopeless = fault.kind in ("access", "refused", "unsupported") or (fault.wait or 0) > LONGEST_WAIT
            if hopeless or failures > self.debate.settings.retries or cut_offs > 2:
                raise self._failure(endpoint, fault, failures)
            self.report("retrying", fault=fault.kind)
            if fault.kind == "invalid":
                note = f"Your last reply was not accepted: {fault.cause[:300]}. Reply again, in full."
            elif fault.kind == "cut_off":
                spare = self.window - call.prompt_tokens - RETRY_ROOM
                limit = max(min(2 * limit + (THINKING_ROOM if call.reasoning_tokens else 0), spare), limit)
                note = "Your last reply was cut off. Be brief."
            else:
                await self._back_off(endpoint, fault, failures)

    async def _back_off(self, endpoint: Endpoint, fault: Fault, failures: int) -> None:
        backoff = min(FIRST_BACKOFF * 2 ** (failures - 1), 30) * random.uniform(0.5, 1)
        wait = backoff if fault.wait is None else fault.wait + backoff / 4
        if wait >= self.allowance.seconds_left(time.monotonic()):
            raise OverLimit("deadline", fault.cause)
        if fault.rate_limited and endpoint.gate:
            endpoint.gate.hold(wait)
        await asyncio.sleep(wait)

    def _failure(self, endpoint: Endpoint, fault: Fault, attempts: int) -> ModelError:
        who = self.seat.role if self.seat.role == self.seat.name else f"{self.seat.role} {self.seat.name!r}"
        tries = f" after {attempts} attempts" if attempts > 1 else ""
        fix = fault.fix or "Choose a model that follows a JSON schema better."
        if (fault.wait or 0) > LONGEST_WAIT:
            fix = f"The server asks for a wait of {fault.wait:.0f} s: run it again after that."
        message = f"The {who} ({endpoint.name}) failed{tries}: {fault.cause.rstrip('.')}. {fix}"
        return AccessError(message) if fault.kind == "access" else ModelError(message)

    async def _attempt(
        self,
        request: Request[T],
        call: Call,
        endpoint: Endpoint,
        dialect: Dialect,
        price: Price | None,
        limit: int,
        note: str,
    ) -> T:
        prompt_tokens = round(request.size * correction(self.seat, self.debate.calls + self.calls))
        reply, window = None, self.window
        with self.allowance.reserved(call, prompt_tokens + (RETRY_ROOM if note else 0), limit, price) as granted:
            # Until the server says otherwise, assume that it read the prompt and will bill it.
            count(call, price, prompt_tokens, 0, estimated=True)
            try:
                message = await self._send(request, call, endpoint, dialect, granted, note)
                text = endpoint.redact(visible_text(message))
                meter(call, price, message, text)
                if not call.estimated and was_cut(request.system + request.user, call.prompt_tokens):
                    cause = f"the server read only {call.prompt_tokens} tokens of the prompt"
                    raise Fault("overflow", cause, window=call.prompt_tokens, may_be_billed=True)
                check_finished(message)
                answer = _read(request, text)
                call.outcome, reply = "ok", text
                return answer
            except Fault as fault:
                note_fault(call, fault, prompt_tokens + granted, window)
                if (fault.window or 0) >= _WINDOW_WORTH_KEEPING:
                    endpoint.window = min(endpoint.window, call.window or endpoint.window)
                if fault.kind == "cut_off" and granted < limit:
                    raise OverLimit("budget", fault.cause) from None
                raise
            finally:
                if call.started:
                    call.seconds = round(time.time() - call.started, 3)
                    self.calls.append(call)
                    await self._keep(call, reply)
                    state = {"ok": "done", "timed_out": "timed_out"}.get(call.outcome, "attempt_failed")
                    self.report(state, seconds=call.seconds, outcome=call.outcome, cost=call.cost)

    async def _send(
        self, request: Request[Any], call: Call, endpoint: Endpoint, dialect: Dialect, limit: int, note: str
    ) -> AIMessage:
        tags = {"role": call.role, "participant": call.participant, "round": call.round, "debate_id": self.debate.id}
        config = RunnableConfig(run_name=call.participant, metadata=tags, tags=[call.role])
        self.report("waiting")
        left = self.allowance.seconds_left(time.monotonic())
        deadline = asyncio.timeout(left if left < float("inf") else None)
        try:
            async with deadline, endpoint.gate.entered() if endpoint.gate else nullcontext():
                call.started = time.time()
                await self._keep(call, None)
                self.report("working", model=endpoint.name, attempt=call.attempt)
                async with asyncio.timeout(call.timeout):
                    return await endpoint.send(request, note, dialect, limit, self.seat.temperature, config)
        except TimeoutError as error:
            if deadline.expired():
                call.outcome, call.fault = "timed_out", "the deadline came first"
                raise OverLimit("deadline", f"{endpoint.name} had not answered") from None
            fault = endpoint.fault(error)
        except Exception as error:
            fault = endpoint.fault(error)
        raise fault

    async def _keep(self, call: Call, reply: str | None) -> None:
        if self.journal:
            await in_thread(self.journal.keep, self.debate.id, call, reply)


def _read(request: Request[T], text: str) -> T:
    try:
        return request.read(decode(text))
    except InvalidReply as error:
        raise Fault("invalid", str(error)) from None
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:3])
        raise Fault("invalid", "; ".join(problems)) from None
