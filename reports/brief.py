"""What a reader sees first: the decision, and as much of its grounds as a minute allows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..debate.ledger import Point
from ..debate.record import Record
from .lines import Line
from .text import count_words, first_words
from .threads import quotes_of

MOST_WORDS = 120
"""For a decision with one deciding objection, the title and the labels included."""
_WORDS_FOR_ANOTHER_GROUND = 60
_LABEL_WORDS = 38
"""The most that a renderer adds: the verdict, the confidence, headings and the last line."""
_QUOTE_LABEL_WORDS = 2
_SHORTEST_QUOTE, _LONGEST_QUOTE = 8, 40
_QUOTES_FOR_A_GROUND = 3
_SENTENCE_GAP = re.compile(r"(?<=[.!?])\s+")
_WINNERS_POINTS = {"PROPONENT_WINS": "strength", "OPPONENT_WINS": "objection"}


@dataclass
class Excerpt:
    line: Line
    text: str
    """The passage, or the part of it that fits. An ellipsis marks each cut."""


@dataclass
class Ground:
    """A deciding point. Its `reason` is empty if the headline and the conditions left no room for it."""

    point: Point
    reason: str = ""
    excerpts: list[Excerpt] = field(default_factory=list[Excerpt])


@dataclass
class Brief:
    headline: str
    summary: str
    """Only if there is no headline, or no deciding point to give the reasons."""
    conditions: list[str]
    """Only if they are the verdict. They are never left out or shortened."""
    grounds: list[Ground]
    spare_words: int


def brief_of(record: Record, lines: Mapping[int, Line], conditions: Sequence[str]) -> Brief:
    decision, deciding = record.decision, _deciding(record)
    summary = "" if decision.headline and deciding else decision.summary
    conditions = list(conditions) if decision.verdict == "APPROVED_WITH_CONDITIONS" else []
    always = [record.subject.title, decision.headline, summary, *conditions]
    if decision.needs_human_reasons:
        always += ["A person must look", *(" ".join([one.text, *one.points]) for one in decision.needs_human_reasons)]
    room = MOST_WORDS + _WORDS_FOR_ANOTHER_GROUND * len(deciding[1:]) - _LABEL_WORDS - sum(map(count_words, always))

    grounds = [Ground(point) for point in deciding]
    for ground in grounds:
        reason = ground.point.ruling.reason if ground.point.ruling else ""
        reason = ground.point.claim if not reason or reason in conditions else reason
        ground.reason = _first_sentences(reason, room)
        room -= count_words(ground.reason)
    quoted: set[int] = set()
    for ground in grounds * _QUOTES_FOR_A_GROUND:
        line = next((line for line in quotes_of(ground.point, lines) if line.passage.number not in quoted), None)
        if line is None:
            continue
        label = count_words(line.place) + _QUOTE_LABEL_WORDS
        if text := _fitting_part(line, ground.reason or ground.point.claim, min(room - label, _LONGEST_QUOTE)):
            ground.excerpts.append(Excerpt(line, text))
            quoted.add(line.passage.number)
            room -= label + count_words(text)
    return Brief(decision.headline, summary, conditions, grounds, room)


def _deciding(record: Record) -> list[Point]:
    """The points that explain the answer, without repeats. For a motion, those of the side that won, if one did."""
    ids, points = record.decision.deciding_points, {point.id: point for point in record.points}
    deciding = [points[one] for one in ids if points[one].repeats not in ids]
    if record.decision.verdict:
        return deciding
    return [point for point in deciding if point.kind == _WINNERS_POINTS.get(record.scorecard.outcome)]


def _first_sentences(text: str, most_words: int) -> str:
    """The text, or as many whole sentences of it as fit."""
    starts = [text, *(f"{text[: gap.start()]} …" for gap in reversed(list(_SENTENCE_GAP.finditer(text))))]
    return next((start for start in starts if count_words(start) <= most_words), "")


def _fitting_part(line: Line, reason: str, most_words: int) -> str | None:
    """The whole passage, or else its sentence that shares most words with the reason. Code is never cut."""
    if count_words(line.text) <= most_words:
        return line.text
    if most_words < _SHORTEST_QUOTE or line.shape == "code":
        return None
    if line.decided:  # A past decision gives up its title first.
        return first_words(line.decided, most_words)
    sentences = _SENTENCE_GAP.split(line.text)
    wanted = set(re.findall(r"\w{3,}", reason.lower()))
    best = max(sentences, key=lambda sentence: len(wanted.intersection(re.findall(r"\w{3,}", sentence.lower()))))
    part = first_words(best, most_words)
    return f"{'' if best == sentences[0] else '…'}{part}{'…' if part == best != sentences[-1] else ''}"
