"""Which of the latest texts only say again what an earlier one said.

Plain similarity cannot tell: another problem with the same subject shares the earlier text's words, and so scores
higher than a true rewording. So the shared phrases are taken out of both texts, and what is left is compared.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..debate.stop import Match
from .embedder import Embedder, Vectors
from .phrases import changes_figure, clauses, own_words, tidy

# The similarity among these is the zero of the scale, which differs widely from model to model.
_UNRELATED = (
    "The soup needs more salt.",
    "Trains leave from the north platform.",
    "She painted the fence green.",
    "The court adjourned until spring.",
    "Copper conducts heat well.",
    "Our goalkeeper hurt his knee.",
)
# Single words are nearer to each other than sentences are, so they have a zero of their own.
_UNRELATED_WORDS = ("budget", "owner", "security", "training", "schedule", "supplier")
# Ways to insist that say nothing. A multilingual model recognises them in its other languages.
_INSISTING = (
    "The answer does not address my objection.",
    "I maintain my objection.",
    "The advocate's reply is not convincing.",
    "This problem remains unresolved.",
    "As I said before, my concern still stands.",
    "That does not help.",
    "Not addressed.",
    "The response changes nothing.",
)
_INSISTING_CLAUSE = 0.5
_INSISTING_TEXT = 0.7  # Stricter, since a vague objection ("The claim is unsupported") comes close.
_TOPIC_WEIGHT = 0.5  # How much of the topic's direction is taken out: every point shares it.
_WHOLE_WEIGHT = 0.2  # The whole texts' share of the score. A light edit leaves too little to judge by alone.
_TIE = 0.05  # Earlier texts this close to the nearest are compared too, up to `_CANDIDATES`.
_CANDIDATES = 3
_FEW, _CROWDING = 8, 0.025  # Past a few earlier texts, the zero rises this much each time that they double.
# Lengths, in characters.
_LONGEST_INSISTING = 60
_LONGEST_PART = 400
_FILLER = 16
_WORDS, _SENTENCE = 20, 55


@dataclass(frozen=True)
class _Part:
    """A text, or a stretch of a long one, in which a new sentence would otherwise drown."""

    index: int
    words: str
    whole: str


class _Similarity:
    """Cosine similarity, from 0 for unrelated texts to 1, with the topic played down."""

    def __init__(self, embedder: Embedder, topic: str) -> None:
        self._embedder = embedder
        self._topic = embedder.embed([topic[:_LONGEST_PART]])[0] if topic else None
        self._zero = self._mean_cosine(_UNRELATED)
        self._word_zero = float(_above(self._mean_cosine(_UNRELATED_WORDS), self._zero))

    def table(self, rows: Sequence[str], columns: Sequence[str]) -> Vectors:
        vectors = self._vectors([*rows, *columns])
        return _above(vectors[: len(rows)] @ vectors[len(rows) :].T, self._zero)

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        vectors = self._vectors([text for pair in pairs for text in pair])
        return _above((vectors[::2] * vectors[1::2]).sum(axis=1), self._zero).tolist()

    def by_chance(self, length: float, rivals: int) -> float:
        """The score that unrelated texts reach by being short, or by being the nearest of many."""
        brevity = float(np.interp(length, [_WORDS, _SENTENCE], [self._word_zero, 0]))
        return min(brevity + _CROWDING * max(math.log2(rivals / _FEW), 0), 0.99)

    def _mean_cosine(self, texts: Sequence[str]) -> float:
        vectors = self._vectors(texts)
        return min(float((vectors @ vectors.T)[np.triu_indices(len(texts), 1)].mean()), 0.99)

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        vectors = self._embedder.embed(texts)
        if self._topic is not None:
            vectors = vectors - _TOPIC_WEIGHT * np.outer(vectors @ self._topic, self._topic)
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def _above(values: ArrayLike, zero: float) -> Vectors:
    return (np.subtract(values, zero) / (1 - zero)).clip(0, 1)


def find_repeats(embedder: Embedder, topic: str, earlier: Sequence[str], latest: Sequence[str]) -> list[Match]:
    """One match for each of the latest texts. Blocks; `earlier` must not be empty."""
    if not latest:
        return []
    similarity = _Similarity(embedder, tidy(topic))
    earlier, latest = [tidy(text) for text in earlier], [tidy(text) for text in latest]
    insisting = _insisting(similarity, [*earlier, *latest])
    old = _parts([_substance(text, insisting) for text in earlier])
    new = _parts([_substance(text, insisting) for text in latest])

    found = _match_parts(similarity, old, new)
    matches: list[Match] = []
    for index, text in enumerate(latest):
        own = [match for match, part in zip(found, new, strict=True) if part.index == index]
        match = min(own, key=lambda match: match.score)  # A text is a repeat only if all of its parts are.
        emptiness = min((insisting.get(clause, 0.0) for clause in clauses(text)), default=1.0)
        if text in earlier:
            match = Match(earlier.index(text), 1.0)
        elif emptiness >= _INSISTING_TEXT:
            match = Match(match.earlier, emptiness)
        matches.append(match)
    return matches


def _match_parts(similarity: _Similarity, old: Sequence[_Part], new: Sequence[_Part]) -> list[Match]:
    table = similarity.table([part.words for part in new], [part.words for part in old])
    candidates = [
        (row, column, _differences(new[row], old[column]))
        for row in range(len(new))
        for column in map(int, np.argsort(-table[row], kind="stable")[:_CANDIDATES])
        if table[row, column] >= table[row].max() - _TIE
    ]
    scores = similarity.pairs([differences for _, _, differences in candidates])
    rivals = len({part.whole for part in old})
    found: list[list[Match]] = [[] for _ in new]
    for (row, column, differences), score in zip(candidates, scores, strict=True):
        words, other = new[row].words, old[column]
        if changes_figure(words, other.whole):
            found[row].append(Match(other.index, 0.0))
            continue
        # A brief restatement leaves most of a long text unsaid, and that remainder is no difference of meaning.
        unsaid = 1 - len(new[row].whole) / max(len(other.whole), 1)
        score += max(_WHOLE_WEIGHT, unsaid) * (float(table[row, column]) - score)
        length = (max(len(words), len(other.words)) + max(map(len, differences))) / 2
        found[row].append(Match(other.index, float(_above(score, similarity.by_chance(length, rivals)))))
    return [max(matches, key=lambda match: match.score) for matches in found]


def _insisting(similarity: _Similarity, texts: Sequence[str]) -> dict[str, float]:
    """The clauses that only insist, with how surely."""
    short = [
        clause
        for text in texts
        for clause in clauses(text)
        if len(clause) <= _LONGEST_INSISTING and not any(letter.isdigit() for letter in clause)
    ]
    scores: list[float] = similarity.table(short, _INSISTING).max(axis=1).tolist()
    return {clause: score for clause, score in zip(short, scores, strict=True) if score >= _INSISTING_CLAUSE}


def _substance(text: str, insisting: dict[str, float]) -> str:
    """The text without its insisting clauses, or else the one that insists least."""
    kept = " ".join(clause for clause in clauses(text) if clause not in insisting)
    return kept or min(clauses(text), key=insisting.__getitem__, default="")


def _parts(texts: Sequence[str]) -> list[_Part]:
    parts: list[_Part] = []
    for index, text in enumerate(texts):
        count = math.ceil(len(text) / _LONGEST_PART)
        stretches = textwrap.wrap(text, len(text) // count + _FILLER) if count > 1 else [text]
        parts += [_Part(index, stretch, text) for stretch in stretches]
    return parts


def _differences(new: _Part, old: _Part) -> tuple[str, str]:
    """The two texts to compare: what each says in words that the other does not use."""
    added, dropped = own_words(new.words, old.whole), own_words(old.words, new.whole)
    only_filler = not dropped and len(added) <= min(_FILLER, len(new.words) / 3)
    shares_nothing = len(added) >= 0.9 * len(new.words)
    if not added or only_filler or shares_nothing:
        return new.words, old.words
    return added, dropped or old.words
