"""Estimates for many proposals at once, and what the store's past debates say of their likely cost."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..debate.errors import InputError
from ..debate.language import detect_language
from ..debate.subject import DebateInput
from ..debate.tokens import estimate_tokens
from ..nodes import intake
from ..nodes.run import Run
from ..prompts.forecast import Estimate
from .protocols import Runner
from .store import Store

_RECORDS_LOOKED_AT, _PAST_DEBATES_USED = 200, 20
_SIZE_STEP = 1.05
"""Texts whose sizes are within this ratio share one estimate."""
_LANGUAGE_SAMPLE = 500


class History(NamedTuple):
    """How the newest stored debates of one setup compare with their estimates."""

    debates: int
    ratio: float

    def applied_to(self, estimate: Estimate) -> Estimate:
        if not (self.debates and estimate.cost and estimate.likely_cost):
            return estimate
        likely = round(min(self.ratio * estimate.likely_cost, estimate.cost[1]), 5)
        cost = (min(estimate.cost[0], likely), estimate.cost[1])  # a warm cache can undercut the least
        return estimate.model_copy(update={"cost": cost, "likely_cost": likely, "past_debates": self.debates})


def history_of(store: Store, run: Run, setup: str) -> History:
    query = """
        SELECT json_extract(record, '$.subject.job'), json_extract(record, '$.subject.text'),
               json_extract(record, '$.subject.background'), json_extract(record, '$.usage.cost') AS cost
        FROM (SELECT record FROM debates WHERE verdict NOT NULL ORDER BY rowid DESC LIMIT ?)
        WHERE json_valid(record) AND json_extract(record, '$.setup') = ? AND cost > 0 LIMIT ?
    """
    with store.database.reading() as connection:
        rows = connection.execute(query, (_RECORDS_LOOKED_AT, setup, _PAST_DEBATES_USED)).fetchall()
    paid, expected = list[float](), 0.0
    for job, text, background, cost in rows:
        with suppress(InputError):  # today's limits may refuse an old text
            given = DebateInput(**{"motion" if job == "motion" else "proposal": text}, background=background)
            expected += intake.estimate(given, run).likely_cost or 0
            paid.append(cost)
    return History(len(paid), sum(paid) / expected) if expected else History(0, 1)


async def estimate_all(runner: Runner, inputs: Sequence[Mapping[str, Any]]) -> Estimate:
    """The sum of the inputs' estimates. Texts of one language and size are all taken for the longest of them."""
    alike: dict[object, list[tuple[int, Mapping[str, Any]]]] = {}
    for given in inputs:
        text = given.get("proposal") or given.get("motion") or ""
        size = estimate_tokens(text)
        kind = detect_language(text[:_LANGUAGE_SAMPLE]), round(math.log(size + 1, _SIZE_STEP))
        alike.setdefault(kind, []).append((size, given))
    each: list[Estimate] = []
    for group in alike.values():
        each += [await runner.estimate(max(group, key=lambda one: one[0])[1])] * len(group)

    def total(ranges: Sequence[Any]) -> Any:
        return (sum(low for low, _ in ranges), sum(high for _, high in ranges)) if all(ranges) else None

    likely = [one.likely_cost for one in each if one.likely_cost is not None]
    return Estimate(
        calls=total([one.calls for one in each]),
        tokens=total([one.tokens for one in each]),
        cost=total([one.cost for one in each]),
        likely_cost=sum(likely) if len(likely) == len(each) else None,
        past_debates=max((one.past_debates for one in each), default=0),
    )
