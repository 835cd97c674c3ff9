"""The texts nearest to a query, by wording and by meaning together."""

import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..debate.language import detect_language
from .embedder import Embedder, Vectors
from .terms import terms_of

RANKING_DEPTH = 50
"""How far down each of the two rankings a text still counts."""

_RANK_OFFSET = 10  # Below the usual 60, so that a find in another language beats what is middling by both methods.
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b, which SQLite uses for a library too.
_FEW_TEXTS = 10  # The average score of fewer texts than this says more about their subject than their language.
_CACHED_TEXTS = 25_000  # More than a store's past decisions, which every debate ranks again.
_TERM_NUMBERS = 2**24  # Enough that two terms seldom share one, and few enough for a lookup table.
_PASSAGES_PER_QUERY = 6
# Embedding is slow. Of more texts than this, `nearest` compares by meaning only the best by wording.
_MOST_TEXTS_EMBEDDED = 300
_EMBEDDED_CHARACTERS = 1_000


def nearest(texts: Sequence[str], query: str, embedder: Embedder | None, top: int) -> list[int]:
    """The indexes of the nearest texts, best first. Blocks. With no embedder, only those that share a term."""
    if not texts:
        return []
    depth = max(top, RANKING_DEPTH)
    rankings = [_Wording(texts).rank(query, depth)]
    candidates = range(len(texts)) if len(texts) <= _MOST_TEXTS_EMBEDDED else rankings[0]
    if embedder and candidates:
        meaning = _meaning_of([texts[index][:_EMBEDDED_CHARACTERS] for index in candidates], embedder)
        rows = meaning.rank(embedder.embed([query[:_EMBEDDED_CHARACTERS]])[0], depth)
        rankings.append([candidates[row] for row in rows])
    return fuse(rankings, top)


def nearest_passages(
    passages: Sequence[str], queries: Sequence[str], embedder: Embedder | None
) -> dict[str, list[int]]:
    """For each query, the numbers of the nearest passages of a text that is too long to show whole. Blocks."""
    wording = _Wording(passages)
    rankings = {query: [wording.rank(query, RANKING_DEPTH)] for query in queries}
    if embedder:
        meaning = _meaning_of_passages(tuple(passages), embedder)
        for query, vector in zip(rankings, embedder.embed(list(rankings)), strict=True):
            rankings[query].append(meaning.rank(vector, RANKING_DEPTH))
    return {query: [index + 1 for index in fuse(both, _PASSAGES_PER_QUERY)] for query, both in rankings.items()}


def fuse(rankings: Sequence[Sequence[int]], top: int) -> list[int]:
    """Join rankings by reciprocal rank. A tie goes to the earlier ranking."""
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, item in enumerate(ranking, 1):
            scores[item] = scores.get(item, 0) + 1 / (_RANK_OFFSET + rank)
    return sorted(scores, key=lambda item: -scores[item])[:top]


def _highest(scores: NDArray[np.floating], count: int) -> list[int]:
    """The indexes of the highest scores, best first."""
    return np.argsort(-scores, kind="stable")[:count].tolist()


class Meaning:
    """Ranks texts by their vectors.

    An embedder scores every text in the query's language higher, whatever it says. So a text is ranked by how far it
    stands above the average of its own language.
    """

    def __init__(self, vectors: Vectors, languages: Sequence[str]) -> None:
        self._vectors = vectors
        _, self._language, self._sizes = np.unique(np.array(languages), return_inverse=True, return_counts=True)

    def rank(self, query: Vectors, depth: int) -> list[int]:
        scores = self._vectors @ query
        sums = np.bincount(self._language, scores) + _FEW_TEXTS * scores.mean()
        return _highest(scores - (sums / (self._sizes + _FEW_TEXTS))[self._language], depth)


def language_of(text: str) -> str:
    """Short English texts are often not recognised, so whatever is unknown counts with them."""
    return detect_language(text) or "en"


class _Wording:
    """BM25 over texts in memory. Each text is taken apart once, so another selection of them costs little."""

    def __init__(self, texts: Sequence[str]) -> None:
        terms, counts = zip(*map(_counted_terms, texts), strict=True)
        self._terms, self._counts = np.concatenate(terms), np.concatenate(counts)
        self._ends = np.cumsum([len(own) for own in terms])
        lengths = np.array([own.sum() for own in counts])
        self._damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths / max(lengths.mean(), 1))

    def rank(self, query: str, depth: int) -> list[int]:
        hits = np.flatnonzero(np.isin(self._terms, _counted_terms(query)[0], kind="table"))
        owners, counts, total = np.searchsorted(self._ends, hits, side="right"), self._counts[hits], len(self._ends)
        _, term_of_hit, holders = np.unique(self._terms[hits], return_inverse=True, return_counts=True)
        rarity = np.log1p((total - holders + 0.5) / (holders + 0.5))[term_of_hit]
        scores = np.bincount(owners, rarity * counts / (counts + self._damping[owners]), total).astype(float)
        return [index for index in _highest(scores, depth) if scores[index] > 0]


@lru_cache(maxsize=_CACHED_TEXTS)
def _counted_terms(text: str) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """A text's terms as numbers, and how often each occurs."""
    counts = Counter(zlib.crc32(term.encode()) % _TERM_NUMBERS for term in terms_of(text))
    return np.array(list(counts), np.int32), np.array(list(counts.values()), np.float32)


def _meaning_of(texts: Sequence[str], embedder: Embedder) -> Meaning:
    return Meaning(embedder.embed(texts, passages=True), [language_of(text) for text in texts])


_meaning_of_passages = lru_cache(maxsize=2)(_meaning_of)  # Every round searches a long text again.
