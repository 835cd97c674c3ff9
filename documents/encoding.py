"""Bytes as text, in whatever encoding they were saved."""

import codecs
import re
import unicodedata

import chardet

from ..debate.errors import InputError
from .files import SAVE_AS, AnyPath, read_bytes
from .omissions import Omissions, quoted

_SURE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# With more code pages to choose from, short texts in these three are guessed wrongly more often.
_GUESSED = (*_SURE, "utf-16-le", "utf-16-be", "cp1252", "cp1258", "cp874")


def read_text(path: AnyPath, encoding: str | None = None) -> str:
    """A text file's content, as `decode` gives it."""
    return decode(read_bytes(path), str(path), encoding)


def decode(data: bytes, name: str, encoding: str | None = None, omissions: Omissions | None = None) -> str:
    """Decode to NFC text with "\\n" line ends. `name` is for error messages."""
    text = decode_rows(data, name, encoding, omissions)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name} holds binary data: line {line} has a NUL character. Remove it, or save it as text.")
    return text


def decode_rows(data: bytes, name: str, encoding: str | None = None, omissions: Omissions | None = None) -> str:
    """`decode` for a table, where a stray NUL is left to spoil only its own row.

    Unicode wins over `encoding`, so that one flag can serve a folder in which only some files need it.
    """
    named = encoding and _codec(encoding)
    guess = chardet.detect(data, include_encodings=_GUESSED, max_bytes=len(data) or 1, compat_names=False)["encoding"]
    codec = guess if guess in _SURE else named or guess or "utf-8"
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec, "replace").count("\n") + 1
        raise InputError(
            f"{name} is not valid {codec} in line {line}. If it is text, name its encoding with --encoding, or save "
            f"it as UTF-8. If it is binary data, such as a picture: {SAVE_AS}"
        ) from None
    text = text.replace("\ufeff", "").rstrip("\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = unicodedata.normalize("NFC", text)
    if omissions and not named and codec not in _SURE and (sample := re.search(r".{0,15}[^\0-\x7f].{0,25}", text)):
        omissions.add(f"was read as {codec}, a guess. If {quoted(sample[0])} looks wrong, use --encoding")
    return text


def _codec(encoding: str) -> str:
    name = re.sub(r"(?i)^(windows-?)?(?=\d+$)", "cp", encoding)  # Python does not know "windows-874"
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8, cp1252, cp1258 or cp874.") from None
    return codecs.lookup(name).name
