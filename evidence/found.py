"""A search result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Found:
    """One passage, and where it stands."""

    source: str
    """The file's name inside the library, or what another source calls it. Never an absolute path."""
    text: str
    heading: str | None = None
    page: int | None = None
    row: int | None = None
    before: str | None = None
    """The passage before it in the same file. One from another section starts with that section's name in brackets."""
    after: str | None = None
    """The passage after it, likewise."""
