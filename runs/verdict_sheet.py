"""People's verdicts, as they type them and as read back from a batch's results.csv."""

import os
from dataclasses import dataclass
from functools import cache

from ..debate.errors import InputError
from ..debate.human import read_verdict
from ..debate.record import Job, Outcome, Verdict
from ..documents.rows import normalise_header
from ..documents.tables import read_table
from ..reports.words import Words
from .protocols import DebateStore


@dataclass(frozen=True)
class SheetDecision:
    debate_id: str
    verdict: str
    note: str | None


@cache
def _report_wordings() -> dict[str, str]:
    answers = (Words(language)["answer"] for language in ("vi", "th"))
    return {normalise_header(words): code for table in answers for code, words in table.items()}


def read_typed_verdict(text: str, job: Job = "review") -> Verdict | Outcome:
    """A code as people type it, or a verdict as a Vietnamese or Thai report words it."""
    return read_verdict(_report_wordings().get(normalise_header(text), text), job)


def new_decisions(store: DebateStore, path: str | os.PathLike[str]) -> list[SheetDecision]:
    """The verdicts that are not yet recorded. One bad row refuses the whole file, so it is never half imported."""
    decisions: dict[str, SheetDecision] = {}
    problems: list[str] = []
    for row in read_table(path, ["debate_id", "human_verdict"]):
        debate_id, typed, note = (
            row.cells.get(key, "").strip() for key in ("debate_id", "human_verdict", "human_note")
        )
        try:
            if problem := row.error(["debate_id", "human_verdict"]):
                raise InputError(problem)
            if not typed:
                continue
            if not debate_id:
                raise InputError("it has no debate_id, so it was never decided. Clear its verdict, or debate it first.")
            record = store.get(debate_id)
            decision = SheetDecision(record["id"], read_typed_verdict(typed, record["subject"]["job"]), note or None)
            if decisions.get(decision.debate_id, decision).verdict != decision.verdict:
                raise InputError(f"another row gives debate {debate_id} a different verdict. Make them agree.")
            recorded = [(one["verdict"], one["note"]) for one in record["human_decisions"]]
            if (decision.verdict, decision.note) not in recorded:
                decisions[decision.debate_id] = decision
        except InputError as error:
            problems.append(f"{row.place}: {error}")
    if problems:
        raise InputError("\n".join([f"Nothing was recorded from {path}.", *problems[:20]]))
    return list(decisions.values())
