"""Pictures in a text. A mark stands in for each, until what a model read in it takes the mark's place.

A picture itself, a JPEG in base64, travels with the notice that says it is unread, and no further than intake.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from hashlib import sha256

from pydantic import BaseModel, field_validator

from .notices import Notice

UNREAD, ILLEGIBLE = "Picture, not read", "(illegible)"
_KEY = re.compile(r" #picture-([0-9a-f]{16})(?=\])")
_MARK = re.compile(rf"\[[^\[\]]*{_KEY.pattern}\]")
_PICTURE_FILE = re.compile(rf"(?m)^# File: .*\n\[{UNREAD}\]$")
_NOT_TEXT = re.compile("[\x00\r\f\ud800-\udfff]")
_ONLY_A_MARK = re.compile(r"(\[(Picture|Page \d+), not read.*\])?")


class Reading(BaseModel):
    """What a model read in one picture."""

    text: str
    unclear: str
    """What it could not make out, if anything."""

    @property
    def doubt(self) -> str:
        """A model may mark a gap in the text and forget to report it."""
        return self.unclear or next((line for line in self.text.splitlines() if ILLEGIBLE in line), "")

    @field_validator("text", "unclear")
    @classmethod
    def _as_plain_text(cls, said: str) -> str:
        """A form feed would move every later passage to another page."""
        return _NOT_TEXT.sub(" ", unicodedata.normalize("NFC", said)).strip()


def key_of(picture: str) -> str:
    return sha256(picture.encode()).hexdigest()[:16]


def mark(words: str, picture: str | None) -> str:
    """These words in brackets, with the key of a picture that a model could read."""
    return f"[{words.replace('[', '(').replace(']', ')')} #picture-{key_of(picture)}]" if picture else f"[{words}]"


def without_keys(text: str) -> str:
    return _KEY.sub("", text)


def own_words(text: str) -> str:
    """For a text's identity: without keys, which depend on the encoder, and files that their bytes alone identify."""
    return _PICTURE_FILE.sub("", without_keys(text))


def is_only_pictures(lines: Iterable[str]) -> bool:
    return all(_ONLY_A_MARK.fullmatch(line.strip("|#- ")) for line in lines)


def pictures_in(text: str, notices: Iterable[Notice]) -> dict[str, str]:
    """By key, the notices' pictures that have a mark in the text. What any other says would have no place."""
    marked = set(_MARK.findall(text))
    return {key: picture for notice in notices for picture in notice.pictures if (key := key_of(picture)) in marked}


def with_readings(text: str, readings: Mapping[str, str]) -> str:
    """The text with each reading, by key, in the place of its mark."""
    return _MARK.sub(lambda one: f"\n{readings[one[1]]}\n" if one[1] in readings else without_keys(one[0]), text)
