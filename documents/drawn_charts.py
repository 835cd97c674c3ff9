"""Charts that are drawn as shapes. Their labels are read, but what they show is not, so they ask for a person."""

from collections.abc import Iterable

from .omissions import Omissions, Shown

MIN_MARKS = 3
"""The bars, or the slanted lines, that make a chart."""


def are_bars(boxes: Iterable[tuple[float, float, float, float]]) -> bool:
    """Whether some filled, empty boxes of one thickness start from one line, and differ in length. All in points."""
    lengths: dict[tuple[str, int, int], set[int]] = {}
    for left, bottom, right, top in boxes:
        width, height = round(right - left), round(top - bottom)
        lengths.setdefault(("upright", round(bottom), width), set()).add(height)
        lengths.setdefault(("level", round(left), height), set()).add(width)
    return any(len(found) >= MIN_MARKS for found in lengths.values())


def note_chart(omissions: Omissions, place: str = "", shown: Shown = lambda: None) -> str | None:
    return omissions.for_a_model(
        "has charts or diagrams drawn as shapes, of which only the labels were read", place, shown
    )
