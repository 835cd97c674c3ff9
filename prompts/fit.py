"""Fitting a prompt into a model's window: its room, and how that is shared out when not everything fits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..debate.state import Speaker
from ..debate.tokens import estimate_tokens, prompt_room, reply_room
from ..debate.usage import Call

T = TypeVar("T")

HEADINGS_ROOM = 60
"""For the titles of the sections that are added after sizing."""
SMALLEST_PART = 300
OUTLINE_SHARE = 1 / 12
TITLES_SHARE = 0.1
"""Of the smallest window, for the library's titles."""
WHOLE_LIBRARY_SHARE = 0.6
"""The most that a library given whole may take of the smallest window, with the text."""
PRECEDENTS_SHARE = 0.25
EVIDENCE_SHARE = 0.35
TEXT_SHARE = 0.4
"""What the proposal keeps in a later turn, however long the debate has grown."""
HISTORY_SHARE = 0.7
"""Of what is left for the debate, to whole turns. The rest restates the points that can be moved on."""
THREAD_SHARE = 0.25
"""The most that one point and its moves may take of a judge's prompt."""
STRENGTHS_SHARE = 0.12
"""For the points that a judge sees and does not rule on."""
LARGER_SHARE = 0.8
"""For a section that must leave a little for the one after it."""


@dataclass(frozen=True)
class Room:
    """What a request has to work with, in estimated tokens."""

    prompt: int
    reply: int
    nearby: Mapping[str, Sequence[int]] = field(default_factory=dict[str, Sequence[int]])
    """For a text too long to show: the numbers of the passages nearest to each claim and criterion."""


def room_of(speaker: Speaker, calls: Sequence[Call]) -> Room:
    """The speaker's room, as far as these calls have shown it."""
    return Room(prompt_room(speaker, calls), reply_room(speaker, calls))


def line_size(line: str) -> int:
    return estimate_tokens(line) + 1


def take(items: Iterable[T], size: Callable[[T], int], room: float) -> list[T]:
    """The leading items that fit."""
    taken: list[T] = []
    for item in items:
        room -= size(item)
        if room < 0:
            break
        taken.append(item)
    return taken


def pack(items: Iterable[T], size: Callable[[T], int], room: float, most: float = float("inf")) -> list[list[T]]:
    """All the items, in order, in groups that fit. One that fits nowhere gets a group to itself."""
    groups: list[list[T]] = [[]]
    used = 0
    for item in items:
        needed = size(item)
        if groups[-1] and (used + needed > room or len(groups[-1]) >= most):
            groups.append([])
            used = 0
        groups[-1].append(item)
        used += needed
    return groups
