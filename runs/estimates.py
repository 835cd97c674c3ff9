"""Estimates for many proposals at once."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..debate.language import detect_language
from ..debate.tokens import estimate_tokens
from ..models.forecast import Estimate
from .protocols import Runner

_SIZE_STEP = 1.05
"""Texts whose sizes are within this ratio share one estimate."""
_LANGUAGE_SAMPLE = 500


async def estimate_all(runner: Runner, inputs: Sequence[Mapping[str, Any]]) -> Estimate:
    """The sum of the inputs' estimates. Texts alike in language, size and pictures are taken for their longest."""
    alike: dict[object, list[tuple[int, Mapping[str, Any]]]] = {}
    for given in inputs:
        text = given.get("proposal") or given.get("motion") or ""
        size = estimate_tokens(text)
        kind = detect_language(text[:_LANGUAGE_SAMPLE]), round(math.log(size + 1, _SIZE_STEP))
        kind += (sum(len(notice.pictures) for notice in getattr(text, "notices", ())),)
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
    )
