"""The first page: what is under way, and every proposal that has a result."""

import math
from collections import defaultdict
from contextlib import suppress

from flask import Blueprint, request

from ...debate.errors import InputError
from ...runs.listing import QueueRow
from .filters import ANSWERS, ORDERS, Filters
from .inbox import Submission
from .site import desk, page

pages = Blueprint("queue", __name__)

PAGE_ROWS = 50
_LAST_PAGE = 1_000_000


@pages.get("/")
def show() -> str:
    filters, number = Filters.of(request.args), min(max(request.args.get("page", 1, int), 1), _LAST_PAGE)
    # Before the queue is read, so that a debate which ends in between is in one of the two.
    uploads = defaultdict[str, list[Submission]](list)
    for submission in desk().inbox.unfinished():
        uploads[submission.upload].append(submission)
    found = desk().store.queue(**filters.query(), limit=PAGE_ROWS, offset=(number - 1) * PAGE_ROWS)
    return page(
        "queue.html",
        found=found,
        filters=filters,
        number=number,
        pages=math.ceil(found.total / PAGE_ROWS),
        answers=ANSWERS,
        orders=ORDERS,
        uploads=[(desk().inbox.describe(upload)[0], submissions) for upload, submissions in uploads.items()],
        saved=just_decided(),
    )


def just_decided() -> QueueRow | None:
    """The proposal whose decision led to this page, to confirm that it was saved."""
    with suppress(InputError):
        if (debate_id := request.args.get("saved")) and (row := desk().store.row(debate_id)) and row.human_verdict:
            return row
    return None
