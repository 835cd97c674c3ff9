"""Estimates for many proposals at once."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..models.forecast import Estimate
from ..models.loop import all_of
from .protocols import Runner


async def estimate_all(runner: Runner, inputs: Sequence[Mapping[str, Any]]) -> Estimate:
    """The sum of the inputs' estimates."""
    each = await all_of(map(runner.estimate, inputs), runner.concurrency)

    def total(ranges: Sequence[Any]) -> Any:
        return (sum(low for low, _ in ranges), sum(high for _, high in ranges)) if all(ranges) else None

    likely = [one.likely_cost for one in each if one.likely_cost is not None]
    return Estimate(
        calls=total([one.calls for one in each]),
        tokens=total([one.tokens for one in each]),
        cost=total([one.cost for one in each]),
        likely_cost=sum(likely) if len(likely) == len(each) else None,
    )
