"""What a node has at hand while it works on a debate, and what it hands back."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from ..config.load import load_config
from ..debate.budget import Allowance
from ..debate.errors import InputError, ModelError
from ..debate.ledger import Point
from ..debate.request import Request
from ..debate.state import Debate, Json, Speaker
from ..models.caller import Caller, Overflow
from ..models.loop import in_thread
from ..models.roster import Roster, name_of
from ..prompts.document import Nearby
from ..prompts.forecast import seconds_to_spare
from ..similarity.embedder import embedder
from ..similarity.retrieval import nearest_passages
from .wiring import NodeRun

T = TypeVar("T")
Item = TypeVar("Item")

PARALLEL_PIECES = 16
EXCERPT_WARNING = (
    "The text is too long for the model's window, so later turns and rulings saw its outline and the passages that "
    "bear on each point. A contradiction between distant parts may have been missed."
)


class Step:
    def __init__(self, state: Mapping[str, Any], run: NodeRun) -> None:
        self.debate, self.run = Debate.model_validate(state), run
        self._callers: list[Caller] = []
        self._retrieving = asyncio.Lock()

    def emit(self, event: str, /, **fields: Any) -> None:
        self.run.emit(event, debate=self.debate.id, round=self.debate.rounds, **fields)

    def report(self, speaker: Speaker, state: str, **details: Any) -> None:
        self.emit("state", participant=speaker.name, state=state, **details)

    def warn(self, text: str) -> None:
        self.debate.warnings.append(text)

    def seconds_to_spare(self) -> float:
        return seconds_to_spare(self.debate) - (time.monotonic() - self.run.started)

    async def caller(self, speaker: Speaker, allowance: Allowance) -> Caller:
        def connect() -> Caller:
            config, settings = load_config(), self.debate.settings
            # A resumed debate keeps its settings, but patience may have been raised since it failed.
            now = config.resolve(self.run.context)
            self.debate.settings = settings.model_copy(update={"timeout": now.timeout, "retries": now.retries})
            roster = Roster(config, settings, self.run.wiring.models, lambda text: self.emit("notice", text=text))
            choices = [roster.choice(speaker.name), *filter(None, [roster.fallback])]
            if name_of(choices[0]) != speaker.model:
                raise InputError(f"This debate began with {speaker.model}. Resume it with the same `models`.")
            models = [(roster.endpoint(choice), roster.price(choice)) for choice in choices]
            return Caller(
                self.debate, speaker, models, allowance, self.run.wiring.journal, partial(self.report, speaker)
            )

        self._callers.append(caller := await in_thread(connect))
        return caller

    async def with_passages(self, points: Sequence[Point], make: Callable[[Nearby], Request[T]]) -> Request[T]:
        """The request, with the passages nearest to each point if it cannot hold the whole text."""
        if not (request := make({})).excerpted:
            return request
        self.warn(EXCERPT_WARNING)
        if not (queries := [*self.debate.settings.criteria, *(point.claim for point in points)]):
            return request
        texts = list(self.debate.texts.values())
        async with self._retrieving:
            nearby = await self.embedding(lambda model: nearest_passages(texts, queries, model))
            return make(nearby or await in_thread(nearest_passages, texts, queries, None))

    async def embedding(self, work: Callable[[Any], T]) -> T | None:
        """None if the embedder cannot be had, or not in time. The debate goes on without it."""
        if not self.debate.has_embedder:
            return None
        spare = self.seconds_to_spare() / 2
        try:
            async with asyncio.timeout(spare if spare < float("inf") else None):
                return await in_thread(lambda: work(embedder(self.debate.settings.embedder)))
        except ModelError as error:
            self.warn(f"{error} Repeats went unnoticed, so the debate could not stop as stalled.")
        except TimeoutError:
            self.warn("The embedder was too slow for the deadline, so repeats went unnoticed.")
        return None

    def update(self, **values: Any) -> Json:
        accounts = {
            "calls": [call for caller in self._callers for call in sorted(caller.calls, key=lambda c: c.request)],
            "warnings": self.debate.warnings + [warning for caller in self._callers for warning in caller.warnings],
            "clock": self.debate.clock + time.monotonic() - self.run.started,
        }
        return to_jsonable_python(accounts | values)


async def all_of(work: Iterable[Awaitable[T]], at_once: int = PARALLEL_PIECES) -> list[T]:
    """After a failure nothing new starts, but calls under way finish and are kept."""
    slots, errors = asyncio.Semaphore(at_once), list[Exception]()

    async def guarded(one: Any) -> Any:
        try:
            async with slots:
                return None if errors else await one
        except Exception as error:
            errors.append(error)
        finally:
            one.close()

    results = await asyncio.gather(*map(guarded, work))
    if errors:
        raise errors[0]
    return results


async def ask_in_pieces(
    caller: Caller,
    items: Sequence[Item],
    split: Callable[[Sequence[Item]], Sequence[Sequence[Item]]],
    prepare: Callable[[Sequence[Item]], Awaitable[Request[T]]],
) -> list[T]:
    """Asks about every item, in as many requests as it takes, and splits again when the window proves smaller."""

    async def ask(piece: Sequence[Item]) -> list[T]:
        request = await prepare(piece)
        if request.size <= caller.room:
            try:
                return [await caller.ask(request)]
            except Overflow:
                return await ask_all(split(piece))
        if len(piece) <= 1:
            raise ModelError(too_small(caller.speaker, caller.window))
        smaller = split(piece)
        return await ask_all(smaller if len(smaller) > 1 else [piece[: len(piece) // 2], piece[len(piece) // 2 :]])

    async def ask_all(pieces: Sequence[Sequence[Item]]) -> list[T]:
        return [answer for answers in await all_of(map(ask, pieces)) for answer in answers]

    return await ask_all(split(items))


def too_small(speaker: Speaker, window: int) -> str:
    return (
        f"A context window of {window:,} tokens ({speaker.model}) is too small for the {speaker.role}'s prompt and reply. "
        "Give the model 8,000 or more (for Ollama, set OLLAMA_CONTEXT_LENGTH on its server), and set "
        "`context_window` to match."
    )
