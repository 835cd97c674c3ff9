"""Asking a server for a model's context window."""

from contextlib import suppress
from typing import Any

import openai

from ..config.providers import Provider
from .client import sync_client

_UNANSWERED = (openai.OpenAIError, LookupError, StopIteration, TypeError, ValueError, AttributeError)
_ASKING_SECONDS, _LOADING_SECONDS = 3, 120


def served_window(provider: Provider, name: str, key: str) -> int | None:
    client = openai.OpenAI(
        base_url=provider.base_url,
        api_key=key or "none",
        timeout=_ASKING_SECONDS,
        max_retries=0,
        http_client=sync_client(),
    )
    with suppress(*_UNANSWERED):
        return _listed(client, name)
    if not provider.is_hosted:
        with suppress(*_UNANSWERED):
            return _loaded_in_ollama(client, str(provider.base_url).removesuffix("/v1"), name)
    return None


def _listed(client: openai.OpenAI, name: str) -> int:
    """vLLM, OpenRouter and llama.cpp list it with their models."""
    listed: Any = client.get("/models", cast_to=object)
    entry = next(entry for entry in listed["data"] if entry["id"] == name)
    return int(entry.get("max_model_len") or entry.get("context_length") or entry["meta"]["n_ctx"])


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
