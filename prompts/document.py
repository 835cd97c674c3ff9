"""The start of every prompt: what the team shares, then the proposal, whole, in parts or as an excerpt."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby
from typing import Any, TypeVar

from ..debate.ledger import Point
from ..debate.passages import Passage, headings
from ..debate.request import Request
from ..debate.state import Debate, Speaker
from ..debate.tokens import estimate_tokens
from .evidence import library_section, pool, tools_section
from .fit import HEADINGS_ROOM, LARGER_SHARE, OUTLINE_SHARE, SMALLEST_PART, Room, line_size, pack, take
from .grammar import schemas_for
from .lines import passage_line, quoted, section
from .schemas import Schema
from .texts import rules, text

T = TypeVar("T")

_TITLES = {"proposal": "Proposal", "motion": "Motion", "background": "Background", "reply": "The author's reply"}


@dataclass(frozen=True)
class Preamble:
    """The text that comes before the debate, in the order in which a provider's cache can reuse it."""

    stable: tuple[str, ...]
    """What all of a team's debates share, what all of this debate's calls share, and then the pool of evidence."""
    varying: str = ""
    topics: tuple[str, ...] | None = None
    """For an excerpt: the claims and criteria that it was chosen for."""

    @property
    def size(self) -> int:
        return estimate_tokens("".join(self.stable) + self.varying)


def with_pool(debate: Debate, start: Preamble, points: Sequence[Point], room: Room) -> Preamble:
    """The start of a prompt with the pool of evidence after it, in the cached part if all before it is."""
    shared, later = pool(debate, points, room)
    if start.varying or not shared:
        return replace(start, varying=start.varying + shared + later)
    return replace(start, stable=(*start.stable, shared), varying=later)


def request(
    debate: Debate, speaker: Speaker, name: str, start: Preamble, rest: str, schema: Schema, read: Callable[[Any], T]
) -> Request[T]:
    stable = tuple(accumulate(map(len, start.stable)))
    return Request(
        name=f"step {debate.step}, {name}",
        round=debate.rounds,
        system=rules(debate, speaker),
        user="".join(start.stable) + start.varying + rest,
        schema=schema,
        read=read,
        narrow=speaker.narrow,
        stable=stable[:1] if _opens_beside_the_writer(debate, speaker) else stable,
        shared_schema=_shared_schema(debate, speaker, schema),
        topics=start.topics,
    )


def _opens_beside_the_writer(debate: Debate, speaker: Speaker) -> bool:
    """Openings start together, so none can read what another caches. Only the first pays to write the proposal."""
    first = next((other for other in debate.seats if other.model == speaker.model), speaker)
    return not debate.calls and first.name != speaker.name


def _shared_schema(debate: Debate, speaker: Speaker, own: Schema) -> Schema | None:
    """The schema that debaters and judges can share, if this is a turn or a whole judgement and they share a model."""
    debaters, judges = debate.in_role("advocate", "critic"), debate.in_role("arbitrator")
    if speaker.narrow or not debaters or not speaker.model == debaters[0].model == judges[0].model:
        return None
    schemas, criteria = schemas_for(debate, speaker), len(debate.settings.criteria)
    forms = [schemas.turn({}, True), *(schemas.judgement([], criteria, writes, True) for writes in (True, False))]
    return schemas.turn_or_judgement(criteria) if own in forms else None


def size_of(debate: Debate, passage: Passage) -> int:
    return line_size(passage_line(debate, passage))


def _show(debate: Debate, passages: Sequence[Passage], note: str = "") -> str:
    by_source = groupby(passages, lambda passage: passage.source)
    return "".join(section(_TITLES[source] + note, _by_file(debate, own)) for source, own in by_source)


def _by_file(debate: Debate, passages: Iterable[Passage]) -> Iterator[str]:
    for file, own in groupby(passages, lambda passage: passage.file):
        if file:
            yield f"In the file {quoted(file)}:"
        yield from (passage_line(debate, passage) for passage in own)


def _team_context(debate: Debate) -> str:
    criteria = (f"{number}. {quoted(criterion)}" for number, criterion in enumerate(debate.settings.criteria, 1))
    return section("The team's criteria", criteria) + library_section(debate)


def _today(debate: Debate) -> str:
    return section("The date", [text(debate, "today", date=debate.today)] if debate.today else [])


def _after_text(debate: Debate) -> str:
    """Past decisions, what a person overruled, and the tools."""
    precedents = (passage_line(debate, passage) for passage in debate.passages if passage.precedent)
    shown = section("Past decisions", precedents, text(debate, "precedents"))
    if debate.revision:
        shown += section("Overruled objections", map(quoted, debate.revision.overruled), text(debate, "overruled"))
    return shown + tools_section(debate)


def whole_text(debate: Debate) -> Preamble:
    background = [passage for passage in debate.document if passage.source == "background"]
    own = [passage for passage in debate.document if passage.source != "background"]
    teams = _team_context(debate) + _show(debate, background)
    return Preamble((teams, _today(debate) + _show(debate, own) + _after_text(debate)))


def no_text(debate: Debate) -> Preamble:
    """All that a prompt starts with but the text, to measure the room that is left for it."""
    return Preamble((_team_context(debate),), _today(debate) + _after_text(debate))


def part_of_text(debate: Debate, part: Sequence[Passage], room: Room) -> Preamble:
    """One part of a text that is read in several, or the whole if the part is all of it."""
    if len(part) == len(debate.document):
        return whole_text(debate)
    lines = (passage_line(debate, passage) for passage in _outline(debate, OUTLINE_SHARE * room.prompt))
    shared = _today(debate) + section("Outline of the whole text", lines) + _after_text(debate)
    return Preamble((_team_context(debate), shared), _show(debate, part, " (part)"))


def text_parts(
    debate: Debate, prompt: Callable[[Room, Sequence[Passage]], Request[Any]], room: Room, passages: Sequence[Passage]
) -> list[list[Passage]]:
    """One part if the text fits in `prompt`. Otherwise as many as it takes to read every passage."""
    if len(passages) == len(debate.document) and prompt(room, passages).size <= room.prompt:
        return [list(passages)]
    free = room.prompt - prompt(room, passages[:1]).size - HEADINGS_ROOM
    return pack(passages, partial(size_of, debate), max(free, SMALLEST_PART))


def _outline(debate: Debate, room: float) -> list[Passage]:
    """The first passage and the headings, thinned evenly until they fit."""
    size = partial(size_of, debate)
    found = list({p.number: p for p in debate.document[:1] + headings(debate.document)}.values())
    stride = int(sum(map(size, found)) / max(room, 1)) + 1
    return take(found[::stride], size, room)


def text_within(debate: Debate, points: Sequence[Point], room: Room, free: float) -> Preamble:
    """The whole text if it fits in `free`. Otherwise cited passages, those nearest to each point, and the outline."""
    whole, bare = whole_text(debate), no_text(debate)
    if whole.size - bare.size <= free:
        return whole
    topics = (*debate.settings.criteria, *(point.claim for point in points))
    near = [room.nearby.get(topic, ()) for topic in topics]
    wanted = [quote.passage for point in points for quote in point.quotes]
    wanted += [number for point in points for number in point.cited]
    wanted += [numbers[rank] for rank in range(max(map(len, near), default=0)) for numbers in near if numbers[rank:]]
    size, free = partial(size_of, debate), free - HEADINGS_ROOM
    chosen = take(
        (debate.passage(n) for n in dict.fromkeys(wanted) if n <= len(debate.document)), size, LARGER_SHARE * free
    )
    chosen += _outline(debate, free - sum(map(size, chosen)))
    passages = [debate.passage(number) for number in sorted({passage.number for passage in chosen})]
    excerpt = _show(debate, passages, " (excerpt: its outline and the passages that bear on the points)")
    return Preamble(bare.stable, excerpt + bare.varying, topics)
