"""Any file as plain evidence: background notes, one of a proposal's several files, or part of a library."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, zip_longest
from os import PathLike
from pathlib import Path

from ..debate.errors import InputError
from ..debate.notices import Notice
from ..debate.passages import split_passages
from ..debate.provenance import DocumentText, Provenance
from .document import document_text
from .files import MAX_FILE_BYTES, SUFFIXES, TABLE_KINDS, AnyPath, kind_of, read_bytes, shown_name
from .folders import Entry, walk
from .lines import is_amount, join_within_limit, one_line, table_row
from .omissions import Omissions, digest, digest_of_file
from .rows import Table
from .tables import load_tables
from .visibility import without_hidden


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
    title: str | None = field(default=None, compare=False)
    """The heading that its document opens with."""


def read_text(path: AnyPath, *, encoding: str | None = None) -> DocumentText:
    """Any readable file as text. Every sheet is read, and each row is a line such as "Campaign: X; Spend: 18,000"."""
    return _text(read_bytes(path), shown_name(path), encoding, Path(path).parent)


def read_text_bytes(data: bytes, name: str = "The input", *, encoding: str | None = None) -> DocumentText:
    """`read_text` for bytes."""
    return _text(data, name, encoding, None)


def _text(data: bytes, name: str, encoding: str | None, folder: Path | None) -> DocumentText:
    kind = kind_of(data, name)
    if kind not in TABLE_KINDS:
        return document_text(data, name, kind, encoding, folder)
    omissions = Omissions(name)
    lines = sheet_lines(load_tables(data, omissions, name, (), None, encoding), omissions)
    return omissions.attached_to(join_within_limit(lines, name), digest(data))


def sheet_lines(tables: dict[str, Table], omissions: Omissions) -> list[str]:
    """Whole sheets, each under its title."""
    lines: list[str] = []
    for title, excerpts in groupby(_table_excerpts(tables, omissions), lambda each: each.heading):
        lines += [f"# {title}"] if title else []
        lines += [excerpt.text for excerpt in excerpts]
    return lines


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
    starts: list[tuple[int, str]] = []
    files: list[str] = []
    unread: list[str] = []
    # Documents come before tables, since the proposal is titled from its start.
    for entry in sorted(entries, key=lambda entry: SUFFIXES.get(entry.path.suffix.lower()) in TABLE_KINDS):
        if entry.is_stray:
            notices.append(Notice(text=f"{entry.name} is not a document, and was not read.", kind="unread"))
            unread.append(_stray_digest(entry))
            files.append(unread[-1])
        elif entry.problem:
            raise InputError(entry.problem)
        else:
            text = read_text(entry.path, encoding=encoding)
            starts.append((sum(part.count("\n") + 1 for part in parts), entry.name))
            parts += [f"# File: {one_line(entry.name)}", text]
            notices += text.notices
            files += text.provenance.file_digests
            unread += text.provenance.unread_digests
    if not parts:
        raise InputError(f"{name} has no files that can be read. Check the path; hidden files are passed over.")
    provenance = Provenance(file_starts=starts, file_digests=files, unread_digests=sorted(set(unread)))
    return DocumentText(join_within_limit(parts, name), notices, provenance)


def _stray_digest(entry: Entry) -> str:
    try:
        return digest_of_file(entry.path)
    except OSError as error:
        raise InputError(f"{entry.name} cannot be read: {error.strerror}. Check its permissions.") from None


def read_passages(path: AnyPath, *, encoding: str | None = None) -> tuple[list[Excerpt], list[Notice]]:
    """A file's paragraphs, bullets and table rows with their headers. A debate's size limit does not apply."""
    data, name = read_bytes(path), shown_name(path)
    kind = kind_of(data, name)
    if kind in TABLE_KINDS:
        omissions = Omissions(name)
        whole = list(_table_excerpts(load_tables(data, omissions, name, (), None, encoding), omissions))
        notices = omissions.notices()
    else:
        text = document_text(data, name, kind, encoding, None, MAX_FILE_BYTES)
        whole, notices = _document_excerpts(text), list(text.notices)
    pieces = ((each, piece.text) for each in whole for piece in split_passages({"background": each.text}))
    return [replace(each, text=text) for each, text in pieces], notices


def _document_excerpts(text: str) -> Iterator[Excerpt]:
    heading = None
    pages = text.split("\f")
    title = opening[1] if (opening := re.match(r"#+ (.*)", text)) else None
    for number, page_text in enumerate(pages, 1):
        page = number if len(pages) > 1 else None
        for index, block in enumerate(re.split(r"(?m)(^#+ .*|(?:^\|.*\|$\n?)+)", page_text)):
            if index % 2 == 0:
                yield Excerpt(block, heading, page, title=title)
            elif block.startswith("#"):
                heading = block.lstrip("# ")
            else:
                yield from (Excerpt(row, heading, page, title=title) for row in _labelled_rows(block))


def _labelled_rows(table: str) -> list[str]:
    """A document's table, each row with its headers. One that starts with a figure has none."""
    lines = [line for line in table.splitlines() if line.strip("|-: ")]
    rows = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]
    if len(rows) < 2 or any(map(is_amount, rows[0])):
        return lines
    return [_labelled(zip_longest(rows[0], row, fillvalue="")) for row in rows[1:]]


def _labelled(cells: Iterable[tuple[str, str]]) -> str:
    return one_line("; ".join(f"{label}: {cell}" if label else cell for label, cell in cells if cell))


def _table_excerpts(tables: dict[str, Table], omissions: Omissions) -> Iterator[Excerpt]:
    for title, table in tables.items():
        lines = [(row.text if len(row.filled) == 1 else table_row(row.cells), row.number) for row in table.outside]
        for row in table.rows:
            text = _labelled((table.labels[key], cell) for key, cell in row.cells.items())
            lines.append(("; ".join([text, *row.comments.values(), *table.units]), int(row.place.split()[1])))
            if problem := row.error(row.cells):
                omissions.add("has rows that could not be read whole", f"{row.place} ({problem})", needs_human=True)
        unplaced = table.notes + table.drawn
        for text, number in [*sorted(lines, key=lambda line: line[1]), *((line, None) for line in unplaced)]:
            yield Excerpt(without_hidden(text, omissions), title or None, row=number)
        omissions.hide_parts(table.hidden, needs_human=True)
        omissions.found += [*table.omitted, *(each for row in table.rows for each in row.omitted)]
