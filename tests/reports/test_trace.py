import io

from rich.console import Console

from counterpoint.debate.record import Member
from counterpoint.debate.usage import Call
from counterpoint.reports.trace import Trace, trace_of, trace_view

MEMBERS = [Member(name=role, role=role, model="m") for role in ("advocate", "critic", "arbitrator")]


def call(role, started, outcome="ok", **fields):
    fields = {"round": 1, "attempt": 1, "request": role, "timeout": 60} | fields
    return Call(participant=role, role=role, model="m", started=started, outcome=outcome, **fields)


def traced(record):
    return trace_of(record.calls, record.transcript, record.participants, now=2e9)


def findings(trace):
    return [(finding.code, finding.participant) for finding in trace.findings]


def shown(trace):
    console = Console(file=io.StringIO(), width=100, color_system=None)
    console.print(trace_view(trace))
    return console.file.getvalue()


def test_a_finished_debate_adds_up_and_survives_json(record):
    trace = traced(record)
    assert sum(one.tokens for one in trace.participants) == trace.total.tokens == record.usage.tokens
    assert sum(one.moves for one in trace.exchanges) == sum(len(turn.moves) for turn in record.transcript)
    assert Trace.model_validate_json(trace.model_dump_json()) == trace
    assert "\x1b" not in shown(trace)


def test_who_answered_whom(records):
    trace = traced(records("review"))
    assert [(e.speaker, e.answered, e.moves) for e in trace.exchanges] == [
        ("advocate", "critic", 4),
        ("critic", "advocate", 3),
    ]
    assert "advocate answered critic 4 times" in shown(trace)
    assert findings(trace) == []


def test_a_call_is_under_way_until_its_timeout():
    calls = [call("advocate", 100, "working"), call("critic", 100, "working")]
    running = trace_of(calls, [], MEMBERS, now=130)
    assert [(one.state, one.seconds) for one in running.timeline] == [("working", 30)] * 2
    assert (running.findings, running.total.failed_calls) == ([], 0)
    late = trace_of(calls, [], MEMBERS, now=161)
    assert findings(late)[:2] == [("stuck", "advocate"), ("stuck", "critic")]


def test_a_call_that_was_made_again_was_interrupted():
    calls = [call("critic", 900, attempt=2, seconds=4, cost=0.5), call("critic", 100, "working")]
    trace = trace_of(calls, [], MEMBERS, now=9000)
    assert [(one.state, one.offset) for one in trace.timeline] == [("interrupted", 0), ("ok", 800)]
    critic = trace.participants[0]
    assert (critic.retries, critic.median_seconds, critic.cost) == (1, 4, None)
    assert "stuck" not in shown(trace)


def test_a_failed_debate_names_its_fault():
    calls = [call("critic", n, "failed", attempt=n, fault="HTTP 503") for n in (1, 2)]
    assert "critic's call in round 1 has no usable reply after 2 attempts: HTTP 503" in shown(
        trace_of(calls, [], MEMBERS, now=5)
    )


def test_a_debate_that_has_not_begun():
    assert "No call has been made." in shown(trace_of([], [], MEMBERS, now=0))
