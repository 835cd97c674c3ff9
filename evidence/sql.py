"""Read-only SQL over tables, within limits of time, rows and memory."""

import re
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import PurePath

from ..documents.excerpts import HEADING_SEPARATOR
from ..documents.rows import free_key
from .sources import Mistake
from .tables import Column, Table, Value

MAX_SECONDS = 5
MAX_ROWS = 40

_MAX_VALUE_BYTES, _MAX_COLUMNS = 100_000, 2000
_MAX_RESULT_CHARACTERS, _MAX_DESCRIPTION_CHARACTERS = 4000, 4000
_STEPS_BETWEEN_CHECKS = 1000
_MOST_VALUES, _SAMPLES, _LONGEST_VALUE = 12, 3, 30
_DIGITS = 15  # More would show the error of binary fractions.
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


class Database:
    """Tables under names that SQL can use. Each query has a copy of its own, of those that it names."""

    def __init__(self, tables: Sequence[tuple[str, Table]]) -> None:
        self._tables: dict[str, tuple[str, Table]] = {}
        for file, table in sorted(tables, key=lambda one: -len(one[1].rows)):
            has_several = sum(other == file for other, _ in tables) > 1
            part = (table.heading or "").rpartition(HEADING_SEPARATOR)[2] if has_several else ""
            self._tables[free_key(_identifier(f"{PurePath(file).stem} {part}"), self._tables)] = file, table

    def description(self) -> str:
        """The longest tables with their columns and values, as far as there is room."""
        lines: list[str] = []
        for name, (file, table) in self._tables.items():
            if sum(map(len, lines)) > _MAX_DESCRIPTION_CHARACTERS:
                lines.append(f"{len(self._tables) - len(lines)} more are listed by SELECT sql FROM sqlite_master.")
                break
            columns = (f"{own} ({_described(one)})" for own, one in zip(_names(table), table.columns, strict=True))
            lines.append(f"Table {name}, from {file}, has {len(table.rows):,} rows of: {'; '.join(columns)}.")
        return " ".join(lines)

    def run(self, sql: str) -> tuple[list[str], str]:
        """The files that a query read, and its result as text. Blocks. Raises `Mistake`."""
        read: dict[str, None] = {}

        def only_reads(action: int, name: str | None, *_: str | None) -> int:
            if action == sqlite3.SQLITE_READ and name in self._tables:
                read[self._tables[name][0]] = None
            return sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY

        with closing(sqlite3.connect(":memory:")) as db:
            self._load(db, sql)
            db.execute("PRAGMA temp_store = FILE")  # A large sort then takes no more memory than the page cache.
            db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
            db.set_authorizer(only_reads)
            deadline = time.thread_time() + MAX_SECONDS
            db.set_progress_handler(lambda: time.thread_time() > deadline, _STEPS_BETWEEN_CHECKS)
            try:
                # SQLite would take a misspelt "name" for a text, and answer with a wrong figure.
                cursor = db.execute(re.sub(r"('[^']*')|\"", lambda found: found[1] or "`", sql))
                rows = cursor.fetchmany(MAX_ROWS + 1)
            except (sqlite3.Error, ValueError, OverflowError) as error:
                cause = f"it took over {MAX_SECONDS} seconds" if time.thread_time() > deadline else error
                raise Mistake(f"The query failed: {cause}. Write one SELECT, with texts in single quotes.") from None
        if not read and "sqlite_master" not in sql:  # Its result would pass for evidence.
            raise Mistake("The query reads none of the tables.")
        return list(read) or ["the tables"], _as_text([column[0] for column in cursor.description], rows)

    def _load(self, db: sqlite3.Connection, sql: str) -> None:
        for name, (_, table) in self._tables.items():
            if len(names := _names(table)) <= _MAX_COLUMNS:
                is_named = name in sql.lower()
                kinds = ["NUMERIC" if one.is_number else "TEXT" for one in table.columns] if is_named else []
                columns = (f"{own} {kind} COLLATE NOCASE" for own, kind in zip(names, kinds, strict=False))
                db.execute(f"CREATE TABLE `{name}` ({', '.join(columns if is_named else names)})")
                rows = zip(*(one.values for one in table.columns), strict=True) if is_named else ()
                db.executemany(f"INSERT INTO `{name}` VALUES ({', '.join('?' * len(names))})", rows)
        db.commit()


def _identifier(text: str) -> str:
    name = re.sub(r"[^\w\u0300-\u036f\u0e01-\u0e4e]+", "_", text.lower()).strip("_")
    return name if name[:1].isalpha() and not name.startswith("sqlite_") else f"_{name}"


def _names(table: Table) -> list[str]:
    """Its columns' names. They are quoted, since one may be a word of SQL's own, such as `order`."""
    names: list[str] = []
    for header in table.headers:
        names.append(free_key(_identifier(header), names))
    return [f"`{name}`" for name in names]


def _described(column: Column) -> str:
    texts = sorted({value[:_LONGEST_VALUE] for value in column.values if isinstance(value, str)})
    if numbers := [value for value in column.values if isinstance(value, int | float)]:
        odd = f", and texts that a sum takes wrongly, such as {texts[0]!r}" if texts else ""
        return f"{_shown(min(numbers))} to {_shown(max(numbers))} {column.unit}".rstrip() + odd
    if len(texts) <= _MOST_VALUES:
        return ", ".join(map(repr, texts)) or "empty"
    return f"{len(texts):,} values: {', '.join(map(repr, texts[: _SAMPLES - 1]))} … {texts[-1]!r}"


def _shown(value: Value) -> str:
    return f"{value:.{_DIGITS}g}" if isinstance(value, float) else "NULL" if value is None else str(value)


def _as_text(names: list[str], rows: list[tuple[Value, ...]]) -> str:
    lines = ("; ".join(f"{name}: {_shown(value)}" for name, value in zip(names, row, strict=True)) for row in rows)
    text = "\n".join(lines) or "No rows."
    if len(rows) <= MAX_ROWS and len(text) <= _MAX_RESULT_CHARACTERS:
        return text
    kept = text[:_MAX_RESULT_CHARACTERS].split("\n")[:-1][:MAX_ROWS]
    return "\n".join([*kept, f"Only the first {len(kept)} rows are shown. Ask for less."])
