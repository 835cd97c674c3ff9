"""Passages, points and turns as prompt lines.

Whatever a user or a model wrote goes in as a JSON string on a line that code began, so it can neither start a
section nor pass for a passage or a turn.
"""

import json
import re
from collections.abc import Iterable

from ..debate.ledger import Claim, Move, Point, Turn
from ..debate.passages import Passage
from ..debate.state import Debate

# Line breaks that JSON allows, and the openings of chat templates' control tokens.
_STRUCTURAL = re.compile(r"[\x85\u2028\u2029]|<(?=[|｜/]|\w+>)|\[(?=/?INST\])")
_JSON = json.JSONEncoder(ensure_ascii=False)


def quoted(text: str) -> str:
    return _STRUCTURAL.sub(lambda match: f"\\u{ord(match[0]):04x}", _JSON.encode(text))


def section(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(line for line in lines if line)
    return f"## {title}\n{body}\n\n" if body else ""


def passage_line(passage: Passage) -> str:
    return f"[{passage.number}] {quoted(passage.text)}"


def _cites(numbers: list[int]) -> str:
    return f" {numbers}" if numbers else ""


def claim_line(claim: Claim) -> str:
    remedy = f" ({claim.remedy})" if claim.remedy else ""
    figure = f" Checked by code: {quoted(claim.figure.describe())}" if claim.figure else ""
    return f"{claim.id}{remedy}{_cites([quote.passage for quote in claim.quotes])}: {quoted(claim.claim)}{figure}"


def move_line(move: Move) -> str:
    return f"{move.move} {move.point}{_cites(move.passages)}: {quoted(move.reason)}"


def turn_lines(debate: Debate, turn: Turn) -> str:
    said = [*map(move_line, turn.moves), *map(claim_line, turn.points)] or ["(nothing to add)"]
    return "\n".join([f"Round {turn.round}, {debate.named(turn.speaker).label}:", *said])


def thread_lines(point: Point, latest_moves: int | None = None) -> str:
    """A point with its moves, by side and never by name."""
    moves = point.moves if latest_moves is None else point.moves[max(len(point.moves) - latest_moves, 0) :]
    lines = [claim_line(point)]
    if left_out := len(point.moves) - len(moves):
        lines.append(f"  ({left_out} earlier moves left out)")
    lines += [f"  {move.side}: {move_line(move)}" for move in moves]
    offer = f", with the condition {quoted(point.offer)}" if point.offer else ""
    return "\n".join([*lines, f"  status: {point.status}{offer}"]) if point.moves else lines[0]
