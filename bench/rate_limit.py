"""A batch on an account with 30,000 tokens a minute, on a faster clock, against the time that the limit allows."""

import argparse
import os
import time

from harness import PROPOSAL_BYTES, Bench, print_table
from prose import proposal

from counterpoint.models import rate_limits, retries
from counterpoint.runs import batch

TOKENS_A_MINUTE = 30_000
MODEL = "gpt-6.2-sol"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proposals", type=int, default=80)
    parser.add_argument("--time-scale", type=float, default=0.025, help="real seconds for one of the account's")
    options = parser.parse_args()
    scale = options.time_scale
    rate_limits.FIRST_GAP *= scale
    for constant in ("FIRST_BACKOFF", "LONGEST_BACKOFF", "LONGEST_WAIT"):
        setattr(retries, constant, scale * getattr(retries, constant))
    with Bench() as bench:
        os.environ.clear()
        os.environ.update(bench.environment)
        os.chdir(bench.folder)
        bench.plan(MODEL, scenario="conceded", time_scale=scale, tokens_a_minute=TOKENS_A_MINUTE)
        totals = batch([proposal(n, PROPOSAL_BYTES) for n in range(options.proposals)], context={"model": MODEL})
        ended, calls = time.time(), bench.calls(MODEL)
        paid = [call for call in calls if not call["refused"]]
        minutes = (ended - calls[0]["arrived"]) / scale / 60
        # The bucket starts full.
        allowed = sum(call["counted"] for call in paid) / TOKENS_A_MINUTE - 1
        requests = {(call["proposal"], call["role"], call["round"]) for call in paid}
        head = ["Decided", "Minutes", "The limit allows", "Ratio", "Paid calls", "Paid twice", "429s"]
        row = [totals.decided, f"{minutes:.1f}", f"{allowed:.1f}", f"{minutes / allowed:.2f}", len(paid)]
        print_table(head, [[*row, len(paid) - len(requests), len(calls) - len(paid)]])
        print(f"\n{bench.machine()}")


if __name__ == "__main__":
    main()
