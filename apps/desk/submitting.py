"""Handing in proposals, and watching their debates."""

from dataclasses import replace

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from ...debate.choice import Choice
from ...debate.errors import InputError
from ...debate.record import APPROVALS, Record
from ...debate.subject import DebateInput
from ...runs.authors import note_on
from ...runs.choices import delete_options
from ...runs.protocols import Origin
from .debates import record_of
from .inbox import Content, Submission
from .matching import link_corrections
from .queue import row_if_any
from .site import desk, field, is_author, page, user
from .uploads import MOST_FILES, SeveralOrOne, Upload, read_upload

pages = Blueprint("submitting", __name__)


@pages.route("/new", methods=["GET", "POST"])
@pages.route("/debates/<debate_id>/next-version", methods=["GET", "POST"])
def new(debate_id: str | None = None) -> ResponseReturnValue:
    earlier, author = record_of(debate_id) if debate_id else None, user() if is_author() else None
    # The proposal's row, since a mere second debate of the same version is no reason to refuse.
    if earlier and (row := desk().store.row(earlier.id)):
        if desk().newer_than(row):
            return _form(earlier, "newer"), 409
        earlier = record_of(row.id)
    if request.method != "POST":
        return _form(earlier)
    upload, reply = _upload(is_revision=bool(earlier)), field("reply") if earlier else ""
    if not (upload.text or upload.files or reply):
        return _form(earlier, "nothing"), 422
    try:
        contents, remarks = read_upload(upload) if upload.text or upload.files else ([Content(title="")], [])
        if earlier and (problem := _as_next_version(contents[0], earlier, reply)):
            return _form(earlier, problem), 422
    except SeveralOrOne:
        return _form(earlier, "several_or_one"), 422
    except InputError as error:
        return _form(earlier, "unreadable", str(error)), 422
    for content in contents:
        content.origin, content.author = replace(content.origin or Origin(None, {}), by=user()), author
    link_corrections(desk().store, contents, author)
    upload_id = desk().inbox.add(upload.name, contents, remarks, user())
    if len(contents) > 1 or (contents[0].revises and not earlier):
        return redirect(url_for(".confirm", upload=upload_id), 303)
    desk().worker.start(upload_id)
    return _to_upload(upload_id)


def _as_next_version(content: Content, earlier: Record, reply: str) -> str | None:
    """Link it to the earlier version, or return why not, as a key of the `form` table in words.toml."""
    content.revises, content.reply = earlier.id, reply or None
    if not content.text and not _takes_a_reply(earlier):
        return "no_reply"
    subject = DebateInput(**content.given(desk().store)).subject(None)
    content.title = subject.title
    if subject.proposal_id == earlier.subject.proposal_id:
        return "unchanged"
    return "known" if any(entry.verdict for entry in desk().store.debates_of(subject.proposal_id)) else None


def _takes_a_reply(record: Record) -> bool:
    """A reply starts a new debate, which would displace an approval. And an author answers only what they were told."""
    released = note_on(desk().store, desk().store.entry(record.id))
    is_told = not is_author() or bool(released and released.is_current)
    return is_told and (record.pending or record.final_verdict not in APPROVALS)


def _form(earlier: Record | None, problem: str | None = None, detail: str | None = None) -> str:
    """`problem` is a key of the `form` table in words.toml."""
    takes_reply = earlier is not None and _takes_a_reply(earlier)
    return page("new.html", earlier=earlier, takes_reply=takes_reply, problem=problem, detail=detail)


def _upload(is_revision: bool) -> Upload:
    files = [file for file in request.files.getlist("files") if file.filename]
    if len(files) > MOST_FILES:
        abort(413)
    return Upload(
        text=field("text"),
        files=files,
        separately={"separate": True, "together": False}.get(field("files_are")),
        is_revision=is_revision,
        column=field("column") or None,
        id_column=field("id-column") or None,
        sheet=field("sheet") or None,
        encoding=field("encoding") or None,
        exclude=desk().exclude,
    )


def _to_upload(upload: str) -> ResponseReturnValue:
    is_watched = not is_author() and desk().inbox.of_upload(upload)
    return redirect(url_for(".watch", upload=upload) if is_watched else url_for("queue.show"), 303)


@pages.route("/choose", methods=["GET", "POST"])
def choose() -> ResponseReturnValue:
    def form(problem: str | None = None, detail: str | None = None) -> str:
        return page("choose.html", problem=problem, detail=detail, earlier=desk().inbox.choices())

    if request.method != "POST":
        return form()
    upload = _upload(is_revision=False)
    bids = [replace(upload, text="", files=[file], separately=False, is_option=True) for file in upload.files]
    if len({bid.name for bid in bids}) < max(len(bids), 2):
        return form("two_options"), 422
    try:
        options = {bid.name: read_upload(bid)[0][0] for bid in bids}
    except InputError as error:
        return form("unreadable", str(error)), 422
    upload_id = desk().inbox.add(
        upload.name, [Content(title=upload.name, text=upload.text, options=options)], [], user()
    )
    desk().worker.start(upload_id)
    return _to_upload(upload_id)


@pages.route("/uploads/<upload>/confirm", methods=["GET", "POST"])
def confirm(upload: str) -> ResponseReturnValue:
    """Before anything is spent on several proposals, their sender sees how the upload was read."""
    inbox, submissions = desk().inbox, _submissions(upload, None)
    if not submissions[0].is_held:
        return _to_upload(upload)
    if request.method != "POST":
        name, remarks = inbox.describe(upload)
        rows = [(one, row_if_any(inbox.content(one.id).revises)) for one in submissions]
        return page("confirm.html", upload=upload, name=name, remarks=remarks, rows=rows)
    for one in submissions:
        if field(str(one.id)) == "new":
            inbox.unlink(one.id)
        elif field(str(one.id)) == "leave_out":
            inbox.remove(one.id)
    desk().worker.start(upload)
    return _to_upload(upload)


@pages.get("/uploads/<upload>")
@pages.get("/uploads/<upload>/<int:number>")
def watch(upload: str, number: int | None = None) -> ResponseReturnValue:
    submissions, (name, remarks) = _submissions(upload, number), desk().inbox.describe(upload)
    if submissions[0].is_held:
        return redirect(url_for(".confirm", upload=upload), 303)
    if number is None and (len(submissions) > 1 or remarks):
        rows = [(one, row_if_any(one.debate)) for one in submissions]
        running = set(desk().worker.progress)
        return page("upload.html", upload=upload, name=name, remarks=remarks, rows=rows, running=running)
    [submission] = submissions
    if choice := desk().inbox.choice(upload):
        return page("chosen.html", choice=Choice.model_validate(choice))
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
        if choice := desk().inbox.choice(upload):
            delete_options(choice, desk().store.database.path.parent)
            desk().inbox.remove_choice(upload)
            return redirect(url_for(".choose"), 303)
        desk().worker.remove(submissions)
    return _to_upload(upload)


def _submissions(upload: str, number: int | None) -> list[Submission]:
    return [one for one in desk().inbox.of_upload(upload) if number in (None, one.id)] or abort(404)
