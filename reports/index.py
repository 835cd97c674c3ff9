"""The day's triage: a batch's proposals on one page, made in pieces because it grows with the batch."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args
from urllib.parse import quote

from ..debate.funding import Allocation
from ..debate.record import Outcome, Verdict
from .rendering import render, render_pieces
from .results import Row, places_of
from .text import one_line

_GRAVEST_FIRST = ["FAILED", "NOT_STARTED", *reversed(get_args(Outcome)), *reversed(get_args(Verdict))]


def index_pieces(
    rows: Iterable[Row], notices: Sequence[str] = (), allocation: Allocation | None = None
) -> Iterator[str]:
    """Those waiting for a person come first, then failures, then the gravest. Headings follow most rows' language."""
    rows = sorted(rows, key=lambda row: (not row.needs_human, _rank(row), row.confidence or 0))
    decided = [row for row in rows if row.error is None]
    languages = Counter(row.language for row in decided).most_common(1)
    costs = [row.cost for row in decided if not row.cached]
    counts = Counter(map(_answer, rows))
    script = render("index.js", None).encode()
    return render_pieces(
        "index.html",
        languages[0][0] if languages else None,
        rows=rows,
        notices=notices,
        allocation=allocation,
        places=places_of(rows, allocation) if allocation else [],
        link={row.debate_id: f"./{quote(row.report)}" for row in rows if row.report}.get,
        counts={answer: counts[answer] for answer in reversed(_GRAVEST_FIRST) if counts[answer]},
        waiting=sum(row.needs_human for row in rows),
        fresh=len(costs),
        cached=len(decided) - len(costs),
        spent=None if None in costs else sum(filter(None, costs)),
        script_hash=base64.b64encode(hashlib.sha256(script).digest()).decode(),
        answer_of=_answer,
        rank=_rank,
        quote=quote,
        one_line=one_line,
    )


def _answer(row: Row) -> str:
    return row.final_verdict or ("NOT_STARTED" if row.not_started else "FAILED")


def _rank(row: Row) -> int:
    return _GRAVEST_FIRST.index(_answer(row))
