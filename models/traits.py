"""What is known of a model before it is called, from LangChain's profiles and from genai-prices."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from ..debate.errors import InputError
from ..debate.settings import RoleSettings
from .config.providers import CacheMarks, Provider

ASSUMED_WINDOW = 128_000
"""When nobody says. A smaller one shows itself by an overflow, and is learned."""
_GEMINIS_WINDOW = 1_048_576
"""As Google documents it. genai-prices leaves it out for some models."""
THINKING_ROOM = 8000
"""Tokens added to a reply's limit for thinking. Room that is not used is not billed."""
MOST_THINKING_ROOM = 32_000
_ROOM_BY_EFFORT = {"none": 0, "high": 16_000, "xhigh": MOST_THINKING_ROOM, "max": MOST_THINKING_ROOM}
_MARKS_FOR_LIFETIME = {"1h": "anthropic", "12h": "openai"}
_VERSION = r"(-latest|-\d{4}-?\d\d-?\d\d)?"


@dataclass(frozen=True)
class Traits:
    name: str = ""
    window: int = ASSUMED_WINDOW
    longest_reply: int | None = None
    thinks: bool | None = None
    """Whether it thinks before it answers. None if nobody says."""
    efforts: tuple[str, ...] = ()
    """The levels of `reasoning_effort` that it takes, if they are known."""
    is_local: bool = False
    """On the user's own server, where a small model that runs on would use up any room that it is given."""
    sees: bool = False
    takes_temperature: bool = True
    takes_schema: bool = True
    is_deprecated: bool = False
    cache_marks: CacheMarks = "none"
    cache_lifetime: str | None = None

    def thinking_room(self, settings: RoleSettings) -> int:
        """Tokens to allow for thinking, at an effort that the model has. A role's own `max_tokens` includes them."""
        effort = settings.reasoning_effort
        # For Claude, "none" is no level but a switch. LangChain knows which models lack it, and refuses to send it.
        is_switch = effort == "none" and self.name.startswith("claude")
        if effort and self.efforts and effort not in self.efforts and not is_switch:
            raise InputError(
                f"{self.name} has no `reasoning_effort` {effort!r}. Choose from {', '.join(self.efforts)}."
            )
        is_unlikely = self.thinks is None and self.is_local and not settings.reasoning_effort
        if settings.max_tokens or self.thinks is False or is_unlikely:
            return 0
        return _ROOM_BY_EFFORT.get(settings.reasoning_effort or "", THINKING_ROOM)


def traits_of(provider: Provider, name: str) -> Traits:
    """For a model named in the settings."""
    is_local = provider.price_list == "none"
    listed = None if is_local else listed_model(name, provider.price_list)
    bare_name = name.rpartition("/")[2]  # OpenRouter writes openai/NAME
    traits = _from_profile(bare_name, _profile(provider.api == "anthropic", bare_name), listed)
    if provider.sees is not None:
        traits = replace(traits, sees=provider.sees)
    if provider.thinks is not None:
        traits = replace(traits, thinks=provider.thinks)
    elif traits.thinks is None and not is_local and (listed or provider.price_list):
        traits = replace(traits, thinks=True)  # as nearly every hosted model does
    is_claude = provider.api == "anthropic" or (provider.price_list == "openrouter" and name.startswith("anthropic/"))
    marks = provider.cache_marks or ("anthropic" if is_claude else traits.cache_marks)
    lifetime = provider.cache_lifetime if marks != "none" else None
    if lifetime and marks != _MARKS_FOR_LIFETIME[lifetime]:
        raise InputError(f'{name} has no `cache_lifetime` {lifetime!r}. Claude has "1h", and OpenAI "12h".')
    return replace(traits, is_local=is_local, cache_marks=marks, cache_lifetime=lifetime)


def own_traits(chat: BaseChatModel, name: str) -> Traits:
    """For a caller's own LangChain model."""
    return _from_profile(name, chat.profile or {}, listed_model(name, None))


@lru_cache(maxsize=256)
def listed_model(name: str, price_list: str | None) -> ModelInfo | None:
    """The model's entry in genai-prices, in one provider's list or else by its name alone."""
    name = name.lower().removeprefix("models/")
    try:
        _, model = get_snapshot().find_provider_model(name, None, price_list, None)
    except LookupError:
        return None
    # The list matches loosely, and would take deepseek-r1:8b on one's own server for DeepSeek's hosted model.
    return model if price_list or re.fullmatch(re.escape(model.id.lower()) + _VERSION, name) else None


def _from_profile(name: str, profile: Mapping[str, Any], listed: ModelInfo | None) -> Traits:
    cache: Any = profile.get("cache") or {}
    assumed = _GEMINIS_WINDOW if name.startswith("gemini-") else ASSUMED_WINDOW
    return Traits(
        name=name,
        window=profile.get("max_input_tokens") or (listed.context_window if listed else None) or assumed,
        longest_reply=profile.get("max_output_tokens"),
        thinks=profile.get("reasoning_output"),
        efforts=tuple(profile.get("reasoning_effort_levels", ())),
        # Gemini has no profile here. GPT-4o mini counts a picture as many times what a cap reserves for it.
        sees=profile.get("image_inputs", name.startswith("gemini-")) and not name.startswith("gpt-4o-mini"),
        takes_temperature=profile.get("temperature") is not False,
        takes_schema=profile.get("structured_output") is not False,
        is_deprecated=profile.get("status") == "deprecated" or bool(listed and listed.deprecated),
        cache_marks="openai" if "explicit" in cache else "none",
    )


@lru_cache(maxsize=256)
def _profile(is_anthropic: bool, name: str) -> Mapping[str, Any]:
    if is_anthropic:
        from langchain_anthropic import ChatAnthropic  # slow to import, and most runs never need it

        return ChatAnthropic.model_validate({"model": name, "api_key": "none"}).profile or {}
    return ChatOpenAI(model=name, api_key=SecretStr("none"), openai_proxy=None).profile or {}
