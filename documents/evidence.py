"""Any file as plain evidence: background notes, one of a proposal's several files, or part of a library."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from os import PathLike
from pathlib import Path

from ..debate.errors import InputError
from ..debate.notices import Notice
from ..debate.pictures import is_only_pictures, with_readings
from ..debate.provenance import DocumentText, Provenance
from .document import document_text
from .encoding import decode
from .excerpts import Excerpt, excerpts_of, labelled, row_pieces
from .files import SUFFIXES, TABLE_KINDS, AnyPath, kind_of, read_bytes, shown_name
from .folders import Entry, walk
from .lines import join_within_limit, one_line, table_row, tidy
from .omissions import Omissions, digest, digest_of_file
from .rows import Table
from .tables import load_tables
from .visibility import without_hidden

Recall = Callable[[str, Sequence[Notice]], tuple[dict[str, str], list[Notice]]]
"""Takes a text and its notices. Gives what models have read in its pictures, and the notices that still hold."""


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


def read_passages(
    path: AnyPath, *, encoding: str | None = None, recall: Recall = lambda _, notices: ({}, list(notices))
) -> tuple[list[Excerpt], list[Notice]]:
    """A file as passages that make sense alone. A debate's size limit does not apply."""
    data, name = read_bytes(path), shown_name(path)
    kind, omissions = kind_of(data, name), Omissions(name)
    if kind in TABLE_KINDS:
        rows = list(_table_excerpts(load_tables(data, omissions, name, (), None, encoding), omissions))
        text = DocumentText("\n".join(row.text for row in rows), omissions.notices())
    else:
        rows, text = None, document_text(data, name, kind, encoding, None, in_library=True)

    def excerpts(readings: dict[str, str]) -> list[Excerpt]:
        if rows is not None:
            read = (replace(row, text=with_readings(row.text, readings).strip()) for row in rows)
            return [piece for row in read for piece in row_pieces(row)]
        found = excerpts_of(visible := with_readings(text, readings))
        if kind != "text":
            return [replace(one, line=None) for one in found]
        numbers = _line_numbers(visible, decode(data, name, encoding, omissions))
        return [replace(one, line=numbers[one.line - 1]) for one in found if one.line]

    readings, notices = recall(text, text.notices)
    found = [one for one in excerpts(readings) if not is_only_pictures(one.text.splitlines())]
    typed = {one.text for one in (excerpts(dict.fromkeys(readings, "")) if readings else found)}
    return [one if one.text in typed else replace(one, model_read=True) for one in found], notices


def _line_numbers(visible: str, saved: str) -> list[int]:
    """For each line of a file's visible text, its number in the file, which also has comments and blank lines."""
    places: dict[str, list[int]] = {}
    for number, line in enumerate(saved.replace("\r\n", "\n").split("\n"), 1):
        places.setdefault(tidy(line), []).append(number)
    numbers = [0]
    for line in map(tidy, visible.split("\n")):
        same = places.get(line, []) if line else []
        later = bisect(same, numbers[-1])
        numbers.append(same[later] if later < len(same) else numbers[-1] + 1)
    return numbers[1:]


def _table_excerpts(tables: dict[str, Table], omissions: Omissions) -> Iterator[Excerpt]:
    for title, table in tables.items():
        lines = [
            Excerpt(row.text if len(row.filled) == 1 else table_row(row.cells), row=row.number) for row in table.outside
        ]
        for row in table.rows:
            cells = [(label, row.cells.get(key, "")) for key, label in table.labels.items()]
            text = labelled((table.labels[key], cell) for key, cell in row.cells.items())
            text = "; ".join([text, *row.comments.values(), *table.units])
            lines.append(Excerpt(text, row=int(row.place.split()[1]), cells=cells))
            if problem := row.error(row.cells):
                omissions.add("has rows that could not be read whole", f"{row.place} ({problem})", needs_human=True)
        for line in [*sorted(lines, key=lambda line: line.row or 0), *map(Excerpt, table.notes + table.drawn)]:
            yield replace(line, text=without_hidden(line.text, omissions), heading=title or None)
        omissions.hide_parts(table.hidden, needs_human=True)
        omissions.found += [*table.omitted, *(each for row in table.rows for each in row.omitted)]
