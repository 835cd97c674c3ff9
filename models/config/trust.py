"""What a counterpoint.toml may do when it merely lies in the current folder, where anybody may have put it."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...debate.errors import StoreError
from ...debate.settings import DEFAULT_EMBEDDER, Settings
from .folders import data_folder
from .providers import Provider

_HARMLESS_FIELDS = {
    "cache_lifetime",
    "concurrency",
    "context_window",
    "narrow_schemas",
    "reply_mode",
    "requests_per_minute",
    "thinks",
    "timeout",
}
"""A provider's fields that change neither where a request goes, nor what is in it, nor how it is counted."""


def risks_of_providers(tables: Mapping[str, Provider]) -> Iterator[str]:
    """What could send a key or a text elsewhere, or defeat a cap."""
    for name, table in tables.items():
        for field in sorted(table.model_fields_set - _HARMLESS_FIELDS):
            address = f" to {table.address}" if field == "base_url" else ""
            yield f"sets providers.{name}.{field}{address}"


def risks_of_settings(settings: Settings, folder: Path) -> Iterator[str]:
    """What would run a stranger's weights, or send files that are not the folder's own documents."""
    speakers = [settings, *settings.roles.values(), *(settings.participants or [])]
    for model in filter(None, [settings.fallback_model, *(speaker.model for speaker in speakers)]):
        if model.startswith("local:"):
            yield f"runs the model {model!r}"
    if settings.embedder not in (DEFAULT_EMBEDDER, "off"):
        yield f"runs the embedder {settings.embedder!r}"
    for path in filter(None, [*settings.library, *settings.background, settings.precedents]):
        real = Path(os.path.realpath(folder / path))
        if not real.is_relative_to(folder):
            yield f"reads {str(real)!r}, outside its folder"
        elif any(part.startswith(".") for part in real.relative_to(folder).parts):  # such as .env or .git/config
            yield f"reads the hidden {str(real)!r}"
        elif path in settings.background and real.is_dir():  # a library follows no link out of its folder anyway
            yield from (f"reads through the link {str(link)!r}" for link in real.rglob("*") if link.is_symlink())


def is_trusted(file: Path, content: bytes) -> bool:
    return _mark(file, content).is_file()


def trust(file: Path, content: bytes) -> None:
    """Remember that the user accepts this content, in this place."""
    mark = _mark(file, content)
    try:
        data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.parent.mkdir(exist_ok=True)
        mark.touch()
    except OSError as error:
        raise StoreError(f"Cannot write {mark}: {error.strerror}. Check the disk and the permissions.") from None


def _mark(file: Path, content: bytes) -> Path:
    # With the place, since the same relative paths name other files in another folder.
    digest = hashlib.sha256(os.fsencode(file.absolute()) + b"\0" + content).hexdigest()
    return data_folder() / "trusted" / digest
