"""From a model's name to its endpoint. Endpoints are kept, so connections and what was learned are shared."""

import os
import re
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

from ..debate.errors import AccessError
from .client import async_client, sync_client
from .config.load import Config, is_embedded
from .config.providers import BUILT_IN, Api, Provider
from .dialect import Dialect
from .endpoint import Endpoint
from .listing import Listing, listing_of
from .local import engine
from .rate_limits import RateLimiter
from .traits import Traits, own_traits, traits_of

_EMBEDDED = Traits(window=8192, thinks=False, is_local=True)
# A server's owner may restart it with a larger window while this process lives on, above all after a tiny one.
_LISTING_SECONDS, _WINDOW_WORTH_KEEPING = 120, 4000
_RESPONSES_ONLY = re.compile(r"(gpt-|o\d).*-(pro|codex)\b|codex-")
_LIMIT_FIELDS = ("max_tokens", "max_output_tokens", "max_completion_tokens", "num_predict")
"""What LangChain's classes call the limit on a reply."""

_endpoints: dict[tuple[object, ...], Endpoint] = {}
_gates: dict[tuple[object, ...], RateLimiter] = {}
_building = threading.Lock()


def embedded_source(model: str) -> str:
    return model.partition(":")[2] or engine.DEFAULT_MODEL


def expected_traits(config: Config, model: str) -> Traits:
    """What a named model is taken to be, without starting it or asking its server."""
    if is_embedded(model):
        return _EMBEDDED
    provider, name = config.locate(model)
    traits = traits_of(provider, name)
    return replace(traits, window=provider.context_window or traits.window)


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
            endpoint = _connect(model, name, provider, key, expected_traits(config, model))
            endpoint.limiter = _gates.setdefault(place, RateLimiter(provider))
            endpoint.secrets = [*config.secrets(), key]
            _endpoints[*place, model] = endpoint
        endpoint = _endpoints[*place, model]
    with endpoint.listing_lock:
        if time.monotonic() >= endpoint.listing_expires or endpoint.window < _WINDOW_WORTH_KEEPING:
            # Whatever the settings claim, the window of one's own server decides whether a prompt is read whole.
            has_list = not is_embedded(model) and endpoint.api != "anthropic"
            endpoint.listing = listing_of(provider, name, key) if has_list else Listing()
            known = filter(None, [provider.context_window, endpoint.listing.window])
            endpoint.window = min(known, default=endpoint.traits.window)
            endpoint.listing_expires = time.monotonic() + _LISTING_SECONDS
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


def _connect(model: str, name: str, provider: Provider, key: str, traits: Traits) -> Endpoint:
    is_openai = provider.price_list in ("openai", "azure")
    api = provider.api or ("responses" if is_openai and _RESPONSES_ONLY.match(name) else "chat")
    proxy = provider.proxy
    arguments: dict[str, Any] = {
        "model": name,
        "base_url": provider.base_url,
        "api_key": SecretStr(key or "none"),
        "max_retries": 0,
        "disable_streaming": True,
        "http_client": sync_client(proxy),
        "http_async_client": async_client(proxy, trust_env=not is_embedded(model)),
    }
    if api == "anthropic":
        from langchain_anthropic import ChatAnthropic  # slow to import, and most runs never need it

        chat = ChatAnthropic(**arguments, anthropic_proxy=None)
    else:
        chat = ChatOpenAI(**arguments, use_responses_api=api == "responses", openai_proxy=None)
        _prepare(chat)
    dialect = _first_dialect(api, provider, traits)
    dialect = replace(dialect, mode="grammar") if is_embedded(model) else dialect
    return Endpoint(model, chat, api, provider, traits, dialect, traits.window)


def _prepare(chat: BaseChatOpenAI) -> None:
    _ = chat.root_async_client.chat.completions.with_raw_response  # imports lazily, which must not happen on a loop
    # LangChain prints advice when a schema is refused, but stepping down is routine here.
    warnings.filterwarnings("ignore", ".*OpenAI's structured output feature", UserWarning, "langchain_openai")


def _first_dialect(api: Api, provider: Provider, traits: Traits) -> Dialect:
    limit_fields = {"chat": provider.token_limit_field, "responses": "max_output_tokens", "anthropic": "max_tokens"}
    return Dialect(
        provider.reply_mode,
        limit_fields[api],
        optional=frozenset(["temperature"] if traits.takes_temperature else []),
        may_rename_limit=api == "chat",
        cache_marks=traits.cache_marks,
    )


def own_model_name(chat: BaseChatModel) -> str:
    names = (getattr(chat, field, None) for field in ("model_name", "model", "model_id", "deployment_name"))
    return str(next(filter(None, names), type(chat).__name__))


def own_endpoint(config: Config, chat: BaseChatModel) -> Endpoint:
    """The endpoint for a caller's own LangChain model, which lasts as long as the model does."""
    with _building:
        if (place := (os.getpid(), id(chat))) not in _endpoints:
            name = own_model_name(chat)
            traits = own_traits(chat, name)
            if isinstance(chat, BaseChatOpenAI) and chat.root_async_client:
                endpoint = _own_openai(chat, name, traits)
            elif chat._llm_type == "anthropic-chat":  # pyright: ignore[reportPrivateUsage]
                endpoint = _own_anthropic(chat, name, traits)
            else:
                endpoint = _own_of_another_class(chat, name, traits)
            keys = [value.get_secret_value() for value in vars(chat).values() if isinstance(value, SecretStr)]
            endpoint.secrets = config.secrets() + keys
            _endpoints[place] = endpoint
            weakref.finalize(chat, _endpoints.pop, place, None)
        return _endpoints[place]


def _own_openai(chat: BaseChatOpenAI, name: str, traits: Traits) -> Endpoint:
    """A copy of a caller's ChatOpenAI that is asked as ours are, without the SDK's own layer of retries."""
    replaceable = not (chat.http_client or chat.http_async_client)
    root = chat.root_async_client.with_options(max_retries=0, http_client=async_client() if replaceable else None)
    api = "responses" if chat._use_responses_api({}) else "chat"  # pyright: ignore[reportPrivateUsage, reportUnknownMemberType]
    changes: dict[str, Any] = {"root_async_client": root, "async_client": root.chat.completions}
    if chat.root_client:
        sync = chat.root_client.with_options(max_retries=0)
        changes |= {"root_client": sync, "client": sync.chat.completions}
    moved = dict.fromkeys(["temperature", "seed", "max_tokens"])
    copy = chat.model_copy(update={**changes, **moved, "disable_streaming": True})
    _prepare(copy)
    provider = Provider(base_url=str(root.base_url).partition("?")[0])
    provider = BUILT_IN["openai"] if provider.address == BUILT_IN["openai"].address else provider
    provider = provider.model_copy(update={"extra_body": dict(chat.extra_body or {})})
    parameters = {field: value for field in ("temperature", "seed") if (value := getattr(chat, field)) is not None}
    dialect = _first_dialect(api, provider, traits)
    dialect = replace(dialect, optional=dialect.optional.union(parameters), longest_reply=chat.max_tokens)
    limiter = RateLimiter(provider) if replaceable else None
    return Endpoint(name, copy, api, provider, traits, dialect, traits.window, limiter, parameters=parameters)


def _own_anthropic(chat: BaseChatModel, name: str, traits: Traits) -> Endpoint:
    """A caller's ChatAnthropic is asked as ours are, through its own client and at its own temperature."""
    dialect = Dialect("json_schema", "max_tokens", longest_reply=vars(chat)["max_tokens"], cache_marks="anthropic")
    return Endpoint(name, chat.model_copy(), "anthropic", Provider(), traits, dialect, traits.window)


def _own_of_another_class(chat: BaseChatModel, name: str, traits: Traits) -> Endpoint:
    limit_field = next((field for field in _LIMIT_FIELDS if field in type(chat).model_fields), None)
    methods = ("bind_tools", "with_structured_output")
    follows_schemas = any(getattr(type(chat), method) is not getattr(BaseChatModel, method) for method in methods)
    own_limit = vars(chat).get(limit_field or "") or 0
    dialect = Dialect("json_schema" if follows_schemas else "prompted", limit_field, longest_reply=max(own_limit, 0))
    # The proxy lets the caller's model be collected, and this endpoint with it.
    return Endpoint(name, weakref.proxy(chat), "langchain", Provider(), traits, dialect, traits.window)
