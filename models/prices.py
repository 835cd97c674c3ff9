"""What tokens cost: the operator's own prices, or those that ship with genai-prices. Nothing is fetched."""

import re
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelPrice

from ..config.load import Config, is_embedded
from ..debate.usage import Price

_FREE = Price(input=0, output=0)
_VERSION = r"(-latest|-\d{4}-?\d\d-?\d\d)?"


class _Tiered(Price, frozen=True):
    tiers: tuple[tuple[int, Price], ...]
    """A prompt of more tokens than this puts the whole call at that price."""


def price_of(config: Config, model: str) -> Price | None:
    if model in config.prices:
        return config.prices[model]
    if is_embedded(model):
        return _FREE
    provider, name = config.locate(model)
    own = provider.prices.get(name) or config.prices.get(name) or provider.prices.get("*")
    if own or provider.price_list == "none":
        return own
    return _listed(name.lower().removeprefix("models/"), provider.price_list, datetime.now(UTC).date())


def price_at(price: Price, prompt_tokens: int) -> Price:
    tiers = price.tiers if isinstance(price, _Tiered) else ()
    return next((tier for start, tier in reversed(tiers) if prompt_tokens > start), price)


@lru_cache(maxsize=256)
def _listed(name: str, price_list: str | None, day: date) -> Price | None:
    try:
        _, model = get_snapshot().find_provider_model(name, None, price_list, None)
    except LookupError:
        return None
    # The list matches loosely, and would take deepseek-r1:8b on one's own server for DeepSeek's hosted model.
    if not price_list and not re.fullmatch(re.escape(model.id.lower()) + _VERSION, name):
        return None
    # Where the price depends on the hour, the dearest counts, so that a limit on cost holds at any hour.
    hourly = (model.get_prices(datetime.combine(day, time(hour), UTC)) for hour in range(24))
    unlisted = _FREE if name.endswith(":free") else None
    return max(filter(None, map(_converted, hourly)), key=lambda price: price.output, default=unlisted)


def _converted(listed: ModelPrice) -> Price | None:
    units = {"input": "input_mtok", "output": "output_mtok", "cached": "cache_read_mtok"}
    rates: dict[str, Any] = {ours: rate for ours, unit in units.items() if (rate := vars(listed).get(unit)) is not None}
    if not {"input", "output"} <= rates.keys():
        return None

    def above(tokens: int) -> dict[str, float]:
        def value(rate: Any) -> float:
            reached = [tier.price for tier in getattr(rate, "tiers", []) if tier.start <= tokens]
            return float(reached[-1] if reached else getattr(rate, "base", rate))

        return {name: value(rate) for name, rate in rates.items()}

    starts: list[int] = sorted({tier.start for rate in rates.values() for tier in getattr(rate, "tiers", [])})
    tiers = tuple((start, Price(**above(start))) for start in starts)
    return _Tiered(**above(0), tiers=tiers) if tiers else Price(**above(0))
