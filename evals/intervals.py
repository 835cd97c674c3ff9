"""Shares and their differences, with 95% intervals that stay honest on few cases."""

import math
from collections.abc import Iterable
from statistics import NormalDist

from pydantic import BaseModel

_Z = NormalDist().inv_cdf(0.975)


class Share(BaseModel):
    count: int
    total: int
    value: float
    low: float
    high: float


class Difference(BaseModel):
    """The debate's share minus a baseline's, over the cases that measure both."""

    total: int
    only_debate: int
    only_baseline: int
    value: float
    low: float
    high: float


def share(scores: Iterable[bool | None]) -> Share | None:
    """With Wilson's interval. None if no case measures it."""
    measured = [score for score in scores if score is not None]
    if not (total := len(measured)):
        return None
    count = sum(measured)
    middle = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    low, high = round(max(0, middle - half), 4), round(min(1, middle + half), 4)
    return Share(count=count, total=total, value=round(count / total, 4), low=low, high=high)


def difference(pairs: Iterable[tuple[bool | None, bool | None]]) -> Difference | None:
    """With Bonett and Price's interval for paired shares, which is not empty even if no pair differs."""
    measured = [pair for pair in pairs if None not in pair]
    if not (total := len(measured)):
        return None
    ours, theirs = measured.count((True, False)), measured.count((False, True))
    middle, discordant = (ours - theirs) / (total + 2), (ours + theirs + 2) / (total + 2)
    half = _Z * math.sqrt((discordant - middle**2) / (total + 2))
    return Difference(
        total=total,
        only_debate=ours,
        only_baseline=theirs,
        value=round((ours - theirs) / total, 4),
        low=round(max(-1, middle - half), 4),
        high=round(min(1, middle + half), 4),
    )
