"""Which files a library holds now, and what is missing from it."""

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Literal

from ..debate.errors import InputError
from ..documents.files import AnyPath, shown_name
from ..documents.folders import is_hidden
from ..documents.rows import free_key
from ..models.config.folders import cache_folder, data_folder
from .file_kinds import SAMPLE_BYTES, FileKind, kind_by_content, kind_by_name

_CACHED_DIGESTS = 100_000
_CLOCK_STEP_SECONDS = 2  # Some file systems give two writes that are this close the same time.
_STORE = "debates.sqlite"


@dataclass(frozen=True)
class Gap:
    """Why a file, or a part of it, is missing from the library."""

    kind: Literal["unread", "unavailable", "secret"]
    cause: str


@dataclass(frozen=True)
class LibraryFile:
    """A file, or a folder that gave none."""

    name: str
    """Its path inside the library."""
    path: Path
    digest: str = ""
    """The SHA-256 of its bytes, if they were read."""
    gap: Gap | None = None
    """Set if no reader is to open it."""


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
    return sorted({_real(path) for path in paths})


def list_library(roots: list[Path], exclude: Sequence[str]) -> list[LibraryFile]:
    """Walk the folders. Where two of them hold the same name, the folder's name goes before it."""
    found: dict[Path, tuple[Path, LibraryFile]] = {}
    for root in roots:
        for file in _Walk(root, roots, exclude).files():
            found.setdefault(file.path, (root if root.is_dir() else root.parent, file))
    uses = Counter(file.name for _, file in found.values())
    files: dict[str, LibraryFile] = {}
    for folder, file in found.values():
        name = file.name if uses[file.name] == 1 else f"{shown_name(folder.name)}/{file.name}"
        name = free_key(name, files, "{} ({})")
        files[name] = replace(file, name=name)
    return list(files.values())


class _Walk:
    """The files under one of a library's roots."""

    def __init__(self, root: Path, roots: list[Path], exclude: Sequence[str]) -> None:
        self._root, self._roots = root, roots
        spellings = (path.as_posix() for one in exclude for path in (Path(one), _real(one)))
        self._patterns = {shown_name(spelling).casefold() for spelling in spellings}
        self._own_folders = {_real(cache_folder()), _real(data_folder())}
        self._has_excluded = False

    def files(self) -> list[LibraryFile]:
        name = shown_name(self._root.name)
        if not self._root.is_dir():
            return [] if self._is_excluded(self._root, name) else list(self._file(self._root, name))
        files = list(self._folder(self._root))
        if files or self._has_excluded:
            return files
        return [LibraryFile(f"{name}/", self._root, gap=Gap("unread", "It is an empty folder."))]

    def _folder(self, folder: Path) -> Iterator[LibraryFile]:
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            name = folder.name if folder == self._root else folder.relative_to(self._root).as_posix()
            yield LibraryFile(f"{shown_name(name)}/", folder, gap=_away(error))
            return
        for path in paths:
            name = shown_name(path.relative_to(self._root).as_posix())
            if _is_hidden(path) or self._is_excluded(path, name):
                continue
            try:
                if path.is_symlink():
                    yield from self._link(path, name)
                elif not path.is_dir():
                    yield from self._file(path, name)
                elif path not in self._own_folders and not (path / _STORE).exists():
                    yield from self._folder(path)
            except OSError as error:
                yield LibraryFile(name, path, gap=_away(error))

    def _link(self, link: Path, name: str) -> Iterator[LibraryFile]:
        """What a link inside the library leads to is listed under its own name, or is left out there."""
        target = _real(link)
        homes = [root for root in self._roots if target.is_relative_to(root)]
        is_listed = any(not any(map(_is_hidden, map(Path, target.relative_to(root).parts))) for root in homes)
        if not (is_listed and target.exists()) and kind_by_name(link) in ("document", "unreadable"):
            cause = "It is a link out of the library, which is not followed. Add its target with --library."
            yield LibraryFile(name, link, gap=Gap("unread", cause))

    def _file(self, path: Path, name: str) -> Iterator[LibraryFile]:
        kind, digest = kind_by_name(path), ""
        if path == self._root and kind != "secret":  # A file that was named is tried, whatever its suffix.
            kind = "document"
        if kind in ("document", "unreadable"):
            try:
                if not path.is_file() and path.stat():  # Reading a pipe would never end.
                    return
                digest, shown = _inspect(path, _version(path))
            except OSError as error:
                yield LibraryFile(name, path, gap=_away(error))
                return
            kind = shown or kind
        if kind != "ignored":
            yield LibraryFile(name, path, digest, _GAPS.get(kind))

    def _is_excluded(self, path: Path, name: str) -> bool:
        """A pattern is tried on the file's own name, its path inside the library, and its whole path."""
        names = [shown_name(one).casefold() for one in (path.name, name, path.as_posix())] if self._patterns else []
        is_excluded = any(one == pattern or fnmatchcase(one, pattern) for one in names for pattern in self._patterns)
        self._has_excluded |= is_excluded
        return is_excluded


_GAPS = {
    "secret": Gap("secret", "It holds keys or passwords, so it is left out."),
    "unreadable": Gap("unread", "Its format cannot be read. Save it as PDF with text, DOCX, XLSX or plain text."),
}


def _real(path: AnyPath) -> Path:
    """Unlike pathlib, these take a loop of links, and a pattern such as "~*", without raising."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def _is_hidden(path: Path) -> bool:
    return is_hidden(path) or path.name == "__pycache__"


def _away(error: OSError) -> Gap:
    return Gap("unavailable", f"It cannot be read: {error.strerror}.")


def _version(path: Path) -> tuple[int, ...]:
    """It changes whenever the file may have."""
    status = path.stat()
    is_fresh = time.time() - max(status.st_mtime, status.st_ctime) < _CLOCK_STEP_SECONDS
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, time.time_ns() if is_fresh else 0


@lru_cache(maxsize=_CACHED_DIGESTS)
def _inspect(path: Path, _version: tuple[int, ...]) -> tuple[str, FileKind | None]:
    """The file's digest, and its kind if its content tells."""
    with path.open("rb") as file:
        start = file.read(SAMPLE_BYTES)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(max(file.tell() - SAMPLE_BYTES, 0))
        return digest, kind_by_content(path, start, file.read())
