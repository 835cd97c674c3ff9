"""The first page: what is under way, and every proposal that has a result."""

import math
from collections import defaultdict
from contextlib import suppress

from flask import Blueprint, request

from ...debate.errors import InputError
from ...runs.conditions import conditions
from ...runs.listing import QueueRow
from .filters import ANSWERS, ORDERS, Filters, unanswered
from .inbox import Submission
from .site import desk, is_author, page, user

pages = Blueprint("queue", __name__)

PAGE_ROWS = 50
_LAST_PAGE = 1_000_000


@pages.get("/")
def show() -> str:
    filters, number, store, authors = Filters.of(request.args), page_number(), desk().store, desk().authors
    uploads = under_way()  # Before the queue is read, so that a debate which ends in between is in one of the two.
    found = store.queue(**filters.query(authors), limit=PAGE_ROWS, offset=(number - 1) * PAGE_ROWS)
    return page(
        "queue.html",
        found=found,
        filters=filters,
        number=number,
        pages=math.ceil(found.total / PAGE_ROWS),
        answers=ANSWERS,
        orders=ORDERS,
        uploads=uploads,
        saved=just_decided(),
        overdue=len(conditions(store, which="overdue")),
        unanswered=store.queue(**unanswered(authors), limit=0).total if authors else 0,
    )


def page_number() -> int:
    return min(max(request.args.get("page", 1, int), 1), _LAST_PAGE)


def under_way() -> list[tuple[str, list[Submission]]]:
    """The name and the unfinished proposals of each upload that the visitor may see."""
    uploads = defaultdict[str, list[Submission]](list)
    for submission in desk().inbox.unfinished():
        if submission.sender == user() or not is_author():
            uploads[submission.upload].append(submission)
    return [(desk().inbox.describe(upload)[0], submissions) for upload, submissions in uploads.items()]


def just_decided() -> QueueRow | None:
    """The proposal whose decision led to this page, to confirm that it was saved."""
    row = row_if_any(request.args.get("saved"))
    return row if row and row.human_verdict else None


def row_if_any(debate_id: str | None) -> QueueRow | None:
    with suppress(InputError):  # Its debate has been deleted.
        return desk().store.row(debate_id) if debate_id else None
    return None
