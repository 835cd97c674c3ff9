"""Evaluators for LangSmith, of a graph's record or a `Target`'s answer. A score of None: the case cannot measure it."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from ..debate.record import APPROVALS, Record
from ..debate.state import Json
from ..evidence.decided import read_label
from .targets import Answer


def _label(reference_outputs: Json) -> str:
    return read_label(reference_outputs.get("verdict"), "in the dataset")


def _answer(outputs: Json | None) -> Json:
    """LangSmith also scores a target that raised, which has no outputs."""
    is_record = outputs and "format_version" in outputs
    return Answer.of(Record.model_validate(outputs)).model_dump() if is_record else outputs or {}


def _verdict(outputs: Json | None) -> str | None:
    return _answer(outputs).get("verdict")


def failed(outputs: Json | None) -> Json:
    """No verdict was reached."""
    return {"key": "failed", "score": not _verdict(outputs)}


def verdict_agrees(outputs: Json | None, reference_outputs: Json) -> Json:
    """The same one of the four verdicts. A failure disagrees."""
    return {"key": "verdict_agrees", "score": _verdict(outputs) == _label(reference_outputs)}


def approval_agrees(outputs: Json | None, reference_outputs: Json) -> Json:
    """Both approve, with or without conditions, or neither does. A failure disagrees."""
    verdict, approved = _verdict(outputs), _label(reference_outputs) in APPROVALS
    return {"key": "approval_agrees", "score": bool(verdict) and (verdict in APPROVALS) == approved}


def false_approval(outputs: Json | None, reference_outputs: Json) -> Json:
    """It approved what people did not. Failures are left out, or failing would look safe."""
    verdict = _verdict(outputs)
    applies = verdict and _label(reference_outputs) not in APPROVALS
    return {"key": "false_approval", "score": verdict in APPROVALS if applies else None}


def _spans(words: str, text: str) -> list[tuple[int, int]]:
    words, text = ("".join(unicodedata.normalize("NFC", each).casefold().split()) for each in (words, text))
    return [found.span() for found in re.finditer(re.escape(words), text)] if words else []


def flaw_cited(inputs: Json, outputs: Json | None, reference_outputs: Json) -> Json:
    """An objection or a finding that was not dismissed cites a passage with `flaw_text` in it. A failure does not."""
    proposal = inputs.get("proposal") or ""
    flaws = _spans(reference_outputs.get("flaw_text") or "", proposal)
    cited = [span for passage in _answer(outputs).get("cited", []) for span in _spans(passage, proposal)]
    overlaps = any(start < flaw_end and flaw_start < end for start, end in cited for flaw_start, flaw_end in flaws)
    return {"key": "flaw_cited", "score": overlaps if flaws else None}


def order_flip(outputs: Json | None) -> Json:
    """The first two judges, who read the sides in opposite orders, would have given different verdicts."""
    judges = _answer(outputs).get("judges", [])
    return {"key": "order_flip", "score": judges[0] != judges[1] if len(judges) > 1 else None}


EVALUATORS: tuple[Callable[..., Any], ...] = (
    failed,
    verdict_agrees,
    approval_agrees,
    false_approval,
    flaw_cited,
    order_flip,
)
"""All of them, for `evaluate(..., evaluators=EVALUATORS)`."""
