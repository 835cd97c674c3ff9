"""A table of proposals with what people decided: the cases of an evaluation, or past decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from ..debate.errors import InputError
from ..debate.language import detect_language
from ..debate.record import Verdict
from ..debate.verdict_words import read_verdict
from ..documents import Proposal, read_proposals
from ..documents.files import AnyPath
from ..documents.rows import normalise_header
from .dates import read_dates

# The surest first.
_VERDICT_COLUMNS = ("human verdict", "verdict", "decision", "label", "outcome", "quyết định", "kết luận", "คำตัดสิน")
_NOTE_COLUMNS = (
    *("human note", "decision note", "note", "notes", "reason", "reasons", "why", "comment", "comments"),
    *("lý do", "lí do", "ghi chú", "nhận xét", "เหตุผล", "หมายเหตุ"),
)
_DATE_COLUMNS = (
    *("decided at", "decided on", "decision date", "date decided", "ngày quyết định", "ngày duyệt", "วันที่ตัดสิน"),
    *("วันที่อนุมัติ", "as of", "date", "ngày", "วันที่"),
)


@dataclass(frozen=True)
class DecidedRow:
    proposal: Proposal
    """Its text has only the title, the proposal and the columns that were asked for."""
    verdict: Verdict
    note: str | None
    date: str | None
    """As ISO 8601, or as it was typed if that cannot be told for sure."""


def read_label(label: object, case_id: str, language: str | None = None) -> Verdict:
    """A verdict as people type it, as a report words it, or as a plain yes or no."""
    text = "" if label is None else str(label)
    try:
        return cast(Verdict, read_verdict(text, language=language))
    except InputError as error:
        problem = str(error) if text.strip() else "It has no verdict. Fill it in, or remove the case."
        raise InputError(f"Case {case_id}: {problem}") from None


def read_decided(
    path: AnyPath,
    *,
    verdict_column: str | None = None,
    include: Sequence[str] = (),
    skip_undecided: bool = False,
    **options: Any,
) -> list[DecidedRow]:
    """The rows of any table that `read_proposals` reads with these `options`, if it has a verdict column."""
    proposals = read_proposals(path, other_columns=False, **options)
    if unlabelled := next((one for one in proposals if not one.fields), None):
        raise InputError(
            unlabelled.error or f"{unlabelled.source_id} is not a table. Give one with a proposal and a verdict column."
        )
    headers = list(dict.fromkeys(header for proposal in proposals for header in proposal.fields))
    labels = _verdict_column(path, headers, verdict_column)
    shown = [normalise_header(name) for name in include]
    if {labels, "flaw_text"} & {*shown, normalise_header(options.get("column") or "")}:
        raise InputError("The models would see the answer. Leave the verdict and the flaw out of what they read.")
    if unknown := [name for name in shown if name not in headers]:
        raise InputError(f'{path} has no column "{unknown[0]}". Give --include one of: {", ".join(headers)}.')
    if shown:
        hidden = [header for header in headers if header not in shown and not _is_read(header, proposals)]
        proposals = read_proposals(path, exclude=[labels, *hidden], **options)
    if broken := next((one.error for one in proposals if one.error and not one.fields.get(labels)), None):
        raise InputError(broken)
    notes, dates = _cells(proposals, headers, _NOTE_COLUMNS), read_dates(_cells(proposals, headers, _DATE_COLUMNS))
    language = detect_language(proposals[0].text)
    return [
        DecidedRow(one, read_label(one.fields.get(labels), one.source_id, language), note or None, date)
        for one, note, date in zip(proposals, notes, dates, strict=True)
        if one.fields.get(labels) or not skip_undecided
    ]


def _cells(proposals: Sequence[Proposal], headers: list[str], names: Sequence[str]) -> list[str]:
    """The cells under the first of these names that the table has. They are empty if it has none."""
    header = next((name for name in map(normalise_header, names) if name in headers), "")
    return [one.fields.get(header, "") for one in proposals]


def _is_read(header: str, proposals: Sequence[Proposal]) -> bool:
    """Whether the column is the title or the proposal: all its cells are already in the text, whole."""
    cells = [(one.fields.get(header, ""), one) for one in proposals if not one.error]
    filled = [(" ".join(cell.split()), one) for cell, one in cells if cell.strip()]
    return bool(filled) and all(
        cell in (one.title, " ".join(one.text.split()), " ".join(one.text.partition("\n")[2].split()))
        for cell, one in filled
    )


def _verdict_column(path: AnyPath, headers: list[str], named: str | None) -> str:
    for name in map(normalise_header, [named] if named else _VERDICT_COLUMNS):
        if name in headers:
            return name
    raise InputError(
        f'{path} has no column "{named or "verdict"}". Give --verdict-column one of: {", ".join(headers)}.'
    )
