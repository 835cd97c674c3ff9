"""One proposal's report, a person's decision on it, and the copy for its author."""

import io
import re

from flask import Blueprint, abort, redirect, request, send_file, session, url_for
from flask.typing import ResponseReturnValue

from ...debate.errors import InputError
from ...debate.record import Record
from ...reports.authors_copy import to_authors_copy
from ...reports.html import page_values
from ...reports.text import one_line
from ...reports.view import Report
from ...runs.protocols import DecisionConflict
from .filters import Filters
from .queue import just_decided
from .site import COOKIE_SECONDS, desk, language, page
from .uploads import MOST_BYTES

pages = Blueprint("debates", __name__, url_prefix="/debates/<debate_id>")

LONGEST_NAME, LONGEST_NOTE = 80, 4000
_FILE_NAME_CHARS = 60
_ROWS_SEARCHED_FOR_NEXT = 200


def record_of(debate_id: str) -> Record:
    try:
        return Record.model_validate(desk().store.get(debate_id))
    except InputError:
        abort(404)


@pages.get("")
def show(debate_id: str, problem: str | None = None) -> str:
    report = Report(record_of(debate_id), language())
    row, versions = desk().store.row(debate_id), desk().store.versions(debate_id)
    return page(
        "debate.html",
        **page_values(report),
        row=row,
        versions=versions,
        newer=_newer(report.record),
        choices=report.job.answers,
        filters=Filters.of(request.args),
        saved=just_decided(),
        problem=problem,
        name=request.form.get("name") or request.cookies.get("desk_name", ""),
        longest_name=LONGEST_NAME,
        longest_note=LONGEST_NOTE,
        most_bytes=MOST_BYTES,
    )


@pages.post("")
def decide(debate_id: str) -> ResponseReturnValue:
    report, form, filters = Report(record_of(debate_id)), request.form, Filters.of(request.args)
    verdict, note = form.get("verdict", ""), form.get("note", "").replace("\r\n", "\n").strip()
    name = session.get("user") or one_line(form.get("name", ""), LONGEST_NAME)
    if _newer(report.record):
        return show(debate_id, "newer"), 409
    if problem := _problem(report, verdict, note, name):
        return show(debate_id, problem), 422
    following = _following(report.record.id, filters)
    try:
        desk().store.decide(report.record.id, verdict, note=note, by=name, seen=form.get("seen", 0, int))
    except DecisionConflict:
        last = record_of(debate_id).human_decisions[-1]
        # A double click is no conflict.
        if (last.verdict, last.note or "", last.by) != (verdict, note, name):
            return show(debate_id, "conflict"), 409
    address = filters.address(saved=report.record.id)
    then = url_for(".show", debate_id=following, **address) if following else url_for("queue.show", **address)
    response = redirect(then, 303)
    response.set_cookie("desk_name", name, COOKIE_SECONDS, httponly=True, samesite="Lax")
    return response


@pages.get("/copy")
def authors_copy(debate_id: str) -> ResponseReturnValue:
    record = record_of(debate_id)
    title = re.sub(r'[\\/<>:"|?*]', " ", one_line(record.subject.title, _FILE_NAME_CHARS))
    versions = [record_of(version.id) for version in desk().store.versions(debate_id) if version.id != record.id]
    copy = io.BytesIO(to_authors_copy(record, versions).encode())
    return send_file(copy, "text/html", as_attachment=True, download_name=f"{one_line(title)} ({record.id}).html")


def _newer(record: Record) -> str | None:
    """The id of a later debate of this proposal, or of its next version. Whoever reads this one has not seen it."""
    return desk().store.entry(record.id).replaced_by


def _problem(report: Report, verdict: str, note: str, name: str) -> str | None:
    """What the form lacks, as a key of the `problem` table in words.toml."""
    if verdict not in report.job.answers:
        return "no_verdict"
    if request.form.get("signer", name) != name:  # Somebody else has signed in since the page was opened.
        return "other_signer"
    if not name:
        return "no_name"
    if len(note) > LONGEST_NOTE:
        return "long_note"
    # If somebody has decided since the page was opened, that is the news, and the store reports it.
    is_current = request.form.get("seen", 0, int) >= len(report.record.human_decisions)
    overrules = verdict != report.own_answer or verdict != report.answer
    return "no_reason" if overrules and not note and is_current else None


def _following(debate_id: str, filters: Filters) -> str | None:
    """The next undecided proposal in the list that the person came from. Unfiltered, only those that need one."""
    only_waiting = {} if filters.show or filters.q else {"pending": True}
    rows = desk().store.queue(**filters.query() | only_waiting, limit=_ROWS_SEARCHED_FOR_NEXT).rows
    place = next((number for number, row in enumerate(rows) if row.id == debate_id), 0)
    undecided = (row.id for row in rows[place:] + rows[:place] if row.pending or not row.human_verdict)
    return next((one for one in undecided if one != debate_id), None)
