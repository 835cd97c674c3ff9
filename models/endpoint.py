"""One model, ready to be called: its client, its queue, and what it turned out to accept."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai.chat_models.base import BaseChatOpenAI

from ..config.providers import Provider
from ..debate.request import Request
from .client import redact
from .dialect import Dialect
from .faults import Fault, fault_of
from .local.engine import compact_grammar
from .loop import in_thread, on_shared_loop

_LONGEST_CAUSE = 500


class RateLimiter:
    """A provider's slots and rate limit, shared by every debate in the process. It lives on the shared loop."""

    def __init__(self, provider: Provider) -> None:
        self._slots = asyncio.Semaphore(provider.concurrency)
        self._gap = 60 / provider.requests_per_minute if provider.requests_per_minute else 0
        self._pacing = asyncio.Lock()
        self._opens = 0.0

    def hold(self, seconds: float) -> None:
        """After a 429, everybody backs off together."""
        self._opens = max(self._opens, time.monotonic() + seconds)

    @asynccontextmanager
    async def entered(self) -> AsyncGenerator[None]:
        async with self._slots:
            async with self._pacing:
                while (wait := self._opens - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                self.hold(self._gap)
            yield


@dataclass
class Endpoint:
    name: str
    chat: BaseChatModel
    provider: Provider
    window: int
    dialect: Dialect
    gate: RateLimiter | None = None
    """None for a model with a client of the caller's own, which runs on the caller's loop."""
    secrets: Sequence[str] = field(default=(), repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict[str, Any])
    """Set on a caller's own model, and so preferred to ours."""
    takes_grammar: bool = False
    served_window: int | None = None
    """What the server itself says."""
    window_expires: float = 0
    measuring: threading.Lock = field(default_factory=threading.Lock)

    def learn(self, tried: Dialect, better: Dialect) -> None:
        if self.dialect == tried:  # or a parallel call has learned it already
            self.dialect = better

    def redact(self, text: str) -> str:
        return redact(text, self.secrets)

    def fault(self, error: Exception) -> Fault:
        where = self.provider.address if self.provider.base_url else "the model"
        fault = error if isinstance(error, Fault) else fault_of(error, where, self.provider.key_variable)
        fault.cause = self.redact(fault.cause)[:_LONGEST_CAUSE].encode(errors="replace").decode()
        return fault

    async def send(
        self, request: Request[Any], note: str, dialect: Dialect, limit: int, temperature: float, config: RunnableConfig
    ) -> AIMessage:
        # Through extra_body, the SDK neither renames the limit nor parses the reply, which would lose its usage.
        wanted = {"temperature": temperature, **self.parameters}
        body: dict[str, Any] = {name: value for name, value in wanted.items() if name in dialect.optional}
        if dialect.limit_field:
            body[dialect.limit_field] = dialect.capped(limit)
        user = request.user
        if self.takes_grammar:
            # The same constraint as `response_format`, without the indentation that doubles a reply's tokens.
            body["grammar"] = compact_grammar(request.schema)
        elif dialect.mode == "json_schema":
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        else:
            user += f"Your JSON must match this schema:\n{request.schema_text}\n\n"
            if dialect.mode == "json_object":
                body["response_format"] = {"type": "json_object"}
        messages = [SystemMessage(request.system), HumanMessage((user + note).rstrip())]
        options: dict[str, Any] = {}
        if body and isinstance(self.chat, BaseChatOpenAI):
            options["extra_body"] = {**(self.chat.extra_body or {}), **body}
        if not self.gate and on_shared_loop():
            # A sync caller's own model: its async client may belong to some other loop.
            return await in_thread(lambda: self.chat.invoke(messages, config, **options))
        return await self.chat.ainvoke(messages, config, **options)
