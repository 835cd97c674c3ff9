"""Which debates a batch may start under its cap. Each of their calls then reserves against the cap itself."""

import asyncio
from collections.abc import Mapping
from typing import Any

from ..debate.budget import BatchCap, HeldBack
from ..debate.errors import InputError
from ..debate.state import Json
from .protocols import OnEvent, Origin, Runner

_MARGIN = 1.25
"""A debate may cost this many times as much as the dearest so far, and still finish beside the others."""


class CappedRunner:
    """Starts a debate when the cap is likely to pay for its decision, so that little is spent on unfinished ones."""

    def __init__(self, runner: Runner, dollars: float) -> None:
        self._runner, self._cap = runner, BatchCap(dollars)
        self._spent, self._has_run_out = 0.0, False
        self._to_come: dict[object, float] = {}
        """What each debate under way may still spend."""
        self._ratios: list[float] = []
        """What each finished debate cost, as a multiple of its estimate."""
        self._ended = asyncio.Event()

    async def run(self, given: Mapping[str, Any], on_event: OnEvent, origin: Origin) -> Json:
        most, ticket = await self._runner.most_cost(given, origin), object()
        if most is None:
            raise InputError("The cost cap cannot be kept: a model's price is unknown. Add it to counterpoint.toml.")
        # A server's calls cannot reserve against a cap that is kept here, so its debates count at their worst.
        estimate = await self._runner.estimate(given) if most and self._runner.calls_models_here else None
        least, likely = (estimate.cost[0], estimate.likely_cost) if estimate and estimate.cost else (most, None)
        self._to_come[ticket] = await self._admit(least, likely, most) if most else 0

        def count(event: dict[str, Any]) -> None:
            cost = event.get("cost") or 0
            self._spent += cost
            if ticket in self._to_come:
                self._to_come[ticket] = max(self._to_come[ticket] - cost, 0)
            on_event(event)

        try:
            with self._cap.applied():
                record = await self._runner.run(given, count, origin)
            if likely and not record["from_store"]:
                self._ratios.append(record["usage"]["cost"] / likely)
            return record
        except HeldBack:
            self._has_run_out = True
            raise
        finally:
            del self._to_come[ticket]
            self._ended.set()

    async def _admit(self, least: float, likely: float | None, most: float) -> float:
        """Waits until the debate may start, and returns what to set aside for it."""
        while True:
            needed, enough = least, most
            if likely and self._ratios:
                needed, enough = min(self._ratios) * likely, min(_MARGIN * max(self._ratios) * likely, most)
            left = min(self._cap.left.cost, self._cap.dollars - self._spent)
            if self._has_run_out or left < needed:
                raise HeldBack(
                    f"Not started: too little was left of the batch's cap of ${self._cap.dollars:g}. "
                    "Run the batch again to go on."
                )
            if not self._to_come or left - sum(self._to_come.values()) >= enough:
                return enough
            self._ended.clear()
            await self._ended.wait()
