"""The plain form that every format is read into: a line for each paragraph, bullet, heading or table row."""

import re
import unicodedata
from collections.abc import Iterable

from ..debate.errors import InputError
from ..debate.limits import MAX_INPUT_BYTES

_BREAKS = re.compile("\r\n?|[\v\x85\u2028\u2029]")
_SPACES = str.maketrans({"\xa0": " ", "\xad": None, "\ufeff": None})


def tidy(text: str) -> str:
    """The same text however it was saved: NFC, "\\n" line ends and no trailing padding."""
    lines = _BREAKS.sub("\n", text).translate(_SPACES).split("\n")
    return unicodedata.normalize("NFC", "\n".join(line.rstrip(" \t\0") for line in lines)).strip(" \t\n")


def one_line(text: str) -> str:
    return " ".join(text.split())


def table_row(cells: Iterable[str]) -> str:
    """A row as "| a | b |", or nothing if all its cells are empty."""
    cells = [cell.strip().replace("|", "\\|") for cell in cells]
    return one_line(f"| {' | '.join(cells)} |") if any(cells) else ""


def picture(description: str | None = None) -> str:
    """Stands in for a picture, so that nobody takes its absence for the author's omission."""
    description = one_line(description or "")
    return f"[Picture, not read: {description}]" if description else "[Picture, not read]"


def is_only_pictures(text: str) -> bool:
    return all(re.fullmatch(r"(\[Picture, not read.*\])?", line.strip("|#- ")) for line in text.splitlines())


def join_within_limit(parts: Iterable[str], name: str, separator: str = "\n", limit: int = MAX_INPUT_BYTES) -> str:
    """Join the parts of one proposal, stopping as soon as they pass the size limit."""
    kept: list[str] = []
    size = -len(separator)
    for part in parts:
        size += len(part.encode(errors="replace")) + len(separator)
        if size > limit:
            raise InputError(f"{name} has text over the size limit of {limit:,} bytes. Split or shorten it.")
        kept.append(part)
    return separator.join(kept)
