"""What people are told about a debate besides its decision: what was left out, guessed or went wrong."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

NoticeKind = Literal["remark", "unread", "unavailable", "degraded", "embedded_model"]
"""Every kind but `remark` asks for a person, with the reason of the same name (`decision.py`).

`unread` is a part of a file that cannot be read as it is. `unavailable` is a file of the library that failed for a
moment, so that the same debate is worth holding again.
"""


class Notice(BaseModel, frozen=True):
    text: str
    """For people. It goes to the record's `warnings`."""
    kind: NoticeKind = "remark"
    part: Literal["proposal", "background"] = "proposal"
    """For a reader's notice, the text that it is about."""
    pictures: tuple[str, ...] = Field(default=(), repr=False, exclude_if=lambda pictures: not pictures)
    """The pictures that it is about, as JPEGs in base64. Once a model has read them all, the notice is dropped."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_without_kinds(cls, stored: Any) -> Any:
        """Stored checkpoints and uploads may have `needs_human` in place of a kind."""
        return {**stored, "kind": "unread"} if hasattr(stored, "get") and stored.get("needs_human") else stored

    @property
    def needs_human(self) -> bool:
        return self.kind != "remark"

    def without_pictures(self) -> "Notice":
        """As it is recorded."""
        return self.model_copy(update={"pictures": ()})


def degraded(text: str) -> Notice:
    return Notice(text=text, kind="degraded")


def about_background(notices: Iterable[Notice]) -> list[Notice]:
    return [notice.model_copy(update={"part": "background"}) for notice in notices]
