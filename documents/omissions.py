"""What a reader left out of a file, worded as notices."""

from collections.abc import Sequence

_MAX_LISTED = 10


def listing(items: Sequence[str]) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    return ", ".join(items[:_MAX_LISTED]) + more
