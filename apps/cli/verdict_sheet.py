"""People's verdicts, read back from a batch's results.csv."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from statistics import mode

from ...debate.errors import InputError
from ...debate.human import human_decision
from ...debate.language import detect_language
from ...debate.record import Record
from ...debate.verdict_words import read_verdict
from ...documents.rows import Row
from ...documents.tables import read_table
from ...runs.protocols import NotTheLatest
from ...runs.store import Store
from .backend import DebateStore

_NEEDED = ("debate_id", "human_verdict")
_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class SheetDecision:
    debate_id: str
    verdict: str
    note: str | None
    by: str
    """Empty if neither the sheet nor the importer names anybody."""
    seen: int
    """How many decisions the proposal had when the sheet was read."""


@dataclass
class SheetReading:
    new: list[SheetDecision] = field(default_factory=list[SheetDecision])
    """The verdicts to record."""
    overtaken: list[SheetDecision] = field(default_factory=list[SheetDecision])
    """Verdicts that were recorded before, and have been changed since without this sheet."""


def read_sheet(
    store: DebateStore, path: str | os.PathLike[str], *, note: str | None = None, by: str | None = None
) -> SheetReading:
    """The sheet's verdicts. One bad row refuses the whole file, so it is never half imported.

    `note` and `by` stand in for a row's empty `human_note` and `human_by`.
    """
    problems: list[str] = []
    filled: list[tuple[Row, Record]] = []
    rows = read_table(path, _NEEDED)
    for row in rows:
        try:
            if record := _record_for(store, row):
                filled.append((row, record))
        except InputError as error:
            problems.append(f"{row.place}: {error}")
    language = _language_of(rows, [record for _, record in filled])
    reading, verdicts = SheetReading(), dict[str, str]()
    for row, record in filled:
        try:
            verdict = read_verdict(_cell(row, "human_verdict"), record.subject.job, language, record.answer)
        except InputError as error:
            problems.append(f"{row.place}: {error}")
            continue
        if (proposal := record.subject.proposal_id) in verdicts:
            if verdicts[proposal] != verdict:
                problems.append(
                    f"{row.place}: another row gives debate {record.id} a different verdict. Make them agree."
                )
            continue
        verdicts[proposal] = verdict
        signature = _cell(row, "human_by") or (by or "").strip()
        decision = SheetDecision(
            record.id, verdict, _cell(row, "human_note") or note or None, signature, len(record.human_decisions)
        )
        recorded = [(one.verdict, one.note) for one in record.human_decisions]
        # On a debate that sent a decision back, the same verdict again is news.
        if record.is_reopened or (verdict, decision.note) not in recorded:
            reading.new.append(decision)
        elif (verdict, decision.note) != recorded[-1]:
            is_new = _is_changed_back(decision, record, _cell(row, "decided"), Path(path).stat().st_mtime)
            (reading.new if is_new else reading.overtaken).append(decision)
        if decision in reading.new[-1:] and (problem := _refusal(store, record, decision)):
            problems.append(f"{row.place}: {problem}")
    if problems:
        raise InputError("\n".join([f"Nothing was recorded from {path}.", *problems[:_PROBLEMS_SHOWN]]))
    return reading


def _refusal(store: DebateStore, record: Record, decision: SheetDecision) -> InputError | None:
    """Why the store would not take this decision."""
    if isinstance(store, Store) and (newer := store.newer_version(record.id)):
        return NotTheLatest(record.id, newer.id)
    try:
        human_decision(record, decision.verdict, decision.note, decision.by)
    except InputError as error:
        return error
    return None


def _cell(row: Row, column: str) -> str:
    return row.cells.get(column, "").strip()


def _language_of(rows: list[Row], decided: list[Record]) -> str | None:
    """The language that people typed their verdicts in, or else that of most of the decided proposals."""
    if (typed := detect_language(" ".join(_cell(row, "human_verdict") for row in rows))) in ("vi", "th"):
        return typed
    return mode(record.subject.language for record in decided) if decided else None


def _record_for(store: DebateStore, row: Row) -> Record | None:
    """The record of the debate that the row decides, or None if it has no verdict."""
    if problem := row.error(_NEEDED):
        raise InputError(problem)
    if not _cell(row, "human_verdict"):
        return None
    if not _cell(row, "debate_id"):
        raise InputError("it has no debate_id, so it was never decided. Clear its verdict, or debate it first.")
    return Record.model_validate(store.get(_cell(row, "debate_id")))


def _is_changed_back(decision: SheetDecision, record: Record, shown: str, saved_at: float) -> bool:
    """Whether a row that repeats an earlier decision means it, and is not just left over from an earlier import.

    It does if the sheet was saved after the last decision, by somebody who made that decision or had it before them.
    """
    last = record.human_decisions[-1]
    knew_of_it = decision.by == (last.by or "") or shown == last.verdict
    return knew_of_it and saved_at >= datetime.fromisoformat(last.at).timestamp()
