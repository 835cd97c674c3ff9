"""Find, download and prepare the GGUF file behind `local:REPO_OR_PATH`."""

import hashlib
import os
import re
from collections.abc import Generator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from ...debate.errors import InputError, ModelError
from ..config.folders import cache_folder
from .hub import download, look_up, was_refused
from .progress import Notify, progress

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
# llama.cpp's makers publish it ready to run, at a third of the size.
_DEFAULT_GGUF = "ggml-org/SmolLM3-3B-GGUF"

# Raise it when conversion changes what it writes, so that older files are not reused.
_FORMAT = 1
_REPO = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:[:/](.+))?", re.ASCII)
_PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
_QUANTISATIONS = ("Q4_K_M", "Q4_K_S", "Q4_0", "IQ4_XS", "IQ4_NL", "MXFP4", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16")
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "chat_template.json")
_TENSORS = "model*.safetensors"


def identity(source: str) -> str:
    """A name for the weights that changes when a local file is replaced. It reads no weights and no network."""
    path = _local(source)
    if path is None:
        return source
    if path.is_dir():
        files = [path / name for name in _listing(path) if name.lower().endswith((".gguf", ".safetensors"))]
        files += [path / name for name in _DESCRIPTIONS]
    else:
        files = [path.parent / name for name in _parts(path.name)]
    stats = {file.name: file.stat() for file in files if os.path.isfile(file)}  # noqa: PTH113 (never raises)
    return f"{path.resolve()}@{_digest([(name, s.st_size, s.st_mtime_ns, s.st_ino) for name, s in stats.items()])}"


def prepare(source: str, notify: Notify) -> Path:
    """The GGUF file to load (the first, if the model is split), downloaded and converted if need be."""
    if path := _local(source):
        return _whole(_from_folder(path, notify) if path.is_dir() else path)
    match = _REPO.fullmatch(source)
    if not match or match[1].lower().endswith(".gguf"):
        raise InputError(
            f"There is no model at {source!r}. After local: give a .gguf file, a folder, "
            "or a Hugging Face repository as OWNER/NAME or OWNER/NAME:QUANT."
        )
    repo, wanted = match.groups()
    # A note of which file was chosen lets later runs start without asking the hub.
    note = _cached(source, source, ".path")
    if not (ready := _noted(note)):
        with _preparing(note, notify) as draft:
            if not (ready := _noted(note)):
                ready = _default_model(wanted, notify) if repo == DEFAULT_MODEL else _from_hub(repo, wanted, notify)
                draft.write_bytes(os.fsencode(ready.absolute()))
                draft.replace(note)
    return _whole(ready)


def _local(source: str) -> Path | None:
    path = os.path.expanduser(source)  # noqa: PTH111 (pathlib raises on an unknown user or an overlong name)
    return Path(path).absolute() if os.path.exists(path) else None  # noqa: PTH110


def _listing(folder: Path) -> list[str]:
    """Files in the folder and one level down, where split models are usually kept."""
    return sorted(file.relative_to(folder).as_posix() for pattern in ("*", "*/*") for file in folder.glob(pattern))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _cached(name: str, key: str, suffix: str) -> Path:
    readable = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)[-80:]
    return cache_folder() / "models" / f"{readable}-{_digest((key, _FORMAT))}{suffix}"


def _noted(note: Path) -> Path | None:
    try:
        file = Path(os.fsdecode(note.read_bytes()))
        return _whole(file)
    except (OSError, ValueError):
        return None


def _parts(name: str) -> list[str]:
    split = _PART.search(name)
    if not split or not int(split[2]):
        return [name]
    return [f"{name[: split.start()]}-{part:05}-of-{split[2]}.gguf" for part in range(1, int(split[2]) + 1)]


def _whole(file: Path) -> Path:
    parts = [file.parent / name for name in _parts(file.name)]
    for part in parts:
        try:
            with part.open("rb") as stream:
                magic = stream.read(4)
        except OSError as error:
            raise InputError(f"Cannot read {part}: {error.strerror}. Each file of the model is needed.") from error
        if magic != b"GGUF":
            raise InputError(f"{part} is not a GGUF file. Name a .gguf file, or the folder of a safetensors model.")
    return parts[0]


def _choose(names: list[str], wanted: str | None, where: str) -> str | None:
    """The GGUF file to use among `names`, or None if there is none and none was asked for."""
    # Vision projectors and importance matrices are GGUF files, but not models.
    ggufs = {_parts(name)[0] for name in names if name.lower().endswith(".gguf")}
    models = sorted(name for name in ggufs if not re.search(r"mmproj|imatrix\.gguf", name, re.IGNORECASE))
    if not wanted and len(models) < 2:
        return models[0] if models else None
    for label in [_parts(wanted)[0]] if wanted else _QUANTISATIONS:
        word = re.compile(rf"(^|[-._/]){re.escape(label)}($|[-./])", re.IGNORECASE)
        found = [name for name in models if name == label] or [name for name in models if word.search(name)]
        # Some repositories hold one model both whole and split.
        if len({_PART.sub(".gguf", PurePosixPath(name).name) for name in found}) == 1:
            return min(found, key=len)
        if found:
            break
    if not models:
        raise InputError(f"{where} holds no GGUF files, so {wanted!r} cannot be chosen. Leave it out.")
    problem = f"{wanted!r} does not name one model in {where}" if wanted else f"{where} holds several models"
    raise InputError(f"{problem}. Name one of: {', '.join(models)}.")


def _from_folder(folder: Path, notify: Notify) -> Path:
    if name := _choose(_listing(folder), None, str(folder)):
        return folder / name
    if not any(folder.glob(_TENSORS)):
        raise InputError(f"{folder} holds no .gguf file and no model.safetensors. Name a folder that holds a model.")
    return _converted(folder, folder.name, identity(str(folder)), notify)


def _default_model(wanted: str | None, notify: Notify) -> Path:
    """The ready GGUF file or, from a hub or a mirror that refuses it, the original weights converted."""
    try:
        return _from_hub(_DEFAULT_GGUF, wanted, notify)
    except (InputError, ModelError) as error:
        if wanted or not was_refused(error):
            raise
    notify(
        f"The hub refused the ready GGUF file of {_DEFAULT_GGUF}. "
        f"Downloading the safetensors of {DEFAULT_MODEL} instead (6.2 GB), to convert them to a 1.9 GB file"
    )
    return _from_hub(DEFAULT_MODEL, None, notify)


def _from_hub(repo: str, wanted: str | None, notify: Notify) -> Path:
    from .conversion import check

    notify(f"Looking up {repo}")
    revision, names = look_up(repo)
    if chosen := _choose(names, wanted, repo):
        notify(f"Using the ready GGUF file {chosen} of {repo}")
        return download(repo, revision, _parts(chosen), notify)[0]
    tensors = [name for name in names if fnmatch(name, _TENSORS)]
    if not tensors or "config.json" not in names:
        raise InputError(f"{repo} holds neither GGUF files nor a safetensors model. Name a GGUF repository.")
    folder = download(repo, revision, [name for name in _DESCRIPTIONS if name in names], lambda _: None)[0].parent
    check(folder, repo)
    download(repo, revision, tensors, notify)
    return _converted(folder, repo, f"{repo}@{revision}", notify)


def _converted(folder: Path, name: str, key: str, notify: Notify) -> Path:
    target = _cached(name, key, ".gguf")
    if not _usable(target):
        from .conversion import convert

        with _preparing(target, notify) as draft:
            if not _usable(target):
                convert(folder, draft, progress(f"Converting {name}", "million weights", notify))
                with draft.open("rb+") as stream:
                    os.fsync(stream.fileno())
                draft.replace(target)
    return target


def _usable(file: Path) -> bool:
    try:
        return bool(_whole(file))
    except InputError:
        return False


@contextmanager
def _preparing(target: Path, notify: Notify) -> Generator[Path]:
    """Lend a draft of `target` to one process at a time. The system frees the lock of a process that is killed."""
    from filelock import FileLock, Timeout

    draft, lock = Path(f"{target}.draft"), FileLock(f"{target}.lock")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            notify("Waiting for another run that is preparing this model")
            lock.acquire()
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
            lock.release()
    except OSError as error:
        raise ModelError(
            f"Could not write the model to {target.parent}: {error.strerror or error}. "
            "Free some space, or set COUNTERPOINT_CACHE to a folder that you can write to."
        ) from error
