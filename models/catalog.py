"""From a model's name to its endpoint. Endpoints are kept, so connections and what was learned are shared."""

import os
import threading
from collections.abc import Callable
from typing import Any

import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from ..debate.errors import AccessError
from . import embedded
from .config import Config, is_embedded
from .endpoint import Endpoint, Gate
from .faults import Fault
from .providers import BUILT_IN, Provider

ASSUMED_WINDOW = 128_000
"""When nobody says. A smaller one shows itself by an overflow, and is learned."""

_EMBEDDED_WINDOW = 8192

_endpoints: dict[tuple[object, ...], Endpoint] = {}
_gates: dict[tuple[object, ...], Gate] = {}
_building = threading.Lock()


class _Chat(ChatOpenAI):
    """Raises redacted faults from the inside, so that a key echoed by a server does not reach a trace either."""

    _explain: Callable[[Exception], Fault] = PrivateAttr(init=False)

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        try:
            result = await super()._agenerate(*args, **kwargs)
            if not result.generations:
                raise ValueError("no 'choices'")
            return result
        except Exception as error:
            fault = self._explain(error)
        raise fault


def embedded_source(model: str) -> str:
    return model.partition(":")[2] or embedded.DEFAULT_MODEL


def endpoint_for(config: Config, model: str, window: int | None, notify: Callable[[str], None]) -> Endpoint:
    """Blocks, while the embedded model starts or a server is asked for its window."""
    if is_embedded(model):
        server = embedded.serve(embedded_source(model), window, notify)
        provider = Provider(base_url=server.base_url, context_window=server.window, concurrency=1, timeout=900)
        name, key = model, server.api_key
    else:
        provider, name = config.locate(model)
        key = os.environ.get(provider.key_variable or "", "").strip()
        keyless_is_fine = provider.key_variable == "OPENAI_API_KEY" and provider.address != BUILT_IN["openai"].address
        if not key and provider.key_variable and not keyless_is_fine:
            raise AccessError(
                f"{model} at {provider.address} needs a key. Set {provider.key_variable}, or for another server "
                "set OPENAI_BASE_URL or write PROVIDER:NAME."
            )
        if not (key.isascii() and key.isprintable()):
            raise AccessError(f"{provider.key_variable} holds characters that no key has. Copy the key again.")
    place = (os.getpid(), provider.model_dump_json(), key)
    with _building:
        if (*place, model) not in _endpoints:
            gate = _gates.setdefault(place, Gate(provider))
            _endpoints[*place, model] = _connect(model, name, provider, key, gate, config.secrets())
        return _endpoints[*place, model]


def _connect(model: str, name: str, provider: Provider, key: str, gate: Gate, secrets: list[str]) -> Endpoint:
    own_machine = is_embedded(model)
    chat = _Chat(
        model=name,
        base_url=provider.base_url,
        api_key=SecretStr(key or "none"),
        max_retries=0,
        disable_streaming=True,
        use_responses_api=False,
        # Our own clients: the default ones are cached across event loops. A proxy must not see the embedded model.
        http_client=openai.DefaultHttpxClient(trust_env=not own_machine),
        http_async_client=openai.DefaultAsyncHttpxClient(trust_env=not own_machine),
    )
    window = provider.context_window or _served_window(chat, name) or profile_window(chat)
    endpoint = Endpoint(model, chat, provider, window, gate, [*secrets, key] if own_machine else secrets)
    chat._explain = endpoint.fault  # pyright: ignore[reportPrivateUsage]
    _ = chat.root_async_client.chat.completions.with_raw_response  # imports lazily, which must not happen on a loop
    return endpoint


def profile_window(chat: BaseChatModel) -> int:
    return (chat.profile or {}).get("max_input_tokens") or ASSUMED_WINDOW


def expected_window(config: Config, model: str) -> int:
    """Without asking anybody."""
    if is_embedded(model):
        return _EMBEDDED_WINDOW
    provider, name = config.locate(model)
    return provider.context_window or profile_window(ChatOpenAI(model=name, api_key=SecretStr("none")))


def _served_window(chat: ChatOpenAI, name: str) -> int | None:
    """vLLM, OpenRouter and llama.cpp list it with their models."""
    try:
        with chat.root_client as client:
            listed: Any = client.get("/models", cast_to=object, options={"timeout": 3})
        entry = next(entry for entry in listed["data"] if entry["id"] == name)
        return int(entry.get("max_model_len") or entry.get("context_length") or entry["meta"]["n_ctx"])
    except (openai.OpenAIError, LookupError, StopIteration, TypeError, ValueError):
        return None


def own_model_name(chat: BaseChatModel) -> str:
    return str(getattr(chat, "model_name", None) or getattr(chat, "model", None) or type(chat).__name__)


def own_endpoint(config: Config, chat: BaseChatModel) -> Endpoint:
    """A caller's own LangChain model."""
    keys = [value.get_secret_value() for value in vars(chat).values() if isinstance(value, SecretStr)]
    secrets = config.secrets() + [key for key in keys if len(key) >= 8]
    return Endpoint(own_model_name(chat), chat, Provider(), profile_window(chat), secrets=secrets)
