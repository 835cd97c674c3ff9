"""Errors, split by who must act. Every message states the cause and the fix."""

from typing import Any, Literal


class CounterpointError(Exception):
    """Anything that stopped a debate. A failure is never turned into a verdict."""


class InputError(CounterpointError, ValueError):
    """The caller must change the input or a setting. The command line exits with 2."""


class StoreError(CounterpointError):
    """The store cannot be read or written. The command line exits with 2."""

    record: dict[str, Any] | None = None
    """The decision, if one was reached and could not be stored."""


class ModelError(CounterpointError):
    """A model or its provider failed. The command line exits with 3."""


class AccessError(ModelError):
    """The key, the credit, the address or the model's name is wrong, so every other debate would fail too."""


class OverLimit(ModelError):
    """A debate's own budget or deadline ran out."""

    def __init__(self, limit: Literal["budget", "deadline"], cause: str) -> None:
        setting = "`deadline`" if limit == "deadline" else "`max_cost` or `max_tokens`"
        super().__init__(f"The {limit} ran out before a decision was reached ({cause}). Raise {setting}.")
        self.limit: Literal["budget", "deadline"] = limit


class HeldBack(CounterpointError):
    """A batch's or a day's cap kept a proposal from its decision. Nothing failed, and the next run takes it up."""
