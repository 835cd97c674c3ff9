"""What is put up for debate."""

import re
import unicodedata
from typing import Any, cast

from pydantic import ValidationError

from .errors import InputError
from .language import detect_language, language_code
from .ledger import GRAVITY, Point, Remedy
from .limits import MAX_INPUT_BYTES
from .passages import Passage, Source, split_passages
from .record import Record, Subject
from .settings import Checked

_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


class DebateInput(Checked, frozen=True):
    """Give a proposal or a motion."""

    proposal: str | None = None
    """The text of the proposal to review."""
    motion: str | None = None
    """A statement to debate on its merits, in place of a proposal."""
    background: str | None = None
    """Notes that both sides may cite."""
    revises: dict[str, Any] | None = None
    """The record of an earlier review, whose standing objections this version is checked against."""
    reply: str | None = None
    """The author's answer to that review. With it, `proposal` may be left out."""

    def earlier(self) -> Record | None:
        if not self.revises:
            return None
        try:
            earlier = Record.model_validate(self.revises)
        except ValidationError:
            raise InputError(
                "`revises` is not a debate's record. Pass the whole result of the earlier review."
            ) from None
        if earlier.subject.job == "motion" or self.motion:
            raise InputError("Only the review of a proposal can be revised. Debate the motion afresh.")
        return earlier

    def subject(self, language: str | None) -> Subject:
        proposal, motion = _clean("proposal", self.proposal), _clean("motion", self.motion)
        background, reply = _clean("background", self.background), _clean("reply", self.reply)
        if earlier := self.earlier():
            background = background or earlier.subject.background
            if reply and not proposal:
                proposal, reply = earlier.subject.text, "\n".join(filter(None, [earlier.subject.reply, reply]))
        elif reply:
            raise InputError("A reply answers an earlier review. Name that review with `revises` (--revises ID).")
        if proposal and motion:
            raise InputError("Both a proposal and a motion were given. Give one of them.")
        if not (text := proposal or motion):
            raise InputError("There is nothing to debate: the input is empty. Give the text of a proposal or a motion.")
        if (size := sum(len(part.encode()) for part in (text, background, reply) if part)) > MAX_INPUT_BYTES:
            raise InputError(
                f"The input is {size:,} bytes and the limit is {MAX_INPUT_BYTES:,}. Review it in sections."
            )
        title = text.splitlines()[0].lstrip("# ")
        return Subject(
            job="review" if proposal else "motion",
            title=title if len(title) <= 120 else title[:119] + "…",
            text=text,
            background=background,
            reply=reply,
            language=language_code(language) if language else detect_language(text),
        )


def _clean(name: str, text: str | None) -> str | None:
    if text and _NOT_TEXT.search(text):
        raise InputError(f"The {name} holds binary data. Give plain text; `documents.read_document` reads other files.")
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text or "")).strip("\ufeff\u200b \t\n")
    return text if text.strip() else None


def passages_of(subject: Subject) -> list[Passage]:
    main: Source = "proposal" if subject.job == "review" else "motion"
    return split_passages({main: subject.text, "background": subject.background or "", "reply": subject.reply or ""})


def carry_over(earlier: Record, adopter: str) -> list[Point]:
    """The standing objections of an earlier review, reopened. Their old passage numbers mean nothing here."""
    standing = [(p, p.ruling) for p in earlier.points if p.ruling and p.gravity >= GRAVITY["condition"]]
    return [
        Point(
            id=f"P{number}",
            claim=" ".join(dict.fromkeys(said for said in (point.claim, point.offer, ruling.reason) if said)),
            remedy=cast(Remedy, ruling.ruling),
            kind="objection",
            author=adopter,
            round=0,
            carried_from=point.id,
        )
        for number, (point, ruling) in enumerate(standing, 1)
    ]
