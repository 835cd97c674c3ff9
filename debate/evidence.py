"""The one pool of evidence that every seat reads, and how often a speaker may still add to it."""

from collections.abc import Iterable

from .ledger import Point
from .record import Search
from .state import Debate, Speaker

MAX_LOOKUPS = 14
"""In one step."""
PASSAGES_PER_STEP = 42
_FEWEST_PASSAGES, _MOST_PASSAGES = 3, 8


def passages_each(lookups: int) -> int:
    """How many passages a search brings, when a speaker asks for this many at once."""
    return max(_FEWEST_PASSAGES, min(PASSAGES_PER_STEP // (2 * lookups), _MOST_PASSAGES))


def cited_evidence(debate: Debate, points: Iterable[Point]) -> list[int]:
    """The library's passages under these points, each once."""
    cited = dict.fromkeys(number for point in points for number in point.cited)
    return [number for number in cited if debate.passage(number).source == "library"]


def found_in(searches: Iterable[Search]) -> list[int]:
    """The passages that these lookups brought, in the order in which they came."""
    return sorted({number for search in searches for number in search.passages})


def was_consulted(debate: Debate) -> bool:
    """Whether the seats had any of the evidence before them, or were told that it holds nothing on the matter."""
    return bool(debate.whole_library) or any(not (search.failed or search.mistake) for search in debate.searches)


def steps_taken(debate: Debate, speaker: Speaker) -> int:
    """How many times the speaker has used the tools in this turn."""
    own = (search for search in debate.searches if (search.speaker, search.step) == (speaker.name, debate.step))
    return max((search.number for search in own), default=0)


def has_tools(debate: Debate) -> bool:
    return bool(debate.tools and debate.settings.search_steps)


def steps_left(debate: Debate, speaker: Speaker) -> int:
    return debate.settings.search_steps - steps_taken(debate, speaker) if has_tools(debate) else 0
