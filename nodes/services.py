"""What a node calls on: the models, the embedder and the progress stream. It keeps the account of what they cost."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from langgraph.config import get_stream_writer
from pydantic import TypeAdapter

from ..debate.errors import ModelError
from ..debate.notices import Notice, degraded
from ..debate.request import Request
from ..debate.state import Debate, Json, Speaker
from ..evidence.embedder import Embedder
from ..evidence.ranking import nearest_passages
from ..models.budget import Budget
from ..models.caller import Overflow, Voice, ask
from ..models.forecast import budget_for, seconds_to_spare
from ..models.loop import all_of, in_thread
from ..prompts.fit import Room
from .run import Run

T = TypeVar("T")
Item = TypeVar("Item")

log = logging.getLogger("counterpoint")
log.addHandler(logging.NullHandler())

_EMBEDDERS_SHARE = 0.5
"""Of the time that a deadline leaves, how long the embedder is waited for."""
_EXCERPT = degraded(
    "The text is too long for the model's window, so later turns and rulings saw its outline and the passages that "
    "bear on each point. A contradiction between distant parts may have been missed."
)


class TooLarge(ModelError):
    """A prompt does not fit the speaker's window."""


class Services:
    """One run of one node. At intake there is no `debate` yet."""

    def __init__(self, run: Run, node: str, debate_id: str, debate: Debate | None = None) -> None:
        self.run, self.debate_id, self.started = run, debate_id, time.monotonic()
        self._node, self._debate = node, debate
        self._write, self._variables = get_stream_writer(), copy_context()
        self._speaking: tuple[Voice, Budget] | None = None
        self._notices: list[Notice] = []
        self._embedder_failed = bool(debate and debate.embedder_failed)
        self._retrieving = asyncio.Lock()

    async def ask(self, speaker: Speaker, prompt: Callable[[Room], Request[T]]) -> T:
        """Send the prompt to the speaker's model, and return its checked reply. Retries are in `models/caller.py`."""
        while True:
            with suppress(Overflow):  # the window proved smaller, so the prompt is made again
                return await self._ask_once(speaker, prompt)

    async def ask_in_pieces(
        self,
        speaker: Speaker,
        items: Sequence[Item],
        split: Callable[[Room, Sequence[Item]], Sequence[Sequence[Item]]],
        prompt: Callable[[Room, Sequence[Item]], Request[T]],
    ) -> list[tuple[Sequence[Item], T]]:
        """Ask about every item, in as many requests as the window needs. Returns each piece with its reply."""
        voice, _ = await self._voice(speaker)

        async def ask_about(piece: Sequence[Item]) -> list[tuple[Sequence[Item], T]]:
            try:
                return [(piece, await self._ask_once(speaker, lambda room: prompt(room, piece)))]
            except Overflow:
                return await ask_about_all(split(_room_of(voice), piece))
            except TooLarge:
                if len(piece) <= 1:
                    raise
            smaller, half = split(_room_of(voice), piece), len(piece) // 2
            return await ask_about_all(smaller if len(smaller) > 1 else [piece[:half], piece[half:]])

        async def ask_about_all(pieces: Sequence[Sequence[Item]]) -> list[tuple[Sequence[Item], T]]:
            return [answer for answers in await all_of(map(ask_about, pieces)) for answer in answers]

        return await ask_about_all(split(_room_of(voice), items))

    async def once(self, key: str, kind: TypeAdapter[T], work: Callable[[], Awaitable[T]]) -> T:
        """The result of work that could come out otherwise another time. A resumed debate gets the first one."""
        if not (journal := self.run.bindings.journal):
            return await work()
        if kept := await in_thread(journal.recall, self.debate_id, key):
            return kind.validate_json(kept)
        result = await work()
        await in_thread(journal.remember, self.debate_id, key, kind.dump_json(result).decode())
        return result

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
            self._notices.append(degraded(f"{cause} Repeats went unnoticed, and any search went by wording alone."))
        return await in_thread(work, None)

    def speak_as(self, speaker: Speaker, budget: Budget) -> Voice:
        """Connect the one speaker of this node's run, whose calls then go on the node's account. Blocks."""
        debate, run = self._debate, self.run
        # A resumed debate keeps its settings, but patience may have been raised since it failed.
        patience = {"timeout": run.settings.timeout, "retries": run.settings.retries}
        settings = debate.settings.model_copy(update=patience) if debate else run.settings
        voice = replace(run.roster, settings=settings, notify=self.notify).voice(speaker)
        voice.run_id, voice.journal, voice.report = self.debate_id, run.bindings.journal, partial(self.report, speaker)
        voice.earlier = debate.calls if debate else ()
        self._speaking = voice, budget
        return voice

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
        voices = [self._speaking[0]] if self._speaking else []
        replayed = sum(voice.replayed_seconds for voice in voices)
        return {
            "calls": [call for voice in voices for call in sorted(voice.calls, key=lambda call: call.request)],
            "notices": self._notices + [notice for voice in voices for notice in voice.notices],
            "embedder_failed": self._embedder_failed,
            "clock": (self._debate.clock if self._debate else 0) + self.seconds + replayed,
        }

    async def _ask_once(self, speaker: Speaker, prompt: Callable[[Room], Request[T]]) -> T:
        voice, budget = await self._voice(speaker)
        request = prompt(_room_of(voice))
        if request.topics is not None:
            nearby = await self._nearby(request.topics)
            request = prompt(replace(_room_of(voice), nearby=nearby))
        if request.size > voice.room:
            raise TooLarge(too_small(speaker, voice.window))
        return await ask(voice, request, budget)

    async def _voice(self, speaker: Speaker) -> tuple[Voice, Budget]:
        """A run of a node has one speaker, who is connected on first use."""
        if self._debate and not self._speaking:
            await in_thread(self.speak_as, speaker, await in_thread(budget_for, self._debate, speaker))
        assert self._speaking
        return self._speaking

    async def _nearby(self, topics: Sequence[str]) -> dict[str, list[int]]:
        """For a text too long to show whole, the passages nearest to each topic."""
        self._notices.append(_EXCERPT)
        assert self._debate
        texts = [passage.text for passage in self._debate.document]
        async with self._retrieving:  # so that parallel pieces do not each embed the whole text
            return await self.with_embedder(partial(nearest_passages, texts, topics)) if topics else {}


def _room_of(voice: Voice) -> Room:
    return Room(voice.room, voice.reply_room)


def too_small(speaker: Speaker, window: int) -> str:
    return (
        f"A context window of {window:,} tokens ({speaker.model}) is too small for the {speaker.role}'s prompt and "
        "reply. Give the model 8,000 or more (for Ollama, set OLLAMA_CONTEXT_LENGTH on its server), and set "
        "`context_window` to match."
    )
