"""What follows a decision: its conditions, documents that change under it, and questions about its report."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from ...debate.errors import CounterpointError, InputError
from ...runs import conditions as tracked
from ...runs.debate_queue import crash_contained
from ...runs.questions import ask_about
from .debates import LONGEST_NAME, LONGEST_NOTE, record_of, signature, with_name
from .inbox import Content
from .site import desk, field, page, refuse, user
from .worker import failure_of

pages = Blueprint("following", __name__)


@pages.get("/conditions")
def conditions() -> str:
    return page("conditions.html", conditions=tracked.conditions(desk().store))


@pages.post("/conditions/<int:number>")
def change_condition(number: int) -> ResponseReturnValue:
    store, status, proof = desk().store, field("status"), field("proof")
    if len(proof) > LONGEST_NOTE:
        refuse("no_text")
    try:
        debate_id = tracked.condition(store, number).debate_id
        name = signature(store.entry(debate_id))
        if proof and not status:
            refuse("no_status")
        if status != "open":
            tracked.assign(store, number, owner=field("owner")[:LONGEST_NAME], due=field("due"))
        if status in ("met", "waived", "open"):
            tracked.mark(store, number, status, by=name, proof=proof)
    except InputError as error:
        refuse("not_saved", 409, str(error))
    return with_name(redirect(url_for("debates.show", debate_id=debate_id, _anchor="conditions"), 303), name)


@pages.get("/changes")
def changes() -> str:
    found, problem = desk().changes()
    return page("changes.html", changes=found, problem=problem, again=desk().inbox.waiting_on("again"))


@pages.post("/changes")
def debate_again() -> ResponseReturnValue:
    chosen = set(request.form.getlist("debate")) - desk().inbox.waiting_on("again").keys()
    contents = [Content(title=record_of(debate_id).subject.title, again=debate_id) for debate_id in sorted(chosen)]
    if not contents:
        return redirect(url_for(".changes"), 303)
    upload = desk().inbox.add("", contents, [], user())
    desk().worker.start(upload)
    return redirect(url_for("submitting.watch", upload=upload), 303)


@pages.post("/debates/<debate_id>/questions")
def ask(debate_id: str) -> ResponseReturnValue:
    record = record_of(debate_id)
    try:
        with crash_contained(), desk().worker.under_the_cap():
            ask_about(desk().store, record.id, field("question"), desk().settings, by=user())
    except CounterpointError as error:
        refuse("cap" if failure_of(error) == "cap" else "unanswered", detail=str(error))
    return redirect(url_for("debates.show", debate_id=record.id, _anchor="questions"), 303)
