"""From a model's name to its endpoint. Endpoints are kept, so connections and what was learned are shared."""

import os
import threading
import time
import warnings
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import SecretStr

from ..config.load import Config, is_embedded
from ..config.providers import BUILT_IN, Provider
from ..debate.errors import AccessError
from .client import async_client, sync_client
from .dialect import Dialect
from .endpoint import Endpoint, RateLimiter
from .local import engine
from .windows import served_window

ASSUMED_WINDOW = 128_000
"""When nobody says. A smaller one shows itself by an overflow, and is learned."""

_EMBEDDED_WINDOW = 8192
# A server's owner may restart it with a larger window while this process lives on, above all after a tiny one.
_WINDOW_SECONDS, _WINDOW_WORTH_KEEPING = 120, 4000

_endpoints: dict[tuple[object, ...], Endpoint] = {}
_gates: dict[tuple[object, ...], RateLimiter] = {}
_building = threading.Lock()


def embedded_source(model: str) -> str:
    return model.partition(":")[2] or engine.DEFAULT_MODEL


def endpoint_for(config: Config, model: str, window: int | None, notify: Callable[[str], None]) -> Endpoint:
    """Blocks, while the embedded model starts or a server is asked for its window."""
    if is_embedded(model):
        server = engine.serve(embedded_source(model), window, notify)
        provider = Provider(base_url=server.base_url, context_window=server.window, concurrency=1, timeout=900)
        name, key = model, server.api_key
    else:
        provider, name = config.locate(model)
        key = _key_for(provider, model)
    place = (os.getpid(), provider.model_dump_json(), key)
    with _building:
        if (*place, model) not in _endpoints:
            gate = _gates.setdefault(place, RateLimiter(provider))
            _endpoints[*place, model] = _connect(model, name, provider, key, gate, [*config.secrets(), key])
        endpoint = _endpoints[*place, model]
    with endpoint.measuring:
        if time.monotonic() >= endpoint.window_expires or endpoint.window < _WINDOW_WORTH_KEEPING:
            # Whatever the settings claim, the window of one's own server decides whether a prompt is read whole.
            trusted = is_embedded(model) or (provider.context_window and provider.is_hosted)
            endpoint.served_window = None if trusted else served_window(provider, name, key)
            known = filter(None, [provider.context_window, endpoint.served_window])
            endpoint.window = min(known, default=profile_window(endpoint.chat))
            endpoint.window_expires = time.monotonic() + _WINDOW_SECONDS
    return endpoint


def _key_for(provider: Provider, model: str) -> str:
    key = os.environ.get(provider.key_variable or "", "").strip()
    keyless_is_fine = provider.key_variable == "OPENAI_API_KEY" and provider.address != BUILT_IN["openai"].address
    if not key and provider.key_variable and not keyless_is_fine:
        raise AccessError(
            f"{model} at {provider.address} needs a key. Set {provider.key_variable}, or for another server "
            "set OPENAI_BASE_URL or write PROVIDER:NAME."
        )
    if not (key.isascii() and key.isprintable()):
        raise AccessError(f"{provider.key_variable} holds characters that no key has. Copy the key again.")
    return key


def _connect(model: str, name: str, provider: Provider, key: str, gate: RateLimiter, secrets: list[str]) -> Endpoint:
    chat = ChatOpenAI(
        model=name,
        base_url=provider.base_url,
        api_key=SecretStr(key or "none"),
        max_retries=0,
        disable_streaming=True,
        use_responses_api=False,
        http_client=sync_client(),
        http_async_client=async_client(proxied=not is_embedded(model)),
    )
    dialect = _first_dialect(chat, provider)
    return Endpoint(model, chat, provider, ASSUMED_WINDOW, dialect, gate, secrets, takes_grammar=is_embedded(model))


def _first_dialect(chat: BaseChatOpenAI, provider: Provider) -> Dialect:
    _ = chat.root_async_client.chat.completions.with_raw_response  # imports lazily, which must not happen on a loop
    # LangChain prints advice when a schema is refused, but stepping down is routine here.
    warnings.filterwarnings("ignore", ".*OpenAI's structured output feature", UserWarning, "langchain_openai")
    fixed_temperature = (chat.profile or {}).get("temperature") is False
    optional = frozenset([] if fixed_temperature else ["temperature"])
    return Dialect(provider.reply_mode, provider.token_limit_field, optional)


def profile_window(chat: BaseChatModel) -> int:
    return (chat.profile or {}).get("max_input_tokens") or ASSUMED_WINDOW


def expected_window(config: Config, model: str) -> int:
    """Without asking anybody."""
    if is_embedded(model):
        return _EMBEDDED_WINDOW
    provider, name = config.locate(model)
    return provider.context_window or profile_window(ChatOpenAI(model=name, api_key=SecretStr("none")))


def own_model_name(chat: BaseChatModel) -> str:
    return str(getattr(chat, "model_name", None) or getattr(chat, "model", None) or type(chat).__name__)


def own_endpoint(config: Config, chat: BaseChatModel) -> Endpoint:
    """A caller's own LangChain model."""
    keys = [value.get_secret_value() for value in vars(chat).values() if isinstance(value, SecretStr)]
    plain = Endpoint(own_model_name(chat), chat, Provider(), profile_window(chat), Dialect("prompted", None))
    plain.secrets = config.secrets() + keys
    if not isinstance(chat, BaseChatOpenAI) or chat.use_responses_api or not chat.root_async_client:
        return plain
    with _building:
        if (place := (os.getpid(), id(chat))) not in _endpoints:
            _endpoints[place] = _adopt(plain, chat)
            weakref.finalize(chat, _endpoints.pop, place, None)
        return _endpoints[place]


def _adopt(endpoint: Endpoint, chat: BaseChatOpenAI) -> Endpoint:
    """A copy of a caller's ChatOpenAI that is asked as ours are, without the SDK's own layer of retries."""
    replaceable = not (chat.http_client or chat.http_async_client)
    root = chat.root_async_client.with_options(max_retries=0, http_client=async_client() if replaceable else None)
    changes: dict[str, Any] = {"root_async_client": root, "async_client": root.chat.completions}
    if chat.root_client:
        sync = chat.root_client.with_options(max_retries=0)
        changes |= {"root_client": sync, "client": sync.chat.completions}
    moved = ("temperature", "seed", "max_tokens")
    endpoint.chat = copy = chat.model_copy(update={**changes, **dict.fromkeys(moved), "disable_streaming": True})
    endpoint.parameters = {name: value for name in moved[:2] if (value := getattr(chat, name)) is not None}
    address = Provider(base_url=str(root.base_url))
    endpoint.provider = BUILT_IN["openai"] if address.address == BUILT_IN["openai"].address else address
    first = _first_dialect(copy, endpoint.provider)
    endpoint.dialect = replace(first, optional=first.optional.union(endpoint.parameters), longest_reply=chat.max_tokens)
    endpoint.gate = RateLimiter(endpoint.provider) if replaceable else None
    return endpoint
