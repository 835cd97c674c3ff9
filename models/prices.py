"""What tokens cost: the operator's own prices, or those that ship with genai-prices. Nothing is fetched."""

import re
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice

from ..debate.usage import Price
from .config.load import Config, is_embedded

_FREE = Price(input=0, output=0)
_VERSION = r"(-latest|-\d{4}-?\d\d-?\d\d)?"


class _Tiered(Price, frozen=True):
    tiers: tuple[tuple[int, Price], ...]
    """A prompt of more tokens than this puts the whole call at that price."""

    def at(self, prompt: float) -> Price:
        return next((tier for start, tier in reversed(self.tiers) if prompt > start), self)


def price_of(config: Config, model: str) -> Price | None:
    if model in config.prices:
        return config.prices[model]
    if is_embedded(model):
        return _FREE
    provider, name = config.locate(model)
    own = provider.prices.get(name) or config.prices.get(name) or provider.prices.get("*")
    if own or provider.price_list == "none":
        return own
    return _listed_price(name, provider.price_list, datetime.now(UTC).date())


def own_model_price(config: Config, name: str) -> Price | None:
    """The price of a caller's own LangChain model, whose maker is known only from its name."""
    return price_of(config, name) or _listed_price(name, None, datetime.now(UTC).date())


@lru_cache(maxsize=256)
def listed_model(name: str, price_list: str | None) -> ModelInfo | None:
    """The model's entry in genai-prices, in one provider's list or else by its name alone."""
    name = name.lower().removeprefix("models/")
    try:
        _, model = get_snapshot().find_provider_model(name, None, price_list, None)
    except LookupError:
        return None
    # The list matches loosely, and would take deepseek-r1:8b on one's own server for DeepSeek's hosted model.
    return model if price_list or re.fullmatch(re.escape(model.id.lower()) + _VERSION, name) else None


@lru_cache(maxsize=256)
def _listed_price(name: str, price_list: str | None, day: date) -> Price | None:
    if not (model := listed_model(name, price_list)):
        return None
    # Where the price depends on the hour, the dearest counts, so that a limit on cost holds at any hour.
    hourly = (model.get_prices(datetime.combine(day, time(hour), UTC)) for hour in range(24))
    unlisted = _FREE if name.endswith(":free") else None
    return max(filter(None, map(_converted, hourly)), key=lambda price: price.output, default=unlisted)


def _converted(listed: ModelPrice) -> Price | None:
    units = {
        "input": "input_mtok",
        "output": "output_mtok",
        "cached": "cache_read_mtok",
        "cache_write": "cache_write_mtok",
    }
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
