"""Labelled proposals, from a table or from the decisions that people recorded."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from ..debate.calibration import Match
from ..debate.errors import InputError
from ..debate.jobs import JOBS
from ..debate.provenance import DocumentText, Provenance
from ..debate.record import Record, Verdict
from ..debate.subject import DebateInput, unread_in
from ..documents.files import AnyPath
from ..evidence.decided import read_decided, read_label
from ..runs import Store

_INPUTS = ("proposal", "background", "as_of", "notices", "provenance")


@dataclass(frozen=True)
class Case:
    """A proposal, and what people decided about it."""

    id: str
    """Its name in reports."""
    proposal: str
    """What the models read. A text from a file brings its reader's notices and its provenance."""
    verdict: Verdict
    """The label. No model sees it."""
    background: str | None = None
    """Notes that the models may cite."""
    flaw_text: str | None = None
    """The words of the proposal that a reviewer should point at."""
    error: str | None = None
    """Why the proposal could not be read. Such a case counts as failed."""
    as_of: str | None = None
    """When it was decided, as ISO 8601. It is judged as on that day, and sees no later decision."""
    file: str | None = None
    """The table that it is from, which is left out of the library."""

    @property
    def inputs(self) -> dict[str, Any]:
        """The graph's input, as plain JSON."""
        if self.error:
            return {"proposal": "", "unreadable": self.error}
        given = _checked(self.id, proposal=self.proposal, background=self.background, as_of=self.as_of)
        return given.model_dump(mode="json", exclude_defaults=True)

    @property
    def reference(self) -> dict[str, Any]:
        return {"verdict": self.verdict} | ({"flaw_text": self.flaw_text} if self.flaw_text else {})

    @property
    def content(self) -> str:
        """Cases that share it are one proposal."""
        return self.id if self.error else content_of(self.inputs)


def content_of(inputs: Mapping[str, Any]) -> str:
    """An example's words, whatever their spacing, and what could not be read beside them."""
    words = [str(inputs.get(name) or "").split() for name in ("proposal", "background")]
    return repr([words, Provenance.model_validate(inputs.get("provenance") or {}).unread_digests])


def _checked(case_id: str, **given: Any) -> DebateInput:
    try:
        return DebateInput(**given)
    except InputError as error:
        raise InputError(f"Case {case_id}: {error}") from None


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
    return [
        Case(
            id=row.proposal.source_id,
            proposal=row.proposal.text,
            verdict=row.verdict,
            background=background,
            flaw_text=row.proposal.fields.get("flaw_text") or None,
            error=row.proposal.error,
            as_of=row.date,
            file=str(Path(path).expanduser().resolve()),
        )
        for row in read_decided(path, verdict_column=verdict_column, include=include, **options)
    ]


def recorded_cases(home: str | os.PathLike[str] | None = None) -> list[Case]:
    """The proposals that a person decided with `counterpoint decide`, each once, with the last word on it.

    A motion has no verdict, a revision's depends on the earlier review, and a reopened one is in doubt: none is a case.
    """
    with Store(home) as store:
        rows = (store.row(entry.id) for entry in reversed(store.list()) if entry.human_verdict)
        standing = dict.fromkeys(row.id for row in rows if row and not row.is_reopened)  # one for each proposal
        records = [Record.model_validate(store.get(debate_id)) for debate_id in standing]
    if not (cases := [_recorded(one) for one in records if JOBS[one.subject.job].has_verdict and not one.revision]):
        raise InputError("No decision on a proposal has been recorded. Use `counterpoint decide`, or name a file.")
    return sorted(cases, key=lambda case: case.as_of or "")


def _recorded(record: Record) -> Case:
    subject, last = record.subject, record.human_decisions[-1]
    unread = unread_in(record, "proposal") + unread_in(record, "background")
    text = DocumentText(subject.text, unread, subject.provenance)
    return Case(record.id, text, cast(Verdict, last.verdict), subject.background, as_of=last.at)


def distinct(cases: Iterable[Case]) -> list[Case]:
    found: dict[str, Case] = {}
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
    return "approval" if {case.verdict for case in cases} == {"APPROVED", "REJECTED"} else "verdict"


def case_from(case_id: str, inputs: Mapping[str, Any], reference: Mapping[str, Any]) -> Case:
    """A LangSmith example as a case."""
    proposal, flaw = inputs.get("proposal"), reference.get("flaw_text")
    if not isinstance(proposal, str) or not isinstance(flaw or "", str):
        raise InputError(f"Case {case_id}: give it text as the input `proposal`, and as any `flaw_text`.")
    given = _checked(case_id, **case_inputs(inputs))
    text = DocumentText(proposal, given.notices, given.provenance)
    return Case(case_id, text, read_label(reference.get("verdict"), case_id), given.background, flaw, as_of=given.as_of)


def case_inputs(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs that a case may have. An example's others might give its label away."""
    return {name: inputs[name] for name in _INPUTS if inputs.get(name)}
