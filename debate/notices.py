"""What a file's reader has to say about a text: something that it left out, or guessed."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel


class Notice(BaseModel, frozen=True):
    text: str
    """For people. It goes to the record's `warnings`."""
    needs_human: bool = False
    """What was left out could change the decision, so a person must look."""


class DocumentText(str):
    """A file's text. Given to a debate as it is, it brings its reader's notices along."""

    notices: tuple[Notice, ...]

    def __new__(cls, text: str, notices: Iterable[Notice] = ()) -> Self:
        self = super().__new__(cls, text)
        self.notices = tuple(notices)
        return self
