"""What a running debate has done so far, gathered from its events."""

import time
from dataclasses import dataclass, field
from typing import Any

from ...debate.ledger import Turn


@dataclass(frozen=True)
class Lookup:
    speaker: str
    query: str
    found: int


@dataclass
class Progress:
    steps: list[Turn | Lookup] = field(default_factory=list[Turn | Lookup])
    """Turns and searches, in the order that they finished."""
    busy: dict[str, str] = field(default_factory=dict[str, str])
    """The state of each participant who has been asked and has not answered."""
    resting: dict[str, float] = field(default_factory=dict[str, float])
    """When each participant whose call failed may be asked again, as a timestamp."""
    notice: str | None = None
    """What the debate is doing before its first call, such as loading a model or indexing the library."""

    def seconds_to_wait(self, participant: str) -> int:
        return max(round(self.resting.get(participant, 0) - time.time()), 0)

    def note(self, event: dict[str, Any]) -> None:
        match event:
            case {"event": "turn", "turn": turn}:
                self.steps.append(Turn.model_validate(turn))
            case {"event": "search", "speaker": speaker, "query": query, "found": found}:
                self.steps.append(Lookup(speaker, query, found))
            # Replaced and not changed, because a page may be reading it on another thread.
            case {"event": "state", "participant": who, "state": "done" | "failed"}:
                self.busy = {name: state for name, state in self.busy.items() if name != who}
            case {"event": "state", "participant": who, "state": "retrying", "wait": wait}:
                self.busy, self.resting[who] = self.busy | {who: "retrying"}, time.time() + wait
            case {"event": "state", "participant": who, "state": state}:
                self.busy, self.notice = self.busy | {who: state}, None
            case {"event": "notice", "node": _, "text": text}:
                self.notice = text
            case _:
                pass
