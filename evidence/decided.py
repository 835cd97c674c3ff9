"""A table of proposals with what people decided: the cases of an evaluation, or past decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from ..debate.errors import InputError
from ..debate.language import detect_language
from ..debate.provenance import DocumentText, text_id
from ..debate.record import Verdict
from ..debate.verdict_words import read_verdict
from ..documents import Proposal, read_proposals
from ..documents.files import AnyPath
from ..documents.rows import normalise_header
from .dates import read_dates

# The surest first.
_VERDICT_COLUMNS = ("human verdict", "verdict", "decision", "label", "outcome", "quyết định", "kết luận", "คำตัดสิน")
# In a batch's own results, `verdict` is the model's. People's are typed in the first of these, or were recorded.
_OWN_RESULTS, _PEOPLES_COLUMNS = {"needs_human", "debate_id"}, ("human_verdict", "decided")
_NOTE_COLUMNS = (
    *("human note", "decided note"),
    *("decision note", "note", "notes", "reason", "reasons", "why", "comment", "comments"),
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
    if verdict_column or not _OWN_RESULTS.issubset(headers):
        columns = [_verdict_column(path, proposals, headers, verdict_column)]
    else:
        columns = list(_PEOPLES_COLUMNS)
    labels = [next(filter(None, map(one.fields.get, columns)), "") for one in proposals]
    shown = [normalise_header(name) for name in include]
    if {*columns, "flaw_text"} & {*shown, normalise_header(options.get("column") or "")}:
        raise InputError("The models would see the answer. Leave the verdict and the flaw out of what they read.")
    if unknown := [name for name in shown if name not in headers]:
        raise InputError(f'{path} has no column "{unknown[0]}". Give --include one of: {", ".join(headers)}.')
    bare = proposals
    if shown:
        proposals = read_proposals(path, other_columns=shown, **options)
    proposals = list(map(_known_as, proposals, bare))
    if broken := next(
        (one.error for one, label in zip(proposals, labels, strict=True) if one.error and not label), None
    ):
        raise InputError(broken)
    notes, dates = _cells(proposals, _NOTE_COLUMNS), read_dates(_cells(proposals, _DATE_COLUMNS))
    language = detect_language(proposals[0].text)
    return [
        DecidedRow(one, read_label(label, one.source_id, language), note or None, date)
        for one, label, note, date in zip(proposals, labels, notes, dates, strict=True)
        if label or not skip_undecided
    ]


def _known_as(proposal: Proposal, bare: Proposal) -> Proposal:
    """The row with the identity of its title and proposal alone, so that no choice of columns shows it its label."""
    if not isinstance(text := proposal.text, DocumentText):
        return proposal
    provenance = text.provenance.model_copy(update={"whole_text_id": text_id(bare.text)})
    return replace(proposal, text=DocumentText(text, text.notices, provenance))


def _cells(proposals: Sequence[Proposal], names: Sequence[str]) -> list[str]:
    """The cells under the first of these names that has any filled. They are empty if none has."""
    header = _first_filled(proposals, names) or ""
    return [one.fields.get(header, "") for one in proposals]


def _first_filled(proposals: Sequence[Proposal], names: Sequence[str]) -> str | None:
    return next((name for name in map(normalise_header, names) if any(one.fields.get(name) for one in proposals)), None)


def _verdict_column(path: AnyPath, proposals: Sequence[Proposal], headers: list[str], named: str | None) -> str:
    if present := [name for name in map(normalise_header, [named] if named else _VERDICT_COLUMNS) if name in headers]:
        return _first_filled(proposals, present) or present[0]
    raise InputError(
        f'{path} has no column "{named or "verdict"}". Give --verdict-column one of: {", ".join(headers)}.'
    )
