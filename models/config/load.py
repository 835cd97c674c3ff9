"""The operator's configuration: counterpoint.toml and the environment."""

import os
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...debate.errors import InputError
from ...debate.settings import PRESETS, Settings
from ...debate.state import ResolvedSettings
from ...debate.usage import Price
from .folders import data_folder
from .limits import Limits
from .providers import BUILT_IN, Provider, at_azure_endpoint, from_environment

_TABLES = ("participants", "roles", "criteria")
_EMBEDDED_TURN_WORDS = 80


@dataclass(frozen=True)
class Config:
    path: Path | None
    from_file: Settings
    from_environment: Settings
    providers: dict[str, Provider]
    prices: dict[str, Price]
    limits: Limits
    """They bind a server's callers, and nobody else."""

    def locate(self, model: str) -> tuple[Provider, str]:
        """The provider of a model, and its name there. `qwen3:8b` is a name, because `qwen3` is no provider."""
        prefix, colon, name = model.partition(":")
        if colon and prefix in self.providers:
            if not name:
                raise InputError(f"{model!r} names a provider but no model. Write {prefix}:NAME.")
            provider = self.providers[prefix]
            return provider if provider.base_url else at_azure_endpoint(provider), name
        return from_environment(self.providers["openai"]) or self.providers["openai"], model

    def layers(self, given: Settings, has_model: bool = False) -> dict[str, Settings]:
        """Where settings come from, the highest precedence first."""
        chosen = given.over(self.from_environment.over(self.from_file))
        judges = chosen.roles.get("arbitrator", chosen).model or chosen.model
        embedded = is_embedded(judges) and not has_model
        preset = chosen.preset or ("fast" if embedded else "balanced")
        return {
            "argument": given,
            "environment": self.from_environment,
            str(self.path or "counterpoint.toml"): self.from_file,
            f"preset {preset}": PRESETS[preset],
            "default": Settings(preset=preset, turn_words=_EMBEDDED_TURN_WORDS if embedded else None),
        }

    def resolve(self, given: Settings, has_model: bool = False) -> ResolvedSettings:
        merged = Settings()
        for layer in self.layers(given, has_model).values():
            merged = merged.over(layer)
        return ResolvedSettings(**merged.given())

    def secrets(self) -> list[str]:
        keys = (os.environ.get(provider.key_variable or "", "").strip() for provider in self.providers.values())
        # Placeholders such as "none" or "ollama" are no secret, and hiding them would mangle ordinary words.
        return sorted({key for key in keys if len(key) >= 8}, key=len, reverse=True)


def is_embedded(model: str | None) -> bool:
    return model is None or model == "local" or model.startswith("local:")


def load_config() -> Config:
    named = os.environ.get("COUNTERPOINT_CONFIG")
    places = [Path(named).expanduser()] if named else [Path("counterpoint.toml"), data_folder() / "counterpoint.toml"]
    path = next((place for place in places if place.is_file()), None)
    if named and not path:
        raise InputError(f"COUNTERPOINT_CONFIG names {named}, which is not a file. Correct it or unset it.")
    try:
        from_file, providers, prices, limits = _parse(path.read_bytes() if path else b"")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    if path:
        from_file = _with_paths_from(path.absolute().parent, from_file)
    return Config(path, from_file, _environment_settings(), providers, prices, limits)


def _with_paths_from(folder: Path, settings: Settings) -> Settings:
    """A path in counterpoint.toml is relative to that file, so that it means the same in every working folder."""

    def full(path: str) -> str:
        return str(folder / Path(path).expanduser())

    paths: dict[str, Any] = {
        name: list(map(full, v)) for name, v in settings if name in ("library", "background") and v
    }
    if settings.precedents and settings.precedents != "store":
        paths["precedents"] = full(settings.precedents)
    return settings.model_copy(update=paths)


@lru_cache(maxsize=4)
def _parse(data: bytes) -> tuple[Settings, dict[str, Provider], dict[str, Price], Limits]:
    try:
        table = tomllib.loads(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8. Save it as UTF-8.") from None
    providers = dict(BUILT_IN)
    for name, values in _tables(table, "providers").items():
        providers[name] = Provider(**values).over(BUILT_IN.get(name, Provider()))
        if name == "local" or not (providers[name].base_url or name in BUILT_IN):
            raise InputError(f"[providers.{name}] needs a base_url, and a name other than 'local'.")
    prices = Provider(prices=_tables(table, "prices")).prices
    limits: Any = table.pop("limits", {})
    if not hasattr(limits, "keys"):
        raise InputError("write the limits as a table: [limits].")
    return Settings(**table), providers, prices, Limits(**limits)


def _tables(table: dict[str, Any], key: str) -> dict[str, Any]:
    found: Any = table.pop(key, {})
    if not hasattr(found, "values") or not all(isinstance(value, dict) for value in found.values()):
        raise InputError(f"write each of the {key} as a table of its own: [{key}.NAME].")
    return found


def _environment_settings() -> Settings:
    variables = {name: os.environ.get(f"COUNTERPOINT_{name.upper()}") for name in Settings.model_fields}
    values: dict[str, Any] = {name: value for name, value in variables.items() if value and name not in _TABLES}
    try:
        return Settings(**values)
    except InputError as error:
        raise InputError(f"A COUNTERPOINT_ environment variable is wrong. {error}") from None
