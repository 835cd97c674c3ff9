"""What is put up for debate."""

import re
import unicodedata
from typing import Any, cast

from pydantic import ValidationError, model_validator

from .errors import InputError
from .jobs import JOBS
from .language import detect_language, language_code
from .limits import MAX_INPUT_BYTES
from .notices import Notice
from .passages import Passage, Precedent, Source, split_passages
from .provenance import DocumentText, Provenance
from .record import JobName, Record, Subject
from .settings import Checked

_LONGEST_TITLE = 120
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
    notices: list[Notice] = []
    """What a file's reader left out of these texts. A text from `read_document` brings its own."""
    provenance: Provenance | None = None
    """What that reader knows of the proposal's files. Such a text brings this too."""
    precedents: list[Precedent] | None = None
    """Past decisions to show to every role, in place of those that the setting `precedents` would pick."""
    as_of: str | None = None
    """The day to judge it on, as ISO 8601. By default, today. No later decision is picked as a precedent."""

    key_noun = "input key"

    @model_validator(mode="before")
    @classmethod
    def _with_what_readers_bring(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        values = cast(dict[str, Any], given)
        read = {key: text for key, text in values.items() if isinstance(text, DocumentText)}
        brought = [
            notice.model_copy(update={"part": "background"}) if key == "background" else notice
            for key, text in read.items()
            for notice in text.notices
        ]
        listed: Any = values.get("notices") or []
        provenance = next((read[job.subject].provenance for job in JOBS.values() if job.subject in read), None)
        return values | {
            "notices": [*listed, *brought] if brought else listed,
            "provenance": values.get("provenance") or provenance,
        }

    @property
    def job(self) -> JobName:
        return "motion" if _clean("motion", self.motion) else "review"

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
        provenance, notices = self.provenance or Provenance(), [one for one in self.notices if one.needs_human]
        if earlier := self.earlier():
            if not background:
                background = earlier.subject.background
                notices += _unread_in(earlier, "background")
            if reply and not proposal:
                provenance = earlier.subject.provenance
                notices += _unread_in(earlier, "proposal")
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
        return Subject(
            job=self.job,
            title=_title(text, provenance),
            text=text,
            background=background,
            reply=reply,
            language=language_code(language) if language else detect_language(text),
            # A table's digest changes with its other rows, and is no part of what is debated.
            provenance=provenance.model_copy(update={"file_digests": []}),
            unread=list(dict.fromkeys(notices)),
        )


def _unread_in(earlier: Record, part: str) -> list[Notice]:
    """What was left out of a text that a revision inherits."""
    if earlier.subject.unread is not None:
        return [notice for notice in earlier.subject.unread if notice.part == part]
    # The oldest records say only that something was unread.
    reasons = earlier.decision.needs_human_reasons if part == "proposal" else []
    return [
        Notice(text="Part of the earlier version was not read.", kind="unread") for r in reasons if r.code == "unread"
    ]


def _clean(name: str, text: str | None) -> str | None:
    if text and _NOT_TEXT.search(text):
        raise InputError(f"The {name} holds binary data. Give plain text; `documents.read_document` reads other files.")
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text or "")).strip("\ufeff\u200b \t\n")
    return text if text.strip() else None


def passages_of(subject: Subject) -> list[Passage]:
    main = JOBS[subject.job].subject
    texts: dict[Source, str] = {
        main: subject.text,
        "background": subject.background or "",
        "reply": subject.reply or "",
    }
    return split_passages(texts, subject.provenance.file_starts)


def _title(text: str, provenance: Provenance) -> str:
    """The first line that is not a file's name."""
    names = dict(provenance.file_starts)
    own = "\n".join(line for number, line in enumerate(text.split("\n")) if number not in names)
    title = next(line for line in (own + "\n" + text).splitlines() if line.strip()).lstrip("# ")
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
