"""One user's approvals on a server. What a check finds is kept in their threads' labels."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext

from ...debate.state import Json
from ...debate.together import Findings, Question, Review
from ...debate.usage import Call
from ...evidence.files import digest_of
from ...models.budget import applied_budget, spent_on
from ...runs.protocols import OnEvent
from ...runs.together import is_live, judge_of
from .client import Server
from .names import SHARE_KEY, TOGETHER_GRAPH
from .threads import Thread, find_debate, latest_debates, run_once

_LEAST_SHARE = 1e-9


class RemoteApprovals:
    """`Approvals` on a server. Each client looks after its own debate has ended, so the later of two sees both."""

    def __init__(self, server: Server, context: Json) -> None:
        self._server, self._context, self._checking = server, context, asyncio.Lock()

    async def record(self, debate_id: str) -> Json:
        with self._server.explained():
            return (await find_debate(self._server, debate_id))[0].record.model_dump(mode="json")

    async def live(self, day: str) -> list[Review]:
        return [review for _, review in await self._live(day)]

    async def ask(self, question: Question, on_event: OnEvent) -> Findings:
        cap = applied_budget()
        async with cap.set_aside(_LEAST_SHARE, cap.left.cost) if cap else nullcontext() as share:
            options: Json = {"input": question.model_dump(mode="json"), "context": self._context}
            options |= {"config": {"metadata": {SHARE_KEY: share and share.dollars}}}
            found = Findings.model_validate(await run_once(self._server, TOGETHER_GRAPH, **options))
            if share:
                share.spent = sum(spent_on(call).cost for call in found.calls)
        for call in found.calls:
            on_event({"event": "cost", "cost": call.cost})
        return found

    async def check(self, day: str, spent: Sequence[Call], on_event: OnEvent) -> None:
        async with self._checking:
            live = await self._live(day)
            if not any(review.is_new for _, review in live):
                return
            given = {"reviews": [review.model_copy(update={"case": ""}) for _, review in live], "spent": spent}
            found = await self.ask(Question.model_validate(given | {"as_of": day}), on_event)
            # Earlier members first: if this is cut short, the new ones are still to be checked.
            for thread, review in sorted(live, key=lambda pair: pair[1].is_new):
                own = [clash for clash in found.clashes if any(one.id == review.id for one in clash.members)]
                if own or review.id in found.checked:
                    ids = {review.id, *(one.id for clash in own for one in clash.members)} & set(found.checked)
                    kept = Findings(checked=sorted(ids), clashes=own, warnings=found.warnings).model_dump_json()
                    # Under a name of its own, so that what another client finds meanwhile is added to it.
                    labels = {f"found {review.id} {digest_of(kept)}": kept}
                    with self._server.explained():
                        await self._server.client.threads.update(thread.id, metadata=labels)

    async def _live(self, day: str) -> list[tuple[Thread, Review]]:
        with self._server.explained():
            threads = [thread for thread in await latest_debates(self._server) if thread.values.get("decision")]
        revised = {thread.entry.revises for thread in threads}
        replaced = {thread.id for thread in threads if revised & {thread.debate_id, *thread.labels}}
        return [
            (thread, review)
            for thread in threads
            if is_live(thread.entry) and thread.id not in replaced
            for review in [Review.of(thread.record, seen_by=judge_of(thread.record), is_new=thread.is_unchecked)]
            if review.is_new or (review.until or day) >= day
        ]
