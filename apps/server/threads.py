"""A user's threads on a server, read as debates. A thread that was used for several debates shows its last."""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...debate.errors import InputError
from ...debate.passages import Precedent
from ...debate.record import FORMAT_VERSION, HumanDecision, Record, Subject
from ...debate.state import Json
from ...runs.proposals import proposal_id
from ...runs.protocols import Entry, Status
from .client import ACTIVE, Server
from .names import first_debate_id

_PAGE = 500
_READS_AT_A_TIME = 8


@dataclass
class Thread:
    id: str
    about: Json
    """The thread as a search returns it."""
    values: Json
    """Its state."""
    run: Json
    """Its last run."""
    is_paused: bool
    decisions: list[HumanDecision]
    """People's decisions on its proposal, on this thread and on others, oldest first."""
    siblings: "list[Thread]" = field(default_factory=list["Thread"], repr=False, compare=False)
    """The proposal's other threads."""

    @property
    def debate_id(self) -> str:
        return self.values.get("id") or first_debate_id(self.id)

    @property
    def proposal(self) -> str:
        """What the threads of one proposal share. A thread that the SDK made has no label, but has the text."""
        labels = self.about["metadata"]
        if "proposal" in labels and labels.get("debate") == self.debate_id:
            return labels["proposal"]
        return proposal_id(Subject.model_validate(self.values["subject"])) if "subject" in self.values else self.id

    @property
    def status(self) -> Status:
        if self.run.get("status") in ACTIVE:
            return "running"
        if self.values.get("decision"):
            return "waiting" if self.is_paused and not self.decisions else "decided"
        return "failed" if self.run.get("status") in ("error", "timeout") else "interrupted"

    @property
    def entry(self) -> Entry:
        decision: Json = self.values.get("decision") or {}
        last = self.decisions[-1] if self.decisions else None
        revision: Json = self.values.get("revision") or {}
        return Entry(
            id=self.debate_id,
            status=self.status,
            title=self.values.get("subject", {}).get("title") or self.about["metadata"].get("title", ""),
            created_at=self.values.get("created_at") or self.about["created_at"],
            verdict=(decision["verdict"] or self.values["scorecard"]["outcome"]) if decision else None,
            human_verdict=last.verdict if last else None,
            needs_human=decision.get("needs_human"),
            error=self.run.get("error_message") if self.status == "failed" else None,
            decided_by=last.by if last else None,
            decided_at=last.at if last else None,
            decided_note=last.note if last else None,
            revises=revision.get("of"),
        )

    @property
    def record(self) -> Record:
        if not self.values.get("decision"):
            why = f" ({self.entry.error})" if self.entry.error else ""
            raise InputError(
                f"{self.debate_id} has no decision yet: its status is {self.status}{why}. The command that "
                "began it picks it up, and `show --trace` shows its calls."
            )
        if self.values["format_version"] > FORMAT_VERSION:
            raise InputError("The server runs a newer Counterpoint. Upgrade this one.")
        waiting = self.values["waiting"] and not self.decisions
        return Record.model_validate(self.values | {"human_decisions": self.decisions, "waiting": waiting})


async def all_threads(server: Server) -> list[Thread]:
    """Every debate of the user's, newest first."""
    return _sharing_decisions(await _read_all(server, await _search(server)))


async def past_decisions(server: Server) -> dict[str, Precedent]:
    """By proposal, the last word on each that this user has decided, oldest first."""
    decided = [thread for thread in await all_threads(server) if thread.decisions and thread.values.get("decision")]
    found: dict[str, Precedent] = {}
    for thread in sorted(decided, key=lambda thread: thread.decisions[-1].at):
        subject, last = thread.record.subject, thread.decisions[-1]
        if subject.job == "review":
            found[thread.proposal] = Precedent(
                id=thread.debate_id, proposal=subject.text, verdict=last.verdict, note=last.note, date=last.at
            )
    return found


async def get_thread(server: Server, thread_id: str) -> Thread:
    return await _with_other_decisions(server, await _read(server, await server.client.threads.get(thread_id)))


async def find_thread(server: Server, debate_id: str) -> Thread:
    """The start of an id is enough, if only one debate has it."""
    wanted = debate_id.strip().lower()
    # Threads that other clients made are not labelled, and only a thread's first debate has a derived id.
    threads = await _search(server, debate=wanted) or await _search(server)
    likely = [about for about in threads if first_debate_id(about["thread_id"]).startswith(wanted)]
    found = [one for one in await _read_all(server, likely or threads) if wanted and one.debate_id.startswith(wanted)]
    if len(found) != 1:
        problem = f"{len(found)} debates have ids that start with" if found else "No debate of yours has the id"
        raise InputError(f"{problem} {debate_id!r}. `counterpoint list --server URL` shows them all.")
    return await _with_other_decisions(server, found[0])


async def _with_other_decisions(server: Server, thread: Thread) -> Thread:
    labelled = await _search(server, proposal=thread.proposal)
    # Version 0.1 labelled a thread with its title, and not with its proposal.
    older = [about for about in await _search(server, title=thread.entry.title) if "proposal" not in about["metadata"]]
    others = await _read_all(server, [about for about in labelled + older if about["thread_id"] != thread.id])
    _sharing_decisions([thread, *others])
    return thread


def _sharing_decisions(threads: list[Thread]) -> list[Thread]:
    """Gives each thread the decisions that were recorded on any thread of its proposal."""
    by_proposal = defaultdict[str, list[Thread]](list)
    for thread in sorted(threads, key=lambda thread: thread.about["created_at"]):
        by_proposal[thread.proposal].append(thread)
    for group in by_proposal.values():
        decisions = list(heapq.merge(*(thread.decisions for thread in group), key=lambda decision: decision.at))
        for thread in group:
            thread.decisions, thread.siblings = decisions, [other for other in group if other is not thread]
    return threads


async def _search(server: Server, **labels: str) -> list[Json]:
    found: list[Json] = []
    while True:
        newest = {"sort_by": "created_at", "sort_order": "desc", "limit": _PAGE, "offset": len(found)}
        page = await server.client.threads.search(metadata=labels, **newest)
        found += page
        if len(page) < _PAGE:
            unique = {about["thread_id"]: about for about in found}  # a new thread shifts the pages
            return [about for about in unique.values() if not about["metadata"].get("estimate")]


async def _read_all(server: Server, threads: Iterable[Json]) -> list[Thread]:
    slots = asyncio.Semaphore(_READS_AT_A_TIME)

    async def read(about: Json) -> Thread:
        async with slots:
            return await _read(server, about)

    return await asyncio.gather(*map(read, threads))


async def _read(server: Server, about: Json) -> Thread:
    thread_id = about["thread_id"]
    run = await server.last_run(thread_id) or {}
    state: Json = await server.client.threads.get_state(thread_id)
    values: Json = state["values"] or {}
    decisions = [HumanDecision.model_validate(decision) for decision in values.get("human_decisions", [])]
    return Thread(thread_id, about, values, run, bool(state["next"]), decisions)
