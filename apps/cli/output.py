"""Results go to stdout, and everything else to stderr. Every command imports this, so it loads no engine."""

import json
import logging
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.text import Text

from ...debate.errors import InputError
from .options import STREAM

out, err = Console(highlight=False), Console(stderr=True, highlight=False)
for console in (out, err):
    if not console.is_terminal:
        console.width = 100_000  # a pipe gets whole lines, to search in or to wrap for itself


def say(message: str, style: str = "") -> None:
    err.print(Text("\n".join(map(_plain, message.split("\n"))), style), soft_wrap=True)


def print_line(line: str) -> None:
    out.print(Text(_plain(line)), soft_wrap=True)


def _plain(text: str) -> str:
    from ...reports.terminal import plain

    return plain(text)


def print_json(value: Any) -> None:
    text = json.dumps(to_jsonable_python(value), ensure_ascii=False, indent=2)
    # JSON leaves these controls unescaped, and a terminal would obey them.
    print(text.translate({code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}))


class ModelNotices:
    """Prints what many debates say about their models, each text once."""

    def __init__(self) -> None:
        self._said = set[str]()

    def on_event(self, event: dict[str, Any]) -> None:
        about_the_model = event["event"] == "warning" or (event["event"] == "notice" and "node" in event)
        if about_the_model and event["text"] not in self._said:
            self._said.add(event["text"])
            say(event["text"], "yellow")


def warn_unused(when: str, **flags: object) -> None:
    """Say which of these flags were given, though they do nothing `when`, as in "with --estimate"."""
    if given := [f"--{name.replace('_', '-')}" for name, value in flags.items() if value]:
        say(f"{', '.join(given)} {'does' if len(given) == 1 else 'do'} nothing {when}.", "yellow")


def check_reports(*paths: Path | None, as_json: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any call is paid for, a report that cannot be written or would spoil an input."""
    named = list(filter(None, paths))
    if named.count(STREAM) + as_json > 1:
        raise InputError("Only one of --json, --html - and --markdown - can go to standard output. Name a file.")
    files = [path for path in named if path != STREAM]
    for path in files:
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")
        if sum(path.resolve() == other.resolve() for other in [*files, *inputs]) > 1:
            raise InputError(f"{path} would be overwritten. Choose another file for the report.")
        if folder := next((other for other in inputs if path.resolve().is_relative_to(other.resolve())), None):
            raise InputError(f"{path} would be read as a part of {folder} next time. Write it outside that folder.")


def write_report(path: Path, report: str) -> None:
    if path == STREAM:
        print(report.rstrip("\n"))
        return
    try:
        path.write_text(report, "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another; the answer is stored.") from None


def server_flag(server: str | None) -> str:
    """What a suggested command must end with, to reach the same store."""
    return f" --server {server}" if server else ""


def print_record(
    record: dict[str, Any],
    as_json: bool,
    html: Path | None = None,
    markdown: Path | None = None,
    server: str | None = None,
) -> None:
    from ...debate.record import Record
    from ...reports import to_html, to_markdown
    from ...reports.terminal import decision_view

    if as_json:
        print_json(record)
    elif STREAM not in (html, markdown):
        out.print(decision_view(Record.model_validate(record), server_flag(server)))
    for path, render in ((html, to_html), (markdown, to_markdown)):
        if path:
            write_report(path, render(record))


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": time, **getattr(record, "counterpoint", {"text": record.getMessage()})})


@contextmanager
def logging_to(path: Path | None, with_text: bool) -> Generator[None]:
    if not path:
        warn_unused("without --log", log_text=with_text)
        yield
        return
    try:
        handler = logging.StreamHandler(sys.stderr) if path == STREAM else logging.FileHandler(path, encoding="utf-8")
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
