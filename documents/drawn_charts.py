"""Charts that are drawn as shapes. Their labels are read, but what they show is not, so they ask for a person."""

from collections.abc import Iterable
from typing import NamedTuple

from .omissions import Omissions, Shown

MIN_MARKS = 3
"""The bars, or the slanted lines, that make a chart."""


class Bar(NamedTuple):
    """A filled shape with no text in it, in points."""

    left: float
    bottom: float
    width: float
    height: float


def are_bars(shapes: Iterable[Bar]) -> bool:
    """Whether some shapes of one thickness start from one line, and differ in length."""
    lengths: dict[tuple[str, int, int], set[int]] = {}
    for left, bottom, width, height in (map(round, shape) for shape in shapes):
        lengths.setdefault(("upright", bottom, width), set()).add(height)
        lengths.setdefault(("level", left, height), set()).add(width)
    return any(len(found) >= MIN_MARKS for found in lengths.values())


def note_chart(omissions: Omissions, place: str = "", shown: Shown = lambda: None) -> str | None:
    return omissions.for_a_model(
        "has charts or diagrams drawn as shapes, of which only the labels were read", place, shown
    )
