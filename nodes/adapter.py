"""Makes a LangGraph node, sync and async, of a typed function: JSON state in, JSON update out."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Any, TypedDict

from langchain_core.runnables import RunnableLambda
from langgraph.config import get_config
from langgraph.runtime import get_runtime
from langgraph.types import Overwrite, Send
from pydantic_core import to_jsonable_python

from ..debate.errors import ModelError
from ..debate.record import Subject
from ..debate.settings import Settings
from ..debate.state import Debate, Json, Speaker, Update, add_new
from ..debate.subject import DebateInput
from ..models.loop import wait_for
from .run import Bindings, Run
from .services import Services

Node = RunnableLambda[Any, Any]

_FROM_THE_THREAD = ("subject", "decision", "human_decisions", "decided")
Arrival = TypedDict("Arrival", dict.fromkeys([*DebateInput.model_fields, *_FROM_THE_THREAD], Any))  # pyright: ignore
"""What the first node reads: the input, and what people decided on the thread before."""

_REDUCED = [name for name, field in Debate.model_fields.items() if any(map(callable, field.metadata))]
"""The channels that add a write to what they hold."""


def new_id() -> str:
    # Starts with a letter, so that a spreadsheet never takes it for a number.
    return "d" + secrets.token_hex(6)[1:]


def send_to(debate: Debate, speakers: list[Speaker]) -> list[Send]:
    """A parallel task for each speaker, in the node named after its role."""
    state = debate.model_dump(mode="json")
    return [Send(speaker.role, state | {"speaker": speaker.name}) for speaker in speakers]


def first_node(function: Callable[[DebateInput, Services], Awaitable[Json]], bindings: Bindings) -> Node:
    """The node that begins a debate. A thread may be used again, so its update replaces every channel."""

    async def call(thread: Json) -> Json:
        debate_id = str(get_config().get("configurable", {}).get("debate_id") or new_id())
        services = Services(this_run(bindings), function.__name__, debate_id)
        given = DebateInput(**{key: thread[key] for key in DebateInput.model_fields if thread.get(key) is not None})
        state = _with_accounts(await function(given, services), services)
        decided = _decided_on(thread)
        own = decided.pop(Subject.model_validate(state["subject"]).proposal_id, [])
        state |= {"human_decisions": own, "decided": decided}
        return state | {channel: Overwrite(state[channel]) for channel in _REDUCED}

    return sync_and_async(function.__name__, call)


def _decided_on(thread: Json) -> dict[str, list[Json]]:
    """People's decisions on every proposal that this thread has debated, by its identity."""
    decided = dict(thread.get("decided") or {})
    if decisions := thread.get("human_decisions"):
        saw = thread["decision"]["verdict"] if thread.get("decision") else None
        decided[Subject.model_validate(thread["subject"]).proposal_id] = [{"saw": saw} | one for one in decisions]
    return decided


def node(function: Callable[[Debate, Services], Awaitable[Update]], bindings: Bindings) -> Node:
    async def call(debate: Debate) -> Json:
        services = Services(this_run(bindings), function.__name__, debate.id, debate)
        return _with_accounts(dict(await function(debate, services)), services)

    return sync_and_async(function.__name__, call)


def speaker_node(function: Callable[[Debate, Speaker, Services], Awaitable[Update]], bindings: Bindings) -> Node:
    """A node that `send_to` runs once for each speaker."""
    name = function.__name__

    async def call(task: Json) -> Json:
        debate, run = Debate.model_validate(task), this_run(bindings)
        speaker = debate.named(task["speaker"])
        if speaker.name in run.failures:
            raise run.failures.pop(speaker.name)
        services = Services(run, name, debate.id, debate)
        try:
            return _with_accounts(dict(await function(debate, speaker, services)), services)
        except ModelError as error:
            if run is not get_runtime(Run).context:
                raise
            # Raising now would lose the account of this task's calls, and cancel those beside it. The speaker is still
            # due, so its task is sent again, and raises then. A later run finds it there, and tries it afresh.
            run.failures[speaker.name] = error
            return _with_accounts({}, services)

    return sync_and_async(name, call)


def this_run(bindings: Bindings) -> Run:
    """The run that `DebateGraph` began. A graph that somebody compiled again from its builder has none."""
    context: Any = get_runtime().context
    if isinstance(context, Run):
        return context
    return Run(bindings, context if isinstance(context, Settings) else Settings())


def _with_accounts(update: Json, services: Services) -> Json:
    accounts = services.accounts()
    notices = to_jsonable_python(update.get("notices", []) + accounts["notices"])
    return to_jsonable_python(update | accounts | {"notices": add_new([], notices)})


def sync_and_async(name: str, call: Callable[[Any], Any]) -> Node:
    return RunnableLambda(lambda state: wait_for(call(state)), afunc=call, name=name)
