"""One model, ready to be called: its client, its queue, and how it is asked."""

import threading
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig

from ..debate.request import Request
from ..debate.settings import RoleSettings
from . import formats
from .client import redact
from .config.providers import Api, Provider
from .faults import Fault, fault_of
from .listing import Listing
from .loop import in_thread, on_shared_loop
from .rate_limits import Queue, RateLimiter
from .traits import MOST_THINKING_ROOM, Traits

_LONGEST_CAUSE = 500


@dataclass
class Endpoint:
    name: str
    chat: BaseChatModel
    api: Api | Literal["langchain"]
    """`langchain` is a caller's model of any other class."""
    provider: Provider
    traits: Traits
    mode: formats.Mode
    limit_field: str | None
    """What it calls the limit on a reply."""
    window: int
    limiter: RateLimiter | None = None
    """None for a model with a client of the caller's own, which runs on the caller's loop."""
    secrets: Sequence[str] = field(default=(), repr=False)
    keeps_to_limit: bool = True
    """False if a reply cannot be limited, so that no cap could hold."""
    shares_schema: bool = True
    """It takes the larger schema that lets judges read the debaters' cached prefix."""
    queue: Queue = field(default_factory=Queue)
    listing: Listing = field(default_factory=Listing)
    """What the server itself says of the model."""
    listing_expires: float = 0
    listing_lock: threading.Lock = field(default_factory=threading.Lock)
    _needed_thinking_room: int = 0

    async def send(self, request: Request[Any], options: formats.Options, config: RunnableConfig) -> AIMessage:
        """The call itself: through LangChain to the provider's SDK."""
        model, messages = self._bound(request, options), formats.messages(request, options)
        if not self.limiter and on_shared_loop():
            # A sync caller's own model: its async client may belong to some other loop.
            return formats.unparsed(await in_thread(model.invoke, messages, config))
        return formats.unparsed(await model.ainvoke(messages, config))

    def _bound(self, request: Request[Any], options: formats.Options) -> Runnable[LanguageModelInput, Any]:
        if self.api == "langchain":
            return formats.structured(self.chat, request, options)
        is_sent = self.traits.takes_temperature and options.temperature is not None
        fields: dict[str, Any] = {"temperature": options.temperature} if is_sent else {}
        if self.api == "anthropic":
            extra = {"extra_body": self.provider.extra_body} if self.provider.extra_body else {}
            return self.chat.bind(**fields, **formats.anthropic_fields(request, options), **extra)
        fields |= (formats.chat_fields if self.api == "chat" else formats.responses_fields)(request, options)
        # Through extra_body, the SDK neither renames the limit nor parses the reply, which would lose its usage.
        return self.chat.bind(extra_body=self.provider.extra_body | fields)

    @asynccontextmanager
    async def turn(self, first_asked: float) -> AsyncGenerator[None]:
        """Waits for a free slot, then out any 429, then for the operator's rate limit."""
        async with self.limiter.slots if self.limiter else nullcontext(), self.queue.turn(first_asked):
            if self.limiter:
                await self.limiter.pace()
            yield

    @property
    def thinks(self) -> bool | None:
        return self.traits.thinks

    def thinking_room(self, settings: RoleSettings) -> int:
        return max(self.traits.thinking_room(settings), self._needed_thinking_room)

    def allowed_limit(self, wanted: int) -> int:
        """The reply's limit, within what the model can write."""
        return min(wanted, self.traits.longest_reply or wanted, self.listing.longest_reply or wanted)

    def learn_that_it_thinks(self) -> None:
        self.traits = replace(self.traits, thinks=True)

    def learn_thinking_room(self, tokens: int) -> None:
        """After a reply that was all thinking, so that later debates do not pay for the same lesson."""
        self._needed_thinking_room = max(self._needed_thinking_room, min(tokens, MOST_THINKING_ROOM))

    def learn_window(self, window: int | None) -> None:
        """Only where the window is looked up again from time to time, since its owner may raise it."""
        if window and self.listing_expires:
            self.window = min(self.window, window)

    def redact(self, text: str) -> str:
        """The text without keys, and without lone surrogates, which can be neither stored nor printed."""
        return redact(text, self.secrets).encode(errors="replace").decode()

    def fault(self, error: Exception) -> Fault:
        address = self.provider.address if self.provider.base_url else None
        fault = error if isinstance(error, Fault) else fault_of(error, address, self.provider.key_variable)
        fault.cause = self.redact(fault.cause)[:_LONGEST_CAUSE]
        return fault
