"""What a debate costs when debaters and judges share one schema, and when the server refuses that."""

from harness import PROPOSAL_BYTES, Bench, Contender, dollars, print_table
from prose import proposal

MODEL = "gpt-6.2-sol"
SIZES = (PROPOSAL_BYTES, 10 * PROPOSAL_BYTES)
TIME_SCALE = 0.1
"""Quick, but slow enough for the openings to overlap, so that neither can read what the other writes."""


def cents(bench: Bench, is_shared: bool) -> list[float]:
    """For each size, the cost of a conceded objection with the rules in the cache, and with nothing in it."""
    ours = Contender(bench, "ours", like=MODEL)
    plan = {"scenario": "conceded", "time_scale": TIME_SCALE, "takes_shared_schema": is_shared}
    ours.debate(proposal(0, PROPOSAL_BYTES), **plan)
    runs = [ours.debate(proposal(number, size), **plan) for number, size in enumerate(SIZES, 1)]
    return [100 * dollars(run["calls"], cold) for run in runs for cold in (False, True)]


def main() -> None:
    with Bench() as bench:
        costs = zip(cents(bench, is_shared=False), cents(bench, is_shared=True), strict=True)
    cases = [(f"{size / 1000:g} KB", cache) for size in SIZES for cache in ("warm", "cold")]
    rows = (
        [*case, f"{own:.2f}", f"{shared:.2f}", f"{shared / own:.2f}"]
        for case, (own, shared) in zip(cases, costs, strict=True)
    )
    print_table(["Proposal", "Cache", "Own schemas, cents", "Shared schema, cents", "Ratio"], rows)


if __name__ == "__main__":
    main()
