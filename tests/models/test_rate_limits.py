"""An account's limits: waited out where they pass, and named at once where they do not."""

import asyncio
from types import SimpleNamespace

import pytest
from hosted import Bucket
from loopback import error
from scripts import PROPOSAL, settled

from counterpoint.graph import AccessError, graph
from counterpoint.models import rate_limits, retries
from counterpoint.models.faults import fault_of
from counterpoint.runs import batch

SHORT = {"model": "gpt-6.2-sol", "max_rounds": 1, "judges": 1, "retries": 0}
PROPOSALS = [f"{PROPOSAL}\n- It is plan {number}." for number in range(8)]


@pytest.mark.parametrize("states_wait", [True, False])
def test_a_batch_finishes_against_a_small_bucket_and_pays_for_no_call_twice(server, monkeypatch, states_wait):
    monkeypatch.setattr(retries, "LONGEST_WAIT", 300)
    server.script, server.intercept, results = settled(), Bucket(30_000, 0.3, states_wait), []
    assert batch(PROPOSALS, context=SHORT, on_result=results.append).decided == 8
    calls = [call for result in results for call in result.record["calls"]]
    assert [call["outcome"] for call in calls if call["cost"]] == ["ok"] * 24


def test_a_429_uses_no_retry(server):
    server.intercept = lambda _: len(server.received) <= 6 and error(429, "Slow down.")
    assert graph.invoke({"proposal": PROPOSAL}, context=SHORT)["usage"]["failed_calls"] == 6


def test_endless_429s_end_in_an_error(server, monkeypatch):
    monkeypatch.setattr(retries, "LONGEST_WAIT", 0.05)
    server.intercept = lambda _: error(429, "Slow down.")
    with pytest.raises(AccessError, match=r"429: Slow down.*accepted no call for 0.05 s"):
        graph.invoke({"proposal": PROPOSAL}, context=SHORT)


def test_waiters_leave_one_at_a_time_and_the_oldest_first(monkeypatch):
    clock, left, real_sleep = SimpleNamespace(now=0.0), [], asyncio.sleep

    async def sleep(seconds):
        for _ in range(10):  # lets every waiter join before time passes
            await real_sleep(0)
        clock.now = max(clock.now, queue._opens)

    async def wait(first_asked):
        async with queue.turn(first_asked):
            left.append((first_asked, clock.now))

    async def wait_together():
        queue.hold(20)
        await asyncio.gather(*map(wait, [3, 1, 2]))

    monkeypatch.setattr(rate_limits, "FIRST_GAP", 1)
    monkeypatch.setattr(rate_limits, "shared", lambda work: work)
    monkeypatch.setattr(rate_limits, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(rate_limits, "asyncio", SimpleNamespace(Event=asyncio.Event, sleep=sleep))
    queue = rate_limits.Queue()
    asyncio.run(wait_together())
    assert left == [(1, 20), (2, 21), (3, 21.8)]


@pytest.mark.parametrize(
    ("said", "seconds"),
    [
        ("Please try again in 1m12s. Visit", 72),
        ("Please retry after 60 seconds.", 60),
        ("Please try again in 1h2m3.5s", 3723.5),
        ("Please retry in 250ms.", 0.25),
        ("Try again in 2 minutes", 120),
        ("Try again in a while.", None),
    ],
)
def test_a_wait_is_read_from_the_message(said, seconds):
    assert fault_of(ValueError({"code": 429, "message": said}), "here", None).wait == seconds


@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        (error(429, "Quota exceeded for metric: free_tier_requests, limit: 0. Please retry in 1ms."), "is zero"),
        (error(429, "Quota exceeded.", details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), "for the day"),
        (error(429, "Rate limit reached on tokens per day (TPD): Limit 200000."), "for the day"),
        (error(429, "Slow down.", {"Retry-After": 3600}), "wait of 3600 s"),
    ],
)
def test_a_limit_that_will_not_pass_stops_a_batch_at_once(server, refusal, said):
    server.intercept = lambda _: refusal
    with pytest.raises(AccessError, match=said):
        batch(PROPOSALS, context=SHORT | {"retries": 3}, concurrency=1)
    assert len(server.received) <= 2


def test_a_text_too_large_for_one_minute_is_split(server):
    steps = [f"Step {n}. " + "The team checks the stock and then writes to the shop. " * 12 for n in range(100)]
    too_large = Bucket(12_000, minute=1e-9)
    server.script, accepted = settled(), []
    server.intercept = lambda received: too_large(received) or accepted.append(received)
    record = graph.invoke({"proposal": "\n\n".join([PROPOSAL, *steps])}, context=SHORT)
    assert record["decision"]["verdict"] == "NEEDS_REVISION"
    assert {call["window"] for call in record["calls"] if call["outcome"] != "ok"} == {12_000}
    read = "".join(received.prompt for received in accepted if received.role == "critic")
    assert all(f"Step {n}. " in read for n in range(100))


def test_room_to_think_shrinks_to_a_small_accounts_limit(server):
    server.intercept = Bucket(6000, minute=1e-9)
    assert graph.invoke({"proposal": PROPOSAL}, context=SHORT)["decision"]["verdict"] == "APPROVED"
