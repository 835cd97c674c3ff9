"""A batch's results: one small row for each proposal, and the CSV file."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from ..debate.funding import Allocation, Place
from ..debate.record import Clash, ReasonCode, Record
from ..documents.rows import normalise_header
from .text import one_line
from .view import conditions_of

COLUMNS = (
    *("source_id", "title", "verdict", "confidence", "needs_human", "needs_human_reasons"),
    *("human_verdict", "human_note", "decided", "summary", "error", "warnings", "rounds", "stop_reason"),
    *("tokens", "seconds", "cost", "cached", "report", "debate_id"),
    # New columns go last, since a sheet's formulas may refer to the others by position.
    *("human_by", "final_verdict", "headline", "conditions", "decided_by", "decided_at", "decided_note"),
)

# Where the list separator is a semicolon, Excel starts a new cell after each one, whatever the quotes say.
_FORMULA = re.compile(r"""(^|;)(?="*[=+\-@＝＋－＠])""")


@dataclass(slots=True)
class Row:
    """One proposal of a batch: only what the index and the CSV show, with long texts shortened."""

    source_id: str
    title: str
    debate_id: str | None = None
    verdict: str | None = None
    """A motion's outcome, for a motion. None if the debate failed."""
    final_verdict: str | None = None
    confidence: int | None = None
    calibrated: bool = False
    needs_human: bool = False
    """It needs a person now. If one has `decided` already, a later debate contradicts them."""
    needs_human_reasons: tuple[ReasonCode, ...] = ()
    decided: str | None = None
    """The verdict that a person has already given."""
    summary: str = ""
    error: str | None = None
    warnings: tuple[str, ...] = ()
    rounds: int | None = None
    stop_reason: str | None = None
    tokens: int | None = None
    seconds: float | None = None
    cost: float | None = None
    """US dollars. None when the price is unknown."""
    cached: bool = False
    report: str | None = None
    """The path of its HTML file, from the folder of the index."""
    language: str | None = None
    headline: str = ""
    conditions: str = ""
    """Whole, and numbered if there are several."""
    decided_by: str | None = None
    decided_at: str | None = None
    decided_note: str | None = None
    columns: Mapping[str, str] | None = None
    """The source's own columns, such as an amount and an owner, by their headers."""
    not_started: bool = False
    """The batch's cap or its end came first. `error` says which."""
    clashes: Sequence[Clash] = ()

    @classmethod
    def of(
        cls,
        source_id: str,
        record: Record,
        report: str | PurePath,
        cached: bool,
        columns: Mapping[str, str] | None = None,
    ) -> Self:
        decision, person = record.decision, record.human_decisions[-1] if record.human_decisions else None
        conditions = conditions_of(record)
        return cls(
            source_id=source_id,
            title=one_line(record.subject.title, 120),
            debate_id=record.id,
            verdict=record.answer,
            final_verdict=record.final_verdict,
            confidence=decision.confidence,
            calibrated=decision.calibrated,
            needs_human=record.pending,
            needs_human_reasons=tuple(reason.code for reason in decision.needs_human_reasons if record.pending),
            decided=person and person.verdict,
            summary=one_line(decision.summary, 320),
            warnings=tuple(sys.intern(one_line(warning, 320)) for warning in record.warnings),
            rounds=record.rounds,
            stop_reason=record.stop_reason,
            tokens=record.usage.tokens,
            seconds=record.usage.seconds,
            cost=record.usage.cost,
            cached=cached,
            report=PurePath(report).as_posix(),
            language=record.subject.language,
            headline=one_line(decision.headline, 320),
            conditions=" ".join(f"({n}) {one}" if conditions[1:] else one for n, one in enumerate(conditions, 1)),
            decided_by=person and person.by,
            decided_at=person and person.at,
            decided_note=person and person.note,
            columns=columns,
            clashes=decision.clashes,
        )

    @classmethod
    def failed(
        cls,
        source_id: str,
        title: str,
        error: str | Exception,
        columns: Mapping[str, str] | None = None,
        not_started: bool = False,
    ) -> Self:
        said = one_line(str(error), 1000) or repr(error)
        return cls(
            source_id=source_id, title=one_line(title, 120), error=said, columns=columns, not_started=not_started
        )


def places_of(rows: Sequence[Row], allocation: Allocation) -> list[tuple[Row, Place]]:
    """Each place with its row, best first. Of rows with the same words, it is the one with the first id."""
    by_debate = {row.debate_id: row for row in sorted(rows, key=lambda row: row.source_id, reverse=True)}
    return [(by_debate[place.id], place) for place in allocation.places]


def results_csv(rows: Iterable[Row], allocation: Allocation | None = None) -> bytes:
    """UTF-8 with a byte order mark, which Excel needs for Thai and Vietnamese. No cell can become a formula."""
    rows, file = list(rows), io.StringIO(newline="")
    places = {row.source_id: place for row, place in places_of(rows, allocation)} if allocation else {}
    ours = (*COLUMNS, "rank", "funded", "rank_reason") if allocation else COLUMNS
    own_columns = list(dict.fromkeys(name for row in rows for name in row.columns or ()))
    # A source's "Cost" or "Verdict" must not be taken for ours, by a person or by `decide --from`.
    headers = (f"{name} (source)" if normalise_header(name) in ours else name for name in own_columns)
    writer = csv.writer(file)
    writer.writerow([*ours, *map(_cell, headers)])
    for row in rows:
        cells = {column: getattr(row, column, None) for column in ours}
        cells["needs_human_reasons"] = " ".join(row.needs_human_reasons)
        if allocation:
            place = places.get(row.source_id)
            cells |= {"rank": place and place.rank, "rank_reason": place and place.reason}
            cells["funded"] = bool(place and not place.waits)
        if row.error is not None:
            cells |= {"needs_human": None, "warnings": None}
        else:
            cells["cost"] = "unknown" if row.cost is None else f"{row.cost:.6f}"
            # With three decimals, a spreadsheet set to Vietnamese would read 1.234 as a thousand and more.
            cells["seconds"] = round(row.seconds or 0, 1)
            cells["warnings"] = len(row.warnings)
        writer.writerow(map(_cell, [*cells.values(), *map((row.columns or {}).get, own_columns)]))
    return file.getvalue().encode("utf-8-sig")


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else _FORMULA.sub(r"\1'", one_line(str(value)))
