"""The GGUF file behind `local:SOURCE`: a path, a file on Hugging Face, or a SmolLM model that is converted here."""

import os
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ...debate.errors import InputError, ModelError
from ..config.folders import cache_folder

Notify = Callable[[str], None]

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
_DEFAULT_GGUF = ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")
"""llama.cpp's makers publish it ready to run, at a third of the size."""
_CONVERTIBLE = (DEFAULT_MODEL, *(f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B")))
_ORIGINAL_FILES = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors"]
_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class _Refused(InputError):
    """The hub said no, as opposed to a failure of the network or the disk."""


def identity(source: str) -> str:
    """A name for the weights that changes when a local file is replaced. It reads no weights and no network."""
    if not (file := _local(source)):
        return source
    stat = file.stat()
    return f"{file.resolve()}@{stat.st_size}-{stat.st_mtime_ns}"


def prepare(source: str, notify: Notify) -> Path:
    """The file to load. Once it is on this machine, the network is not used."""
    if file := _local(source):
        return file
    repo, _, name = source.partition(":")
    if name.endswith(".gguf"):
        return _downloaded(repo, name, notify)
    if source not in _CONVERTIBLE:
        raise InputError(f"There is no model at {source!r}. Write local:PATH.gguf or local:OWNER/NAME:FILE.gguf.")
    converted = cache_folder() / "models" / f"{source.partition('/')[2]}.gguf"
    if converted.is_file():
        return converted
    if source == DEFAULT_MODEL:
        try:
            return _downloaded(*_DEFAULT_GGUF, notify)
        except _Refused:
            notify("The hub refused the ready file. Downloading the original weights instead (6.2 GB)")
    _convert(source, converted, notify)
    return converted


def _local(source: str) -> Path | None:
    path = os.path.expanduser(source)  # noqa: PTH111 (pathlib raises on an unknown user or an overlong name)
    return Path(path).absolute() if os.path.isfile(path) else None  # noqa: PTH113


def _downloaded(repo: str, name: str, notify: Notify) -> Path:
    try:
        return _from_hub("hf_hub_download", repo, filename=name, local_files_only=True)
    except ModelError:
        notify(f"Downloading {name} of {repo}")
        return _from_hub("hf_hub_download", repo, filename=name)


def _from_hub(function: str, repo: str, **options: Any) -> Path:
    """Calls one of huggingface_hub's download functions, and explains its failure."""
    import huggingface_hub  # slow to import, and most runs never need it
    from huggingface_hub import constants, errors

    constants.HF_HUB_DISABLE_TELEMETRY = True  # its variable is read on import, which may have happened already
    try:
        return Path(getattr(huggingface_hub, function)(repo, **options))
    except Exception as error:  # the hub's transports raise unrelated kinds
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__ else error
        first_line = str(cause).strip().partition("\n")[0].rstrip(".")
        said = f"Could not download {repo}: {first_line}."
        is_refused = isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code in _REFUSALS
        if is_refused or isinstance(cause, errors.HFValidationError):
            raise _Refused(f"{said} Check the name; for a private or gated repository, set HF_TOKEN.") from error
        raise ModelError(f"{said} Check the network and the disk, or use --model local:PATH.gguf.") from error


def _convert(repo: str, target: Path, notify: Notify) -> None:
    from filelock import FileLock

    from .conversion import convert

    notify(f"Downloading and converting {repo}")
    folder, draft = _from_hub("snapshot_download", repo, allow_patterns=_ORIGINAL_FILES), target.with_suffix(".draft")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.is_file():  # or another run has just made it
                convert(folder, draft)
                draft.replace(target)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Could not convert {repo}: {error}. Free some space, or set COUNTERPOINT_CACHE to a folder that you "
            f"can write to. If the download is damaged, delete {folder.parents[1]}."
        ) from error
