"""People's decisions on a served thread, which can be added to and never changed.

Workers share no lock, so two writes at once fork the thread, and its newest checkpoint holds only one of them. Both are
in the thread's history, though, so each writer then reads that history and adds whatever the newest checkpoint lacks.
"""
# pyright: reportUnknownMemberType=false

from collections import Counter
from collections.abc import Iterable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot, StateUpdate
from pydantic import ValidationError

from ...debate.errors import InputError
from ...debate.human import human_decision
from ...debate.record import HumanDecision, Record, Subject
from ...debate.state import Json
from ...runs.proposals import proposal_id

Graph = Pregel[Any, Any, Any, Any]
Decisions = Counter[str]
"""Each as JSON, in order. They are counted, because a person may give the same one twice within a second."""

_MOST_WRITES = 20
"""A write takes in every decision that it can see, so two or three settle any crowd."""


async def add_decisions(graph: Graph, config: RunnableConfig, sent: list[Any]) -> RunnableConfig:
    """Append those of `sent` that are new, dated by this server. A client sends the list it read, plus its own."""
    newest, known = await _read_history(graph, config)
    if not newest.values.get("decision"):
        raise InputError("This debate has no decision yet. Add a person's once it has.")
    try:
        unknown = _counted(sent) - known
    except ValidationError:
        raise InputError('A decision is like {"verdict": "APPROVED", "note": "...", "by": "...", "at": ""}.') from None
    record = Record.model_validate(newest.values)
    new = [human_decision(record.subject, record.answer, one.verdict, one.note, one.by) for one in _listed(unknown)]
    if not new:
        raise InputError("People's decisions can only be added to. Send a new one.")
    await _write(graph, config, newest, known, new)
    return await restore_decisions(graph, config)


async def restore_decisions(graph: Graph, config: RunnableConfig) -> RunnableConfig:
    """Give a finished debate the decisions that another writer or an earlier debate of its text left here."""
    for _ in range(_MOST_WRITES):
        newest, known = await _read_history(graph, config)
        if newest.next or not newest.values.get("decision") or not known - _decisions_in(newest):
            return newest.config
        await _write(graph, config, newest, known, [])
    raise InputError("The decision is not shown yet. Check that the clocks of the server's machines agree.")


async def refuse_going_back(graph: Graph, config: RunnableConfig) -> None:
    """Going on from an earlier checkpoint makes it the newest, which must not hide a decision made since."""
    if config.get("configurable", {}).get("checkpoint_id"):
        newest = await graph.aget_state(_whole_thread(config))
        if _decisions_in(newest) - _decisions_in(await graph.aget_state(config)):
            raise InputError("A person has decided since that checkpoint. Debate again on a new thread.")


async def _read_history(graph: Graph, config: RunnableConfig) -> tuple[StateSnapshot, Decisions]:
    """The newest checkpoint, and every decision on its proposal that any checkpoint holds."""
    history = [snapshot async for snapshot in graph.aget_state_history(_whole_thread(config))]
    newest, known = history[0] if history else await graph.aget_state(config), Decisions()
    for snapshot in reversed(history):
        if (decisions := _decisions_in(snapshot)) and _proposal_in(snapshot.values) == _proposal_in(newest.values):
            known |= decisions
    return newest, known


async def _write(
    graph: Graph, config: RunnableConfig, newest: StateSnapshot, known: Decisions, new: list[HumanDecision]
) -> None:
    kept = map(HumanDecision.model_validate, newest.values["human_decisions"])
    decisions = [*sorted([*_listed(known - _decisions_in(newest)), *kept], key=lambda one: one.at), *new]
    values = {"human_decisions": [one.model_dump(mode="json") for one in decisions], "waiting": False}
    at_newest = merge_configs(config, newest.config)
    # Pregel's own method, because the served graph's leads back here.
    await Pregel.abulk_update_state(graph, at_newest, [[StateUpdate(values, "human_review")]])


def _whole_thread(config: RunnableConfig) -> RunnableConfig:
    # None and not left out, because Aegra also binds the request's checkpoint to the graph itself.
    return merge_configs(config, {"configurable": {"checkpoint_id": None}})


def _proposal_in(values: Json) -> str:
    return proposal_id(Subject.model_validate(values["subject"]))


def _decisions_in(snapshot: StateSnapshot) -> Decisions:
    return _counted(snapshot.values.get("human_decisions", []))


def _counted(decisions: Iterable[Any]) -> Decisions:
    return Counter(HumanDecision.model_validate(decision).model_dump_json() for decision in decisions)


def _listed(decisions: Decisions) -> list[HumanDecision]:
    return [HumanDecision.model_validate_json(decision) for decision in decisions.elements()]
