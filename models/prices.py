"""What tokens cost: the operator's own prices, or those that ship with genai-prices. Nothing is fetched."""

from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any

from genai_prices.types import ModelPrice

from ..debate.usage import Price
from .config.load import Config, is_embedded
from .traits import listed_model, traits_of

_FREE = Price(input=0, output=0)
_WRITE_RATES = {None: 1.25, "1h": 2, "12h": 2.5}
"""Writing a marked prefix, by its lifetime, as a multiple of the input price. Anthropic and OpenAI publish these."""


class _Tiered(Price, frozen=True):
    tiers: tuple[tuple[int, Price], ...]
    """A prompt of more tokens than this puts the whole call at that price."""

    def at(self, prompt: float) -> Price:
        return next((tier for start, tier in reversed(self.tiers) if prompt > start), self)


def price_of(config: Config, model: str) -> Price | None:
    """A named model's price: the most specific that the operator has set, or else the listed one."""
    if is_embedded(model):
        return config.prices.get(model, _FREE)
    provider, name = config.locate(model)
    traits = traits_of(provider, name)
    write_rate = _WRITE_RATES[traits.cache_lifetime] if traits.cache_marks in ("openai", "anthropic") else None
    own = config.prices.get(model) or provider.prices.get(name) or config.prices.get(name) or provider.prices.get("*")
    if own:
        return _writing_at(own, write_rate) if own.cache_write is None else own
    if provider.price_list == "none":
        return None
    listed = _listed_price(name, provider.price_list, datetime.now(UTC).date())
    # The list's price for writing is that of the default lifetime.
    if listed and (listed.cache_write is None or traits.cache_lifetime):
        return _writing_at(listed, write_rate)
    return listed


def _writing_at(price: Price, rate: float | None) -> Price:
    if rate is None:
        return price
    changes: dict[str, Any] = {"cache_write": rate * price.input}
    if isinstance(price, _Tiered):
        changes["tiers"] = tuple((start, _writing_at(tier, rate)) for start, tier in price.tiers)
    return price.model_copy(update=changes)


def own_model_price(config: Config, name: str) -> Price | None:
    """The price of a caller's own LangChain model, whose maker is known only from its name."""
    return price_of(config, name) or _listed_price(name, None, datetime.now(UTC).date())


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
