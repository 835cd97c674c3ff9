"""Any table, as rows by normalised header."""

from collections.abc import Collection, Sequence

from ..debate.errors import InputError
from .delimited import delimited_table
from .encoding import decode_rows
from .files import AnyPath, damage_reported, kind_of, read_bytes
from .json_rows import json_table
from .rows import Row, Table, normalise_header


def read_table(
    path: AnyPath, needed: Sequence[str], *, sheet: str | None = None, encoding: str | None = None
) -> list[Row]:
    """The rows of a CSV, TSV, XLSX, JSON or JSON Lines file that has all the `needed` headers.

    A bad row is returned too, so ask each for `row.error(columns)` before trusting its cells.
    """
    keys = [normalise_header(header) for header in needed]
    table = load_table(read_bytes(path), str(path), keys, keys, sheet=sheet, encoding=encoding)
    for key in keys:
        if not (found := columns_named(table, [key])):
            raise InputError(f'{path} has no column "{key}", only: {listed(table)}. Restore that header.')
        if len(found) > 1:
            raise InputError(f'{path} has {len(found)} columns named "{key}". Rename or remove all but one.')
    return table.rows


def load_table(
    data: bytes,
    name: str,
    wanted: Collection[str],
    telling: Collection[str],
    *,
    sheet: str | None,
    encoding: str | None,
) -> Table:
    """`wanted` headers help to find the header row, and `telling` ones the sheet."""
    kind = kind_of(data, name)
    if kind == "xlsx":
        from .excel import excel_tables

        with damage_reported(name):
            table = _choose_sheet(excel_tables(data, name, sheet, wanted), name, telling)
    elif kind == "json":
        table = json_table(decode_rows(data, name, encoding), name, wanted)
    elif kind in ("csv", "text"):
        table = delimited_table(decode_rows(data, name, encoding), wanted)
    else:
        raise InputError(f"{name} is a document, not a table. Save the table as CSV or XLSX.")
    if table is None:
        raise InputError(f"{name} is empty, or has no header row. Put the columns' names above the rows.")
    return table


def columns_named(table: Table, names: Collection[str]) -> list[str]:
    """The columns with any of these normalised names, repeats included."""
    return [key for key, label in table.labels.items() if key in names or normalise_header(label) in names]


def listed(table: Table) -> str:
    return ", ".join(f'"{label[:40]}"' for label in list(table.labels.values())[:30])


def _choose_sheet(tables: dict[str, Table], name: str, telling: Collection[str]) -> Table | None:
    titles = [title for title, table in tables.items() if table.rows] or list(tables)[:1]
    titles = [title for title in titles if columns_named(tables[title], telling)] or titles
    if len(titles) > 1:
        raise InputError(f"{name} has several sheets that could be meant: {', '.join(titles)}. Choose with --sheet.")
    return tables[titles[0]] if titles else None
