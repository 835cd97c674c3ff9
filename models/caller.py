"""Asks a model one request: from the journal, then the participant's own model, then the fallback."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from ..debate.budget import Allowance, OverLimit, reserve
from ..debate.errors import AccessError, ModelError
from ..debate.request import Request
from ..debate.settings import RoleSettings
from ..debate.state import Debate, Speaker
from ..debate.tokens import RETRY_ROOM, correction, prompt_room, reply_room, window_of
from ..debate.usage import Call, Price
from .answers import check_finished, check_read_whole, read_answer, visible_text
from .caching import for_cache
from .dialect import Dialect
from .endpoint import Endpoint
from .faults import Fault
from .formats import Options
from .loop import in_thread, shared
from .metering import count, meter, note_fault
from .retries import Retries

T = TypeVar("T")

_LIMIT_TOLERANCE = 1.1
"""Servers count a few tokens past a limit that they did obey."""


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

    async def ask(self, request: Request[T]) -> T:
        """The validated reply. Raises `Overflow` if the prompt must be smaller, and `ModelError` if none comes."""
        for model, reply in await self._journalled(request):
            with suppress(Fault):  # a reply kept by another version may no longer be valid
                return self._disclosed(read_answer(request, reply), model, model != self.speaker.model)
        errors: list[ModelError] = []
        # Only the embedded model can be held to a pattern, so such a request has no fallback.
        for endpoint, price in self.models[:1] if request.pattern else self.models:
            work = self._ask_with_retries(request, endpoint, price)
            try:
                return self._disclosed(await (shared(work) if endpoint.limiter else work), endpoint.name, bool(errors))
            except OverLimit:
                self.report("failed")
                raise
            except ModelError as error:
                errors.append(error)
        self.report("failed")
        kind = AccessError if all(isinstance(error, AccessError) for error in errors) else ModelError
        raise kind(" Then the fallback failed too. ".join(map(str, errors)))

    async def _ask_with_retries(self, request: Request[T], endpoint: Endpoint, price: Price | None) -> T:
        """Calls one model until its reply is valid. `Retries` decides what each fault changes, and when to give up."""
        first_limit = self.reply_room + endpoint.thinking_room(self._settings)
        retries = Retries(self.speaker, endpoint, self.debate.settings.retries, first_limit)
        while True:
            dialect = endpoint.dialect
            sent = for_cache(request, self.debate, self.speaker, dialect, self.room)
            prompt = round(sent.size * correction(self.speaker, self._all_calls, sent.size))
            limit = dialect.capped(min(retries.limit, max(self.window - prompt - RETRY_ROOM, self.reply_room)))
            call, reply = self._new_call(request, sent.size, endpoint, limit), None
            async with reserve(self.allowance, call, prompt + RETRY_ROOM, limit, price) as granted:
                self._check_can_be_limited(endpoint, dialect, granted.is_capped)
                count(call, price, prompt, 0, estimated=True)
                try:
                    message = await self._send(sent, call, dialect, retries, granted.limit)
                    text = endpoint.redact(visible_text(message))
                    meter(call, price, message, text, endpoint.thinks)
                    self._learn_from_usage(call, endpoint, dialect, granted.limit)
                    check_read_whole(request, call, endpoint, retries.doubted)
                    check_finished(message)
                    answer = read_answer(request, text)
                    call.outcome, reply = "ok", text
                    return answer
                except Fault as raised:
                    fault = endpoint.fault(raised)
                    note_fault(call, price, fault, prompt, granted.limit, self.window)
                finally:
                    await self._finish(call, reply)
            if fault.kind == "cut_off" and granted.lowered_by:
                raise granted.lowered_by.exhausted(fault.cause)
            wait = retries.after(fault, call, dialect, limit)
            if fault.kind == "overflow" and request.size > self.room:
                raise Overflow
            if wait is not None:
                if wait >= self.allowance.seconds_left(time.monotonic()):
                    raise OverLimit("deadline", fault.cause)
                self.report("retrying", fault=fault.kind, wait=round(wait, 4))
                # After a 429 the wait is spent in the model's queue, where the request keeps its place.
                await asyncio.sleep(0 if fault.kind == "rate_limited" else wait)

    async def _send(
        self, request: Request[Any], call: Call, dialect: Dialect, retries: Retries, limit: int
    ) -> AIMessage:
        """One call to the model, once its turn has come, within the call's timeout and the debate's deadline."""
        endpoint = retries.endpoint
        effort = None if endpoint.thinks is False else self._settings.reasoning_effort
        # Models that think are tuned for their own temperature, so they are sent none but the user's.
        temperature = self._settings.temperature if endpoint.thinks or effort else self.speaker.temperature
        options = Options(dialect, limit, retries.note, temperature, effort)
        tags = {"role": call.role, "participant": call.participant, "round": call.round, "debate_id": self.debate.id}
        config = RunnableConfig(run_name=call.participant, metadata=tags, tags=[call.role])
        self.report("waiting")
        left = self.allowance.seconds_left(time.monotonic())
        if left <= 0:
            raise OverLimit("deadline", f"no time was left to ask {endpoint.name}")
        deadline = asyncio.timeout(left if left < math.inf else None)
        try:
            async with deadline, endpoint.turn(retries.first_asked):
                await self._start(call)
                async with asyncio.timeout(call.timeout):
                    return await endpoint.send(request, options, config)
        except Exception as error:
            fault = endpoint.fault(error)
        # Raised out here, so that the SDK's error, which holds the request and its key, is no part of the chain.
        if deadline.expired():
            call.outcome, call.fault = "timed_out", "the deadline came first"
            raise OverLimit("deadline", f"{endpoint.name} had not answered")
        raise fault

    @cached_property
    def _settings(self) -> RoleSettings:
        return self.debate.settings.for_speaker(self.speaker.name, self.speaker.role)

    @property
    def _all_calls(self) -> list[Call]:
        return self.debate.calls + self.calls

    def _name(self, request: Request[Any]) -> str:
        return f"{self.speaker.name}, step {self.debate.step}, {request.name}"

    def _new_call(self, request: Request[Any], size: int, endpoint: Endpoint, limit: int) -> Call:
        name = self._name(request)
        return Call(
            participant=self.speaker.name,
            role=self.speaker.role,
            round=self.debate.rounds,
            request=name,
            digest=request.digest,
            attempt=1 + sum(made.request == name for made in self.calls),
            model=endpoint.name,
            started=0,
            timeout=self.debate.settings.timeout or endpoint.provider.timeout_for(limit),
            sized_at=size,
        )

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

    async def _start(self, call: Call) -> None:
        """Journals the call before it is sent, so that it is accounted for even if the process dies."""
        call.started = time.time()
        self.calls.append(call)
        if self.journal:
            await in_thread(self.journal.keep, self.debate.id, call, None)
        self.report("working", model=call.model, attempt=call.attempt)

    async def _finish(self, call: Call, reply: str | None) -> None:
        if not call.started:
            return
        call.seconds = round(time.time() - call.started, 3)
        if self.journal:
            await in_thread(self.journal.keep, self.debate.id, call, reply)
        state = {"ok": "done", "timed_out": "timed_out"}.get(call.outcome, "attempt_failed")
        self.report(state, seconds=call.seconds, outcome=call.outcome, cost=call.cost)

    def _disclosed(self, answer: T, model: str, fell_back: bool) -> T:
        if fell_back:
            self.warnings.append(
                f"{self.speaker.model} failed for {self.speaker.name}; the fallback {model} answered instead."
            )
        return answer

    def _check_can_be_limited(self, endpoint: Endpoint, dialect: Dialect, is_capped: bool) -> None:
        if is_capped and dialect.limit_refused:
            raise AccessError(
                f"{endpoint.name} refuses any limit on a reply's tokens, so a cap cannot be kept. "
                "Remove `max_cost` and `max_tokens`, or choose another model."
            )

    def _learn_from_usage(self, call: Call, endpoint: Endpoint, dialect: Dialect, limit: int) -> None:
        if call.estimated:
            return
        if call.reasoning_tokens:
            endpoint.learn_that_it_thinks()
        if endpoint.limiter and call.completion_tokens - call.reasoning_tokens > _LIMIT_TOLERANCE * limit:
            endpoint.learn(dialect, dialect.with_other_limit_field())
            self.warnings.append(f"{call.model} ignored a reply's token limit, so limits on cost may be passed.")
