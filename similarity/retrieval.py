"""The passages nearest to a point, for texts too long to show whole."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .embedder import Embedder, Vectors

_PER_METHOD = 3
_BUCKETS = 2048
_GRAM = 4


def nearest_passages(
    passages: Sequence[str], queries: Sequence[str], embedder: Embedder | None
) -> dict[str, list[int]]:
    """Passage numbers for each query, by meaning and by rare wording in turn. Blocks."""
    rows, weights = _wording_index(tuple(passages))
    rankings = [_top(_unit(_grams(queries) * weights) @ rows.T)]
    if embedder:
        rankings.insert(0, _top(embedder.embed(queries) @ _meaning_index(embedder, tuple(passages)).T))
    return {
        query: list(dict.fromkeys(number for rank in zip(*found, strict=True) for number in rank))
        for query, *found in zip(queries, *rankings, strict=True)
    }


def _top(similarities: Vectors) -> list[list[int]]:
    return (np.argsort(-similarities, axis=1, kind="stable")[:, :_PER_METHOD] + 1).tolist()


@lru_cache(maxsize=2)
def _meaning_index(embedder: Embedder, passages: tuple[str, ...]) -> Vectors:
    return embedder.embed(passages, passages=True)


@lru_cache(maxsize=2)
def _wording_index(passages: tuple[str, ...]) -> tuple[Vectors, Vectors]:
    present = _grams(passages)
    weights = np.log((len(passages) + 1) / (present.sum(axis=0) + 1), dtype=np.float32)
    present *= weights
    return _unit(present), weights


def _grams(texts: Sequence[str]) -> Vectors:
    """Runs of characters, since Thai and Chinese have no spaces between words."""
    rows = np.zeros((len(texts), _BUCKETS), np.float32)
    for row, text in zip(rows, map(str.casefold, texts), strict=True):
        row[[zlib.crc32(text[i : i + _GRAM].encode()) % _BUCKETS for i in range(len(text) - _GRAM + 1)]] = 1
    return rows


def _unit(rows: Vectors) -> Vectors:
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    return rows
