"""How the desk's pages slow down as the store grows from 200 debates to 20,000."""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from harness import PROPOSAL_BYTES, print_table
from prose import proposal, sentence

from counterpoint.apps.desk.access import Access
from counterpoint.apps.desk.app import DeskOptions, create_app, open_desk
from counterpoint.debate.record import Record
from counterpoint.debate.subject import DebateInput
from counterpoint.graph import ScriptedModel, build_graph
from counterpoint.runs import Store, proposals, status
from counterpoint.runs.protocols import Origin

SMALL = 200
REPEATS = 7
WAITING_SHARE = 0.2
VERDICTS = ("APPROVED", "APPROVED_WITH_CONDITIONS", "NEEDS_REVISION", "REJECTED")


def fill(store: Store, record: Record, numbers: range) -> None:
    """Store one scripted debate again and again, each time with a text, a verdict and columns of its own."""
    for number in numbers:
        rng = random.Random(number)
        record.id = f"{number:012x}"
        record.subject = DebateInput(proposal=proposal(number, PROPOSAL_BYTES)).subject(None)
        record.decision.verdict, record.decision.headline = rng.choice(VERDICTS), sentence(rng)
        record.decision.needs_human = rng.random() < WAITING_SHARE
        origin = Origin(str(number), {"Amount": f"${rng.randint(1, 900)},000", "Owner": f"team{number % 50}x"})
        status.begin(store, record.id, f"{record.id}-0", record.subject.proposal_id, record.subject.title)
        with store.database.writing() as connection:
            proposals.save(connection, record, origin)


def milliseconds(request: Callable[[], Any]) -> float:
    times: list[float] = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        if (code := request().status_code) >= 400:
            raise SystemExit(f"The desk answered {code}.")
        times.append(1000 * (time.perf_counter() - began))
    return median(times)


def measure(store: Store, size: int) -> dict[str, float]:
    client = create_app(
        open_desk(store, DeskOptions(settings={"model": "local"})), Access.at("127.0.0.1", ())
    ).test_client()
    last_week = (datetime.now(UTC) - timedelta(days=7)).date()
    addresses = {
        "The queue": "/",
        "Its last page, by title": f"/?sort=title&page={size // 50}",
        "A verdict and a date": f"/?show=REJECTED&since={last_week}",
        "A search that finds most": "/?q=loyalty+warehouse",
        "A search that finds few": "/?q=team7x",
        "A report": f"/debates/{0:012x}",
    }
    times = {name: milliseconds(partial(client.get, address)) for name, address in addresses.items()}
    undecided = iter(range(size - 1, 0, -1))
    form, own = {"verdict": "REJECTED", "note": "No.", "name": "bench"}, {"Origin": "http://localhost"}
    times["A decision"] = milliseconds(lambda: client.post(f"/debates/{next(undecided):012x}", data=form, headers=own))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debates", type=int, default=20_000)
    large = parser.parse_args().debates
    model = ScriptedModel(turns={"critic": [{"points": [{"claim": "No budget.", "remedy": "rework"}]}]})
    with tempfile.TemporaryDirectory() as home, Store(home) as store:
        (config := Path(home, "counterpoint.toml")).touch()
        os.environ |= {"COUNTERPOINT_HOME": home, "COUNTERPOINT_CONFIG": str(config), "COUNTERPOINT_TOKENS": ""}
        given = {"proposal": proposal(0, PROPOSAL_BYTES)}
        record = Record.model_validate(build_graph(models=model).invoke(given, context={"embedder": "off"}))
        fill(store, record, range(SMALL))
        before = measure(store, SMALL)
        fill(store, record, range(SMALL, large))
        after = measure(store, large)
    rows = ([name, f"{before[name]:.0f}", f"{after[name]:.0f}", f"{after[name] / before[name]:.1f}"] for name in before)
    print_table(["Request", f"ms at {SMALL}", f"ms at {large:,}", "Ratio"], rows)
    print(f"\nMedians of {REPEATS}. {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    main()
