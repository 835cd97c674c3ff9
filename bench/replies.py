"""What the benchmarks' server says: prose to the peers and JSON to Counterpoint, both filled to the same length."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from prose import words

MIX = ["no objection", "conceded", "no objection", "three rounds", "no objection"]
MIX += ["conceded", "no objection", "three rounds", "conceded", "no objection"]

_TEXT = "<text>"
_FEWEST_WORDS = 4
_TOKENS_A_POINT = 75
_COMMITMENTS, _COMMITMENT_WORDS = 5, 30
_CLEAR_ODDS = {"APPROVED": 2, "APPROVED_WITH_CONDITIONS": 3, "NEEDS_REVISION": 90, "REJECTED": 5}
_CLOSE_ODDS = {"APPROVED": 10, "APPROVED_WITH_CONDITIONS": 30, "NEEDS_REVISION": 55, "REJECTED": 5}
_APPROVING_ODDS = {"APPROVED": 90, "APPROVED_WITH_CONDITIONS": 5, "NEEDS_REVISION": 3, "REJECTED": 2}


@dataclass(frozen=True)
class Asked:
    role: str
    """advocate, critic, judge, summarizer, synthesizer, clash, or peer for a prompt that is not Counterpoint's."""
    round: int
    proposal: int


def asked_in(prompt: str) -> Asked:
    _, ours, task = prompt.rpartition("\n## Your task\n")
    role = re.findall(r"You are (?:the )?(\w+)", task)[0].lower() if ours else "peer"
    held, number = re.search(r"This is round (\d+)", task), re.search(r"# Proposal (\d+)", prompt)
    return Asked(role, int(held[1]) if held else 0, int(number[1]) if number else 0)


def has_shared_schema(prompt: str) -> bool:
    return 'under "reply"' in prompt


def reply(prompt: str, asked: Asked, scenario: str, tokens: int, count: Callable[[str], int]) -> str:
    """As near to `tokens` as whole words allow. It is longer only if the JSON leaves no room for any text."""
    rng = random.Random(prompt)
    if asked.role == "peer":
        return _filled(_TEXT, rng, tokens, count)
    if asked.role == "clash":
        return json.dumps({"clashes": []})
    commits = scenario == "mix" and asked.role == "judge"
    scenario = MIX[asked.proposal % len(MIX)] if scenario == "mix" else scenario
    shown = [int(number) for number in re.findall(r'^\[(\d+)\] "', prompt.rpartition(" (part)\n")[2], re.M)]

    def cited() -> list[int]:
        return rng.sample(shown, min(len(shown), 1))

    if asked.role in ("advocate", "critic"):
        shape = _turn(prompt, asked, scenario, max(tokens // _TOKENS_A_POINT, 1), cited)
    else:
        shape = _verdict(prompt.rpartition("\n## Your task\n")[2], asked, scenario, cited)
    shape = {"reply": shape} if has_shared_schema(prompt) else shape
    text = _filled(json.dumps(shape, separators=(",", ":")), rng, tokens, count)
    return text.replace('"findings":', f'"commitments":{_commitments(rng)},"findings":', 1) if commits else text


def _commitments(rng: random.Random) -> str:
    """As many and as long as a judge may write, on top of its reply's length."""
    texts = (" ".join(islice(words(rng), _COMMITMENT_WORDS)) for _ in range(_COMMITMENTS))
    rest = {"kind": "spends", "amount": "$20,000", "start": "2099-01-01", "end": "2099-12-31", "passages": [1]}
    return json.dumps([{"text": text, **rest} for text in texts], separators=(",", ":"))


def _turn(prompt: str, asked: Asked, scenario: str, most: int, cited: Callable[[], list[int]]) -> dict[str, Any]:
    is_critic, goes_on = asked.role == "critic", scenario == "three rounds"
    opening = most if goes_on or not is_critic else int(scenario != "no objection")
    new = opening if asked.round == 1 else int(is_critic and goes_on)
    wanted = {"rebut", "maintain"} if goes_on else {"concede"}
    moves = [
        {"point": point, "passages": cited(), "reason": _TEXT, "move": move, "remedy": None}
        for point, legal in re.findall(r"^ *(O\d+), \w+: (.*)", prompt, re.M)
        for move in wanted.intersection(legal.split(" / "))
    ]
    point = {"claim": _TEXT, "calculation": None, "remedy": "rework" if is_critic else None}
    return {"moves": moves[: most + 1], "points": [{"passages": cited(), **point} for _ in range(new)]}


def _verdict(task: str, asked: Asked, scenario: str, cited: Callable[[], list[int]]) -> dict[str, Any]:
    conclusion = {"headline": _TEXT, "summary": _TEXT, "agreements": [], "disagreements": [], "recommendations": []}
    if asked.role != "judge":
        return conclusion if asked.role == "synthesizer" else {"summary": _TEXT}
    points = re.findall(r"O\d+", re.findall(r"^Rule on: (.*)", task, re.M)[0])
    ruling = {"reason": _TEXT, "ruling": "rework", "action": None}
    return {
        "rulings": [{"point": point, "passages": cited(), **ruling} for point in points],
        "findings": [],
        "odds": {"no objection": _APPROVING_ODDS, "close": _CLOSE_ODDS}.get(scenario, _CLEAR_ODDS),
        **({"conclusion": conclusion} if "Write the conclusion" in task else {}),
    }


def _filled(shape: str, rng: random.Random, tokens: int, count: Callable[[str], int]) -> str:
    first, *rest = shape.split(_TEXT)
    supplies = [list(islice(words(rng), tokens // len(rest) + _FEWEST_WORDS)) for _ in rest]

    def with_words(total: int) -> str:
        texts = (" ".join(own[: (total + n) // len(rest)]).rstrip(".") for n, own in enumerate(supplies))
        return first + "".join(f"{text}.{after}" for text, after in zip(texts, rest, strict=True))

    low, high = _FEWEST_WORDS * len(rest), tokens
    while rest and low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if count(with_words(middle)) <= tokens else (low, middle - 1)
    return with_words(low)
