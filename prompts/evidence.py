"""What searches found, as prompt sections, and the part of a task that offers a search."""

from collections.abc import Sequence
from itertools import zip_longest

from ..debate.evidence import MAX_QUERIES, can_search, cited_evidence, found_by, searches_by
from ..debate.ledger import Point
from ..debate.record import Search
from ..debate.state import Debate, Speaker
from .fit import EVIDENCE_SHARE, LARGER_SHARE, Room, line_size, take
from .lines import cites, passage_line, quoted, section
from .texts import text


def with_neighbours(debate: Debate, number: int) -> str:
    """A cited passage, and the text on each side of it, which may hold its exception."""
    passage = debate.passage(number)
    around = {"before": passage.before, "after": passage.after}
    lines = [f"  just {side} it: {quoted(words)}" for side, words in around.items() if words]
    return "\n".join([passage_line(debate, passage), *lines])


def cited_section(debate: Debate, points: Sequence[Point], free: float) -> str:
    """The evidence under these points. If it is more than fits, the neighbours give way, and never a passage."""
    numbers = cited_evidence(debate, points)
    lines = [with_neighbours(debate, number) for number in numbers]
    if sum(map(line_size, lines)) > free:
        lines = [passage_line(debate, debate.passage(number)) for number in numbers]
    return section("Evidence cited from the library", lines)


def speakers_evidence(debate: Debate, speaker: Speaker, points: Sequence[Point], room: Room) -> str:
    """What was cited under `points`, and as much as fits of the speaker's own searches."""
    if not debate.searches:
        return ""
    free = EVIDENCE_SHARE * room.prompt
    cited = cited_section(debate, points, free / 2)
    free -= line_size(cited)
    asked = [_search_line(debate, search) for search in searches_by(debate, speaker)]
    asked = take(reversed(asked), line_size, (1 - LARGER_SHARE) * free)[::-1]
    shown = cited_evidence(debate, points)
    lines = {n: passage_line(debate, debate.passage(n)) for n in found_by(debate, speaker) if n not in shown}
    ranked = (number for number in _best_first(searches_by(debate, speaker)) if number in lines)
    kept = set(take(ranked, lambda number: line_size(lines[number]), LARGER_SHARE * free))
    found = [line for number, line in lines.items() if number in kept]
    return cited + section("Your searches", asked) + section("What your searches found", found)


def _best_first(searches: Sequence[Search]) -> list[int]:
    """Each search's best passage, then each one's second best, and so on. Newer searches go first."""
    by_rank = zip_longest(*(search.passages for search in reversed(searches)))
    return list(dict.fromkeys(number for same_rank in by_rank for number in same_rank if number))


def _search_line(debate: Debate, search: Search) -> str:
    failure = " (a source could not be searched, so something may be missing)" if search.failed else ""
    found = cites(debate, search.passages) or ("" if search.failed else " nothing found")
    return f"{quoted(search.query)}:{found}{failure}"


def search_task(debate: Debate, speaker: Speaker, steps: int) -> str:
    """Tells a speaker who has this many steps left how to search, or that it cannot."""
    if not steps:
        return text(debate, "no_search") if can_search(debate) else ""
    return f"{text(debate, 'search', steps=steps, queries=MAX_QUERIES)} {text(debate, f'search_{speaker.role}')}"
