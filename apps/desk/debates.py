"""One proposal's report, and a person's decision on it."""

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from ...debate.errors import InputError
from ...debate.human import conditions_so_far
from ...debate.record import APPROVALS, Record
from ...reports.html import page_values
from ...reports.lines import lines_of
from ...reports.text import one_line
from ...reports.view import Report
from ...runs.authors import note_on, proofs_on, senders
from ...runs.conditions import conditions
from ...runs.protocols import DecisionConflict, Entry, NotTheLatest
from ...runs.questions import LONGEST_QUESTION, questions_on
from .filters import Filters
from .queue import just_decided
from .site import COOKIE_SECONDS, desk, field, language, page, refuse, user

pages = Blueprint("debates", __name__, url_prefix="/debates/<debate_id>")

LONGEST_NAME, LONGEST_NOTE = 80, 4000
_ROWS_SEARCHED_FOR_NEXT = 200


def record_of(debate_id: str) -> Record:
    try:
        return Record.model_validate(desk().store.get(debate_id))
    except InputError:
        abort(404)


@pages.get("")
def show(debate_id: str, problem: str | None = None) -> str:
    store, report = desk().store, Report(record_of(debate_id), language())
    entry = store.entry(debate_id)
    changes, changes_problem = desk().changes(entry.id) if entry.final_verdict in APPROVALS else ([], None)
    return page(
        "debate.html",
        **page_values(report, lambda other: url_for(".show", debate_id=other)),
        row=store.row(entry.id),
        versions=store.versions(entry.id),
        newer=desk().newer_than(entry),
        is_own=is_own(entry),
        choices=report.job.answers,
        so_far=conditions_so_far(report.record),
        tracked=conditions(store, entry.id, "all"),
        proofs=proofs_on(store, entry.id),
        note=note_on(store, entry),
        changes=changes,
        changes_problem=changes_problem,
        questions=[(one, lines_of(one.passages, report.words).values()) for one in questions_on(store, entry.id)],
        filters=Filters.of(request.args),
        saved=just_decided(),
        problem=problem,
        longest_note=LONGEST_NOTE,
        longest_question=LONGEST_QUESTION,
    )


@pages.post("")
def decide(debate_id: str) -> ResponseReturnValue:
    report, filters = Report(record_of(debate_id)), Filters.of(request.args)
    entry, verdict, note = desk().store.entry(debate_id), field("verdict"), field("note")
    own = list(filter(None, field("conditions").splitlines())) if verdict == "APPROVED_WITH_CONDITIONS" else []
    if desk().newer_than(entry):
        return show(debate_id, "newer"), 409
    if problem := _problem(report, verdict, note, own):
        return show(debate_id, problem), 422
    name, following = signature(entry), _following(entry.id, filters)
    try:
        desk().store.decide(
            entry.id, verdict, note=note, by=name, seen=request.form.get("seen", 0, int), conditions=own
        )
    except NotTheLatest:
        return show(debate_id, "newer"), 409
    except DecisionConflict:
        last = record_of(debate_id).human_decisions[-1]
        # A double click is no conflict.
        if (last.verdict, last.note or "", last.by) != (verdict, note, name) or set(own) - set(last.conditions):
            return show(debate_id, "conflict"), 409
    if verdict in APPROVALS:
        desk().worker.check_approvals()
    address = filters.address(saved=entry.id)
    then = url_for(".show", debate_id=following, **address) if following else url_for("queue.show", **address)
    return with_name(redirect(then, 303), name)


def is_own(entry: Entry) -> bool:
    """Whether the visitor handed in a version of this proposal, and another decider could decide in their place."""
    names = senders(desk().store, entry.id)
    # If every decider has handed in a version, only the latest one's sender stands aside.
    aside = next((set(some) for some in (names, names[:1]) if desk().deciders - set(some)), set[str]())
    return user() in aside


def signature(entry: Entry) -> str:
    """The name under a decision, a closed condition or a released note. It refuses whoever may not sign."""
    if is_own(entry):
        refuse("own_proposal", 403)
    return user() or one_line(field("name"), LONGEST_NAME) or refuse("no_name")


def with_name(response: Response, name: str) -> Response:
    """Where nobody signs in, the next form has this name filled in."""
    response.set_cookie("desk_name", name, COOKIE_SECONDS, httponly=True, samesite="Lax")
    return response


def _problem(report: Report, verdict: str, note: str, own_conditions: list[str]) -> str | None:
    """What the form lacks, as a key of the `problem` table in words.toml."""
    if verdict not in report.job.answers:
        return "no_verdict"
    if max(len(note), len(field("conditions"))) > LONGEST_NOTE:
        return "long_note"
    # If somebody has decided since the page was opened, that is the news, and the store reports it.
    is_current = request.form.get("seen", 0, int) >= len(report.record.human_decisions)
    if (verdict != report.own_answer or verdict != report.answer) and not note and is_current:
        return "no_reason"
    has_none = not any(one.strip() for one in own_conditions) and not conditions_so_far(report.record)
    return "no_condition" if verdict == "APPROVED_WITH_CONDITIONS" and has_none else None


def _following(debate_id: str, filters: Filters) -> str | None:
    """The next undecided proposal in the list that the person came from. Unfiltered, only those that need one."""
    only_waiting = {} if filters.show or filters.q else {"pending": True}
    rows = desk().store.queue(**filters.query(desk().authors) | only_waiting, limit=_ROWS_SEARCHED_FOR_NEXT).rows
    place = next((number for number, row in enumerate(rows) if row.id == debate_id), 0)
    undecided = (row for row in rows[place:] + rows[:place] if row.pending or not row.human_verdict)
    return next((row.id for row in undecided if row.id != debate_id and not is_own(row)), None)
