"""Asks a model one request: from the journal, then the speaker's own model, then the fallback."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.constants import TAG_NOSTREAM

from ..debate.errors import AccessError, ModelError, OverLimit
from ..debate.notices import Notice, degraded
from ..debate.request import Request
from ..debate.settings import RoleSettings, Settings
from ..debate.state import Speaker
from ..debate.tokens import RETRY_ROOM, correction, prompt_room, reply_room, window_of
from ..debate.usage import Call, Price
from .answers import check_finished, check_read_whole, read_answer, visible_text
from .budget import Budget, Reservation, spent_on
from .caching import for_cache
from .endpoint import Endpoint
from .faults import Fault
from .formats import Options
from .loop import in_thread, shared
from .metering import count, meter, note_fault
from .retries import Retries

T = TypeVar("T")

_LIMIT_TOLERANCE = 1.1
"""Servers count a few tokens past a limit that they did obey."""
_SMALLEST_WINDOW = 2048
"""No server is known to cut a prompt that is shorter."""


class Journal(Protocol):
    """Keeps every attempt, and whatever else cannot be worked out again, so a resumed run pays for nothing twice."""

    def attempts(self, debate: str, request: str) -> list[tuple[Call, str | None]]: ...
    def keep(self, debate: str, call: Call, reply: str | None) -> None: ...
    def recall(self, debate: str, key: str) -> str | None: ...
    def remember(self, debate: str, key: str, text: str) -> None: ...


class Overflow(Exception):
    """The window is smaller than was thought. The prompt must be made again, for the new `Voice.room`."""


@dataclass
class Voice:
    """A speaker with its models, and the account of its calls. Get one from `Roster.voice`."""

    speaker: Speaker
    models: Sequence[tuple[Endpoint, Price | None]]
    """Its own model, then the fallback."""
    settings: Settings
    run_id: str = ""
    """What the journal and traces know its run by."""
    journal: Journal | None = None
    report: Callable[..., None] = lambda *_, **__: None
    """Gets each change of its state."""
    earlier: Sequence[Call] = ()
    """The run's calls so far, which show how large its prompts may be."""
    calls: list[Call] = field(default_factory=list[Call])
    notices: list[Notice] = field(default_factory=list[Notice])
    replayed_seconds: float = 0
    """How long its slowest reply from the journal had taken."""

    @property
    def own_settings(self) -> RoleSettings:
        return self.settings.for_speaker(self.speaker.name, self.speaker.role)

    @property
    def known_calls(self) -> list[Call]:
        return [*self.earlier, *self.calls]

    @property
    def room(self) -> int:
        return prompt_room(self.speaker, self.known_calls)

    @property
    def window(self) -> int:
        return window_of(self.speaker, self.known_calls)

    @property
    def reply_room(self) -> int:
        return reply_room(self.speaker, self.known_calls)


async def ask(voice: Voice, request: Request[T], budget: Budget) -> T:
    """The validated reply. Raises `Overflow` if the prompt must be smaller, and `ModelError` if none comes."""
    for call, reply in await journalled(voice, request, budget):
        with suppress(Fault):  # a reply kept by another version may no longer be valid
            answer = read_answer(request, reply)
            voice.replayed_seconds = max(voice.replayed_seconds, call.seconds)
            return _disclosed(voice, answer, call.model, call.model != voice.speaker.model)
    errors: list[ModelError] = []
    for endpoint, price in voice.models:
        work = _ask_with_retries(voice, request, budget, endpoint, price)
        try:
            return _disclosed(voice, await (shared(work) if endpoint.limiter else work), endpoint.name, bool(errors))
        except OverLimit:
            voice.report("failed")
            raise
        except ModelError as error:
            errors.append(error)
    voice.report("failed")
    kind = AccessError if all(isinstance(error, AccessError) for error in errors) else ModelError
    raise kind(" Then the fallback failed too. ".join(map(str, errors)))


async def _ask_with_retries(
    voice: Voice, request: Request[T], budget: Budget, endpoint: Endpoint, price: Price | None
) -> T:
    """Calls one model until its reply is valid. `Retries` decides what each fault changes, and when to give up."""
    first_limit = voice.reply_room + endpoint.thinking_room(voice.own_settings)
    retries = Retries(voice.speaker, endpoint, voice.settings.retries, first_limit)
    while True:
        sent = for_cache(request, voice.speaker, endpoint, voice.room)
        size = sent.size + (len(sent.schema_text) // 3 if _repeats_schema(sent, retries) else 0)
        prompt = round(size * correction(voice.speaker, voice.known_calls, size))
        limit = endpoint.allowed_limit(min(retries.limit, max(voice.window - prompt - RETRY_ROOM, voice.reply_room)))
        # Taken now: parallel overflows shrink the voice's window, and each must not shrink it from the last one's.
        sized_for = voice.window if request.size <= voice.room else math.inf
        call, reply = _new_call(voice, request, size, endpoint, limit), None
        async with budget.reserve(call, prompt + RETRY_ROOM, limit, price) as granted:
            if granted.is_capped:
                _check_keeps_to_limit(endpoint)
            count(call, price, prompt, 0, estimated=True)
            try:
                options = _options(voice, sent, retries, granted.limit)
                message = await _send(voice, sent, options, call, retries, budget.seconds_left)
                text = endpoint.redact(visible_text(message))
                meter(call, price, message, text, endpoint.thinks)
                _learn_from_usage(voice, call, endpoint, granted)
                check_read_whole(request, call, endpoint, retries.doubted)
                check_finished(message)
                answer = read_answer(request, text)
                call.outcome, reply = "ok", text
                return answer
            except Fault as raised:
                fault = endpoint.fault(raised)
                note_fault(call, price, fault, prompt, granted.limit, sized_for)
            finally:
                await _finish(voice, call, reply)
        if fault.kind == "cut_off" and granted.lowered_by:
            raise granted.lowered_by.exhausted(fault.cause)
        wait = retries.after(fault, call, limit, was_shared=sent.schema is not request.schema)
        if fault.kind == "overflow" and request.size > voice.room:
            raise Overflow
        if wait is not None:
            if wait >= budget.seconds_left:
                raise OverLimit("deadline", fault.cause)
            voice.report("retrying", fault=fault.kind, wait=round(wait, 4))
            # After a 429 the wait is spent in the model's queue, where the request keeps its place.
            await asyncio.sleep(0 if fault.kind == "rate_limited" else wait)


def _repeats_schema(request: Request[Any], retries: Retries) -> bool:
    """Whether the schema goes in the prompt as well, as part of the feedback on a reply that was not accepted."""
    return retries.was_invalid and retries.endpoint.mode == "json_schema" and not request.narrow


def _options(voice: Voice, request: Request[Any], retries: Retries, limit: int) -> Options:
    endpoint = retries.endpoint
    own, thinks = voice.own_settings, endpoint.thinks
    effort = None if thinks is False else own.reasoning_effort
    # Models that think are tuned for their own temperature, so they are sent none but the user's.
    temperature = own.temperature if thinks or effort else voice.speaker.temperature
    shows_schema = endpoint.mode in ("json_object", "prompted") or _repeats_schema(request, retries)
    return Options(
        endpoint.mode, endpoint.traits, endpoint.limit_field, limit, shows_schema, retries.note, temperature, effort
    )


async def _send(
    voice: Voice, request: Request[Any], options: Options, call: Call, retries: Retries, seconds_left: float
) -> AIMessage:
    """One call to the model, once its turn has come, within the call's timeout and the run's deadline."""
    endpoint = retries.endpoint
    tags = {"role": call.role, "participant": call.participant, "round": call.round, "debate_id": voice.run_id}
    # A reply is JSON for code to read, so it stays out of LangGraph's stream of messages.
    config = RunnableConfig(run_name=call.participant, metadata=tags, tags=[call.role, TAG_NOSTREAM])
    voice.report("waiting")
    if seconds_left <= 0:
        raise OverLimit("deadline", f"no time was left to ask {endpoint.name}")
    deadline = asyncio.timeout(seconds_left if seconds_left < math.inf else None)
    try:
        async with deadline, endpoint.turn(retries.first_asked):
            await _start(voice, call)
            async with asyncio.timeout(call.timeout):
                return await endpoint.send(request, options, config)
    except Exception as error:
        fault = endpoint.fault(error)
    # Raised out here, so that the SDK's error, which holds the request and its key, is no part of the chain.
    if deadline.expired():
        call.outcome, call.fault = "timed_out", "the deadline came first"
        raise OverLimit("deadline", f"{endpoint.name} had not answered")
    raise fault


def _name(voice: Voice, request: Request[Any]) -> str:
    return f"{voice.speaker.name}, {request.name}"


def _new_call(voice: Voice, request: Request[Any], size: int, endpoint: Endpoint, limit: int) -> Call:
    name = _name(voice, request)
    return Call(
        participant=voice.speaker.name,
        role=voice.speaker.role,
        round=request.round,
        request=name,
        digest=request.digest,
        attempt=1 + sum(made.request == name for made in voice.known_calls),
        model=endpoint.name,
        started=0,
        timeout=voice.settings.timeout or endpoint.provider.timeout_for(limit),
        sized_at=size,
    )


async def journalled(voice: Voice, request: Request[Any], budget: Budget) -> list[tuple[Call, str]]:
    """Accounts for an earlier run's attempts at the request, and returns those whose replies can answer it."""
    earlier = await in_thread(voice.journal.attempts, voice.run_id, _name(voice, request)) if voice.journal else []
    for call, _ in earlier:
        if not any((made.request, made.attempt) == (call.request, call.attempt) for made in voice.known_calls):
            # What overflowed then may fit now: a larger window is a likely fix.
            voice.calls.append(call.model_copy(update={"window": None}))
            budget.charge(spent_on(call))
    # Under other limits a request of the same name may hold another transcript, which the old reply never saw.
    return [(call, reply) for call, reply in earlier if reply is not None and call.digest == request.digest]


async def _start(voice: Voice, call: Call) -> None:
    """Journals the call before it is sent, so that it is accounted for even if the process dies."""
    call.started = time.time()
    voice.calls.append(call)
    if voice.journal:
        await in_thread(voice.journal.keep, voice.run_id, call, None)
    voice.report("working", model=call.model, attempt=call.attempt)


async def _finish(voice: Voice, call: Call, reply: str | None) -> None:
    if not call.started:
        return
    call.seconds = round(time.time() - call.started, 3)
    if voice.journal:
        await in_thread(voice.journal.keep, voice.run_id, call, reply)
    state = {"ok": "done", "timed_out": "timed_out"}.get(call.outcome, "attempt_failed")
    voice.report(state, seconds=call.seconds, outcome=call.outcome, cost=call.cost)


def _disclosed(voice: Voice, answer: T, model: str, fell_back: bool) -> T:
    if fell_back:
        speaker = voice.speaker
        voice.notices.append(
            degraded(f"{speaker.model} failed for {speaker.name}; the fallback {model} answered instead.")
        )
    return answer


def _check_keeps_to_limit(endpoint: Endpoint) -> None:
    if endpoint.keeps_to_limit:
        return
    cause, fix = "has no field for a reply's limit", "Use a class that has one"
    if endpoint.limit_field:
        cause, fix = f"wrote past its `{endpoint.limit_field}`", "Set the provider's other `token_limit_field`"
    raise AccessError(f"{endpoint.name} {cause}, so a cap cannot be kept. {fix}, or remove the cap.")


def _learn_from_usage(voice: Voice, call: Call, endpoint: Endpoint, granted: Reservation) -> None:
    if call.estimated:
        if _may_have_cut_unseen(voice, call, endpoint):
            text = f"{call.model} reports neither usage nor its window, so it may have cut a prompt unseen."
            voice.notices.append(degraded(f"{text} Set `context_window`."))
        return
    if call.reasoning_tokens:
        endpoint.learn_that_it_thinks()
    if endpoint.limit_field and call.completion_tokens > _LIMIT_TOLERANCE * granted.limit:
        endpoint.keeps_to_limit = False
        if granted.is_capped:
            call.outcome, call.fault = "failed", "the server ignored the reply's limit"
            _check_keeps_to_limit(endpoint)


def _may_have_cut_unseen(voice: Voice, call: Call, endpoint: Endpoint) -> bool:
    provider = endpoint.provider
    if provider.is_hosted or not provider.base_url or call.prompt_tokens < _SMALLEST_WINDOW:
        return False
    chosen = voice.own_settings.context_window or voice.settings.context_window
    return not (chosen or provider.context_window or endpoint.listing.window)
