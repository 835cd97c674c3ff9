"""The pages of a proposal's author, the note that a decider releases to them, and the proofs that they send."""

import io
import re

from flask import Blueprint, abort, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue

from ...reports.authors_copy import draft_note
from ...reports.rendering import render
from ...reports.text import one_line
from ...runs import authors
from ...runs.conditions import conditions
from ...runs.listing import QueueRow
from .debates import record_of, signature, with_name
from .queue import PAGE_ROWS, page_number, under_way
from .site import desk, field, is_author, page, refuse, user
from .uploads import file_name

pages = Blueprint("authors", __name__)

LONGEST_TEXT = 20_000
_FILE_NAME_CHARS = 60


def _row_of(debate_id: str) -> QueueRow:
    return desk().store.row(record_of(debate_id).id) or abort(404)


@pages.get("/mine")
def mine() -> str:
    """Each of the visitor's own proposals, with its state. A verdict shows only with a released note."""
    uploads, number, store = under_way(), page_number(), desk().store
    found = store.queue(
        authors=[user() or ""], sort="date", descending=True, limit=PAGE_ROWS, offset=(number - 1) * PAGE_ROWS
    )
    rows = [(row, authors.note_on(store, row)) for row in found.rows]
    return page("mine.html", uploads=uploads, rows=rows, number=number, has_more=found.total > number * PAGE_ROWS)


@pages.get("/mine/<debate_id>")
def proposal(debate_id: str) -> str:
    store, row = desk().store, _row_of(debate_id)
    return page(
        "proposal.html",
        row=row,
        versions=store.versions(row.id),
        note=authors.note_on(store, row),
        is_latest=not desk().newer_than(row),
        statuses=[one.status for one in conditions(store, row.id, "all")],
        proofs=[one for one in authors.proofs_on(store, row.id) if one.by == user()],
    )


@pages.route("/debates/<debate_id>/note", methods=["GET", "POST"])
def note(debate_id: str) -> ResponseReturnValue:
    store, row = desk().store, _row_of(debate_id)
    if row.pending or desk().newer_than(row):
        refuse("not_settled", 409)
    if request.method == "POST":
        name, text = signature(row), field("text")
        if field("standing") != authors.standing(row).strip():
            refuse("decided_again", 409)
        if not 0 < len(text) <= LONGEST_TEXT:
            refuse("no_text")
        authors.release(store, row, text, name)
        return with_name(redirect(url_for(".note", debate_id=row.id), 303), name)
    others = [record_of(version.id) for version in store.versions(row.id) if version.id != row.id]
    record, released = record_of(row.id), authors.note_on(store, row)
    return page(
        "release.html",
        row=row,
        conditions=record.conditions,
        note=released,
        text=released.text if released and released.is_current else draft_note(record, others),
        standing=authors.standing(row),
        longest=LONGEST_TEXT,
    )


@pages.get("/debates/<debate_id>/copy")
def copy(debate_id: str) -> ResponseReturnValue:
    row = _row_of(debate_id)
    if not ((released := authors.note_on(desk().store, row)) and released.is_current):
        return abort(404) if is_author() else redirect(url_for(".note", debate_id=row.id), 303)
    html = render("authors_copy.html", row.language, title=row.title, answer=row.final_verdict, note=released)
    title = one_line(re.sub(r'[\\/<>:"|?*]', " ", one_line(row.title, _FILE_NAME_CHARS)))
    name = f"{title} ({row.id}).html"
    return send_file(io.BytesIO(html.encode()), "text/html", as_attachment=True, download_name=name)


@pages.post("/debates/<debate_id>/proofs")
def send_proof(debate_id: str) -> ResponseReturnValue:
    store, row, text = desk().store, _row_of(debate_id), field("proof")
    released = authors.note_on(store, row)
    if (is_author() and not (released and released.is_current)) or not conditions(store, row.id):
        refuse("nothing_to_prove", 409)
    file = request.files.get("file")
    attached = (file_name(file), file.read()) if file and file.filename else None
    if not (text or attached) or len(text) > LONGEST_TEXT:
        refuse("no_text")
    authors.add_proof(store, row.id, text, user(), attached)
    return redirect(url_for(".proposal" if is_author() else "debates.show", debate_id=row.id, _anchor="proofs"), 303)


@pages.get("/proofs/<int(max=1000000000):number>")
def proof_file(number: int) -> ResponseReturnValue:
    name, content = authors.proof_file(desk().store, number) or abort(404)
    return send_file(io.BytesIO(content), "application/octet-stream", as_attachment=True, download_name=name)
