"""Wherever it was interrupted, the debate goes on and repeats no finished call."""

import asyncio
import itertools
import sqlite3
import time
from contextlib import closing

import pytest
from langgraph.graph._branch import BranchSpec
from loopback import HANG_UP, completion, error
from scripts import PROPOSAL, move, point, turn

from counterpoint.graph import ModelError, ScriptedModel
from counterpoint.models.loop import wait_for
from counterpoint.runs import Store, arun, run

MODEL = {"model": "m", "retries": 0}


def outcome(record):
    turns = [(turn["speaker"], turn["round"]) for turn in record["transcript"]]
    return (
        record["decision"],
        record["points"],
        sorted(turns),
        record["usage"]["calls"] - record["usage"]["failed_calls"],
    )


def test_ctrl_c_at_every_step_boundary(server, monkeypatch):
    unbroken, route = run({"proposal": PROPOSAL}, context=MODEL), BranchSpec._aroute

    async def interrupted(place):
        main, count = asyncio.current_task(), itertools.count()

        async def interrupting(*args, **options):
            if next(count) == place:
                main.cancel()  # as asyncio does on Ctrl-C
                raise asyncio.CancelledError
            return await route(*args, **options)

        with monkeypatch.context() as patch:
            patch.setattr(BranchSpec, "_aroute", interrupting)
            await arun({"proposal": PROPOSAL}, context=MODEL, fresh=True)

    for place in itertools.count():
        try:
            asyncio.run(interrupted(place))
            break
        except asyncio.CancelledError:
            pass
        with Store() as store:
            stopped = store.list()[0]
            finished = sum(call.outcome == "ok" for call in store.journal.calls(stopped.id))
        before = len(server.received)
        resumed = run({"proposal": PROPOSAL}, context=MODEL, fresh=True)
        assert (stopped.status, resumed["id"], outcome(resumed)) == ("interrupted", stopped.id, outcome(unbroken))
        asked = {received.prompt for received in server.received[before:]}
        assert len(asked) == unbroken["usage"]["calls"] - finished
    assert place > 3


def test_a_damaged_attempt_is_made_again(server, own_environment):
    server.intercept = lambda received: received.role == "judge" and error(500, "down")
    with pytest.raises(ModelError):
        run({"proposal": PROPOSAL}, context=MODEL)
    with closing(sqlite3.connect(own_environment / "debates.sqlite")) as connection, connection:
        connection.execute("UPDATE attempts SET call = '{' WHERE reply IS NULL")
    with Store() as store:
        turns = {one.name: one.turns for one in store.trace(store.list()[0].id).participants}
    assert turns == {"advocate": 2, "critic": 1}
    server.intercept, before = lambda received: None, len(server.received)
    assert run({"proposal": PROPOSAL}, context=MODEL)["decision"]["verdict"] == "NEEDS_REVISION"
    assert {received.role for received in server.received[before:]} == {"judge"}


def test_a_debate_resumed_under_a_longer_deadline_is_judged_on_all_its_turns(server, monkeypatch):
    """The deadline cuts off the critic's decisive turn and one judge. The test moves the clock itself."""
    turns = {
        "advocate": [turn(), turn(move("rebut", "O1"))],
        "critic": [
            turn(point("The return is doubtful.", "fatal")),
            turn(move("maintain", "O1", "The licence forbids it.")),
        ],
    }
    context, skipped = MODEL | {"judges": 3, "max_rounds": 2, "timeout": 10**6}, [0]
    for name, clock in {"monotonic": time.monotonic, "time": time.time}.items():
        monkeypatch.setattr(time, name, lambda clock=clock: clock() + skipped[0])

    def by_the_evidence(received):
        ruling = "fatal" if "The licence forbids it." in received.prompt else "dismissed"
        return completion(received, ScriptedModel(turns=turns, rulings={"O1": ruling}).reply_to(received.prompt))

    def too_slow(received):
        if '"advocate". This is round 2' in received.task:
            skipped[0] += 1_000  # the judges are now kept a few thousand seconds
        if '"critic". This is round 2' in received.task:
            skipped[0] += 8_000
        elif received.task.startswith("You are judge 3"):
            while sum(call.role == "arbitrator" and call.outcome == "ok" for call in journalled()) < 2:
                server.closing.wait(0.01)
            skipped[0] += 2_000
        else:
            return by_the_evidence(received)
        wait_for(asyncio.sleep(0))  # wakes the loop, which then sees the time
        server.closing.wait(60)
        return HANG_UP

    def journalled():
        with Store() as store:
            return store.journal.calls(store.list()[0].id)

    server.intercept = too_slow
    with pytest.raises(ModelError, match="Raise `deadline`"):
        run({"proposal": PROPOSAL}, context=context | {"deadline": 10_000})
    assert sum(received.role == "judge" for received in server.received) == 3
    server.intercept = by_the_evidence
    resumed = run({"proposal": PROPOSAL}, context=context | {"deadline": 10**6})
    assert list(resumed["scorecard"]["judges"].values()) == ["REJECTED"] * 3
    assert [received.role for received in server.received].count("advocate") == 2
