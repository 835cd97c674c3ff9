"""A resumed debate replays a journalled reply only for the request that it was given to."""

import sqlite3
from contextlib import closing

import pytest
from loopback import error
from scripts import PROPOSAL, settled

from counterpoint.graph import ModelError
from counterpoint.runs import run

GIVEN = {"proposal": PROPOSAL}
SETTINGS = {"model": "m", "max_rounds": 1, "judges": 2, "retries": 0}
EARLIER_CALLS = 4


@pytest.fixture
def journal(server, own_environment):
    """The store after a debate in which judge 1 dismissed the objection and judge 2 failed."""
    server.script = settled(rulings={"O1": "dismissed"})
    server.intercept = lambda received: "You are judge 2" in received.task and error(500, "down")
    with pytest.raises(ModelError, match="down"):
        run(GIVEN, context=SETTINGS)
    server.script, server.intercept = settled(rulings={"O1": "fatal"}), lambda received: None
    server.received.clear()
    with closing(sqlite3.connect(own_environment / "debates.sqlite", isolation_level=None)) as connection:
        yield connection


def resume():
    """Under new limits the debate begins again, and is answered from the journal."""
    return run(GIVEN, context=SETTINGS | {"deadline": 600})


def judges_asked(server):
    return sorted(received.task.split()[3].rstrip(".") for received in server.received if received.role == "judge")


def test_the_same_request_is_answered_from_the_journal(server, journal):
    assert resume()["usage"]["calls"] == EARLIER_CALLS + len(server.received)
    assert judges_asked(server) == ["2"]


def test_a_judge_who_is_shown_another_transcript_rules_again(server, journal):
    journal.execute("UPDATE attempts SET reply = replace(reply, 'contradicts', 'is ruled out by')")
    record = resume()
    assert record["decision"]["verdict"] == "REJECTED"
    assert judges_asked(server) == ["1", "2"]
    assert record["usage"]["calls"] == EARLIER_CALLS + len(server.received)


def test_attempts_that_were_kept_without_a_digest_are_counted_but_not_replayed(server, journal):
    journal.execute("UPDATE attempts SET call = json_remove(call, '$.digest')")
    record = resume()
    assert record["decision"]["verdict"] == "REJECTED"
    assert judges_asked(server) == ["1", "2"]
    assert record["usage"]["calls"] == EARLIER_CALLS + len(server.received)
