"""What a fault changes about the next attempt at a request, and when to give up."""

import random
import re
import time
from dataclasses import dataclass, field

from ..debate.errors import AccessError, ModelError
from ..debate.state import Speaker
from ..debate.usage import Call
from .endpoint import Endpoint
from .faults import Fault
from .traits import THINKING_ROOM

FIRST_BACKOFF = 1.0
LONGEST_BACKOFF = 30
LONGEST_WAIT = 300
"""Seconds that a server may keep us waiting. Limits by the minute have long passed by then."""
_MOST_CUT_OFFS = 2
_LONGEST_QUOTED_CAUSE = 300
_SCHEMA_TOO_LARGE = re.compile(r"schema is too complex|grammar is too large", re.IGNORECASE)
"""Anthropic documents this refusal, but not the size that brings it."""


@dataclass
class Retries:
    """The attempts at one request to one model."""

    speaker: Speaker
    endpoint: Endpoint
    allowed: int
    """Further attempts after a transient fault or an unusable reply."""
    limit: int
    """Tokens for the next reply, thinking included, if the window has room."""
    note: str = ""
    """Added to the prompt, to say what was wrong with the last reply."""
    was_invalid: bool = False
    """An earlier reply was not accepted, perhaps because the server ignores schemas."""
    doubted: bool = False
    """An earlier attempt's count of prompt tokens looked like the size that servers cut to."""
    first_asked: float = field(default_factory=time.monotonic)
    failures: int = 0
    cut_offs: int = 0
    rate_limits: int = 0

    def after(self, fault: Fault, call: Call, limit: int, was_shared: bool) -> float | None:
        """Seconds to wait before the next attempt, or None if only our way of asking was wrong. Raises to give up."""
        if self._learned_from(fault, was_shared):
            return None
        self.failures += fault.kind != "rate_limited"
        self.cut_offs += fault.kind == "cut_off"
        if (fault.wait or 0) > LONGEST_WAIT:
            raise self._failure(fault, f"The server asks for a wait of {fault.wait:.0f} s: run it again after that.")
        if fault.kind == "rate_limited":
            return self._wait_out(fault)
        is_final = fault.kind in ("access", "refused", "unsupported")
        if is_final or self.failures > self.allowed or self.cut_offs > _MOST_CUT_OFFS:
            raise self._failure(fault, fault.fix or "Choose a model that follows a JSON schema better.")
        if fault.kind == "invalid":
            self.note = (
                f"Your last reply was not accepted: {fault.cause[:_LONGEST_QUOTED_CAUSE]}. Reply again, in full."
            )
            self.was_invalid = True
            return 0
        if fault.kind == "cut_off":
            self._make_room(call, limit)
            return 0
        return _backoff(self.failures, fault.wait)

    def _learned_from(self, fault: Fault, was_shared: bool) -> bool:
        """Learns from a fault in how we asked, which uses up no retry."""
        if fault.kind == "overflow":
            self.endpoint.learn_window(fault.window)
            return True
        if fault.kind == "doubtful":
            # If a longer prompt is counted the same, it was cut.
            self.doubted, self.note = True, f"{self.note} Reply in full, exactly as asked above.".strip()
            return True
        if was_shared and _SCHEMA_TOO_LARGE.search(fault.cause):
            self.endpoint.shares_schema = False
            return True
        return False

    def _wait_out(self, fault: Fault) -> float:
        """A 429 costs nothing and says nothing against the request, so it is bounded by time and not by `allowed`."""
        queue = self.endpoint.queue
        if queue.note_refusal(LONGEST_WAIT) > LONGEST_WAIT:
            raise self._failure(fault, f"It has accepted no call for {LONGEST_WAIT:g} s. {fault.fix}")
        self.rate_limits += 1
        wait = _backoff(self.rate_limits, fault.wait)
        queue.hold(wait)
        return wait

    def _make_room(self, call: Call, limit: int) -> None:
        self.limit = 2 * limit
        if call.reasoning_tokens > call.completion_tokens / 2:
            self.limit = max(self.limit, limit + THINKING_ROOM)
            self.endpoint.learn_thinking_room(self.limit - self.speaker.reply_tokens)
        else:
            self.note = "Your last reply was cut off. Be brief."

    def _failure(self, fault: Fault, fix: str) -> ModelError:
        speaker = self.speaker
        who = speaker.role if speaker.role == speaker.name else f"{speaker.role} {speaker.name!r}"
        tries = f" after {self.failures} attempts" if self.failures > 1 else ""
        message = f"The {who} ({self.endpoint.name}) failed{tries}: {fault.cause.rstrip('.')}. {fix}"
        return AccessError(message) if fault.kind in ("access", "rate_limited") else ModelError(message)


def _backoff(failures: int, asked: float | None) -> float:
    """A wait that doubles with each failure, or the one that the server asked for. Jitter keeps callers apart."""
    if asked is not None:
        return asked + FIRST_BACKOFF * random.uniform(0, 0.25)
    doublings = min(failures - 1, 20)
    return min(FIRST_BACKOFF * 2**doublings, LONGEST_BACKOFF) * random.uniform(0.5, 1)
