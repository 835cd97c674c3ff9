"""The evidence as prompt sections: a whole library, or the pool of what was looked up, and how to look further."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest

from ..debate.evidence import MAX_LOOKUPS, cited_evidence, found_in, has_tools
from ..debate.ledger import Point
from ..debate.passages import Passage
from ..debate.record import Search
from ..debate.state import Debate, Speaker
from .fit import EVIDENCE_SHARE, LARGER_SHARE, Room, line_size, take
from .lines import cites, passage_line, quoted, section
from .texts import text

_LONGEST_INPUT_SHOWN = 400


def evidence_lines(debate: Debate, passages: Iterable[Passage]) -> Iterator[str]:
    """Passages under a line that says where they stand, which is not repeated for their neighbours."""
    for place, own in groupby(passages, _place):
        yield f"In {quoted(place)}:"
        yield from (passage_line(debate, passage) for passage in own)


def _place(passage: Passage) -> str:
    if passage.query:
        return f"the result of {passage.query}"
    return ", ".join(filter(None, [passage.file, passage.heading, f"page {passage.page}" if passage.page else None]))


def library_section(debate: Debate) -> str:
    """All of a small library, or the titles of what can be searched."""
    whole = evidence_lines(debate, map(debate.passage, debate.whole_library))
    note = text(debate, "library")
    titles = section("What can be searched", map(quoted, debate.library_titles), "" if debate.whole_library else note)
    return section("The library", whole, note) + titles


def tools_section(debate: Debate) -> str:
    return section("Tools", (f"{name}: {quoted(how)}" for name, how in debate.tools.items() if has_tools(debate)))


def pool(debate: Debate, points: Sequence[Point], room: Room) -> tuple[str, str]:
    """What the first step of lookups found, which every later call shares, and then what was found since.

    If that is more than fits, what is cited under `points` comes first, and then each lookup's best passages.
    """
    first = [one for one in debate.searches if (one.step, one.number) == (debate.searches[0].step, 1)]
    later, early = [one for one in debate.searches if one not in first], found_in(first)
    parts = _found(debate, first, early), _found(debate, later, [n for n in found_in(later) if n not in early])
    free = EVIDENCE_SHARE * room.prompt
    if sum(map(line_size, parts)) <= free:
        return parts
    asked = take(reversed(debate.searches), lambda one: line_size(_lookup_line(debate, one)), (1 - LARGER_SHARE) * free)
    by_rank = zip_longest(*(search.passages for search in reversed(debate.searches)))
    ranked = [*cited_evidence(debate, points), *(number for same_rank in by_rank for number in same_rank if number)]
    wanted = (number for number in dict.fromkeys(ranked) if number not in debate.labels)
    kept = take(wanted, lambda number: evidence_size(debate, number), LARGER_SHARE * free)
    return "", _found(debate, asked[::-1], sorted(kept))


def evidence_size(debate: Debate, number: int) -> int:
    return sum(map(line_size, evidence_lines(debate, [debate.passage(number)])))


def _found(debate: Debate, searches: Sequence[Search], numbers: Sequence[int]) -> str:
    lookups = section("Lookups", dict.fromkeys(_lookup_line(debate, search) for search in searches))
    return lookups + section("What they found", evidence_lines(debate, map(debate.passage, numbers)))


def _lookup_line(debate: Debate, search: Search) -> str:
    about = f" for {quoted(search.about)}" if search.about else ""
    failure = " (a source could not be searched, so something may be missing)" if search.failed else ""
    failure += f" (refused: {quoted(search.mistake)})" if search.mistake else ""
    found = cites(debate, search.passages) + failure or " nothing found"
    return f"{search.tool} {quoted(search.query[:_LONGEST_INPUT_SHOWN])}{about}:{found}"


def lookup_task(debate: Debate, speaker: Speaker, steps: int) -> str:
    """Tells a speaker who has this many steps left how to use the tools, or that it cannot."""
    if not steps:
        return text(debate, "no_lookups") if has_tools(debate) else ""
    how = text(debate, "lookups", steps=steps, most=MAX_LOOKUPS)
    if debate.is_checked and debate.library_titles and not debate.searches and debate.rounds <= 1:
        if speaker.role == "advocate":
            return f"{how}\n{text(debate, 'list_commitments')} {text(debate, 'list_and_open')}"
        if speaker.role == "critic" or debate.settings.is_solo:
            return f"{how}\n{text(debate, 'list_commitments')}"
    return f"{how} {text(debate, f'lookups_{speaker.role}')}"


def checks_task(debate: Debate) -> str:
    return text(debate, "checks", most=MAX_LOOKUPS) if debate.is_checked else ""
