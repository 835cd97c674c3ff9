"""From a model's name to its endpoint. Endpoints are kept, so connections and what was learned are shared."""

import os
import re
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from openai.types.shared import ResponsesModel
from pydantic import SecretStr

from ..debate.errors import AccessError, InputError
from .client import async_client, embedded_client, sync_client
from .config.load import Config, is_embedded
from .config.providers import BUILT_IN, Api, Provider
from .endpoint import Endpoint
from .formats import Mode
from .listing import Listing, listing_of
from .local import engine
from .rate_limits import RateLimiter
from .scripted import ScriptedModel
from .traits import Traits, own_traits, traits_of

_EMBEDDED = Traits(window=8192, thinks=False, is_local=True)
# A server's owner may restart it with a larger window while this process lives on, above all after a tiny one.
_LISTING_SECONDS, _WINDOW_WORTH_KEEPING = 120, 4000
_PRO_OR_CODEX = re.compile(r"(gpt-|o\d).*-(pro|codex)\b|codex-")
_RESPONSES_ONLY: tuple[str, ...] = get_args(get_args(ResponsesModel)[-1])
"""The other models that OpenAI's SDK lists for the Responses API alone."""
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
            endpoint.listing = Listing() if is_embedded(model) else listing_of(provider, name, key)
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
    api = _api_for(provider, name, traits)
    proxy = provider.proxy
    arguments: dict[str, Any] = {
        "model": name,
        "base_url": provider.base_url,
        "api_key": SecretStr(key or "none"),
        "max_retries": 0,
        "disable_streaming": True,
        "http_client": sync_client(proxy),
        "http_async_client": embedded_client() if is_embedded(model) else async_client(proxy),
    }
    if api == "anthropic":
        from langchain_anthropic import ChatAnthropic  # slow to import, and most runs never need it

        chat = ChatAnthropic(**arguments, anthropic_proxy=None)
    else:
        chat = ChatOpenAI(**arguments, use_responses_api=api == "responses", openai_proxy=None)
        _prepare(chat)
    mode = "grammar" if is_embedded(model) else _mode(provider, traits)
    return Endpoint(model, chat, api, provider, traits, mode, _limit_field(api, provider, traits), traits.window)


def _prepare(chat: BaseChatOpenAI) -> None:
    _ = chat.root_async_client.chat.completions.with_raw_response  # imports lazily, which must not happen on a loop


def _api_for(provider: Provider, name: str, traits: Traits) -> Api:
    if traits.cache_lifetime == "12h":
        if provider.api == "chat":
            raise InputError('Only the Responses API has a `cache_lifetime` of "12h". Remove that, or `api`.')
        return "responses"
    has_no_other = provider.price_list in ("openai", "azure") and (name in _RESPONSES_ONLY or _PRO_OR_CODEX.match(name))
    return provider.api or ("responses" if has_no_other else "chat")


def _mode(provider: Provider, traits: Traits) -> Mode:
    return provider.reply_mode if traits.takes_schema or "reply_mode" in provider.model_fields_set else "prompted"


def _limit_field(api: Api, provider: Provider, traits: Traits) -> str:
    if api != "chat":
        return "max_output_tokens" if api == "responses" else "max_tokens"
    # OpenAI's models that think refuse `max_tokens`, through a relay too.
    is_relayed = provider.price_list is None and traits.thinks and re.match(r"gpt-\d|o\d", traits.name)
    is_chosen = "token_limit_field" in provider.model_fields_set
    return "max_completion_tokens" if is_relayed and not is_chosen else provider.token_limit_field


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
    copy = chat.model_copy(update={**changes, "max_tokens": None, "disable_streaming": True})
    _prepare(copy)
    provider = Provider(base_url=str(root.base_url).partition("?")[0])
    provider = BUILT_IN["openai"] if provider.address == BUILT_IN["openai"].address else provider
    provider = provider.model_copy(update={"extra_body": dict(chat.extra_body or {})})
    # Its own temperature is preferred to ours, and its own limit is a ceiling.
    takes_ours = traits.takes_temperature and chat.temperature is None
    traits = replace(traits, takes_temperature=takes_ours, longest_reply=chat.max_tokens or traits.longest_reply)
    limiter, limit_field = RateLimiter(provider) if replaceable else None, _limit_field(api, provider, traits)
    return Endpoint(name, copy, api, provider, traits, _mode(provider, traits), limit_field, traits.window, limiter)


def _own_anthropic(chat: BaseChatModel, name: str, traits: Traits) -> Endpoint:
    """A caller's ChatAnthropic is asked as ours are, through its own client and at its own temperature."""
    traits = replace(traits, takes_temperature=False, longest_reply=vars(chat)["max_tokens"], cache_marks="anthropic")
    mode = _mode(Provider(), traits)
    return Endpoint(name, chat.model_copy(), "anthropic", Provider(), traits, mode, "max_tokens", traits.window)


def _own_of_another_class(chat: BaseChatModel, name: str, traits: Traits) -> Endpoint:
    limit_field = next((field for field in _LIMIT_FIELDS if field in type(chat).model_fields), None)
    methods = ("bind_tools", "with_structured_output")
    follows_schemas = any(getattr(type(chat), method) is not getattr(BaseChatModel, method) for method in methods)
    own_limit = max(vars(chat).get(limit_field or "") or 0, 0)  # Ollama's -1 means none
    traits = replace(traits, longest_reply=own_limit or traits.longest_reply, cache_marks="none")
    mode = "json_schema" if follows_schemas else "prompted"
    # The proxy lets the caller's model be collected, and this endpoint with it.
    endpoint = Endpoint(name, weakref.proxy(chat), "langchain", Provider(), traits, mode, limit_field, traits.window)
    endpoint.keeps_to_limit = limit_field is not None or isinstance(chat, ScriptedModel)  # a script bills nobody
    return endpoint
