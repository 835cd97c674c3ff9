"""The operator's configuration: counterpoint.toml and the environment."""

import os
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...debate.errors import InputError
from ...debate.settings import PRESETS, Checked, Settings
from ...debate.state import ResolvedSettings
from ...debate.usage import Price
from .folders import data_folder
from .limits import Limits
from .providers import BUILT_IN, Provider, at_azure_endpoint, from_environment
from .trust import is_trusted, risks_of_providers, risks_of_settings, trust

_FOUND_HERE = Path("counterpoint.toml")
_TABLES = ("participants", "roles", "criteria")
_EMBEDDED_TURN_WORDS = 80


class _File(Checked, frozen=True):
    """What one counterpoint.toml says."""

    content: bytes
    settings: Settings
    providers: dict[str, Provider] = {}
    prices: dict[str, Price] = {}
    limits: Limits = Limits()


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
        embedded = judges is not None and is_embedded(judges) and not has_model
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
        """Every provider's key, the longest first, since one may hold another."""
        keys = (os.environ.get(provider.key_variable or "", "").strip() for provider in self.providers.values())
        return sorted(set(filter(None, keys)), key=len, reverse=True)


def is_embedded(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def load_config() -> Config:
    """Reads the file that COUNTERPOINT_CONFIG names, or else the current folder's, or else the data folder's."""
    named = os.environ.get("COUNTERPOINT_CONFIG")
    places = [Path(named).expanduser()] if named else [_FOUND_HERE, data_folder() / _FOUND_HERE]
    path = next((place for place in places if place.is_file()), None)
    if named and not path:
        raise InputError(f"COUNTERPOINT_CONFIG names {named}, which is not a file. Correct it or unset it.")
    file = _read(path) if path else _parse(b"")
    if path and path is _FOUND_HERE and (risks := _risks(file)) and not is_trusted(path, file.content):
        raise InputError(
            f"{path.absolute()} is not trusted, and it {'; '.join(risks)}. Read it. If you accept it, run "
            "`counterpoint trust` in its folder, now and after each edit, or name it in COUNTERPOINT_CONFIG."
        )
    providers = BUILT_IN | {name: table.over(BUILT_IN.get(name, table)) for name, table in file.providers.items()}
    return Config(path, file.settings, _environment_settings(), providers, file.prices, file.limits)


def trust_current_folder() -> list[str]:
    """Trust the current folder's counterpoint.toml as it is now. Returns what that allows it to do."""
    if not _FOUND_HERE.is_file():
        raise InputError(f"There is no counterpoint.toml in {Path.cwd()}. Run this in the folder that has it.")
    file = _read(_FOUND_HERE)
    trust(_FOUND_HERE, file.content)
    return _risks(file)


def _risks(file: _File) -> list[str]:
    """What the current folder's file does that needs the user's word."""
    own_path = data_folder() / _FOUND_HERE
    if Path.cwd().resolve() == own_path.parent.resolve():
        return []
    risks = [*risks_of_providers(file.providers), *risks_of_settings(file.settings, Path.cwd().resolve())]
    if file.prices:
        risks.append("sets prices, on which caps depend")
    if file.limits.models:
        risks.append("sets limits.models")
    own = _read(own_path) if own_path.is_file() else _parse(b"")
    if own.settings.max_cost or own.settings.max_tokens or own.providers or own.prices:
        risks.append(f"takes the place of {own_path}, with its caps, providers and prices")
    return risks


def _read(path: Path) -> _File:
    try:
        file = _parse(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    return file.model_copy(update={"settings": _with_paths_from(path.absolute().parent, file.settings)})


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
def _parse(data: bytes) -> _File:
    try:
        table = tomllib.loads(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8. Save it as UTF-8.") from None
    tables = {name: table.pop(name) for name in ("providers", "prices", "limits") if name in table}
    file = _File(content=data, settings=Settings(**table), **tables)
    for name, provider in file.providers.items():
        if name == "local" or not (provider.base_url or name in BUILT_IN):
            raise InputError(f"[providers.{name}] needs a base_url, and a name other than 'local'.")
    return file


def _environment_settings() -> Settings:
    variables = {name: os.environ.get(f"COUNTERPOINT_{name.upper()}") for name in Settings.model_fields}
    values: dict[str, Any] = {name: value for name, value in variables.items() if value and name not in _TABLES}
    try:
        return Settings(**values)
    except InputError as error:
        raise InputError(f"A COUNTERPOINT_ environment variable is wrong. {error}") from None
