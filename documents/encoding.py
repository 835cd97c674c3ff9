"""Bytes as text, in whatever encoding they were saved."""

import re
import unicodedata
from collections.abc import Sequence

from chardet import detect

from ..debate.errors import InputError
from .files import SAVE_AS, AnyPath, read_bytes
from .omissions import Omissions, quoted

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# With more code pages to choose from, short texts in these three are guessed wrongly more often.
_GUESSED = (*_UNICODE, "utf-16-le", "utf-16-be", "cp1252", "cp1258", "cp874")
_LINE_END = re.compile(r"\r\r\n|\r\n?")


def read_text(path: AnyPath, encoding: str | None = None) -> str:
    """A text file's content, as `decode` gives it."""
    return decode(read_bytes(path), str(path), encoding)


def decode(
    data: bytes,
    name: str,
    encoding: str | None = None,
    omissions: Omissions | None = None,
    declared: Sequence[str] = (),
) -> str:
    """Decode to NFC text with "\\n" line ends. `declared` are further encodings, which the file says it may have."""
    choices = (*_GUESSED, *declared)
    codec = (
        encoding or detect(data, include_encodings=choices, max_bytes=len(data) or 1, compat_names=False)["encoding"]
    )
    try:
        text = data.decode(codec or "utf-8")
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8, cp1252, cp1258 or cp874.") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec or "utf-8", "replace").count("\n") + 1
        raise InputError(
            f"{name} is not valid {codec or 'utf-8'} in line {line}. If it is text, name its encoding with --encoding, "
            f"or save it as UTF-8. If it is binary data, such as a picture: {SAVE_AS}"
        ) from None
    text = unicodedata.normalize("NFC", _LINE_END.sub("\n", text.replace("\ufeff", "").rstrip("\x1a")))
    is_guess = not (encoding or declared or codec in _UNICODE)
    if omissions and is_guess and (sample := re.search(r".{0,15}[^\0-\x7f].{0,25}", text)):
        omissions.add(f"was read as {codec}, a guess. If {quoted(sample[0])} looks wrong, use --encoding")
    return text
