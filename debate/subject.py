"""What is put up for debate."""

import re
import unicodedata
from datetime import datetime
from typing import Any, Self, cast

from pydantic import ValidationError, field_validator, model_validator

from .errors import InputError
from .jobs import JOBS, Job
from .language import detect_language, language_code
from .limits import MAX_INPUT_BYTES
from .notices import Notice, about_background
from .passages import Passage, Precedent, Source, split_passages
from .pictures import is_only_pictures, with_readings
from .provenance import DocumentText, Provenance
from .record import Record, Subject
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
    provenance: Provenance = Provenance()
    """What that reader knows of the proposal's files. Such a text brings this too."""
    precedents: list[Precedent] | None = None
    """Past decisions to show to every role, in place of those that the setting `precedents` would pick."""
    as_of: str | None = None
    """The day to judge it on, as ISO 8601. By default, today. No later decision is picked as a precedent."""

    key_noun = "input key"

    @field_validator("as_of", mode="before")
    @classmethod
    def _is_a_date(cls, given: object) -> str | None:
        try:
            return str(given) if given and datetime.fromisoformat(str(given)) else None
        except ValueError:
            raise ValueError(f"the date {given!r} is unclear. Write it as year, month and day: 2026-03-04") from None

    @model_validator(mode="before")
    @classmethod
    def _with_what_readers_bring(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        values = cast(dict[str, Any], given)
        notices: Any = values.get("notices") or []
        provenance = Provenance.model_validate(values.get("provenance") or {})
        for text in (values.get(job.subject) for job in JOBS.values()):
            if isinstance(text, DocumentText):
                notices, provenance = (
                    [*notices, *text.notices],
                    text.provenance if provenance == Provenance() else provenance,
                )
        if isinstance(text := values.get("background"), DocumentText):
            notices = [*notices, *about_background(text.notices)]
            provenance = provenance.model_copy(update={"background_starts": text.provenance.file_starts})
        return values | {"notices": notices, "provenance": provenance}

    @property
    def job(self) -> Job:
        """The job whose input is filled in. A reply alone belongs to the first."""
        filled = [job for job in JOBS.values() if _clean(job.subject, getattr(self, job.subject))]
        if len(filled) > 1:
            raise InputError(f"Both a {filled[0].subject} and a {filled[1].subject} were given. Give one of them.")
        return next(iter(filled or JOBS.values()))

    def earlier(self) -> Record | None:
        if not self.revises:
            return None
        try:
            earlier = Record.model_validate(self.revises)
        except ValidationError:
            raise InputError(
                "`revises` is not a debate's record. Pass the whole result of the earlier review."
            ) from None
        if not (JOBS[earlier.subject.job].has_verdict and self.job.has_verdict):
            raise InputError("Only the review of a proposal can be revised. Debate the motion afresh.")
        return earlier

    def with_inherited(self) -> Self:
        """The input, with the texts that a revision leaves out taken from the earlier review, unread parts and all."""
        if not (earlier := self.earlier()):
            return self
        before, notices = earlier.subject, list(self.notices)
        provenance, starts = self.provenance, self.provenance.background_starts
        texts: dict[str, str | None] = {}
        if not _clean("background", self.background):
            texts["background"], starts = before.background, before.provenance.background_starts
            notices += unread_in(earlier, "background")
        if _clean("reply", self.reply) and not _clean("proposal", self.proposal):
            texts |= {
                "proposal": before.text,
                "reply": "\n".join(filter(None, [before.reply, _clean("reply", self.reply)])),
            }
            provenance = before.provenance
            notices += unread_in(earlier, "proposal")
        readings = before.provenance.readings | self.provenance.readings
        provenance = provenance.model_copy(update={"background_starts": starts, "readings": readings})
        return self.model_copy(update={**texts, "notices": notices, "provenance": provenance})

    def subject(self, language: str | None) -> Subject:
        job, whole = self.job, self.with_inherited()
        text, background, reply = (_clean(key, getattr(whole, key)) for key in (job.subject, "background", "reply"))
        if reply and not self.revises:
            raise InputError("A reply answers an earlier review. Name that review with `revises` (--revises ID).")
        if not text:
            raise InputError("There is nothing to debate: the input is empty. Give the text of a proposal or a motion.")
        if (size := sum(len(part.encode()) for part in (text, background, reply) if part)) > MAX_INPUT_BYTES:
            raise InputError(
                f"The input is {size:,} bytes and the limit is {MAX_INPUT_BYTES:,}. Review it in sections."
            )
        # An earlier version's pictures may be gone.
        readings = {key: said for key, said in whole.provenance.readings.items() if key in f"{text} {background}"}
        return Subject(
            job=job.name,
            title=_title(text, whole.provenance),
            text=text,
            background=background,
            reply=reply,
            language=language_code(language) if language else detect_language(with_readings(text, readings)),
            # A table's digest changes with its other rows, and is no part of what is debated.
            provenance=whole.provenance.model_copy(update={"file_digests": [], "readings": readings}),
            unread=list(dict.fromkeys(notice.without_pictures() for notice in whole.notices if notice.needs_human)),
        )


def unread_in(earlier: Record, part: str) -> list[Notice]:
    """What was left out of one of a record's texts."""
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
    """With what a model read in the pictures. A passage that would not be there without that is `model_read`."""
    passages = _passages(subject, readings := subject.provenance.readings)
    typed = {passage.text for passage in (_passages(subject, dict.fromkeys(readings, "")) if readings else passages)}
    return [one if one.text in typed else one.model_copy(update={"model_read": True}) for one in passages]


def _passages(subject: Subject, readings: dict[str, str]) -> list[Passage]:
    main, provenance = JOBS[subject.job].subject, subject.provenance
    texts: dict[Source, str] = {
        main: subject.text,
        "background": subject.background or "",
        "reply": subject.reply or "",
    }

    def moved(source: Source, starts: list[tuple[int, str]]) -> list[tuple[int, str]]:
        lines = texts[source].split("\n")
        return [(with_readings("\n".join(lines[: line + 1]), readings).count("\n"), name) for line, name in starts]

    starts: dict[Source, list[tuple[int, str]]] = {
        main: moved(main, provenance.file_starts),
        "background": moved("background", provenance.background_starts),
    }
    return split_passages({source: with_readings(text, readings) for source, text in texts.items()}, starts)


def _title(text: str, provenance: Provenance) -> str:
    """The first line that is not a file's name, or an unread picture."""
    names = dict(provenance.file_starts)
    own = "\n".join(line for number, line in enumerate(text.split("\n")) if number not in names)
    lines = [line for line in with_readings(f"{own}\n{text}", provenance.readings).splitlines() if line.strip()]
    title = min(lines, key=lambda line: is_only_pictures([line]), default=text).lstrip("# ")
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
