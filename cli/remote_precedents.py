"""`--precedents store` with `--server`: the caller's own decisions there are picked here, and sent as input."""

from collections.abc import Mapping
from typing import Any

from ..debate.passages import Precedent
from ..debate.record import Record
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..models.loop import in_thread
from ..prompts.forecast import Estimate
from ..runs.precedents import with_precedents
from ..runs.proposals import proposal_id
from ..runs.protocols import Context, OnEvent, Origin
from ..server.remote_runner import RemoteRunner
from ..server.remote_store import RemoteStore


class RunnerWithPrecedents(RemoteRunner):
    """Reads the decisions once. It picks by wording alone, so that a client needs no embedder."""

    def __init__(self, url: str, context: Context, fresh: bool) -> None:
        super().__init__(url, context, fresh)
        store = RemoteStore(url)
        decided = (entry.id for entry in reversed(store.list()) if entry.verdict and entry.human_verdict)
        records = (Record.model_validate(store.get(debate_id)) for debate_id in decided)
        latest = {proposal_id(record.subject): record for record in records if record.subject.job == "review"}
        self._decided = {proposal: _as_precedent(record) for proposal, record in latest.items()}

    async def run(
        self, given: Mapping[str, Any], on_event: OnEvent | None = None, origin: Origin | None = None
    ) -> Json:
        return await super().run(await in_thread(self._with_precedents, given, origin), on_event, origin)

    async def estimate(self, given: Mapping[str, Any]) -> Estimate:
        return await super().estimate(await in_thread(self._with_precedents, given, None))

    async def most_cost(self, given: Mapping[str, Any], origin: Origin | None = None) -> float | None:
        return await super().most_cost(await in_thread(self._with_precedents, given, origin), origin)

    def _with_precedents(self, given: Mapping[str, Any], origin: Origin | None) -> Json:
        subject, candidates = DebateInput(**given).subject(None), dict(self._decided)
        # Its own stored text may have other columns. Under this one, it is known as its own and left out.
        if own := candidates.get(proposal := proposal_id(subject, origin)):
            candidates[proposal] = own.model_copy(update={"proposal": subject.text})
        return with_precedents(given, list(candidates.values()), None, origin)


def _as_precedent(record: Record) -> Precedent:
    last = record.human_decisions[-1]
    return Precedent(id=record.id, proposal=record.subject.text, verdict=last.verdict, note=last.note, date=last.at)
