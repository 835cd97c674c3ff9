"""Evaluators for LangSmith. A score of None means that the case cannot measure it."""

import re
import unicodedata
from collections.abc import Callable
from statistics import fmean
from typing import Any

from ..debate.state import Json
from .cases import read_label

APPROVALS = ("APPROVED", "APPROVED_WITH_CONDITIONS")


def _label(reference_outputs: Json) -> str:
    return read_label(reference_outputs.get("verdict"), "in the dataset")


def _verdict(outputs: Json | None) -> str | None:
    """LangSmith also scores a target that raised, which has no outputs."""
    return (outputs or {}).get("verdict")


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
    cited = [span for passage in (outputs or {}).get("cited", []) for span in _spans(passage, proposal)]
    overlaps = any(start < flaw_end and flaw_start < end for start, end in cited for flaw_start, flaw_end in flaws)
    return {"key": "flaw_cited", "score": overlaps if flaws else None}


def order_flip(outputs: Json | None) -> Json:
    """The first two judges, who read the sides in opposite orders, would have given different verdicts."""
    judges = (outputs or {}).get("judges", [])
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

TOTALS = {
    "verdict_agreement": "verdict_agrees",
    "approval_agreement": "approval_agrees",
    "false_approvals": "false_approval",
    "flaw_cited": "flaw_cited",
}
"""The figures of an evaluation, each with the score that it is the mean of."""


def totals(inputs: list[Json], outputs: list[Json], reference_outputs: list[Json]) -> Json:
    """A summary evaluator: each of `TOTALS`, over the cases that can measure it."""
    scores: dict[str, list[bool]] = {}
    for given, answer, reference in zip(inputs, outputs, reference_outputs, strict=True):
        agreements = (evaluator(answer, reference) for evaluator in (verdict_agrees, approval_agrees, false_approval))
        for result in (*agreements, flaw_cited(given, answer, reference)):
            if result["score"] is not None:
                scores.setdefault(result["key"], []).append(result["score"])
    return {"results": [{"key": name, "score": fmean(scores[key])} for name, key in TOTALS.items() if key in scores]}
