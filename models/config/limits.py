"""What a server's callers may ask for: the [limits] table of counterpoint.toml."""

from pydantic import Field

from ...debate.settings import Checked, Text


class Limits(Checked, frozen=True):
    """A limit that is left out gives way to the operator's own setting of the same name."""

    models: list[Text] | None = None
    """Patterns such as "gpt-6*". By default, any model of a provider that the operator has set up."""
    input_bytes: int = Field(default=200_000, ge=1)
    """All of a caller's text: the input with its precedents and notices, and prompts, criteria, lenses and personas."""
    picture_bytes: int = Field(default=30_000_000, ge=0)
    """All of an input's pictures and scanned pages, as they are sent."""
    max_rounds: int = Field(default=5, ge=1)
    participants: int = Field(default=6, ge=2)
    """Debaters, on both sides together."""
    judges: int = Field(default=3, ge=1)
    search_steps: int = Field(default=5, ge=0)
    retries: int = Field(default=3, ge=0)
    turn_words: int = Field(default=500, ge=20)
    reply_tokens: int = Field(default=16_000, ge=16)
    """The `max_tokens` of a role or a participant."""
    timeout: float = Field(default=900, gt=0)
    max_tokens: int = Field(default=1_000_000, gt=0)
    max_cost: float | None = Field(default=None, gt=0)
    deadline: float | None = Field(default=None, gt=0)
