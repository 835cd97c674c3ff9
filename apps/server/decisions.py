"""People's decisions on a served thread, which can be added to and never changed.

Workers share no lock, so two writes at once fork the thread, and its newest checkpoint holds only one of them. Both are
in the thread's history, though, so each writer then reads that history and adds whatever the newest checkpoint lacks.
"""
# pyright: reportUnknownMemberType=false

from collections import Counter
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot, StateUpdate
from pydantic import ValidationError

from ...debate.errors import InputError
from ...debate.human import after_decisions, human_decision
from ...debate.record import HumanDecision, Record, Subject
from ...debate.state import Json

Graph = Pregel[Any, Any, Any, Any]
Decisions = list[HumanDecision]

_MOST_WRITES = 20
"""A write takes in every decision that it can see, so two or three settle any crowd."""


async def add_decisions(graph: Graph, config: RunnableConfig, sent: list[Any], signer: str | None) -> RunnableConfig:
    """Append those of `sent` that are new. Of each, only the verdict and its words are taken on trust."""
    newest, known = await _read_history(graph, config)
    if not newest.values.get("decision"):
        raise InputError("This debate has no decision yet. Add a person's once it has.")
    try:
        unknown = missing(decisions_in({"human_decisions": sent}), known)
    except ValidationError:
        raise InputError('A decision is like {"verdict": "APPROVED", "note": "...", "by": "...", "at": ""}.') from None
    record = Record.model_validate(newest.values)
    new = [human_decision(record, one.verdict, one.note, signer or one.by, one.conditions) for one in unknown]
    if not new:
        raise InputError("People's decisions can only be added to. Send a new one.")
    await write_decisions(graph, merge_configs(config, newest.config), record, known + new)
    return await restore_decisions(graph, config)


async def restore_decisions(graph: Graph, config: RunnableConfig) -> RunnableConfig:
    """Give a finished debate the decisions on its proposal that another writer left in the thread's history."""
    for _ in range(_MOST_WRITES):
        newest, known = await _read_history(graph, config)
        if not newest.values.get("decision") or not missing(known, decisions_in(newest.values)):
            return newest.config
        await write_decisions(graph, merge_configs(config, newest.config), Record.model_validate(newest.values), known)
    raise InputError("The decision is not shown yet. Check that the clocks of the server's machines agree.")


async def refuse_going_back(graph: Graph, config: RunnableConfig) -> None:
    """Going on from an earlier checkpoint makes it the newest, which must not hide a decision made since."""
    if config.get("configurable", {}).get("checkpoint_id"):
        newest, earlier = await graph.aget_state(_whole_thread(config)), await graph.aget_state(config)
        if missing(decisions_in(newest.values), decisions_in(earlier.values)):
            raise InputError("A person has decided since that checkpoint. Submit the proposal again instead.")


async def write_decisions(graph: Graph, config: RunnableConfig, record: Record, decisions: Decisions) -> None:
    """Store the record with these decisions, which ends any pause."""
    changed = {"subject", "decision", "human_decisions", "reopens", "waiting"}
    values = after_decisions(record, decisions).model_dump(mode="json", include=changed)
    # Pregel's own method, because the served graph's leads back here.
    await Pregel.abulk_update_state(graph, config, [[StateUpdate(values, "human_review")]])


def decisions_in(values: Json) -> Decisions:
    return [HumanDecision.model_validate(decision) for decision in values.get("human_decisions", [])]


def missing(wanted: Decisions, held: Decisions) -> Decisions:
    """Those of `wanted` that `held` lacks. They are counted, since a person may repeat one within a second."""
    unmatched, found = Counter((one.at, one.by, one.verdict, one.note) for one in held), Decisions()
    for one in wanted:
        unmatched[key := (one.at, one.by, one.verdict, one.note)] -= 1
        if unmatched[key] < 0:
            found.append(one)
    return found


def merged(held: Decisions, others: Decisions) -> Decisions:
    """Both lists as one, oldest first."""
    return sorted(missing(others, held) + held, key=lambda one: one.at)


async def _read_history(graph: Graph, config: RunnableConfig) -> tuple[StateSnapshot, Decisions]:
    """The newest checkpoint, and every decision on its proposal that any checkpoint holds."""
    history = [snapshot async for snapshot in graph.aget_state_history(_whole_thread(config))]
    newest, known = history[0] if history else await graph.aget_state(config), Decisions()
    for snapshot in history:
        if (decisions := decisions_in(snapshot.values)) and _proposal_in(snapshot) == _proposal_in(newest):
            known = merged(known, decisions)
    return newest, known


def _whole_thread(config: RunnableConfig) -> RunnableConfig:
    # None and not left out, because Aegra also binds the request's checkpoint to the graph itself.
    return merge_configs(config, {"configurable": {"checkpoint_id": None}})


def _proposal_in(snapshot: StateSnapshot) -> str:
    return Subject.model_validate(snapshot.values["subject"]).proposal_id
