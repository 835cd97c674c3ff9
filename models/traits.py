"""What is known of a model before it is called, from LangChain's profiles and from genai-prices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from ..debate.settings import RoleSettings
from .config.providers import CacheMarks, Provider
from .prices import listed_model

ASSUMED_WINDOW = 128_000
"""When nobody says. A smaller one shows itself by an overflow, and is learned."""
THINKING_ROOM = 8000
"""Tokens added to a reply's limit for thinking. Room that is not used is not billed."""
MOST_THINKING_ROOM = 32_000
_ROOM_BY_EFFORT = {"none": 0, "high": 16_000, "xhigh": MOST_THINKING_ROOM, "max": MOST_THINKING_ROOM}


@dataclass(frozen=True)
class Traits:
    window: int = ASSUMED_WINDOW
    thinks: bool | None = None
    """Whether it thinks before it answers. None if nobody says."""
    is_local: bool = False
    """On the user's own server, where a small model that runs on would use up any room that it is given."""
    takes_temperature: bool = True
    is_deprecated: bool = False
    cache_marks: CacheMarks = "none"

    def thinking_room(self, settings: RoleSettings) -> int:
        """Tokens to allow for thinking. A role's own `max_tokens` already includes them."""
        is_unlikely = self.thinks is None and self.is_local and not settings.reasoning_effort
        if settings.max_tokens or self.thinks is False or is_unlikely:
            return 0
        return _ROOM_BY_EFFORT.get(settings.reasoning_effort or "", THINKING_ROOM)


def traits_of(provider: Provider, name: str) -> Traits:
    """For a model named in the settings."""
    is_local = provider.price_list == "none"
    listed = None if is_local else listed_model(name, provider.price_list)
    bare_name = name.rpartition("/")[2]  # OpenRouter writes openai/NAME
    traits = _from_profile(_profile(provider.api == "anthropic", bare_name), listed and listed.context_window)
    if provider.thinks is not None:
        traits = replace(traits, thinks=provider.thinks)
    elif traits.thinks is None and not is_local and (listed or provider.price_list):
        traits = replace(traits, thinks=True)  # as nearly every hosted model does
    is_claude = provider.api == "anthropic" or (provider.price_list == "openrouter" and name.startswith("anthropic/"))
    marks = provider.cache_marks or ("anthropic" if is_claude else traits.cache_marks)
    return replace(traits, is_local=is_local, cache_marks=marks)


def own_traits(chat: BaseChatModel, name: str) -> Traits:
    """For a caller's own LangChain model."""
    listed = listed_model(name, None)
    return _from_profile(chat.profile or {}, listed and listed.context_window)


def _from_profile(profile: Mapping[str, Any], listed_window: int | None) -> Traits:
    cache: Any = profile.get("cache") or {}
    return Traits(
        window=profile.get("max_input_tokens") or listed_window or ASSUMED_WINDOW,
        thinks=profile.get("reasoning_output"),
        takes_temperature=profile.get("temperature") is not False,
        is_deprecated=profile.get("status") == "deprecated",
        cache_marks="openai" if "explicit" in cache else "none",
    )


@lru_cache(maxsize=256)
def _profile(is_anthropic: bool, name: str) -> Mapping[str, Any]:
    if is_anthropic:
        from langchain_anthropic import ChatAnthropic  # slow to import, and most runs never need it

        return ChatAnthropic.model_validate({"model": name, "api_key": "none"}).profile or {}
    return ChatOpenAI(model=name, api_key=SecretStr("none"), openai_proxy=None).profile or {}
