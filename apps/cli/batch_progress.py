"""A batch's progress on stderr: a line for each result, and a bar on a terminal."""

import itertools
from collections import Counter
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ...debate.errors import HeldBack
from ...debate.record import APPROVALS, Record
from ...runs.batches import BatchResult, BatchTotals
from .output import ModelNotices, err, money, say


class BatchProgress:
    def __init__(self, count: int) -> None:
        self.verdicts, self.pending, self.totals = Counter[str](), 0, BatchTotals()
        self._count, self._places, self._notices = count, itertools.count(1), ModelNotices()
        columns = (BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("left  {task.description}"))
        self.bar = Progress(
            *columns, console=err, transient=True, speed_estimate_period=1800, disable=not err.is_terminal
        )
        self._task = self.bar.add_task("", total=count)

    def verdict_counts(self) -> str:
        return ", ".join(f"{count} {verdict}" for verdict, count in sorted(self.verdicts.items()))

    def on_event(self, event: dict[str, Any]) -> None:
        self._notices.on_event(event)
        if event["event"] == "approved":
            say(f"{event['source_id']}: approved alone, and waits for the check for clashes", "dim")
            self._show(1)
        elif "cost" in event:
            self._show(0)

    def on_result(self, result: BatchResult) -> None:
        place = f"[{next(self._places)}/{self._count}] {result.source_id}:"
        if result.record:
            record = Record.model_validate(result.record)
            self.verdicts[record.final_verdict] += 1
            self.pending += record.pending
            decided = [f"decided by {last.by or 'a person'}" for last in record.human_decisions[-1:]]
            remarks = ["needs a person"] if record.pending else decided
            remarks += ["from the store"] if record.from_store else []
            say(f"{place} {record.final_verdict}" + (f" ({', '.join(remarks)})" if remarks else ""))
            for clash in record.decision.clashes:
                say(f"  Clash: {clash.text}", "yellow")
        else:
            say(f"{place} {result.error}", "yellow" if isinstance(result.error, HeldBack) else "red")
        self._show(not (result.record and result.record["decision"]["verdict"] in APPROVALS))

    def _show(self, advance: int) -> None:
        self.bar.update(
            self._task, advance=advance, description=f"spent {money(self.totals.cost)}  {self.verdict_counts()}"
        )
