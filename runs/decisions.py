"""People's verdicts, read back from a batch's results.csv."""

import os
from dataclasses import dataclass

from ..debate.errors import InputError
from ..debate.human import read_verdict
from ..documents.tables import read_table
from .store import Store


@dataclass(frozen=True)
class SheetDecision:
    debate_id: str
    verdict: str
    note: str | None


def new_decisions(store: Store, path: str | os.PathLike[str]) -> list[SheetDecision]:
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
            record = store.get(debate_id)
            decision = SheetDecision(record["id"], read_verdict(typed, record["subject"]["job"]), note or None)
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
