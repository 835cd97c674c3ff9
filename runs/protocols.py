"""What stores and runners share, whether they are on this machine or on a server."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from ..debate.errors import InputError, StoreError
from ..debate.record import REFUSALS
from ..debate.settings import Settings
from ..debate.state import Json
from ..debate.together import Findings, Question, Review
from ..debate.usage import Call
from ..models.forecast import Estimate

Context = Settings | Mapping[str, Any] | None
OnEvent = Callable[[dict[str, Any]], object]
Status = Literal["running", "interrupted", "failed", "waiting", "decided"]


class DecisionConflict(InputError):
    """Somebody else decided in the meantime, so this decision was not recorded."""


class NotTheLatest(InputError):
    """The proposal has a later version, finished or being debated. Only the latest is decided or revised."""

    def __init__(self, debate_id: str, latest: str) -> None:
        super().__init__(f"{debate_id} has a newer version, {latest}. Only the latest can be decided or revised.")


class UnreadableRecord(StoreError):
    """One record is damaged or too new. The rest of the store is sound."""


@dataclass(frozen=True)
class Origin:
    """What is stored beside a debate about its proposal's source. No model sees it."""

    source_id: str | None
    """The proposal's id in its file."""
    columns: dict[str, str]
    """Its row's filled cells by header, without the id, the title and the proposal."""
    by: str | None = None
    """Who handed it in. The first to do so keeps it."""


@dataclass(frozen=True)
class Withheld:
    """What must not reach a debate as evidence."""

    files: Sequence[Path] = ()
    """Those under review, and the command's own outputs. The library leaves them out."""
    columns: Collection[str] = ()
    """The headers of the columns that no model may see. Past decisions are shown without them."""


class Entry(BaseModel):
    """A debate as `counterpoint list` shows it."""

    id: str
    """The debate's id."""
    status: Status
    """`decided` is finished, and `waiting` paused for a person. `interrupted` and `failed` resume if run again."""
    title: str
    """The first line of the proposal or the motion."""
    created_at: str
    """When it began, as ISO 8601."""
    verdict: str | None
    """The arbitrator's verdict, or a motion's outcome."""
    human_verdict: str | None
    """A person's last word on the proposal, given on this debate or on another of the same text."""
    needs_human: bool | None
    """None until there is a decision."""
    error: str | None
    """Why it failed."""
    decided_by: str | None = None
    """Who gave `human_verdict`."""
    decided_at: str | None = None
    """When, as ISO 8601."""
    decided_note: str | None = None
    """Why."""
    revises: str | None = None
    """The id of the latest debate on the version before this one."""
    replaced_by: str | None = None
    """The id of the debate that now stands for its proposal, or for the next version, if that is another one."""
    handed_in_by: str | None = None
    """Who handed its proposal in, at a desk where people sign in."""
    is_reopened: bool = False
    """It contradicts the last word and the debate that the person saw, and nobody has decided since."""

    @property
    def pending(self) -> bool:
        """Paused for a person, or finished with a request for one that no person or later debate has answered."""
        is_asked = self.is_reopened or (self.needs_human and not self.human_verdict)
        return self.status == "waiting" or bool(is_asked and not self.replaced_by)

    @property
    def final_verdict(self) -> str | None:
        """As a record's. None until the debate has finished."""
        is_refused = self.is_reopened and self.verdict in REFUSALS
        return self.verdict if is_refused or not self.verdict else self.human_verdict or self.verdict


class Approvals(Protocol):
    """One user's approvals, which `together.py` sets against each other."""

    async def record(self, debate_id: str) -> Json: ...
    async def live(self, day: str) -> list[Review]: ...
    async def ask(self, question: Question, on_event: OnEvent) -> Findings: ...

    async def check(self, day: str, spent: Sequence[Call], on_event: OnEvent) -> None:
        """Check whichever live approvals are new, and write what is found into the records."""
        ...


class Runner(Protocol):
    """Holds debates under one set of settings."""

    concurrency: int
    """How many debates to hold at a time, unless the user says."""
    fresh: bool
    """Debate again, even if the store has the answer."""
    kept: set[str]
    """The ids of debates that `fresh` does not repeat, because the same batch began them."""
    checks_each: bool
    """Check each approval for clashes as it arrives. A batch checks them all at its end instead."""

    @property
    def approvals(self) -> Approvals: ...

    async def run(
        self, given: Mapping[str, Any], on_event: OnEvent | None = None, origin: Origin | None = None
    ) -> Json:
        """The record: from the store, from a resumed debate or from a new one."""
        ...

    async def estimate(self, given: Mapping[str, Any]) -> Estimate:
        """The range of calls, tokens and cost, as if the store had no answer."""
        ...
