"""One model, ready to be called: its client, its queue, and what it turned out to accept."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai.chat_models.base import BaseChatOpenAI

from ..debate.request import Request
from .config import is_embedded
from .embedded import compact_grammar
from .faults import Fault, fault_of
from .loop import in_thread, on_shared_loop
from .providers import Provider, ReplyMode

_MODES: tuple[ReplyMode, ...] = get_args(ReplyMode)


class Gate:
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


@dataclass(frozen=True)
class Dialect:
    mode: ReplyMode
    limit_field: str | None
    renamed: bool = False
    sends_temperature: bool = True

    def after(self, complaint: str) -> "Dialect | None":
        """The dialect to try after a 400, if the complaint is about how we asked."""
        if self.sends_temperature and "temperature" in complaint.lower():
            return replace(self, sends_temperature=False)
        if self.limit_field and re.search(r"max_(completion_|output_?)?tokens", complaint, re.IGNORECASE):
            other = "max_completion_tokens" if self.limit_field == "max_tokens" else "max_tokens"
            return replace(self, limit_field=None if self.renamed else other, renamed=True)
        about_format = re.search(
            r"response[_ ]?(format|schema|mime)|json|schema|tool_choice|grammar|structured", complaint, re.I
        )
        if self.mode != "prompted" and about_format:
            return replace(self, mode=_MODES[_MODES.index(self.mode) + 1])
        return None


@dataclass
class Endpoint:
    name: str
    chat: BaseChatModel
    provider: Provider
    window: int
    gate: Gate | None = None
    """None for a caller's own model, which runs on the caller's loop and by its own limits."""
    secrets: Sequence[str] = field(default=(), repr=False)
    dialect: Dialect = field(init=False)

    def __post_init__(self) -> None:
        speaks_openai = isinstance(self.chat, BaseChatOpenAI) and not self.chat.use_responses_api
        limit_field = self.provider.token_limit_field if self.gate else None
        self.dialect = Dialect(self.provider.reply_mode if speaks_openai else "prompted", limit_field)

    def redact(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "[key]")
        return text

    def fault(self, error: Exception) -> Fault:
        where = self.provider.address if self.provider.base_url else "the model"
        fault = error if isinstance(error, Fault) else fault_of(error, where, self.provider.key_variable)
        fault.cause = self.redact(fault.cause)[:500]
        return fault

    async def send(
        self, request: Request[Any], note: str, dialect: Dialect, limit: int, temperature: float, config: RunnableConfig
    ) -> AIMessage:
        # Through extra_body, the SDK neither renames the limit nor parses the reply, which would lose its usage.
        body: dict[str, Any] = {dialect.limit_field: limit} if dialect.limit_field else {}
        if dialect.sends_temperature and self.gate:
            body["temperature"] = temperature
        user = request.user
        if self.gate and is_embedded(self.name):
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
