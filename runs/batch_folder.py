"""A batch's output folder, kept up to date as results arrive."""

import hashlib
import itertools
import json
import os
import re
import time
import unicodedata
from collections.abc import Collection, Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from ..debate.errors import InputError, StoreError
from ..debate.funding import Allocation
from ..debate.record import Record
from ..debate.state import Json
from ..documents import Proposal
from ..documents.proposals import Proposals
from ..reports.html import to_html
from ..reports.index import index_pieces
from ..reports.results import Row, results_csv
from .locks import Lock

_OVERVIEW_SHARE = 0.02
"""The most of the time that goes to rewriting the index and the CSV, which grow with the batch."""
_SHEET, _SHEET_DIGEST = "results.csv", ".results.sha256"
# `results.earlier*` is what the last release set aside.
_OUTPUTS = ("results.edited-*.csv", "results.earlier*", "index.earlier.html", f"reports/*-{'[0-9a-f]' * 10}.html")


def outputs_in(folder: Path) -> list[Path]:
    """What a batch writes there, which must be read neither as proposals nor as a library."""
    fixed = [folder / name for name in (_SHEET, "results.jsonl", "index.html")]
    return [*fixed, *(path for pattern in _OUTPUTS for path in folder.glob(pattern))]


def report_name(source_id: str) -> str:
    """A report's path: readable, and safe whatever the id holds. The digest keeps ids like a/b and A_B apart."""
    ascii_only = unicodedata.normalize("NFKD", source_id).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^a-z0-9]+", "-", ascii_only.lower()).strip("-")[:50] or "proposal"
    return f"reports/{slug}-{hashlib.sha256(source_id.encode(errors='replace')).hexdigest()[:10]}.html"


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


class BatchFolder:
    """The folder of one batch, which no other may use until this is closed. For one thread at a time."""

    def __init__(self, path: str | os.PathLike[str], proposals: Proposals) -> None:
        self.path = Path(path)
        self.fresh_debates = self.path / ".fresh-debates"
        self.set_aside: list[Path] = []
        """Sheets that somebody had edited, under their new names."""
        self.allocation: Allocation | None = None
        self._links: dict[str, str] = {}
        """By debate id, the name of its report."""
        self._rows: dict[str, Row | None] = dict.fromkeys(proposal.source_id for proposal in proposals)
        self._notices = [notice.text for notice in proposals.notices]
        self._next_overview, self._lock = 0.0, Lock(self.path / ".lock")
        try:
            (self.path / "reports").mkdir(parents=True, exist_ok=True)
            if not self._lock.take():
                raise InputError(f"Another batch is writing to {self.path}. Wait for it, or choose another --out.")
            (self.path / "results.jsonl").write_bytes(b"")
        except OSError as error:
            self._lock.release()
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Choose another folder with --out."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def add(self, proposal: Proposal, record: Json | None, error: str, not_started: bool = False) -> None:
        source_id, columns = proposal.source_id, proposal.columns
        with self._writing():
            if record:
                parsed, report = Record.model_validate(record), report_name(source_id)
                self._links[parsed.id] = Path(report).name
                self._replace(report, to_html(parsed, index="../index.html", link=self._links.get).encode())
                self._rows[source_id] = Row.of(source_id, parsed, report, parsed.from_store, columns)
            else:
                self._rows[source_id] = Row.failed(source_id, proposal.title, error, columns, not_started)
            outcome = record or {"error": error, **({"not_started": True} if not_started else {})}
            line = json.dumps(
                {"source_id": source_id, **({"columns": columns} if columns else {}), **outcome}, ensure_ascii=False
            )
            with (self.path / "results.jsonl").open("ab") as results:
                # Escaped, because some readers split lines at these too.
                escaped = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)
                results.write(escaped.encode(errors="replace") + b"\n")
            if time.monotonic() >= self._next_overview:
                self.write_overview()

    def withdraw(self, source_ids: Collection[str]) -> None:
        """Take these out of results.jsonl, so that they can be added again."""
        with self._writing(), (self.path / "results.jsonl").open("rb") as lines:
            self._replace(".kept", (line for line in lines if json.loads(line)["source_id"] not in source_ids))
        with self._writing():
            (self.path / ".kept").replace(self.path / "results.jsonl")

    def write_overview(self) -> None:
        with self._writing():
            began, rows = time.monotonic(), [row for row in self._rows.values() if row]
            self._replace(
                "index.html", (piece.encode() for piece in index_pieces(rows, self._notices, self.allocation))
            )
            self._write_sheet(results_csv(rows, self.allocation))
            self._next_overview = time.monotonic() + (time.monotonic() - began) / _OVERVIEW_SHARE

    def _write_sheet(self, content: bytes) -> None:
        """People type their verdicts into the sheet, so it is set aside unless it is as it was written here."""
        sheet, written = self.path / _SHEET, self.path / _SHEET_DIGEST
        if sheet.exists() and not (written.exists() and written.read_bytes() == _digest(sheet.read_bytes())):
            names = (self.path / f"results.edited-{number}.csv" for number in itertools.count(1))
            self.set_aside.append(sheet.rename(next(name for name in names if not name.exists())))
        self._replace(_SHEET, content)
        self._replace(_SHEET_DIGEST, _digest(content))

    def _replace(self, name: str, content: bytes | Iterable[bytes]) -> None:
        partial = self.path / f".partial-{os.getpid()}"
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        partial.replace(self.path / name)

    @contextmanager
    def _writing(self) -> Generator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot write to {self.path}: {error.strerror}. Close results.csv if it is open, or free some disk "
                "space, and run the batch again: finished debates are answered from the store."
            ) from None
