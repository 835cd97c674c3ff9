"""Any file as plain evidence: background notes, one of a proposal's several files, or part of a library."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from ..debate.errors import InputError
from ..debate.limits import MAX_INPUT_BYTES
from ..debate.notices import DocumentText, Notice
from ..debate.passages import split_passages
from .delimited import delimited_table
from .document import document_text
from .encoding import decode_rows
from .files import MAX_FILE_BYTES, TABLE_KINDS, AnyPath, Kind, damage_reported, kind_of, read_bytes, shown_name
from .folders import Entry, walk
from .json_rows import json_table
from .lines import join_within_limit, one_line


@dataclass(frozen=True)
class Excerpt:
    """A paragraph, bullet or table row, and where it stands in its file."""

    text: str
    heading: str | None = None
    """The heading above it, or its sheet's name."""
    page: int | None = None
    """The page or slide, if the file has several."""
    row: int | None = None
    """The row of a sheet, the line of a CSV file or the item of a JSON list."""


def read_text(path: AnyPath, *, encoding: str | None = None) -> DocumentText:
    """Any readable file as text. Every sheet is read, and each row is a line such as "Campaign: X; Spend: 18,000"."""
    return read_text_bytes(read_bytes(path), shown_name(path), encoding=encoding)


def read_text_bytes(data: bytes, name: str = "The input", *, encoding: str | None = None) -> DocumentText:
    """`read_text` for bytes."""
    kind = kind_of(data, name)
    if kind not in TABLE_KINDS:
        return document_text(data, name, kind, encoding)
    lines: list[str] = []
    heading = None
    for excerpt in _table_excerpts(data, name, kind, encoding):
        lines += [excerpt.text] if excerpt.heading == heading else [f"# {excerpt.heading}", excerpt.text]
        heading = excerpt.heading
    return DocumentText(join_within_limit(lines, name))


def read_documents(paths: AnyPath | Sequence[AnyPath], *, encoding: str | None = None) -> DocumentText:
    """Several files, or all those in a folder, as one proposal. Each file's text follows a line "# File: NAME"."""
    roots = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
    entries = [
        each for root in roots for each in (walk(root) if root.is_dir() else [Entry(root, shown_name(root.name))])
    ]
    return join_files(entries, " + ".join(map(shown_name, roots)), encoding)


def join_files(entries: list[Entry], name: str, encoding: str | None) -> DocumentText:
    """One proposal's files as one text. A stray file may be its budget, so that asks for a person."""
    parts: list[str] = []
    notices: list[Notice] = []
    for entry in entries:
        if entry.is_stray:
            notices.append(Notice(text=f"{entry.name} is not a document, and was not read.", needs_human=True))
        elif entry.problem:
            raise InputError(entry.problem)
        else:
            text = read_text(entry.path, encoding=encoding)
            parts += [f"# File: {entry.name}", text]
            notices += text.notices
    if not parts:
        raise InputError(f"{name} has no files that can be read. Check the path; hidden files are passed over.")
    return DocumentText(join_within_limit(parts, name, limit=MAX_INPUT_BYTES), notices)


def read_passages(path: AnyPath, *, encoding: str | None = None) -> tuple[list[Excerpt], list[Notice]]:
    """A file's paragraphs, bullets and table rows with their headers. A debate's size limit does not apply."""
    data, name = read_bytes(path), shown_name(path)
    kind = kind_of(data, name)
    if kind in TABLE_KINDS:
        whole, notices = _table_excerpts(data, name, kind, encoding), []
    else:
        text = document_text(data, name, kind, encoding, MAX_FILE_BYTES)
        whole, notices = _document_excerpts(text), list(text.notices)
    pieces = ((each, piece.text) for each in whole for piece in split_passages({"background": each.text}))
    return [replace(each, text=text) for each, text in pieces], notices


def _document_excerpts(text: str) -> Iterator[Excerpt]:
    heading = None
    pages = text.split("\f")
    for number, page_text in enumerate(pages, 1):
        page = number if len(pages) > 1 else None
        for index, block in enumerate(re.split(r"(?m)(^#+ .*|(?:^\|.*\|$\n?)+)", page_text)):
            if index % 2 == 0:
                yield Excerpt(block, heading, page)
            elif block.startswith("#"):
                heading = block.lstrip("# ")
            else:
                rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in block.splitlines() if line.strip("|-: ")]
                for row in rows[1:]:
                    pairs = zip(rows[0], row, strict=False)
                    yield Excerpt("; ".join(f"{a.strip()}: {b.strip()}" for a, b in pairs if b.strip()), heading, page)


def _table_excerpts(data: bytes, name: str, kind: Kind, encoding: str | None) -> Iterator[Excerpt]:
    if kind == "xlsx":
        from .excel import excel_tables

        with damage_reported(name):
            tables = excel_tables(data, name, None, ())
    else:
        text = decode_rows(data, name, encoding)
        tables = {"": json_table(text, name, ()) if kind == "json" else delimited_table(text, ())}
    for title, table in tables.items():
        for row in table.rows if table else ():
            cells = [f"{table.labels[key]}: {cell}" for key, cell in row.cells.items() if table and cell]
            yield Excerpt(one_line("; ".join(cells)), title or None, row=int(row.place.split()[1]))
