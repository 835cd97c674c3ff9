"""What searches found, as prompt sections, and the part of a task that offers a search."""

from collections.abc import Sequence

from ..debate.evidence import MAX_QUERIES, can_search, cited_evidence, found_by, searches_by
from ..debate.ledger import Point
from ..debate.record import Search
from ..debate.state import Debate, Speaker
from .fit import EVIDENCE_SHARE, MOSTLY, Room, line_size, take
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
    """What was cited under `points`, and as much as fits of the speaker's own searches, the newest first."""
    if not debate.searches:
        return ""
    free = EVIDENCE_SHARE * room.prompt
    cited = cited_section(debate, points, free / 2)
    free -= line_size(cited)
    asked = [_search_line(debate, search) for search in searches_by(debate, speaker)]
    asked = take(reversed(asked), line_size, (1 - MOSTLY) * free)[::-1]
    shown = cited_evidence(debate, points)
    found = [passage_line(debate, debate.passage(n)) for n in found_by(debate, speaker) if n not in shown]
    found = take(reversed(found), line_size, MOSTLY * free)[::-1]
    return cited + section("Your searches", asked) + section("What your searches found", found)


def _search_line(debate: Debate, search: Search) -> str:
    failure = " (a source could not be searched, so something may be missing)" if search.failed else ""
    found = cites(debate, search.passages) or ("" if search.failed else " nothing found")
    return f"{quoted(search.query)}:{found}{failure}"


def search_task(debate: Debate, speaker: Speaker, steps: int) -> str:
    """Tells a speaker who has this many steps left how to search, or that it cannot."""
    if not steps:
        return text(debate, "no_search") if can_search(debate) else ""
    return f"{text(debate, 'search', steps=steps, queries=MAX_QUERIES)} {text(debate, f'search_{speaker.role}')}"
