"""What an upload has to do with earlier ones: the rows that it corrects, and the failures that it mends."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from ...debate.record import APPROVALS
from ...runs.listing import QueueRow
from ...runs.proposals import is_typed_id
from ...runs.store import Store
from .inbox import Content, Inbox

_SAME_TITLE = 0.75
"""Sheets use the same ids again for other proposals, so a row's title must be about this alike too."""
_MOST_CANDIDATES = 2000


def link_corrections(store: Store, contents: Sequence[Content], author: str | None) -> None:
    """Make each row that has changed under its id the next version of that proposal. An `author` has only their own."""
    rows = {one.origin.source_id: one for one in contents if one.origin and one.is_row and not one.error}
    ids = [source_id for source_id in rows if source_id and is_typed_id(source_id)]
    query = {"source_ids": ids, "authors": [author] if author else [], "sort": "date", "descending": True}
    for earlier in store.queue(**query, limit=_MOST_CANDIDATES).rows if ids else []:
        row = rows[earlier.source_id]
        if not row.revises and _corrects(row, earlier) and not any(one.verdict for one in row.debates(store)):
            row.revises = earlier.id


def _corrects(row: Content, earlier: QueueRow) -> bool:
    # With only a title to go by, the same one after an approval is likelier next month's order.
    is_repeat_order = earlier.source_id == row.title and earlier.final_verdict in APPROVALS
    return not is_repeat_order and SequenceMatcher(None, row.title, earlier.title).ratio() >= _SAME_TITLE


def mended_failures(store: Store, inbox: Inbox, upload: str) -> list[int]:
    """The same sender's failed submissions that this upload takes the place of."""
    submissions = inbox.of_upload(upload)
    senders = {one.sender for one in submissions}
    failed = [one for one in inbox.unfinished() if one.failure and one.upload != upload and one.sender in senders]
    new = [inbox.content(one.id) for one in submissions] if failed else []
    debates = {entry.id for content in new for entry in content.debates(store)}
    files, texts = set(inbox.describe(upload)[0].split(", ")), [content.essence for content in new if not content.error]

    def is_mended(number: int, earlier_upload: str) -> bool:
        old = inbox.content(number)
        if not old.error:
            return old.essence in texts
        if not (old.origin and old.origin.source_id):
            return old.title in files
        # A sheet is known by its name, or by its other rows.
        is_same_sheet = files.intersection(inbox.describe(earlier_upload)[0].split(", ")) or debates.intersection(
            one.debate for one in inbox.of_upload(earlier_upload)
        )
        rows = [one.origin for one in new if one.origin and one.origin.source_id == old.origin.source_id]
        return any(is_same_sheet or (row.columns and row.columns == old.origin.columns) for row in rows)

    return [one.id for one in failed if is_mended(one.id, one.upload)]
