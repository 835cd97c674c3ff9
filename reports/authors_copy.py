"""The draft of a note for an author, who may read none of the library, the background or the past decisions."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from ..debate.passages import Passage
from ..debate.record import Record
from .lines import precedent_title
from .threads import passages_used
from .view import Report

_AUTHORS_OWN = ("proposal", "motion", "reply")
_RUN_LETTERS = 18
"""Shared wording of this length, about four words, is a repeat and no coincidence."""
_SHORTEST_NAME, _SHORTEST_NUMBER = 3, 2
_LEFT_OUT = "[…]"
# Thai has no spaces between words, so each of its letters counts as one. It ends a sentence with a space.
_WORD = re.compile(r"[ก-๎]|\d+(?:[.,]\d+)*|[^\W\d_ก-๎]+")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[ก-๎](?= [ก-๎])|$)", re.MULTILINE)
_CELL = re.compile(r"(?:: |\| )([^;|\n]+)")
_PROPER_NAME = re.compile(r"\b[A-ZĐ]\w+(?: [A-ZĐ]\w+)+")
# The models are also told the names of files that no search returned, which the record does not keep.
_FILE_OR_ADDRESS = re.compile(
    r"https?://\S+|[^\s/\\]*\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|[ct]sv|md|txt|html?|eml)\b", re.I
)

Phrase = tuple[str, ...]


def draft_note(record: Record, versions: Sequence[Record] = ()) -> str:
    """The reasons and what to do, as plain text. The proposal's other `versions` may have lent it their objections."""
    report, screened = Report(record), _Screen([record, *versions]).screened
    decision, say, unexplained = record.decision, report.words["say"], _resting_on_documents(record, versions)
    why = [report.person.note or ""] if report.person else []
    if not report.overruled:
        why += [_LEFT_OUT] if unexplained else [screened(decision.headline), screened(decision.summary)]
    points: list[str] = []
    for thread in report.standing:
        point = max((one.point for one in thread.with_repeats), key=lambda point: point.gravity)
        reason = point.ruling.reason if point.ruling and point.ruling.reason not in report.conditions else ""
        said = _LEFT_OUT if point.id in unexplained else screened(" ".join(dict.fromkeys([point.claim, reason])))
        quotes = [f"“{line.text}”" for line in thread.quotes if line.passage.source in _AUTHORS_OWN]
        points.append("\n".join([f"- {said.strip()}", *quotes]))
    sections = {
        say["why"]: list(dict.fromkeys(filter(None, why))),
        say["conditions"]: [f"- {screened(one)}" for one in report.conditions],
        say["next"]: [f"- {screened(one)}" for one in report.actions],
        say["points_raised"]: points,
    }
    parts = [report.words["meaning"].get(report.answer, "")]
    parts += ["\n".join([f"{heading}:", *lines]) for heading, lines in sections.items() if lines]
    parts += [say["left_out"].format(_LEFT_OUT)] if _LEFT_OUT in "".join(parts) else []
    return "\n\n".join([*parts, say["made_by"]]).strip()


def _resting_on_documents(record: Record, versions: Sequence[Record]) -> set[str]:
    """The ids of the points whose reasons would retell the team's documents, in words that no screen could know."""
    private, was_private = _private_passages(record), any(map(_private_passages, versions))
    return {p.id for p in record.points if private & passages_used(p) or (p.carried_from and was_private)}


def _private_passages(record: Record) -> set[int]:
    return {passage.number for passage in record.passages if passage.source not in _AUTHORS_OWN}


class _Screen:
    """Holds back a model's sentence if it has wording, a name or a number that only the team's own documents have."""

    def __init__(self, records: Sequence[Record]) -> None:
        passages = [passage for record in records for passage in record.passages]
        own = [passage.text for passage in passages if passage.source in _AUTHORS_OWN]
        self._own = f" {' '.join(_words(' '.join(own)))} "
        self._private = {phrase for one in passages if one.source not in _AUTHORS_OWN for phrase in _phrases(one)}
        self._private.update(_numbers(" ".join(_private_results(record) for record in records)))
        self._lengths = {len(phrase) for phrase in self._private}

    def screened(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        leaks = list(self._leaks(text))

        def shown(sentence: re.Match[str]) -> str:
            is_leak = any(start < sentence.end() and sentence.start() < end for start, end in leaks)
            return _LEFT_OUT if is_leak else sentence[0]

        return _SENTENCE.sub(shown, text)

    def _leaks(self, text: str) -> Iterator[tuple[int, int]]:
        yield from (name.span() for name in _FILE_OR_ADDRESS.finditer(text) if not self._is_own(_words(name[0])))
        found, words = list(_WORD.finditer(text)), _words(text)
        for length in self._lengths:
            for start in range(len(words) - length + 1):
                if (phrase := words[start : start + length]) in self._private and not self._is_own(phrase):
                    yield found[start].start(), found[start + length - 1].end()

    def _is_own(self, phrase: Phrase) -> bool:
        return f" {' '.join(phrase)} " in self._own


def _words(text: str) -> Phrase:
    """Without case, and without the separators in numbers, which differ between languages."""
    return tuple(re.sub("[.,]", "", word.casefold()) for word in _WORD.findall(unicodedata.normalize("NFC", text)))


def _phrases(passage: Passage) -> Iterator[Phrase]:
    """What gives a passage away: any run of its words, its numbers, its cells, its proper names and its file's name."""
    text = "\n".join(filter(None, [passage.heading, passage.before, passage.text, passage.after]))
    names = [*_PROPER_NAME.findall(text), *(_CELL.findall(text) if passage.row or passage.header else [])]
    names += [re.sub(r".*[/\\]|\.\w+$", "", passage.file or "")]
    names += [precedent_title(passage.precedent)] if passage.precedent else []
    yield from (_words(name) for name in names if len("".join(_words(name))) >= _SHORTEST_NAME)
    yield from _numbers(text)
    words = _words(text)
    for start in range(len(words)):
        runs = (words[start:end] for end in range(start + 1, start + _RUN_LETTERS + 1))
        if run := next((run for run in runs if len("".join(run)) >= _RUN_LETTERS), None):
            yield run


def _numbers(text: str) -> Iterable[Phrase]:
    """98,000 is also given away by "98k", and 4% by its one digit."""
    numbers = [word for word in _words(text) if word.isdigit()]
    long = [form for number in numbers for form in (number, number.rstrip("0")) if len(form) >= _SHORTEST_NUMBER]
    return [(number,) for number in (*long, *re.findall(r"(?<![\d.,])\d(?= ?%)", text))]


def _private_results(record: Record) -> str:
    """What the calculations came to that took a number from the team's own documents."""
    private, figures = _private_passages(record), [point.figure for point in record.points if point.figure]
    values = [one.value or 0 for one in figures if private.intersection(given.passage for given in one.inputs)]
    return " ".join(f"{value:.0f} {value:.2f}" for value in values)
