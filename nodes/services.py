"""What a node calls on: the models, the embedder and the progress stream. It keeps the account of what they cost."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from langgraph.config import get_stream_writer

from ..debate.errors import InputError, ModelError
from ..debate.request import Request
from ..debate.state import Debate, Json, Speaker
from ..evidence.embedder import Embedder
from ..evidence.retrieval import nearest_passages
from ..models.caller import Caller, Overflow
from ..models.loop import all_of, in_thread
from ..models.roster import name_of
from ..prompts.fit import Room
from ..prompts.forecast import allowance, seconds_to_spare
from .run import Run

T = TypeVar("T")
Item = TypeVar("Item")

log = logging.getLogger("counterpoint")
log.addHandler(logging.NullHandler())

_EMBEDDERS_SHARE = 0.5
"""Of the time that a deadline leaves, how long the embedder is waited for."""
_EXCERPT_WARNING = (
    "The text is too long for the model's window, so later turns and rulings saw its outline and the passages that "
    "bear on each point. A contradiction between distant parts may have been missed."
)


class Services:
    """One run of one node. At intake there is no `debate` yet."""

    def __init__(self, run: Run, node: str, debate_id: str, debate: Debate | None = None) -> None:
        self.run, self.debate_id, self.started = run, debate_id, time.monotonic()
        self._node, self._debate = node, debate
        self._write, self._variables = get_stream_writer(), copy_context()
        self._callers: dict[str, Caller] = {}
        self._warnings: list[str] = []
        self._embedder_failed = bool(debate and debate.embedder_failed)
        self._retrieving = asyncio.Lock()

    async def ask(self, debate: Debate, speaker: Speaker, prompt: Callable[[Room], Request[T]]) -> T:
        """Send the prompt to the speaker's model, and return its checked reply. Retries are in `models/caller.py`."""
        [reply] = await self.ask_in_pieces(debate, speaker, [None], lambda _, one: [one], lambda room, _: prompt(room))
        return reply

    async def ask_in_pieces(
        self,
        debate: Debate,
        speaker: Speaker,
        items: Sequence[Item],
        split: Callable[[Room, Sequence[Item]], Sequence[Sequence[Item]]],
        prompt: Callable[[Room, Sequence[Item]], Request[T]],
    ) -> list[T]:
        """Ask about every item, in as many requests as the window needs, and split again if it proves smaller."""
        caller = self._callers.get(speaker.name) or await in_thread(self._connect, debate, speaker)

        def room() -> Room:
            return Room(caller.room, caller.reply_room)

        async def ask_about(piece: Sequence[Item]) -> list[T]:
            request = prompt(room(), piece)
            if request.topics is not None:
                nearby = await self._nearby(debate, request.topics)
                request = prompt(replace(room(), nearby=nearby), piece)
            if request.size <= caller.room:
                try:
                    return [await caller.ask(request)]
                except Overflow:
                    return await ask_about_all(split(room(), piece))
            if len(piece) <= 1:
                raise ModelError(too_small(speaker, caller.window))
            smaller, half = split(room(), piece), len(piece) // 2
            return await ask_about_all(smaller if len(smaller) > 1 else [piece[:half], piece[half:]])

        async def ask_about_all(pieces: Sequence[Sequence[Item]]) -> list[T]:
            return [reply for replies in await all_of(map(ask_about, pieces)) for reply in replies]

        return await ask_about_all(split(room(), items))

    async def with_embedder(self, work: Callable[[Embedder | None], T]) -> T:
        """Do blocking work with the embedder. If that is off, fails or is too slow for the deadline, do it without."""
        debate = self._debate
        embedder = self.run.embedder(debate.settings if debate else self.run.settings)
        if embedder and not self._embedder_failed:
            seconds = _EMBEDDERS_SHARE * (seconds_to_spare(debate) - self.seconds) if debate else math.inf
            try:
                async with asyncio.timeout(seconds if seconds < math.inf else None):
                    return await in_thread(work, embedder)
            except ModelError as error:
                cause = str(error)
            except TimeoutError:
                cause = "The embedder was too slow for the deadline."
            self._embedder_failed = True
            self._warnings.append(f"{cause} Repeats went unnoticed, and any search went by wording alone.")
        return await in_thread(work, None)

    def emit(self, event: str, /, **fields: Any) -> None:
        """Send an event to the `custom` stream and the log, from any thread. Only DEBUG lines quote the debate."""
        round_number = self._debate.rounds if self._debate else 0
        line = {"event": event, "node": self._node, "debate": self.debate_id, "round": round_number, **fields}
        self._variables.copy().run(self._write, line)
        log.log(
            logging.DEBUG if event in ("turn", "search") else logging.INFO, "%s", line, extra={"counterpoint": line}
        )

    def notify(self, text: str) -> None:
        self.emit("notice", text=text)

    def report(self, speaker: Speaker, state: str, **details: Any) -> None:
        self.emit("state", participant=speaker.name, state=state, **details)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def accounts(self) -> Json:
        """What this node's calls add to the state, beside its own update."""
        callers = self._callers.values()
        return {
            "calls": [call for caller in callers for call in sorted(caller.calls, key=lambda call: call.request)],
            "warnings": self._warnings + [warning for caller in callers for warning in caller.warnings],
            "embedder_failed": self._embedder_failed,
            "clock": (self._debate.clock if self._debate else 0) + self.seconds,
        }

    def _connect(self, debate: Debate, speaker: Speaker) -> Caller:
        roster = replace(self.run.roster, settings=debate.settings, notify=self.notify)
        choices = [roster.choice(speaker.name), *filter(None, [roster.fallback])]
        if name_of(choices[0]) != speaker.model:
            raise InputError(f"This debate began with {speaker.model}. Resume it with the same `models`.")
        # A resumed debate keeps its settings, but patience may have been raised since it failed.
        patience = {"timeout": self.run.settings.timeout, "retries": self.run.settings.retries}
        self._callers[speaker.name] = Caller(
            debate.model_copy(update={"settings": debate.settings.model_copy(update=patience)}),
            speaker,
            [(roster.endpoint(choice), roster.price(choice)) for choice in choices],
            allowance(debate, speaker, self.started),
            self.run.bindings.journal,
            partial(self.report, speaker),
        )
        return self._callers[speaker.name]

    async def _nearby(self, debate: Debate, topics: Sequence[str]) -> dict[str, list[int]]:
        """For a text too long to show whole, the passages nearest to each topic."""
        self._warnings.append(_EXCERPT_WARNING)
        texts = [passage.text for passage in debate.document]
        async with self._retrieving:  # so that parallel pieces do not each embed the whole text
            return await self.with_embedder(partial(nearest_passages, texts, topics)) if topics else {}


def too_small(speaker: Speaker, window: int) -> str:
    return (
        f"A context window of {window:,} tokens ({speaker.model}) is too small for the {speaker.role}'s prompt and "
        "reply. Give the model 8,000 or more (for Ollama, set OLLAMA_CONTEXT_LENGTH on its server), and set "
        "`context_window` to match."
    )
