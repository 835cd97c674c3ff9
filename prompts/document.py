"""The proposal in a prompt: whole, in parts, or as the excerpt that bears on some points."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import TypeVar

from ..debate.ledger import Point
from ..debate.passages import Passage, headings
from ..debate.state import Debate
from ..debate.tokens import estimate_tokens
from .lines import claim_line, passage_line, quoted, section

T = TypeVar("T")

Nearby = Mapping[str, Sequence[int]]
"""For the text of a claim or a criterion, the numbers of the passages nearest to it."""

_TITLES = {"proposal": "Proposal", "motion": "Motion", "background": "Background", "reply": "The author's reply"}
HEADINGS_ROOM = 60


def size_of(passage: Passage) -> int:
    return estimate_tokens(passage_line(passage)) + 1


def take(items: Iterable[T], size: Callable[[T], int], room: float) -> list[T]:
    """The leading items that fit."""
    taken: list[T] = []
    for item in items:
        if (room := room - size(item)) < 0:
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


def show(passages: Sequence[Passage], note: str = "") -> str:
    by_source = groupby(passages, lambda passage: passage.source)
    return "".join(section(_TITLES[source] + note, map(passage_line, group)) for source, group in by_source)


def shared_context(debate: Debate, with_carried: bool = True) -> str:
    """What every role sees after the text."""
    criteria = (f"{number}. {quoted(criterion)}" for number, criterion in enumerate(debate.settings.criteria, 1))
    carried = (claim_line(point) for point in debate.points if point.carried_from and with_carried)
    return section("The team's criteria", criteria) + section(
        "Objections from the review of an earlier version", carried
    )


def outline(debate: Debate, room: float) -> list[Passage]:
    """The first passage and the headings, thinned evenly until they fit."""
    found = list({p.number: p for p in debate.passages[:1] + headings(debate.passages)}.values())
    stride = int(sum(map(size_of, found)) / max(room, 1)) + 1
    return take(found[::stride], size_of, room)


def cited_by(point: Point) -> list[int]:
    return [quote.passage for quote in point.quotes] + [number for move in point.moves for number in move.passages]


def excerpt(debate: Debate, points: Sequence[Point], nearby: Nearby, room: float) -> str:
    """Cited passages first, then those nearest to each point, then the outline."""
    near = [nearby.get(text, ()) for text in (*debate.settings.criteria, *(point.claim for point in points))]
    wanted = [quote.passage for point in points for quote in point.quotes]
    wanted += [number for point in points for number in cited_by(point)]
    wanted += [numbers[rank] for rank in range(max(map(len, near), default=0)) for numbers in near if numbers[rank:]]
    room -= HEADINGS_ROOM
    chosen = take((debate.passages[number - 1] for number in dict.fromkeys(wanted)), size_of, 0.85 * room)
    chosen += outline(debate, room - sum(map(size_of, chosen)))
    passages = [debate.passages[number - 1] for number in sorted({passage.number for passage in chosen})]
    return show(passages, " (excerpt: its outline and the passages that bear on the points)")
