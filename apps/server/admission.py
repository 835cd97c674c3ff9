"""Holds a caller's settings and input to the operator's limits."""

import os
import re
from fnmatch import fnmatchcase
from typing import Any

from ...debate.errors import InputError
from ...debate.jobs import JOBS
from ...debate.revisions import carry_over
from ...debate.settings import RoleSettings, Settings, with_both_sides
from ...debate.state import ResolvedSettings
from ...debate.subject import DebateInput
from ...models.config.load import Config, is_embedded
from ...models.config.providers import BUILT_IN
from ...prompts.texts import TEXTS

BUILT_IN_BRIEFS = {
    job.brief_setting.format(role=role): TEXTS[job.name][role]
    for job in JOBS.values()
    for role in ("advocate", "critic", "arbitrator")
}
"""By the setting that replaces each."""

_COUNTS = ("max_rounds", "judges", "search_steps", "retries", "turn_words", "timeout")
_CAPS = ("max_tokens", "max_cost", "deadline")
_PATHS = ("library", "library_exclude", "whole_library_tokens", "background", "precedents")
_JUDGES_ON_A_CLOSE_CALL = 2
_SUBJECT_KEYS = {"proposal", "motion", "background", "reply", "revises"}
_MODEL_NAME = re.compile(r"(?!.*(//|\.\.))\w[\w.:@+/-]{0,199}")


def admit(config: Config, given: Settings, debate: DebateInput | None) -> Settings:
    """The settings to run with, or `InputError`. `debate` is None when a run resumes."""
    for name in _PATHS:
        if name in given.given():
            raise InputError(f"On a server, the operator chooses the setting `{name}`. Leave it out.")
    own, asked = config.resolve(Settings()), config.resolve(given)
    _check_size(config, given, debate)
    _check_sources(config, given, own)
    panel, own_panel = (len(with_both_sides(resolved.participants or [])) for resolved in (asked, own))
    _at_most("participants", panel, _ceiling(config, "participants", own_panel))
    own_reply = max(speaker.max_tokens or 0 for speaker in [RoleSettings(), *_speakers(own)])
    for speaker in _speakers(given):
        _at_most("max_tokens of a reply", speaker.max_tokens, _ceiling(config, "reply_tokens", own_reply))
    lowered: dict[str, Any] = {}
    for name in (*_COUNTS, *_CAPS):
        value, usual = getattr(asked, name), getattr(own, name)
        if (most := _ceiling(config, name, usual)) is None:
            continue
        if name in given.given() or value != usual:  # asked for, by name or through a preset
            _at_most(name, value, most)
        if _could_pass(name, value, most):
            lowered[name] = most
    return given.model_copy(update=lowered | dict.fromkeys(_untouched_briefs(given, own)))


def _untouched_briefs(given: Settings, own: ResolvedSettings) -> list[str]:
    """The built-in briefs that a form sent back. Kept as choices, they would make a setup that no calibration fits."""
    return [name for name, text in BUILT_IN_BRIEFS.items() if getattr(given, name) == text and not getattr(own, name)]


def _could_pass(name: str, value: float | None, most: float) -> bool:
    """Whether a debate with this value could go over the limit. A cap that is left empty bounds nothing."""
    if value is not None:
        return value > most
    if name == "judges":
        return most < _JUDGES_ON_A_CLOSE_CALL
    return name in _CAPS


def _ceiling(config: Config, name: str, own: float | None) -> float | None:
    """The limit that the operator wrote, or else the default one, adjusted to the operator's `own` setting."""
    limit = getattr(config.limits, name)
    if name in config.limits.model_fields_set or own is None:
        return limit
    return own if name in _CAPS else max(limit, own)


def _at_most(name: str, value: float | None, most: float | None) -> None:
    if value is not None and most is not None and value > most:
        raise InputError(
            f"{name}: {value:,} is over this server's limit of {most:,}. Ask for less, or have its operator raise it."
        )


def _speakers(settings: Settings) -> list[RoleSettings]:
    return [*settings.roles.values(), *(settings.participants or [])]


def _models(settings: Settings) -> set[str]:
    return set(
        filter(None, [settings.model, settings.fallback_model, *(speaker.model for speaker in _speakers(settings))])
    )


def _check_size(config: Config, given: Settings, debate: DebateInput | None) -> None:
    texts = [*given.criteria, given.language]
    texts += [value for name, value in given if name.endswith("_prompt")]
    texts += [text for one in given.participants or [] for text in (one.lens, one.persona)]
    if debate:
        subject, earlier = debate.subject(None), debate.earlier()
        texts += [subject.text, subject.background, subject.reply]
        # Precedents, notices and the like.
        bare = debate.model_copy(update={"notices": [notice.without_pictures() for notice in debate.notices]})
        texts += [bare.model_dump_json(exclude=_SUBJECT_KEYS, exclude_defaults=True)]
        pictures = sum(len(picture) for notice in debate.notices for picture in notice.pictures)
        _at_most("The size of the input's pictures in bytes", pictures, config.limits.picture_bytes)
        texts += [point.claim for point in carry_over(earlier, "")] if earlier else []
    size = sum(len(text.encode(errors="replace")) for text in texts if text)
    _at_most("The input's size in bytes", size, config.limits.input_bytes)


def _check_sources(config: Config, given: Settings, own: ResolvedSettings) -> None:
    """Whatever decides what the server loads or connects to."""
    if given.given().get("embedder", own.embedder) != own.embedder:
        raise InputError("On a server, the operator chooses the `embedder`. Leave it out.")
    # A window sizes the embedded model's memory, and what is learned about one is shared by all callers.
    windows = [{one.context_window for one in (settings, *_speakers(settings))} for settings in (given, own)]
    if windows[0] - windows[1] - {None}:
        raise InputError("On a server, the operator chooses every `context_window`. Leave it out.")
    named = _models(own)
    for model in sorted(_models(given) - named):
        if not _is_offered(config, model, named):
            offered = ", ".join(sorted({*(m for m in named if not is_embedded(m)), *(config.limits.models or [])}))
            raise InputError(
                f"This server does not offer the model {model[:200]!r}. Leave it out{offered and f', use {offered}'}, "
                "or have the operator add it to `models` under [limits] in counterpoint.toml."
            )


def _is_offered(config: Config, model: str, named: set[str]) -> bool:
    patterns = config.limits.models
    if is_embedded(model) or not _MODEL_NAME.fullmatch(model):
        return model in (patterns or [])  # never by a wildcard: it names a file or a download
    if patterns is not None:
        # "*" and "gpt-*" mean the default provider, and do not open the others.
        return any(fnmatchcase(model, p) and _provider(config, p) == _provider(config, model) for p in patterns)
    name = _provider(config, model)
    provider = config.providers[name or "openai"]
    return (
        name in {None, *(_provider(config, one) for one in named)}
        or provider is not BUILT_IN.get(name or "")
        or bool(os.environ.get(provider.key_variable or ""))
    )


def _provider(config: Config, model: str) -> str | None:
    prefix, colon, _ = model.partition(":")
    return prefix if colon and prefix in config.providers else None
