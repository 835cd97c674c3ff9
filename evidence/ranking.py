"""The texts nearest to a query, by wording and by meaning together."""

import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..debate.language import detect_language
from .embedder import Embedder, Vectors
from .terms import terms_of

Terms = NDArray[np.uint32]

RANKING_DEPTH = 50
"""How far down each of the two rankings a text still counts."""

_RANK_OFFSET = 10  # Below the usual 60, so that a find in another language beats what is middling by both methods.
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b.
_FEW_TEXTS = 10  # The average score of fewer texts than this says more about their subject than their language.
_CACHED_TEXTS = 25_000  # More than a store's past decisions, which every debate ranks again.
_PASSAGES_PER_QUERY = 6
# Embedding is slow. Of more texts than this, `nearest` compares by meaning only the best by wording.
_MOST_TEXTS_EMBEDDED = 300
_EMBEDDED_CHARACTERS = 1_000


def nearest(texts: Sequence[str], query: str, embedder: Embedder | None, top: int) -> list[int]:
    """The indexes of the nearest texts, best first. Blocks. With no embedder, only those that share a term."""
    if not texts:
        return []
    depth = max(top, RANKING_DEPTH)
    rankings = [_wording_of(texts).rank(query, depth)]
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
    wording = _wording_of(passages)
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


def _highest(scores: NDArray[np.floating], among: NDArray[np.bool_], count: int) -> list[int]:
    """The indexes of the highest scores, best first."""
    candidates = np.flatnonzero(among)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]].tolist()


class Meaning:
    """Ranks texts by their vectors.

    An embedder scores every text in the query's language higher, whatever it says. So a text is ranked by how far it
    stands above the average of its own language.
    """

    def __init__(self, vectors: Vectors, languages: Sequence[str], rows: Mapping[int, int] | None = None) -> None:
        """`rows` gives each text's row, where some texts share a vector or have none."""
        rows = rows or {text: text for text in range(len(vectors))}
        self._vectors, self._texts, self._rows = vectors, np.array(list(rows)), np.array(list(rows.values()))
        _, self._language, self._sizes = np.unique(np.array(languages), return_inverse=True, return_counts=True)

    def rank(self, query: Vectors, depth: int, allowed: NDArray[np.bool_] | None = None) -> list[int]:
        scores = self._vectors @ query
        sums = np.bincount(self._language, scores) + _FEW_TEXTS * scores.mean()
        above = scores - (sums / (self._sizes + _FEW_TEXTS))[self._language]
        among = np.ones(len(self._texts), bool) if allowed is None else allowed[self._texts]
        return self._texts[_highest(above[self._rows], among, depth)].tolist()


def language_of(text: str) -> str:
    """Short English texts are often not recognised, so whatever is unknown counts with them."""
    return detect_language(text) or "en"


class Wording:
    """Ranks texts by BM25. It keeps their terms end to end, so another selection of texts costs little."""

    def __init__(self, terms: Sequence[Terms], counts: Sequence[int]) -> None:
        """`counts` says how many of all the `terms` belong to each text."""
        self._terms, self._ends = np.concatenate([np.empty(0, np.uint32), *terms]), np.cumsum(counts)
        average = max(len(self._terms) / max(len(counts), 1), 1)
        self._damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * np.array(counts) / average)

    def rank(self, query: str, depth: int, allowed: NDArray[np.bool_] | None = None) -> list[int]:
        """Only texts that share a term with the query."""
        asked, total = np.unique(term_numbers(query)), len(self._ends)
        # A table of half of each number's bits rules out nearly all terms, in one quick pass.
        near = np.flatnonzero(np.isin(self._terms.astype(np.uint16), asked.astype(np.uint16), kind="table"))
        hits = near[np.isin(self._terms[near], asked)]
        # One number stands for a text and a term, so that their pairs can be counted.
        pairs = np.searchsorted(self._ends, hits, "right") * len(asked) + np.searchsorted(asked, self._terms[hits])
        pairs, counts = np.unique(pairs, return_counts=True)
        texts, terms = np.divmod(pairs, max(len(asked), 1))
        holders = np.bincount(terms)[terms]
        rarity = np.log1p((total - holders + 0.5) / (holders + 0.5))
        scores = np.bincount(texts, rarity * counts / (counts + self._damping[texts]), total).astype(float)
        return _highest(scores, scores > 0 if allowed is None else (scores > 0) & allowed, depth)


def term_numbers(text: str) -> Terms:
    return np.fromiter(map(zlib.crc32, map(str.encode, terms_of(text))), np.uint32)


_remembered_terms = lru_cache(maxsize=_CACHED_TEXTS)(term_numbers)


def _wording_of(texts: Sequence[str]) -> Wording:
    terms = [_remembered_terms(text) for text in texts]
    return Wording(terms, [len(own) for own in terms])


def _meaning_of(texts: Sequence[str], embedder: Embedder) -> Meaning:
    return Meaning(embedder.embed(texts, passages=True), [language_of(text) for text in texts])


_meaning_of_passages = lru_cache(maxsize=2)(_meaning_of)  # Every round searches a long text again.
