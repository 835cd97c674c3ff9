"""Any table, as rows by normalised header."""

import re
from collections.abc import Collection, Sequence

from ..debate.errors import InputError
from .columns import columns_named, listed
from .delimited import delimited_table
from .encoding import decode
from .files import AnyPath, kind_of, read_bytes
from .json_rows import json_table
from .omissions import Omissions
from .rows import Row, Table, normalise_header
from .worker import read_capped

_FENCE = re.compile(r"\A(\s*)```\w* *(?=\n)|(\n)``` *\s*\Z")  # around a table that was copied from a chat


def read_table(
    path: AnyPath, needed: Sequence[str], *, sheet: str | None = None, encoding: str | None = None
) -> list[Row]:
    """The rows of a CSV, TSV, XLSX, JSON or JSON Lines file that has all the `needed` headers.

    Hidden rows are returned too, and so is a bad row: ask each for `row.error(columns)` before trusting its cells.
    """
    keys, name = [normalise_header(header) for header in needed], str(path)
    tables = load_tables(read_bytes(path), Omissions(name), name, keys, sheet, encoding, with_hidden=True)
    table = tables[choose_sheet(tables, name, keys, sheet)]
    for key in keys:
        if not (found := columns_named(table, [key])):
            raise InputError(f'{path} has no column "{key}", only: {listed(table)}. Restore that header.')
        if len(found) > 1:
            raise InputError(f'{path} has {len(found)} columns named "{key}". Rename or remove all but one.')
    return table.rows


def load_tables(
    data: bytes,
    omissions: Omissions,
    name: str,
    wanted: Collection[str],
    sheet: str | None,
    encoding: str | None,
    with_hidden: bool = False,
) -> dict[str, Table]:
    """A workbook's sheets by title, or another file's one table under "". `wanted` headers help to find the header."""
    kind = kind_of(data, name)
    if kind == "xlsx":
        return read_capped(_excel_tables, data, name, sheet, wanted, with_hidden)
    if kind == "converted table":
        if with_hidden:
            raise InputError(f"{name} is in a format whose filtered rows cannot be read. Save it as XLSX or CSV.")
        return read_capped(_converted_tables, data, name, sheet, wanted)
    if kind not in ("csv", "text", "json"):
        raise InputError(f"{name} is a document, not a table. Save the table as CSV or XLSX.")
    text = _FENCE.sub(r"\1\2", decode(data, name, encoding, omissions))
    return {"": json_table(text, name, wanted) if kind == "json" else delimited_table(text, wanted)}


def _excel_tables(data: bytes, name: str, sheet: str | None, wanted: list[str], with_hidden: bool) -> dict[str, Table]:
    from .excel import excel_tables  # only the worker needs openpyxl

    return excel_tables(data, name, sheet, wanted, with_hidden)


def _converted_tables(data: bytes, name: str, sheet: str | None, wanted: list[str]) -> dict[str, Table]:
    from .converted import converted_tables

    return converted_tables(data, name, sheet, wanted)


def choose_sheet(tables: dict[str, Table], name: str, telling: Collection[str], sheet: str | None) -> str:
    """The title of the sheet that was named, or else of the only one with a `telling` header."""
    titles = [title for title, table in tables.items() if table.rows]
    titles = [title for title in titles if columns_named(tables[title], telling)] or titles
    titles = list(tables)[:1] if sheet or not titles else titles
    if len(titles) > 1:
        raise InputError(f"{name} has several sheets that could be meant: {', '.join(titles)}. Choose with --sheet.")
    if not titles or (tables[titles[0]].outside and not tables[titles[0]].labels):
        raise InputError(f"{name} is empty, or has no header row. Put the columns' names above the rows.")
    return titles[0]
