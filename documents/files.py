"""A file's bytes, and what kind of file they are."""

import io
import zipfile
from collections.abc import Generator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Literal

from ..debate.errors import InputError
from ..debate.limits import MAX_INPUT_BYTES
from .lines import tidy

AnyPath = str | PathLike[str]
Kind = Literal[
    "text", "html", "docx", "pptx", "pdf", "csv", "xlsx", "json", "mail", "converted", "converted table", "picture"
]

MAX_FILE_BYTES = 50 * MAX_INPUT_BYTES
"""A file, packed or unpacked. Pictures make it far larger than its text."""
MAX_MARKUP_BYTES = 20 * MAX_INPUT_BYTES
"""The markup inside an Office or PDF file, which is what costs time and memory."""

TABLE_KINDS = ("csv", "xlsx", "json", "converted table")
PLAIN_SUFFIXES = (".txt", ".text", ".rst", ".adoc")
"""Text that is not Markdown."""
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
PICTURE_STARTS = (b"\x89PNG", b"\xff\xd8\xff")
SUFFIXES: dict[str, Kind] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", *PLAIN_SUFFIXES), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".docx", ".docm"), "docx"),
    **dict.fromkeys((".pptx", ".pptm", ".ppsx"), "pptx"),
    **dict.fromkeys((".eml", ".mht", ".mhtml"), "mail"),
    **dict.fromkeys((".doc", ".ppt", ".rtf", ".odt", ".odp"), "converted"),
    **dict.fromkeys((".xls", ".ods"), "converted table"),
    **dict.fromkeys(PICTURE_SUFFIXES, "picture"),
    ".pdf": "pdf",
}
_OFFICE_FOLDERS: dict[str, Kind] = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}
_CONVERTED = ("converted", "converted table")
SAVE_AS = "Save it as Markdown, text, HTML, DOCX, PPTX or PDF, or a table as CSV, XLSX or JSON."


def read_bytes(path: AnyPath) -> bytes:
    """The whole file, or an `InputError` that says why not."""
    try:
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Name one file, or use `counterpoint batch` for a folder.")
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the size limit of {MAX_FILE_BYTES // 10**6} MB. Split it or shorten it.")
    return data


def shown_name(name: object) -> str:
    """A file's name as valid NFC text. macOS decomposes accents, and old archives leave bytes that are not UTF-8."""
    return tidy(str(name).encode(errors="backslashreplace").decode())


def kind_of(data: bytes, name: str) -> Kind:
    """The format, by content where that tells and by name otherwise."""
    named = SUFFIXES.get(Path(name).suffix.lower())
    if not data:
        raise InputError(f"{name} is empty. Check that it was saved with its text.")
    if data.startswith(b"%PDF-") or (named == "pdf" and b"%PDF-" in data[:1024]):
        return "pdf"
    if data.startswith(PICTURE_STARTS):
        return "picture"
    if data.startswith(b"PK\x03\x04"):
        return _office_kind(data, name, named)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(f"{name} is encrypted. Save a copy without the password.")
        if named is None and Path(name).suffix:
            raise InputError(f"{name} is not in a format that can be read. {SAVE_AS}")
        return "converted table" if named in TABLE_KINDS else "converted"
    if data.startswith(b"{\\rtf"):
        return "converted"
    if named in ("pdf", *_OFFICE_FOLDERS.values()):
        raise InputError(f"{name} is damaged, or is not a {named.upper()} file. Save or export it again.")
    is_page = data[:200].lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html"))
    if named in _CONVERTED:  # web applications give these suffixes to text, and Confluence to a page with its pictures
        if b"mime-version:" in data[:1024].lower():
            return "mail"
        named = "csv" if named == "converted table" and not is_page else "text"
    return "html" if is_page and named in (None, "text") else named or "text"


@contextmanager
def damage_reported(name: str) -> Generator[None]:
    """Turn a format library's failure into an `InputError`. On damaged files they raise every kind of exception."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:100]}"
        raise InputError(f"{name} is damaged ({cause}). Save or export it again.") from error


def _office_kind(data: bytes, name: str, named: Kind | None) -> Kind:
    with damage_reported(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
    # zipfile never unpacks more than a part's declared size, so these sums can be trusted.
    markup = sum(part.file_size for part in parts if "/media/" not in part.filename)
    for size, limit in ((markup, MAX_MARKUP_BYTES), (sum(part.file_size for part in parts), MAX_FILE_BYTES)):
        if size > limit:
            raise InputError(
                f"{name} unpacks to {size // 10**6} MB, past the size limit of {limit // 10**6} MB. Split it."
            )
    folders = {part.filename.partition("/")[0] for part in parts}
    for folder, kind in _OFFICE_FOLDERS.items():
        if folder in folders:
            return kind
    if named in _CONVERTED and "content.xml" in folders:  # OpenDocument
        return named
    raise InputError(f"{name} is an archive, not a DOCX, XLSX or PPTX file. Unpack it if it holds proposals. {SAVE_AS}")
