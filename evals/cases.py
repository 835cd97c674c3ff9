"""Labelled proposals, from a table or from the decisions that people recorded."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from ..debate.calibration import Match
from ..debate.errors import InputError
from ..debate.record import Record, Verdict
from ..documents.files import AnyPath
from ..evidence.decided import read_decided, read_label
from ..runs import Store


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
    as_of: str | None = None
    """When it was decided, as ISO 8601. Its debate sees no past decision from after that."""

    @property
    def inputs(self) -> dict[str, Any]:
        given = {"background": self.background, "unreadable": self.error, "as_of": self.as_of}
        return {"proposal": self.proposal} | {name: value for name, value in given.items() if value}

    @property
    def reference(self) -> dict[str, Any]:
        return {"verdict": self.verdict} | ({"flaw_text": self.flaw_text} if self.flaw_text else {})

    @property
    def content(self) -> tuple[str, str]:
        """Cases that share it are one proposal."""
        return " ".join(self.proposal.split()) or self.id, " ".join((self.background or "").split())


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
        )
        for row in read_decided(path, verdict_column=verdict_column, include=include, **options)
    ]


def recorded_cases(home: str | os.PathLike[str] | None = None) -> list[Case]:
    """The proposals that a person decided with `counterpoint decide`, each once, with the last word on it.

    Motions have no verdict, and a revision's depends on the earlier review, so neither is a case. Nor is a decision
    that a later debate has sent back to its person.
    """
    with Store(home) as store:
        rows = (store.row(entry.id) for entry in reversed(store.list()) if entry.human_verdict)
        records = [store.get(latest) for latest in dict.fromkeys(row.id for row in rows if row and not row.pending)]
    cases = [
        Case(one.id, one.subject.text, cast(Verdict, last.verdict), one.subject.background, as_of=last.at)
        for one in sorted(map(Record.model_validate, records), key=lambda record: record.human_decisions[-1].at)
        if one.subject.job == "review" and not one.revision and (last := one.human_decisions[-1])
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
    return "approval" if {case.verdict for case in cases} == {"APPROVED", "REJECTED"} else "verdict"


def case_from(case_id: str, inputs: Mapping[str, Any], reference: Mapping[str, Any]) -> Case:
    """A LangSmith example as a case."""
    proposal, background, flaw = inputs.get("proposal"), inputs.get("background"), reference.get("flaw_text")
    if not isinstance(proposal, str) or not all(isinstance(text or "", str) for text in (background, flaw)):
        raise InputError(f"Case {case_id}: give it text as the input `proposal`, and as any `background` or flaw.")
    verdict, as_of = read_label(reference.get("verdict"), case_id), inputs.get("as_of")
    return Case(case_id, proposal, verdict, background, flaw, as_of=str(as_of) if as_of else None)
