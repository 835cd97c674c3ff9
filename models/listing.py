"""Asking a server about a model: its window, its longest reply, and the day that it will be shut down."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import openai

from .client import sync_client
from .config.providers import Provider

_UNANSWERED = (openai.OpenAIError, LookupError, StopIteration, TypeError, ValueError, AttributeError)
_ASKING_SECONDS, _LOADING_SECONDS = 3, 120
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")
"""As vLLM, OpenRouter, Groq, Mistral and Anthropic name it."""


@dataclass(frozen=True)
class Listing:
    window: int | None = None
    longest_reply: int | None = None
    shutdown_date: str | None = None


def listing_of(provider: Provider, name: str, key: str) -> Listing:
    client = openai.OpenAI(
        base_url=provider.base_url,
        api_key=key or "none",
        timeout=_ASKING_SECONDS,
        max_retries=0,
        http_client=sync_client(provider.proxy),
    )
    listing = Listing()
    with suppress(*_UNANSWERED):
        listing = _from_anthropic(client, name, key) if provider.api == "anthropic" else _listed(client, name)
    if not listing.window and not provider.is_hosted and provider.api != "anthropic":
        for loaded_window in (_loaded_in_ollama, _loaded_in_lm_studio):
            with suppress(*_UNANSWERED):
                return replace(listing, window=loaded_window(client, str(provider.base_url).removesuffix("/v1"), name))
    return listing


def _listed(client: openai.OpenAI, name: str) -> Listing:
    listed: Any = client.get("/models", cast_to=object)
    return _read(next(entry for entry in listed["data"] if entry["id"] == name))


def _from_anthropic(client: openai.OpenAI, name: str, key: str) -> Listing:
    headers = {"x-api-key": key, "anthropic-version": "2023-06-01", "Authorization": openai.omit}
    entry: Any = client.get(f"/v1/models/{name}", cast_to=object, options={"headers": headers})
    return replace(_read(entry), longest_reply=int(entry.get("max_tokens") or 0))


def _read(entry: Any) -> Listing:
    llama_cpps = entry.get("meta", {}).get("n_ctx")
    windows: list[Any] = [*map(entry.get, _WINDOW_FIELDS), llama_cpps]
    window = next((int(window) for window in windows if window), None)
    # OpenRouter's is under `top_provider`, and Groq's beside the window.
    reply = entry.get("top_provider", entry).get("max_completion_tokens")
    date = entry.get("shutdown_date") or entry.get("retires_at")
    return Listing(window, reply and int(reply), date and str(date).partition("T")[0])


def _loaded_in_ollama(client: openai.OpenAI, root: str, name: str) -> int:
    """Ollama settles the window when it loads a model, which a request without a prompt makes it do."""

    def loaded() -> list[int]:
        running: Any = client.get(f"{root}/api/ps", cast_to=object)
        names = (name.lower(), f"{name.lower()}:latest")
        return [int(model["context_length"]) for model in running["models"] if model["name"].lower() in names]

    if found := loaded():
        return found[0]
    client.post(f"{root}/api/generate", cast_to=object, body={"model": name}, options={"timeout": _LOADING_SECONDS})
    return loaded()[0]


def _loaded_in_lm_studio(client: openai.OpenAI, root: str, name: str) -> int:
    """LM Studio gives the window of each loaded copy of a model, which is often far below the model's own."""
    listed: Any = client.get(f"{root}/api/v1/models", cast_to=object)
    return min(
        int(copy["config"]["context_length"])
        for model in listed["models"]
        for copy in model["loaded_instances"]
        if name in (model["key"], copy["id"])
    )
