"""The files in a folder."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from ..debate.errors import InputError
from .files import SAVE_AS, SUFFIXES, AnyPath, shown_name

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
# A file in one of these formats is probably a proposal, so it is a failure and not a stray file.
_OTHER_DOCUMENTS = {".msg", ".pages", ".numbers", ".key", ".xlsb"}


class Entry(NamedTuple):
    """A file in a folder, or a subfolder that cannot be opened."""

    path: Path
    name: str
    """Its path inside the folder."""
    problem: str | None = None
    """Why it cannot be read, and the fix."""
    is_stray: bool = False
    """It is no kind of document: a video, an archive, a shortcut."""


def is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_FILES


def walk(root: Path, skip: Collection[AnyPath] = ()) -> list[Entry]:
    """Every file under `root`, but for hidden files, system files and those in `skip`."""
    try:
        return list(_walk(root, root, {Path(each).resolve() for each in skip}))
    except OSError as error:
        raise InputError(f"{root} cannot be read: {error.strerror}. Check the path and its permissions.") from None


def _walk(folder: Path, root: Path, seen: set[Path]) -> Iterator[Entry]:
    seen.add(folder.resolve())  # a link may lead back to it
    for path in sorted(folder.iterdir(), key=lambda path: _natural_order(path.name)):
        if is_hidden(path):
            continue
        name, suffix = shown_name(path.relative_to(root).as_posix()), path.suffix.lower()
        try:
            if path.exists() and path.resolve() in seen:
                continue
            if path.is_dir():
                yield from _walk(path, root, seen)
            elif not path.is_file():
                yield Entry(path, name, f"{name} is a broken link, or not a regular file. Remove or replace it.")
            elif suffix in SUFFIXES or not suffix:
                yield Entry(path, name)
            else:
                problem = f"{name} is not in a format that can be read. {SAVE_AS}"
                yield Entry(path, name, problem, is_stray=suffix not in _OTHER_DOCUMENTS)
        except OSError as error:
            yield Entry(path, name, f"{name} cannot be read: {error.strerror}. Check its permissions.")


def _natural_order(name: str) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), shown_name(name).casefold()), name]
