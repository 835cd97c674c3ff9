"""Generated business prose: proposals of any size, and words to fill replies with. It means nothing."""

import random
from collections.abc import Iterator

_WHO = (
    "the agency, our finance team, the regional manager, the warehouse, customer support, the legal department, "
    "a second supplier, the design studio, the sales force, our largest retailer, the data team, the board"
)
_DOES = (
    "will review, has not yet priced, expects to double, must approve, plans to replace, is responsible for, "
    "will measure, cannot guarantee, has already tested, wants to postpone, will pay for, depends heavily on"
)
_WHAT = (
    "the loyalty scheme, delivery to rural areas, the television spot, returns and refunds, the landing page, "
    "consent for tracking, seasonal stock, the launch discount, training for new staff, the payment provider, "
    "translations of the catalogue, the contract with influencers, cold storage, the weekly newsletter"
)
_WHEN = (
    "before the campaign starts, within {n} days, if orders fall by {n}%, once the pilot has ended, "
    "at a cost of ${n}K, unless competitors cut their prices, in {n} of our shops, as it did last summer, "
    "while the old system is still running, without hiring anybody, so that margins hold, after the audit"
)
_CHOICES = [part.split(", ") for part in (_WHO, _DOES, _WHAT, _WHEN)]


def sentence(rng: random.Random) -> str:
    text = " ".join(map(rng.choice, _CHOICES)).format(n=rng.randint(2, 95))
    return f"{text[0].upper()}{text[1:]}."


def words(rng: random.Random) -> Iterator[str]:
    while True:
        yield from sentence(rng).split()


def proposal(number: int, size: int) -> str:
    """About `size` bytes of headings, paragraphs and bullets. The same number gives the same text."""
    rng, text, section = random.Random(number), f"# Proposal {number}\n", 0
    while len(text) < size:
        section += 1
        lines = [f"\n## {section}. {rng.choice(_CHOICES[2]).capitalize()}\n"]
        lines += [" ".join(sentence(rng) for _ in range(3)) + "\n" for _ in range(2)]
        lines += [f"- {sentence(rng)}" for _ in range(3)]
        text += "\n".join(lines) + "\n"
    return text[: text.rindex(".", 0, size) + 1]
