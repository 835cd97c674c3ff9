"""Which passages a speaker has been shown, and how often it may still search."""

from collections.abc import Iterable

from .ledger import Point, Turn
from .record import Search
from .state import Debate, Speaker

MAX_QUERIES = 4
"""In one step of searching."""
PASSAGES_PER_QUERY = 8


def cited_by(point: Point) -> list[int]:
    """The passages under a point, its moves and its ruling."""
    opinions = [point.ruling, *point.ruling.dissent] if point.ruling else []
    later = [number for said in (*point.moves, *opinions) for number in said.passages]
    return [quote.passage for quote in point.quotes] + later


def cited_in(turn: Turn, concessions: bool = True) -> list[int]:
    quoted = [quote.passage for claim in turn.points for quote in claim.quotes]
    moves = [move for move in turn.moves if concessions or move.move != "concede"]
    return quoted + [number for move in moves for number in move.passages]


def evidence_among(debate: Debate, numbers: Iterable[int]) -> list[int]:
    """Those of the passages that came from a search, each once."""
    return [number for number in dict.fromkeys(numbers) if debate.passage(number).source == "library"]


def cited_evidence(debate: Debate, points: Iterable[Point]) -> list[int]:
    return evidence_among(debate, (number for point in points for number in cited_by(point)))


def searches_by(debate: Debate, speaker: Speaker) -> list[Search]:
    return [search for search in debate.searches if search.speaker == speaker.name]


def found_by(debate: Debate, speaker: Speaker) -> list[int]:
    return list(dict.fromkeys(number for search in searches_by(debate, speaker) for number in search.passages))


def citable(debate: Debate, speaker: Speaker) -> set[int]:
    """Everything but what only others have found, and have not cited."""
    given = [passage.number for passage in debate.passages if passage.source != "library"]
    return {*given, *cited_evidence(debate, debate.points), *found_by(debate, speaker)}


def has_unseen_evidence(debate: Debate, critic: Speaker, before_step: int) -> bool:
    """Whether an advocate cited evidence before that step that was not in front of this critic when it last spoke."""
    last_spoke = max((turn.step for turn in debate.transcript if turn.speaker == critic.name), default=0)
    seen = {number for turn in debate.transcript if turn.step < last_spoke for number in cited_in(turn)}
    advocacy = (turn for turn in debate.transcript if turn.side == "advocate" and turn.step < before_step)
    # What the advocate cites in conceding is on the critic's side, and needs no answer.
    cited = (number for turn in advocacy for number in cited_in(turn, concessions=False))
    return bool(set(evidence_among(debate, cited)) - seen - set(found_by(debate, critic)))


def steps_taken(debate: Debate, speaker: Speaker) -> int:
    """How many times the speaker has searched in this turn."""
    return max((search.number for search in searches_by(debate, speaker) if search.step == debate.step), default=0)


def can_search(debate: Debate) -> bool:
    return bool(debate.library_titles and debate.settings.search_steps)


def steps_left(debate: Debate, speaker: Speaker) -> int:
    return debate.settings.search_steps - steps_taken(debate, speaker) if can_search(debate) else 0
