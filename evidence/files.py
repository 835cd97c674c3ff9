"""Which files a library holds now, and whether they have changed."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..debate.errors import InputError
from ..debate.notices import Notice
from ..documents.files import AnyPath, shown_name
from ..documents.folders import Entry, stray_notices, walk
from ..models.config.folders import cache_folder, data_folder

_CACHED_DIGESTS = 100_000
_CLOCK_STEP_SECONDS = 2  # Some file systems give two writes that are this close the same time.


@dataclass(frozen=True)
class LibraryFile:
    name: str
    """Its path inside the library."""
    path: Path
    digest: str
    """Of its bytes."""


@dataclass(frozen=True)
class Listing:
    """A library's files at one moment."""

    files: list[LibraryFile]
    notices: list[Notice]
    """They name the files that were passed over."""

    @property
    def digest(self) -> str:
        return digest_of(sorted((file.name, file.digest) for file in self.files))


def library_digest(paths: Sequence[AnyPath]) -> str:
    """A digest of the files' names and contents, the same as `Library.digest`. It needs no index and no embedder."""
    return list_library(roots_of(paths)).digest


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def roots_of(paths: Sequence[AnyPath]) -> list[Path]:
    """The library's folders and files, each once and in a fixed order."""
    if isinstance(paths, str | Path):
        paths = [paths]
    if not paths or "" in paths:
        raise InputError("The library has no path. Name a folder or a file with --library, or `library` in settings.")
    for path in paths:
        try:
            Path(path).expanduser().stat()
        except OSError as error:
            raise InputError(f"The library {path} cannot be opened: {error.strerror}. Check the path.") from None
    return sorted({Path(path).expanduser().resolve() for path in paths})


def list_library(roots: list[Path]) -> Listing:
    """Walk the folders. Where two of them hold the same name, the folder's name goes before it."""
    found: dict[Path, tuple[Path, Entry]] = {}
    own_folders = (cache_folder(), data_folder())
    for root in roots:
        for entry in walk(root, own_folders) if root.is_dir() else [Entry(root, shown_name(root.name))]:
            found.setdefault(entry.path.absolute(), (root if root.is_dir() else root.parent, entry))
    uses = Counter(entry.name for _, entry in found.values())
    files: dict[str, LibraryFile] = {}
    notices: list[Notice] = []
    for folder, entry in found.values():
        if not entry.problem:
            name = wanted = entry.name if uses[entry.name] == 1 else f"{shown_name(folder.name)}/{entry.name}"
            copy = 1
            while name in files:
                copy += 1
                name = f"{wanted} ({copy})"
            files[name] = LibraryFile(name, entry.path, _file_digest(entry.path))
        elif not entry.is_stray:
            notices.append(Notice(text=entry.problem))
    return Listing(list(files.values()), notices + stray_notices([entry for _, entry in found.values()]))


def _file_digest(path: Path) -> str:
    try:
        status = path.stat()
        is_fresh = time.time() - max(status.st_mtime, status.st_ctime) < _CLOCK_STEP_SECONDS
        return _hash(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns, time.time_ns() if is_fresh else 0))
    except OSError:  # Reading it will say why.
        return "unreadable"


@lru_cache(maxsize=_CACHED_DIGESTS)
def _hash(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
