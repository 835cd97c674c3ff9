"""Which of the latest texts only say again what an earlier one said."""

from collections.abc import Sequence

from ..debate.novelty import Match
from .embedder import Embedder


def find_repeats(embedder: Embedder, topic: str, earlier: Sequence[str], latest: Sequence[str]) -> list[Match]:
    """One match for each of the latest texts. Blocks; `earlier` must not be empty."""
    vectors = embedder.embed([*earlier, *latest])
    similarities = (vectors[len(earlier) :] @ vectors[: len(earlier)].T).clip(0, 1)
    return [Match(int(row.argmax()), float(row.max())) for row in similarities]
