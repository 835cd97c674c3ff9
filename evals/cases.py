"""Labelled proposals, from a table or from the decisions that people recorded."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from ..debate.calibration import Match
from ..debate.errors import InputError
from ..debate.record import Verdict
from ..documents import Proposal, read_proposals
from ..documents.files import AnyPath
from ..documents.rows import normalise_header
from ..runs import Store
from ..runs.verdict_sheet import read_typed_verdict

# The surest first.
_VERDICT_COLUMNS = ("human verdict", "verdict", "decision", "label", "outcome", "quyết định", "kết luận", "คำตัดสิน")
_YES_OR_NO = {"APPROVED": ("accepted", "accept", "yes"), "REJECTED": ("declined", "denied", "no")}
_PLAIN_LABELS = {word: verdict for verdict, words in _YES_OR_NO.items() for word in words}


@dataclass(frozen=True)
class Case:
    """A proposal, and what people decided about it."""

    id: str
    """Its name in reports."""
    proposal: str
    """What the models read."""
    verdict: Verdict
    """The label. No model sees it."""
    background: str | None = None
    """Notes that the models may cite."""
    flaw_text: str | None = None
    """The words of the proposal that a reviewer should point at."""
    error: str | None = None
    """Why the proposal could not be read. Such a case counts as failed."""

    @property
    def inputs(self) -> dict[str, Any]:
        given = {"background": self.background, "unreadable": self.error}
        return {"proposal": self.proposal} | {name: value for name, value in given.items() if value}

    @property
    def reference(self) -> dict[str, Any]:
        return {"verdict": self.verdict} | ({"flaw_text": self.flaw_text} if self.flaw_text else {})

    @property
    def content(self) -> tuple[str, str]:
        """Cases that share it are one proposal."""
        return " ".join(self.proposal.split()) or self.id, " ".join((self.background or "").split())


def read_label(label: object, case_id: str) -> Verdict:
    """A verdict as people type it, as a report words it, or as a plain yes or no."""
    text = "" if label is None else str(label)
    try:
        return cast(Verdict, read_typed_verdict(_PLAIN_LABELS.get(normalise_header(text), text)))
    except InputError as error:
        problem = str(error) if text.strip() else "It has no verdict. Fill it in, or remove the case."
        raise InputError(f"Case {case_id}: {problem}") from None


def read_cases(
    path: AnyPath,
    *,
    verdict_column: str | None = None,
    include: Sequence[str] = (),
    background: str | None = None,
    column: str | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> list[Case]:
    """The cases in any table that `read_proposals` reads, with a verdict column and perhaps `flaw_text`.

    Models see the title, the proposal and the columns in `include`. The others often give the answer away.
    """
    options: dict[str, Any] = {"column": column, "id_column": id_column, "sheet": sheet, "encoding": encoding}
    proposals = read_proposals(path, other_columns=False, **options)
    if unlabelled := next((one for one in proposals if not one.fields), None):
        raise InputError(
            unlabelled.error or f"{unlabelled.source_id} is not a table. Give one with a proposal and a verdict column."
        )
    headers = list(dict.fromkeys(header for proposal in proposals for header in proposal.fields))
    labels = _verdict_column(path, headers, verdict_column)
    shown = [normalise_header(name) for name in include]
    if {labels, "flaw_text"} & {*shown, normalise_header(column or "")}:
        raise InputError("The models would see the answer. Leave the verdict and the flaw out of what they read.")
    if unknown := [name for name in shown if name not in headers]:
        raise InputError(f'{path} has no column "{unknown[0]}". Give --include one of: {", ".join(headers)}.')
    if shown:
        hidden = [header for header in headers if header not in shown and not _is_read(header, proposals)]
        proposals = read_proposals(path, exclude=[labels, *hidden], **options)
    if broken := next((one.error for one in proposals if one.error and not one.fields.get(labels)), None):
        raise InputError(broken)
    return [
        Case(
            id=one.source_id,
            proposal=one.text,
            verdict=read_label(one.fields.get(labels), one.source_id),
            background=background,
            flaw_text=one.fields.get("flaw_text") or None,
            error=one.error,
        )
        for one in proposals
    ]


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


def recorded_cases(home: str | os.PathLike[str] | None = None) -> list[Case]:
    """The proposals that a person decided with `counterpoint decide`, each once, with the last word on it.

    Motions have no verdict, and a revision's depends on the earlier review, so neither is a case.
    """
    with Store(home) as store:
        records = [store.get(entry.id) for entry in reversed(store.list()) if entry.human_verdict]
    cases = [
        Case(one["id"], one["subject"]["text"], one["human_decisions"][-1]["verdict"], one["subject"]["background"])
        for one in sorted(records, key=lambda record: record["human_decisions"][-1]["at"])
        if one["subject"]["job"] == "review" and not one["revision"]
    ]
    if not cases:
        raise InputError("No decision on a proposal has been recorded. Use `counterpoint decide`, or name a file.")
    return list({case.content: case for case in cases}.values())


def distinct(cases: Iterable[Case]) -> list[Case]:
    found: dict[tuple[str, str], Case] = {}
    for case in cases:
        if (first := found.setdefault(case.content, case)).verdict != case.verdict:
            raise InputError(f"Cases {first.id} and {case.id} are one proposal with two verdicts. Keep one of them.")
    return list(found.values())


def match_for(cases: Sequence[Case], asked: str | None) -> Match:
    """Labels that only say yes or no cannot tell an approval with conditions from one without."""
    if asked in ("verdict", "approval"):
        return asked
    if asked:
        raise InputError(f"Cannot match on {asked!r}. Use `verdict` or `approval`.")
    return "approval" if {case.verdict for case in cases} == set(_YES_OR_NO) else "verdict"


def case_from(case_id: str, inputs: Mapping[str, Any], reference: Mapping[str, Any]) -> Case:
    """A LangSmith example as a case."""
    proposal, background, flaw = inputs.get("proposal"), inputs.get("background"), reference.get("flaw_text")
    if not isinstance(proposal, str) or not all(isinstance(text or "", str) for text in (background, flaw)):
        raise InputError(f"Case {case_id}: give it text as the input `proposal`, and as any `background` or flaw.")
    return Case(case_id, proposal, read_label(reference.get("verdict"), case_id), background, flaw)
