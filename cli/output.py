"""Results go to stdout, and everything else to stderr."""

import json
import logging
import sys
from collections.abc import Generator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.text import Text

from ..debate.errors import InputError
from ..debate.record import Record
from ..reports import to_html, to_markdown
from ..reports.terminal import decision_view, plain

out, err = Console(highlight=False), Console(stderr=True, highlight=False)
for console in (out, err):
    if not console.is_terminal:
        console.width = 100_000  # a pipe gets whole lines, to search in or to wrap for itself


def say(message: str, style: str = "") -> None:
    err.print(Text("\n".join(map(plain, message.split("\n"))), style), soft_wrap=True)


def print_line(line: str) -> None:
    out.print(Text(plain(line)), soft_wrap=True)


def print_json(value: Any) -> None:
    text = json.dumps(to_jsonable_python(value), ensure_ascii=False, indent=2)
    # JSON leaves these controls unescaped, and a terminal would obey them.
    print(text.translate({code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}))


def check_writable(*paths: Path | None) -> None:
    """Before any call is paid for."""
    for path in filter(None, paths):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")


def print_record(record: dict[str, Any], as_json: bool, html: Path | None = None, markdown: Path | None = None) -> None:
    if as_json:
        print_json(record)
    else:
        out.print(decision_view(Record.model_validate(record)))
    for path, render in ((html, to_html), (markdown, to_markdown)):
        try:
            if path:
                path.write_text(render(record), "utf-8")
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. `counterpoint show {record['id']}` can write it elsewhere."
            ) from None


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": time, **getattr(record, "counterpoint", {"text": record.getMessage()})})


@contextmanager
def logging_to(path: Path | None, with_text: bool) -> Generator[None]:
    if not path:
        yield
        return
    try:
        handler = logging.StreamHandler(sys.stderr) if str(path) == "-" else logging.FileHandler(path, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write the log {path}: {error.strerror}. Choose another file.") from None
    handler.setFormatter(_JsonLines())
    log = logging.getLogger("counterpoint")
    log.addHandler(handler)
    log.setLevel(logging.DEBUG if with_text else logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.close()


def money(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}"
