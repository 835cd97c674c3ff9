"""One call to a model: paid for, sent, checked and journalled."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Generic, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from ..debate.budget import Allowance, OverLimit
from ..debate.request import Request
from ..debate.tokens import RETRY_ROOM, may_be_cut, was_cut
from ..debate.usage import Call, Price
from .answers import check_finished, read_answer, visible_text
from .dialect import Dialect
from .endpoint import Endpoint
from .faults import Fault
from .metering import count, meter, note_fault
from .prices import price_at

T = TypeVar("T")


@dataclass
class Asking:
    """How a request is put to one model. It changes from one attempt to the next."""

    endpoint: Endpoint
    price: Price | None
    limit: int
    note: str = ""
    failures: int = 0
    cut_offs: int = 0
    doubted: bool = False
    """An earlier attempt's count of prompt tokens looked like the size that servers cut to."""


@dataclass
class Attempt(Generic[T]):
    request: Request[T]
    asking: Asking
    dialect: Dialect
    call: Call
    """Filled in as the attempt goes."""
    debate_id: str
    temperature: float
    prompt_tokens: int
    """As estimated."""
    window: int
    allowance: Allowance
    keep: Callable[[Call, str | None], Awaitable[None]]
    report: Callable[..., None]

    async def make(self) -> T:
        """The answer, or a `Fault`. Either way the call is journalled first."""
        call, asking, reply = self.call, self.asking, None
        prompt = self.prompt_tokens + (RETRY_ROOM if asking.note else 0)
        price = asking.price and price_at(asking.price, prompt)
        with self.allowance.reserved(call, prompt, asking.limit, price) as granted:
            try:
                text = self._received(await self._send(granted))
                answer = read_answer(self.request, text)
                call.outcome, reply = "ok", text
                return answer
            except Fault as raised:
                fault = asking.endpoint.fault(raised)
                note_fault(call, fault, self.prompt_tokens + granted, self.window)
            finally:
                if call.started:
                    await self._finish(reply)
        if fault.kind == "cut_off" and granted < asking.limit:
            raise OverLimit("budget", fault.cause)
        raise fault

    async def _send(self, limit: int) -> AIMessage:
        call, endpoint = self.call, self.asking.endpoint
        tags = {"role": call.role, "participant": call.participant, "round": call.round, "debate_id": self.debate_id}
        config = RunnableConfig(run_name=call.participant, metadata=tags, tags=[call.role])
        self.report("waiting")
        left = self.allowance.seconds_left(time.monotonic())
        if left <= 0:
            raise OverLimit("deadline", f"no time was left to ask {endpoint.name}")
        deadline = asyncio.timeout(left if left < math.inf else None)
        try:
            async with deadline, endpoint.gate.entered() if endpoint.gate else nullcontext():
                await self._start()
                async with asyncio.timeout(call.timeout):
                    note = self.asking.note
                    return await endpoint.send(self.request, note, self.dialect, limit, self.temperature, config)
        except Exception as error:
            fault = endpoint.fault(error)
        # Raised out here, so that the SDK's error, which holds the request and its key, is no part of the chain.
        if deadline.expired():
            call.outcome, call.fault = "timed_out", "the deadline came first"
            raise OverLimit("deadline", f"{endpoint.name} had not answered")
        raise fault

    async def _start(self) -> None:
        self.call.started = time.time()
        # Until the server says otherwise, assume that it reads the prompt and will bill it.
        count(self.call, self.asking.price, self.prompt_tokens, 0, estimated=True)
        await self.keep(self.call, None)
        self.report("working", model=self.call.model, attempt=self.call.attempt)

    def _received(self, message: AIMessage) -> str:
        text = self.asking.endpoint.redact(visible_text(message)).encode(errors="replace").decode()
        meter(self.call, self.asking.price, message, text)
        if not self.call.estimated:
            self._check_read_whole()
        check_finished(message)
        return text

    def _check_read_whole(self) -> None:
        endpoint, read = self.asking.endpoint, self.call.prompt_tokens
        served, cause = endpoint.served_window, f"the server read only {read} tokens of the prompt"
        if served and read + self.call.completion_tokens > served:
            # Ollama also makes room for a reply by dropping the start of the prompt.
            raise Fault("overflow", f"the prompt and reply did not fit the server's {served} tokens", window=served)
        if was_cut(self.request.system + self.request.user, read):
            raise Fault("overflow", cause, window=served if served and may_be_cut(read, served) else read)
        if may_be_cut(read, served) and not endpoint.provider.is_hosted and not endpoint.takes_grammar:
            if self.asking.doubted:
                raise Fault("overflow", cause, window=served or read)
            raise Fault("doubtful", f"the server may have cut the prompt to {read} tokens")

    async def _finish(self, reply: str | None) -> None:
        call = self.call
        call.seconds = round(time.time() - call.started, 3)
        await self.keep(call, reply)
        state = {"ok": "done", "timed_out": "timed_out"}.get(call.outcome, "attempt_failed")
        self.report(state, seconds=call.seconds, outcome=call.outcome, cost=call.cost)
