"""What counts as saying the same thing again."""

from dataclasses import dataclass

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""A sentence-transformers model, by its name on the Hugging Face Hub or its folder."""

DEFAULT_THRESHOLD = 0.5
"""The lowest score of a repeat."""


@dataclass(frozen=True)
class Match:
    """How a text stands to the earlier ones."""

    earlier: int
    """The index of the nearest earlier text."""

    score: float
    """From 0 to 1; higher is more surely a repeat. It is one when this reaches the threshold."""
