"""Sentence vectors from any LangChain `Embeddings`, with the recent ones remembered."""

import os
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from ..debate.errors import ModelError
from .sentence_embeddings import SentenceEmbeddings

Vectors = NDArray[np.float32]

_CACHED_TEXTS = 1_000  # Points, which are of no use once their debate has ended.
_CACHED_PASSAGES = 20_000  # Every round searches a long document again.


class Embedder(Protocol):
    """Anything that turns texts into vectors."""

    @property
    def name(self) -> str:
        """The model. Vectors that were stored under another name are not reused."""
        ...

    def embed(self, texts: Sequence[str], *, passages: bool = False) -> Vectors:
        """One row of unit length for each text. `passages` are texts to search in, as opposed to points and queries.

        Blocks, and may be called from any thread. Raises `ModelError` if the model cannot be had.
        """
        ...


class _RecentVectors:
    """The vectors of the texts that were used last."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._rows: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, texts: Sequence[str], compute: Callable[[list[str]], Vectors]) -> Vectors:
        with self._lock:
            rows = {text: self._rows[text] for text in texts if text in self._rows}
        if missing := sorted(set(texts) - rows.keys()):
            rows.update((text, row.copy()) for text, row in zip(missing, compute(missing), strict=True))
        with self._lock:
            for text, row in rows.items():
                self._rows[text] = row
                self._rows.move_to_end(text)
            while len(self._rows) > self._size:
                self._rows.popitem(last=False)
        return np.stack([rows[text] for text in texts]) if texts else np.empty((0, 0), np.float32)


class _LangChainEmbedder:
    def __init__(self, embeddings: Embeddings, name: str | None = None) -> None:
        self._embeddings, self._name = embeddings, name
        self._texts, self._passages = _RecentVectors(_CACHED_TEXTS), _RecentVectors(_CACHED_PASSAGES)

    @property
    def name(self) -> str:
        self._name = self._name or self._find_name()
        return self._name

    def _find_name(self) -> str:
        """The class and its model. One that names no model is known by what it makes of a fixed text."""
        model = getattr(self._embeddings, "model", None) or getattr(self._embeddings, "model_name", None)
        if not isinstance(model, str):
            model = f"{zlib.crc32(self.embed(['Which model is this?']).round(2).tobytes()):08x}"
        size = getattr(self._embeddings, "dimensions", None)
        return f"{type(self._embeddings).__name__}:{model}" + (f":{size}" if size else "")

    def embed(self, texts: Sequence[str], *, passages: bool = False) -> Vectors:
        is_query = len(texts) == 1 and not passages  # Several points go in one request, not in one each.
        return (self._passages if passages else self._texts).get(texts, lambda new: self._compute(new, is_query))

    def _compute(self, texts: list[str], is_query: bool) -> Vectors:
        try:
            rows = [self._embeddings.embed_query(texts[0])] if is_query else self._embeddings.embed_documents(texts)
            vectors = np.array(rows, np.float32).reshape(len(texts), -1)
        except ModelError:
            raise
        except Exception as error:
            # Only the error's kind is told, since a provider's message may quote the key.
            name, cause = type(self._embeddings).__name__, type(error).__name__
            raise ModelError(f"The embedder {name} failed ({cause}). Check its model, address and key.") from error
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-9))


def from_embeddings(embeddings: Embeddings) -> Embedder:
    """An `Embedder` over a LangChain `Embeddings`. Keep it, since it remembers recent vectors."""
    return _LangChainEmbedder(embeddings)


_embedders: dict[tuple[int, str], Embedder] = {}


def embedder(name: str) -> Embedder:
    """This process's embedder for a sentence-transformers model. It loads nothing until it is used."""
    key = (os.getpid(), name)  # A forked child cannot use its parent's.
    return _embedders.get(key) or _embedders.setdefault(key, _LangChainEmbedder(SentenceEmbeddings(name), name))
