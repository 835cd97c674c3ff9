"""Where a text came from, and what makes two texts the same proposal."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, Field

from .notices import Notice
from .pictures import own_words


class Provenance(BaseModel, frozen=True):
    """What a reader knows of a proposal's files beyond their words. It is data, so no author can type it."""

    file_starts: list[tuple[int, str]] = []
    """For a text made of several files: the line, counted from 0, that names each file, and that name."""
    background_starts: list[tuple[int, str]] = []
    """The same, for the background that comes with it."""
    file_digests: list[str] = []
    """The SHA-256 of each file that the text came from. A library leaves those files out."""
    unread_digests: list[str] = []
    """The SHA-256 of each thing that was not read, such as a picture. They are part of the proposal's identity."""
    whole_text_id: str | None = None
    """For a row with columns kept back: the `text_id` of its text with all of them."""
    readings: dict[str, str] = Field(default={}, exclude_if=lambda readings: not readings)
    """What a model read in each picture, by the key in its mark. They are no part of the proposal's identity."""


class DocumentText(str):
    """A file's text. Given to a debate as it is, it brings its reader's notices and its provenance along."""

    notices: tuple[Notice, ...]
    provenance: Provenance

    def __new__(cls, text: str, notices: Iterable[Notice] = (), provenance: Provenance | None = None) -> Self:
        self = super().__new__(cls, text)
        self.notices, self.provenance = tuple(notices), provenance or Provenance()
        return self


def text_id(text: str, job: str = "review", reply: str | None = None) -> str:
    """The same for one text, whatever its spacing. An author's reply makes a new version."""
    return _digest([unicodedata.normalize("NFC", part).split() for part in (job, own_words(text), reply or "")])


def proposal_id(text: str, provenance: Provenance, job: str = "review", reply: str | None = None) -> str:
    """The identity that a person's decision binds: the words, and the bytes of whatever was not read."""
    whole, unread = provenance.whole_text_id, sorted(set(provenance.unread_digests))
    words = whole or text_id(text, job, reply)
    if whole and reply:
        words = text_id(whole, job, reply)
    return _digest([words, unread]) if unread else words


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
