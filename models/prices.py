"""What tokens cost: the operator's own prices, or those that ship with genai-prices. Nothing is fetched."""

from functools import lru_cache

import genai_prices

from ..debate.usage import Price
from .config import Config, is_embedded

_SAMPLE = 1000


def price_of(config: Config, model: str) -> Price | None:
    if model in config.prices:
        return config.prices[model]
    if is_embedded(model):
        return Price(input=0, output=0)
    provider, name = config.locate(model)
    own = provider.prices.get(name) or config.prices.get(name) or provider.prices.get("*")
    return own or (None if provider.price_list == "none" else _listed(name, provider.price_list))


@lru_cache(maxsize=256)
def _listed(name: str, price_list: str | None) -> Price | None:
    def rate(usage: genai_prices.Usage) -> float:
        return float(genai_prices.calc_price(usage, name, provider_id=price_list).total_price * 1_000_000 / _SAMPLE)

    try:
        return Price(
            input=rate(genai_prices.Usage(input_tokens=_SAMPLE)),
            output=rate(genai_prices.Usage(output_tokens=_SAMPLE)),
            cached=rate(genai_prices.Usage(input_tokens=_SAMPLE, cache_read_tokens=_SAMPLE)),
        )
    except LookupError:
        return None
