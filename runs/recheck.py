"""Approvals whose evidence has changed since: finding them without a model, and debating them again."""

import difflib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from ..debate.errors import InputError
from ..debate.passages import Passage
from ..debate.record import APPROVALS, Reason, Record
from ..debate.state import Json
from ..debate.subject import unread_in
from ..evidence import Found, Library
from ..evidence.files import roots_of
from ..evidence.tools import Mistake, tools_for
from ..graph.bindings import bind
from ..models.loop import in_thread, wait_for
from ..nodes.run import Run
from . import proposals
from .protocols import Context
from .store import Store
from .together import live_approvals

T = TypeVar("T")

_ALIKE = 0.4
"""The share of its words that a passage must have in common with an old one, to be shown as its new wording."""
_LOST = Reason(code="approval_lost", text="It was approved before a document changed, and may no longer hold.")
_ROOTS = "library"
"""The key of a debate's memo of its library's paths. They are the operator's, so no record has them."""


class ChangedPassage(BaseModel):
    file: str | None
    heading: str | None
    old: str
    new: str | None
    """None if nothing like it is left."""
    checks: list[str]
    """The commitments that were checked against it."""


class Change(BaseModel):
    """A live approval, and what has changed under it."""

    id: str
    """Its debate's id."""
    title: str
    passages: list[ChangedPassage]


def remember_library(store: Store, debate_id: str, paths: Sequence[str]) -> None:
    with suppress(InputError):  # It had none, or that has just gone.
        store.journal.remember(debate_id, _ROOTS, json.dumps([str(root) for root in roots_of(paths)]))


def changed_approvals(store: Store, context: Context = None, only: str | None = None) -> tuple[list[Change], list[str]]:
    """The live approvals, or `only` that one, that cite a passage which the library no longer has. Blocks.

    Then a line for each approval that rests on another library, and so cannot be checked against this one.
    """
    run = Run(bind(settings=context))
    if not run.settings.library:
        raise InputError("There is no library to check against. Name it with --library, or `library` in the settings.")
    today, roots = _Today(run.library([])), roots_of(run.settings.library)
    changes, elsewhere = list[Change](), list[str]()
    wanted = only and store.entry(only).id
    with store.database.reading() as connection:
        live = [entry.id for entry in live_approvals(connection, str(date.today())) if wanted in (None, entry.id)]
    for record in map(Record.model_validate, map(store.get, live)):
        own: list[str] = json.loads(store.journal.recall(record.id, _ROOTS) or "[]")
        if today.lacks_a_file_of(record) and any(root.exists() and root not in roots for root in map(Path, own)):
            flags = " ".join(f'--library "{root}"' for root in own)
            elsewhere.append(f"{record.id} rests on another library. To check it: counterpoint recheck {flags}")
        elif passages := today.changes_under(record):
            changes.append(Change(id=record.id, title=record.subject.title, passages=passages))
    return changes, elsewhere


class _Today:
    """The library as it is now."""

    def __init__(self, library: Library) -> None:
        self._library = library

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for found in self._library.passages():
            files.setdefault(found.source, []).append(_spaced(found.text))
        return files

    def lacks_a_file_of(self, record: Record) -> bool:
        return not _cited_files(record) <= self._files.keys()

    def changes_under(self, record: Record) -> list[ChangedPassage]:
        changes: list[ChangedPassage] = []
        for passage in record.cited_evidence:
            old, now = _spaced(passage.text), self._now(record, passage)
            # Records without checks are from releases that cut passages shorter than today's.
            if passage.outside or old in now or (not record.checks and old in " ".join(now)):
                continue
            nearest = difflib.get_close_matches(old.split(), [text.split() for text in now], 1, _ALIKE)
            checks = [check.commitment for check in record.checks if passage.number in check.passages]
            new, heading = " ".join(nearest[0]) if nearest else None, passage.query or passage.heading
            changes.append(ChangedPassage(file=passage.file, heading=heading, old=old, new=new, checks=checks))
        return changes

    def _now(self, record: Record, passage: Passage) -> list[str]:
        """What stands in a passage's place: its file's passages, or its query's result."""
        if passage.query:
            return [_spaced(found.text) for found in wait_for(self._result_of(record, passage.query))]
        if passage.file in self._files:
            return self._files[passage.file]
        return [text for texts in self._files.values() for text in texts if text == _spaced(passage.text)]  # if renamed

    async def _result_of(self, record: Record, query: str) -> list[Found]:
        async def with_library(work: Callable[[Library], T]) -> T:
            return await in_thread(work, self._library)

        try:
            tool = tools_for(self._library, False, (), record.subject)["query"]
            return [found for found in await tool.run(with_library, query, 1) if isinstance(found, Found)]
        except (KeyError, Mistake):  # its table or its column has gone
            return []


def _cited_files(record: Record) -> set[str]:
    return {passage.file for passage in record.cited_evidence if passage.file and not passage.outside}


def _spaced(text: str) -> str:
    return " ".join(text.split())


def input_again(store: Store, debate_id: str) -> Json:
    """The input that debates this proposal again, as the same proposal."""
    record = Record.model_validate(store.get(debate_id))
    subject = record.subject
    given = subject.model_dump(include={"background", "reply", "provenance"}) | {"proposal": subject.text}
    return given | {
        "notices": unread_in(record, "proposal") + unread_in(record, "background"),
        "revises": record.revision and store.get(record.revision.of),
    }


def send_back_if_lost(store: Store, approval_id: str, debated_again: Json) -> Json:
    """Ask for a person, unless the new debate of an approval bears it out. Somebody may have acted on the old one.

    One that cites none of the approval's documents does not: they may be missing, and not amended.
    """
    record, before = Record.model_validate(debated_again), Record.model_validate(store.get(approval_id))
    holds = record.final_verdict in APPROVALS and _cited_files(record) & _cited_files(before)
    if not holds and not record.pending:
        record.decision = record.decision.with_reasons([_LOST])
        with store.database.writing() as connection:
            proposals.save(connection, record)
    return record.model_dump(mode="json")
