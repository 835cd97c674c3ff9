"""A stored three-round debate on a long text, against a server that refuses anything over 8,000 tokens."""

import argparse
import json
import re
from pathlib import Path

from harness import PROPOSAL_BYTES, Bench, Contender, Json, peak_megabytes, print_table, total
from prose import proposal

WINDOW = 8000
KILOBYTES = (75, 250, 750)


def measure(text: str, time_scale: float) -> tuple[dict[str, float], dict[str, str], str]:
    """What should grow no faster than the text; what the server's log shows; and the machine."""
    with Bench() as bench:
        ours = Contender(bench, "ours")
        ours.debate(proposal(0, PROPOSAL_BYTES), stored=True, time_scale=0, window=WINDOW)
        warm = peak_megabytes(ours.pid)
        run = ours.debate(text, stored=True, time_scale=time_scale, window=WINDOW, judges_factor=2, keep_text=True)
        calls, peak = run["calls"], peak_megabytes(ours.pid)
        growing = {
            "Text, KB": len(text.encode()) / 1000,
            "Wall, s": run["wall"],
            "Calls": len(calls),
            "Tokens": total(calls, "prompt_tokens") + total(calls, "written"),
            "CPU, s": run["cpu"],
            "Peak memory above a short debate's, MB": peak - warm,
        }
        return growing, {"Peak memory, MB": f"{peak:.0f}", **audit(text, run)}, bench.machine()


def audit(text: str, run: Json) -> dict[str, str]:
    """From what the server received and sent, not from what the record claims."""
    answered = [call for call in run["calls"] if not call["refused"]]
    openings = [call for call in answered if (call["role"], call["round"]) == ("critic", 1)]
    parts = "\n".join(call["prompt"].rpartition(" (part)\n")[2] for call in openings)
    read = {int(number): json.loads(words) for number, words in re.findall(r'^\[(\d+)\] (".*")$', parts, re.M)}
    is_whole = "".join("".join(read[number] for number in sorted(read)).split()) == "".join(text.split())
    claims = [json.dumps(point["claim"]) for call in openings for point in json.loads(call["reply"])["points"]]
    judges: dict[str, str] = {}
    for call in (call for call in answered if call["role"] == "judge"):
        judge = re.findall(r"^You are judge (\d+)", call["prompt"], re.M)[-1]
        judges[judge] = judges.get(judge, "") + call["prompt"]
    reached = sum(all(claim in prompts for prompts in judges.values()) for claim in claims) if judges else 0
    return {
        "Rounds": str(run["outcome"]["rounds"]),
        "Requests over the window": str(len(run["calls"]) - len(answered)),
        "Largest request with its reply limit": f"{max(call['needed'] for call in run['calls']):,}",
        "The critic read the whole text": f"{'yes' if is_whole else 'NO'}, {len(read):,} passages",
        "Round 1 objections that every judge saw word for word": f"{reached} of {len(claims)}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="UTF-8 texts to use instead of generated ones")
    parser.add_argument("--time-scale", type=float, default=1, help="below 1, a faster server, for trying things")
    options = parser.parse_args()
    texts = [path.read_text("utf-8") for path in options.paths] or [proposal(1, 1000 * size) for size in KILOBYTES]
    growing, audits, machines = zip(*(measure(text, options.time_scale) for text in texts), strict=True)
    rows = [
        [name, *(f"{round(one[name], 1):,}" for one in growing), f"{growing[-1][name] / first:.1f}" if first else ""]
        for name, first in growing[0].items()
    ]
    rows += [[name, *(one[name] for one in audits), ""] for name in audits[0]]
    print_table([*rows[0][:-1], f"Last / first: {rows[0][-1]}"], rows[1:])
    print("", *machines, sep="\n")


if __name__ == "__main__":
    main()
