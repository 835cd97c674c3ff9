"""One thing to ask of a model."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from .tokens import estimate_tokens

T = TypeVar("T", covariant=True)

PICTURE_TOKENS = 5000
"""The most that a picture counts for. Claude counts a token for 750 pixels, and most others fewer."""


@dataclass(frozen=True)
class Request(Generic[T]):
    name: str
    """Unique for its speaker within a run, and the same when the run is resumed."""
    system: str
    user: str
    schema: dict[str, Any]
    read: Callable[[Any], T]
    """Validates the decoded reply."""
    round: int = 0
    """The round of a debate that it belongs to, or follows."""
    narrow: bool = False
    """The schema is a decoding grammar, and takes no room in the prompt."""
    stable: tuple[int, ...] = ()
    """Offsets in `user`, for a provider's cache: where the text common to all debates ends, then this debate's."""
    shared_schema: dict[str, Any] | None = None
    """A schema that holds both a turn and a judgement under `reply`, for a provider's cache."""
    topics: tuple[str, ...] | None = None
    """Set if it shows only an excerpt of the text: the claims and criteria to find passages for."""
    picture: str | None = None
    """A JPEG to show with the text, in base64. The request's name must tell it from any other."""

    @cached_property
    def schema_text(self) -> str:
        return json.dumps(self.schema, separators=(",", ":"))

    @cached_property
    def digest(self) -> str:
        """Identifies the prompt and schema. A journalled reply may answer only a request with the same digest."""
        return hashlib.sha256(json.dumps([self.system, self.user, self.schema]).encode()).hexdigest()[:16]

    @cached_property
    def size(self) -> int:
        # Compact JSON packs several marks into a token, so the general estimate would double it.
        schema = 0 if self.narrow else len(self.schema_text) // 3
        return estimate_tokens(self.system + self.user) + schema + (PICTURE_TOKENS if self.picture else 0)
