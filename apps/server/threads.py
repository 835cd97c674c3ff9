"""A user's threads on a server, read as debates.

A proposal has one thread. Its state is the latest debate, with people's decisions; earlier debates are in its history.
Its labels give the `proposal`, its `title` and the `debate` last submitted. Each debate adds two more:
`{ID: "debate"}`, to find it by, and `{FINGERPRINT: ID}`, to know what it answers. `to_check` names
the debate that awaits the check for clashes, and each `found ID ...` holds what a check found about one.
"""

import asyncio
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from ...debate.errors import AccessError, CounterpointError, InputError, ModelError
from ...debate.record import FORMAT_VERSION, Record
from ...debate.state import Json
from ...debate.together import Findings, after_check, not_compared
from ...runs.protocols import Entry, Status
from .client import Server
from .decisions import decisions_in

ERRORS: dict[str, type[CounterpointError]] = {"InputError": InputError, "AccessError": AccessError}
_PAGE = 500
_READS_AT_A_TIME = 8
_MOST_CHECKPOINTS = 1000
"""What Aegra returns of a history at once. A debate makes about a dozen."""


@dataclass
class Thread:
    about: Json
    """The thread as a search returns it."""
    values: Json
    """Its state."""
    run: Json
    """Its last run."""
    replaced_by: str | None = None
    """If `values` are those of an earlier debate, the id of the latest."""

    @property
    def id(self) -> str:
        return self.about["thread_id"]

    @property
    def labels(self) -> Json:
        return self.about["metadata"]

    @property
    def debate_id(self) -> str:
        return self.values.get("id") or self.labels.get("debate") or self.id

    @property
    def status(self) -> Status:
        if self.run.get("status") in ("pending", "running"):
            return "running"
        if self.values.get("decision"):
            return "waiting" if self.record.waiting else "decided"
        return "failed" if self.run.get("status") in ("error", "timeout") else "interrupted"

    @property
    def error(self) -> str | None:
        """Why its last run failed. Aegra keeps that with the run, and the Agent Server with the thread."""
        failure: Json = self.about.get("error") or {}
        return self.run.get("error_message") or failure.get("message")

    def failure(self, streamed: Json) -> CounterpointError:
        """The error of its last run, whose kind only that run's stream tells."""
        unexplained = f"The run ended on the server as {self.run.get('status')!r}, undecided. Run it again to resume."
        return ERRORS.get(streamed.get("error", ""), ModelError)(self.error or streamed.get("message") or unexplained)

    @property
    def entry(self) -> Entry:
        record = self.record if self.values.get("decision") else None
        last = next(reversed(decisions_in(self.values)), None)
        return Entry(
            id=self.debate_id,
            status=self.status,
            title=self.values.get("subject", self.labels).get("title", ""),
            created_at=self.values.get("created_at") or self.about["created_at"],
            verdict=record and record.answer,
            human_verdict=last and last.verdict,
            needs_human=record and record.decision.needs_human,
            is_reopened=bool(record and record.is_reopened),
            error=self.error if self.status == "failed" else None,
            decided_by=last and last.by,
            decided_at=last and last.at,
            decided_note=last and last.note,
            revises=record and record.revision and record.revision.of,
            replaced_by=self.replaced_by,
        )

    @property
    def record(self) -> Record:
        if not self.values.get("decision"):
            why = f" ({self.error})" if self.error else ""
            raise InputError(
                f"{self.debate_id} has no decision yet: its status is {self.status}{why}. The command that "
                "began it picks it up, and `show --trace` shows its calls."
            )
        if self.values["format_version"] > FORMAT_VERSION:
            raise InputError("The server runs a newer Counterpoint. Upgrade this one.")
        record = Record.model_validate(self.values)
        record.waiting = record.waiting and (record.is_reopened or not record.human_decisions)
        return reduce(after_check, self._findings, not_compared(record) if self.is_unchecked else record)

    @property
    def is_unchecked(self) -> bool:
        is_due = self.labels.get("to_check") == self.debate_id
        return is_due and not any(self.debate_id in found.checked for found in self._findings)

    @property
    def _findings(self) -> list[Findings]:
        names = sorted(name for name in self.labels if name.startswith(f"found {self.debate_id} "))
        return [Findings.model_validate_json(self.labels[name]) for name in names]


async def read_thread(server: Server, thread_id: str) -> Thread:
    # The run first: once it has ended, the state that is read next is its last.
    runs = await server.client.runs.list(thread_id, limit=1)
    about, state = await server.client.threads.get(thread_id), await server.client.threads.get_state(thread_id)
    return Thread(about, state["values"] or {}, runs[0] if runs else {})


async def search(server: Server, labels: Json) -> list[Json]:
    """The user's threads that have these labels, newest first."""
    found: list[Json] = []
    while True:
        newest = {"sort_by": "created_at", "sort_order": "desc", "limit": _PAGE, "offset": len(found)}
        found += (page := await server.client.threads.search(metadata=labels, **newest))
        if len(page) < _PAGE:
            unique = {about["thread_id"]: about for about in found}  # a new thread shifts the pages
            return [about for about in unique.values() if not about["metadata"].get("estimate")]


async def latest_debates(server: Server) -> list[Thread]:
    """Each proposal's thread, and each thread that the SDK made."""
    slots, newest = asyncio.Semaphore(_READS_AT_A_TIME), dict[str, str]()
    for about in await search(server, {}):
        newest.setdefault(about["metadata"].get("proposal", about["thread_id"]), about["thread_id"])

    async def read(thread_id: str) -> Thread:
        async with slots:
            return await read_thread(server, thread_id)

    return await asyncio.gather(*map(read, newest.values()))


def debates_on(threads: list[Json]) -> dict[str, str]:
    """By the id of each debate that these threads are labelled with, its thread's."""
    return {name: one["thread_id"] for one in threads for name, kind in one["metadata"].items() if kind == "debate"}


async def find_debate(server: Server, debate_id: str) -> tuple[Thread, Thread]:
    """The debate whose id starts so, and the latest one of its proposal."""
    wanted = debate_id.strip().lower()
    known = debates_on(await search(server, {wanted: "debate"}) or await search(server, {}))
    if not any(name.startswith(wanted) for name in known):  # the SDK labels nothing
        known = {thread.debate_id: thread.id for thread in await latest_debates(server)}
    found = [name for name in known if wanted and name.startswith(wanted)]
    if len(found) != 1:
        problem = f"{len(found)} debates have ids that start with" if found else "No debate of yours has the id"
        raise InputError(f"{problem} {debate_id!r}. `counterpoint list --server URL` shows them all.")
    latest = thread = await read_thread(server, known[found[0]])
    if proposal := thread.labels.get("proposal"):  # on an upgraded server, it may have a newer thread
        newest = (await search(server, {"proposal": proposal}))[0]["thread_id"]
        latest = thread if newest == thread.id else await read_thread(server, newest)
    if latest.debate_id == found[0]:
        return latest, latest
    decided = {"human_decisions": latest.values.get("human_decisions", []), "waiting": False}
    values = await state_of(server, thread, found[0]) | decided
    return replace(thread, values=values, run={}, replaced_by=latest.debate_id), latest


async def state_of(server: Server, thread: Thread, debate_id: str) -> Json:
    """The last state of one of the thread's debates. If it never began, only its id."""
    if thread.values.get("id") == debate_id:
        return thread.values
    history = await server.client.threads.get_history(thread.id, limit=_MOST_CHECKPOINTS)
    return next((state["values"] for state in history if state["values"].get("id") == debate_id), {"id": debate_id})


async def run_once(server: Server, graph: str, **options: Any) -> Json:
    """The output of one of the server's other graphs, run on a thread that is not kept."""
    client = server.client
    with server.explained():
        thread_id = (await client.threads.create(metadata={"estimate": True}))["thread_id"]
        try:
            parts = client.runs.stream(thread_id, graph, stream_mode="values", **options)
            last = {part.event: part.data async for part in parts}
            if "error" in last or "values" not in last:
                raise (await read_thread(server, thread_id)).failure(last.get("error", {}))
        finally:
            await client.threads.delete(thread_id)
    return last["values"]
