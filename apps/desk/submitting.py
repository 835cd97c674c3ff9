"""Handing in proposals, and watching their debates."""

import re
from contextlib import suppress

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from ...debate.errors import InputError
from ...debate.record import Record
from ...debate.subject import DebateInput
from ...runs.listing import QueueRow
from .debates import record_of
from .inbox import Content, Submission
from .site import desk, desk_words, page
from .uploads import MOST_BYTES, MOST_FILES, Upload, read_upload

pages = Blueprint("submitting", __name__)


@pages.route("/new", methods=["GET", "POST"])
@pages.route("/debates/<debate_id>/next-version", methods=["GET", "POST"])
def new(debate_id: str | None = None) -> ResponseReturnValue:
    earlier = record_of(debate_id) if debate_id else None
    if request.method == "GET":
        return _form(earlier)
    upload, reply = _upload(is_revision=bool(earlier)), _field("reply") if earlier else ""
    if not (upload.text or upload.files or reply):
        return _form(earlier, "nothing"), 422
    try:
        contents, remarks = read_upload(upload) if upload.text or upload.files else ([Content(title="")], [])
        if earlier:
            given = DebateInput(proposal=contents[0].document, reply=reply, revises=earlier.model_dump())
            subject = given.subject(None)
            if subject.proposal_id == earlier.subject.proposal_id:
                return _form(earlier, "unchanged"), 422
            contents[0].title, contents[0].revises, contents[0].reply = subject.title, earlier.id, reply or None
    except InputError as error:
        return _form(earlier, "unreadable", _with_field_names(str(error))), 422
    upload_id = desk().inbox.add(upload.name, contents, remarks)
    desk().worker.start_due()
    return redirect(url_for(".watch", upload=upload_id), 303)


def _form(earlier: Record | None, problem: str | None = None, detail: str | None = None) -> str:
    """`problem` is a key of the `form` table in words.toml."""
    return page("new.html", earlier=earlier, problem=problem, detail=detail, most_bytes=MOST_BYTES)


def _field(name: str) -> str:
    return request.form.get(name, "").replace("\r\n", "\n").strip()


def _upload(is_revision: bool) -> Upload:
    files = [file for file in request.files.getlist("files") if file.filename]
    if len(files) > MOST_FILES:
        abort(413)
    return Upload(
        text=_field("text"),
        files=files,
        separately=_field("files_are") == "separate",
        is_revision=is_revision,
        column=_field("column") or None,
        sheet=_field("sheet") or None,
        encoding=_field("encoding") or None,
        exclude=desk().exclude,
    )


def _with_field_names(message: str) -> str:
    """The readers' messages name the command line's flags, which are fields here."""
    labels = desk_words()["form"]
    return re.sub(r"--(column|sheet|encoding)\b", lambda flag: f"“{labels[flag[1]]}”", message)


@pages.get("/uploads/<upload>")
@pages.get("/uploads/<upload>/<int:number>")
def watch(upload: str, number: int | None = None) -> ResponseReturnValue:
    submissions, (name, remarks) = _submissions(upload, number), desk().inbox.describe(upload)
    if number is None and (len(submissions) > 1 or remarks):
        rows = [(one, _row_of(one)) for one in submissions]
        running = set(desk().worker.progress)
        return page("upload.html", upload=upload, name=name, remarks=remarks, rows=rows, running=running)
    [submission] = submissions
    if submission.debate:
        return redirect(url_for("debates.show", debate_id=submission.debate), 303)
    return page("watch.html", submission=submission, progress=desk().worker.progress.get(submission.id), number=number)


@pages.post("/uploads/<upload>")
@pages.post("/uploads/<upload>/<int:number>")
def retry_or_remove(upload: str, number: int | None = None) -> ResponseReturnValue:
    submissions = _submissions(upload, number)
    if request.form.get("action") == "retry":
        desk().worker.start_due(retried=[one.id for one in submissions])
    elif request.form.get("action") == "remove":
        desk().worker.remove(submissions)
    return redirect(url_for(".watch", upload=upload) if desk().inbox.of_upload(upload) else url_for("queue.show"), 303)


def _submissions(upload: str, number: int | None) -> list[Submission]:
    return [one for one in desk().inbox.of_upload(upload) if number in (None, one.id)] or abort(404)


def _row_of(submission: Submission) -> QueueRow | None:
    with suppress(InputError):  # Its debate has been deleted.
        return desk().store.row(submission.debate) if submission.debate else None
    return None
