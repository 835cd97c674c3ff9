"""Find, download and prepare the GGUF file behind `local:REPO_OR_PATH`."""

import hashlib
import io
import logging
import os
import re
from collections.abc import Callable, Generator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

from ...config.folders import cache_folder
from ...debate.errors import InputError, ModelError

Notify = Callable[[str], None]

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
                ready = _from_hub(repo, wanted, notify).absolute()
                draft.write_bytes(os.fsencode(ready))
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


def _from_hub(repo: str, wanted: str | None, notify: Notify) -> Path:
    from huggingface_hub import HfApi

    from .conversion import check

    notify(f"Looking up {repo}")
    with _downloading(repo):
        info = HfApi().model_info(repo, timeout=30)
    names = sorted(file.rfilename for file in info.siblings or [])
    if chosen := _choose(names, wanted, repo):
        return _download(repo, info.sha, _parts(chosen), notify)[0]
    tensors = [name for name in names if fnmatch(name, _TENSORS)]
    if not tensors or "config.json" not in names:
        raise InputError(f"{repo} holds neither GGUF files nor a safetensors model. Name a GGUF repository.")
    folder = _download(repo, info.sha, [name for name in _DESCRIPTIONS if name in names], lambda _: None)[0].parent
    check(folder, repo)
    _download(repo, info.sha, tensors, notify)
    return _converted(folder, repo, f"{repo}@{info.sha}", notify)


def _download(repo: str, revision: str | None, names: list[str], notify: Notify) -> list[Path]:
    import huggingface_hub
    from tqdm import tqdm

    hub: Any = huggingface_hub

    def fetch(name: str) -> Path:
        report = _progress(f"Downloading {name}", "MB", notify)

        class Bar(tqdm):  # pyright: ignore[reportMissingTypeArgument]
            def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
                super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)  # pyright: ignore[reportUnknownMemberType]

            def display(self, msg: str | None = None, pos: int | None = None) -> None:
                report(int(self.n), int(self.total or 0))

            def update_transfer(self, _: int = 0) -> None:
                """Having this method spares us a second bar, for compressed bytes."""

            def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None: ...

        return Path(hub.hf_hub_download(repo, name, revision=revision, tqdm_class=Bar))

    with _downloading(repo):
        return [fetch(name) for name in names]


@contextmanager
def _downloading(repo: str) -> Generator[None]:
    from huggingface_hub import constants, errors

    # The library reads its environment variable only on import, which may have happened already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    # It prints its retries and its advice by a handler of its own.
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{repo} is neither a path here nor a Hugging Face repository that you may read. "
            "Check the name; for a private or gated repository, set HF_TOKEN."
        ) from error
    except Exception as error:  # the hub's transports raise unrelated kinds
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise ModelError(
            f"Could not download {repo}: {cause}. Check the network and the free disk space and run again, "
            "or use a file that you have, with --model local:PATH."
        ) from error
    finally:
        logger.setLevel(level)


def _converted(folder: Path, name: str, key: str, notify: Notify) -> Path:
    target = _cached(name, key, ".gguf")
    if not _usable(target):
        from .conversion import convert

        with _preparing(target, notify) as draft:
            if not _usable(target):
                convert(folder, draft, _progress(f"Converting {name}", "million weights", notify))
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


def _progress(action: str, millions: str, notify: Notify) -> Callable[[int, int], None]:
    """Report each tenth once, so that a log stays short."""
    reported = -1

    def report(done: int, total: int) -> None:
        nonlocal reported
        if total and (tenth := 10 * done // total) > reported:
            reported = tenth
            notify(f"{action}: {done / 1e6:,.0f} of {total / 1e6:,.0f} {millions}")

    return report
