"""The texts that a command's arguments name."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from ...debate.errors import InputError
from ...debate.provenance import DocumentText
from ...documents import read_document, read_document_bytes, read_documents, read_text
from ...documents.files import MAX_FILE_BYTES
from .options import STREAM

_FILE_NAME = re.compile(r"\S+\.(txt|md|docx|pdf)", re.IGNORECASE)


def names_a_file(argument: str) -> bool:
    """A mistyped file name counts too, so that it is reported and not debated."""
    exists = os.path.isfile(argument)  # noqa: PTH113 (Path.is_file raises on a text too long to be a file's name)
    return exists or argument == str(STREAM) or bool(_FILE_NAME.fullmatch(argument))


def read_proposal(paths: Sequence[Path], encoding: str | None) -> DocumentText:
    """One proposal: standard input, a file, a folder, or several files and folders."""
    if STREAM not in paths:
        if _is_one_file(paths):
            return read_document(paths[0], encoding=encoding)
        return read_documents(paths, encoding=encoding)
    if len(paths) > 1:
        raise InputError("Standard input (-) cannot be joined with files. Save it as a file, and name that.")
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"Standard input had not ended after {MAX_FILE_BYTES:,} bytes. Pipe in one proposal.")
    return read_document_bytes(data, encoding=encoding)


def read_background(paths: Sequence[Path] | None, encoding: str | None) -> DocumentText | None:
    """The files of --background as one text, tables included."""
    if not paths:
        return None
    return read_text(paths[0], encoding=encoding) if _is_one_file(paths) else read_documents(paths, encoding=encoding)


def _is_one_file(paths: Sequence[Path]) -> bool:
    return len(paths) == 1 and not paths[0].is_dir()
