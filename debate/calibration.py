"""What a team's own decisions say about confidence, and how that changes a decision."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from .confidence import confidence_in
from .jobs import JOBS
from .record import Decision, Reason, Record

CALIBRATION_VERSION = 1

Match = Literal["verdict", "approval"]
"""What counts as agreeing with a person: the same one of the four verdicts, or only on approving or not."""
Percent = Annotated[int, Field(ge=0, le=100)]

_OUTDATED = Reason(
    code="calibration_outdated",
    text="No calibration fits these models, prompts and settings. Renew or remove them: `counterpoint calibrate`.",
)


class Trial(BaseModel):
    """The cases that one threshold would have let through."""

    threshold: Percent
    """On the uncalibrated confidence."""
    cases: int
    """Those at or above it, with no other reason to ask a person."""
    agreed: int
    """Of those, the ones that the team decided alike."""
    lower_bound: float
    """On their agreement. The bounds of all the trials hold together, at the calibration's `certainty`."""


class Calibration(BaseModel):
    format_version: int = CALIBRATION_VERSION
    """The version of this format."""
    setup: str
    """The digest of the models, prompts and settings that it was made with, and alone applies to."""
    models: list[str]
    """Their names."""
    created_at: str
    """As ISO 8601."""
    match: Match
    """What counted as agreement."""
    agreement: float
    """What the team asked of decisions that nobody reviews."""
    certainty: float
    """The probability that a threshold chosen this way keeps that agreement."""
    cases: int
    """Distinct labelled proposals, failed ones included."""
    failed: int
    """Those that reached no decision."""
    cases_needed: int
    """The fewest that could clear a threshold, if every one of them agreed."""
    curve: list[tuple[Percent, Percent]]
    """Uncalibrated confidence, and the agreement found at it. Empty if the cases were too few to fit."""
    trials: list[Trial]
    """Every threshold that was tried."""
    threshold: Percent | None
    """The lowest whose bound reaches `agreement`. None automates nothing."""
    share: float
    """The share of all the cases that would have needed no person."""

    def confidence(self, uncalibrated: int) -> int:
        """Read off the curve. Nothing was seen below its start, so from there it falls to 0."""
        for (left, low), (right, high) in pairwise([(0, 0), *self.curve]):
            if left < right and uncalibrated < right:
                return round(low + (high - low) * (uncalibrated - left) / (right - left))
        return self.curve[-1][1] if self.curve else uncalibrated


def calibrated(decision: Decision, calibration: Calibration | None, others_exist: bool = False) -> Decision:
    """The decision under its setup's calibration, which can only add a reason to ask a person.

    If it has none while `others_exist`, the team relies on a check that no longer runs, and is told so.
    Calibrations are made from proposals, so a motion is left alone.
    """
    if not decision.verdict or not (calibration or others_exist):
        return decision
    if not calibration:
        return decision.with_reasons([*decision.needs_human_reasons, _OUTDATED])
    reasons, threshold = list(decision.needs_human_reasons), calibration.threshold
    if threshold is None or decision.confidence < threshold:
        text = (
            f"The calibration could not show {100 * calibration.agreement:g}% agreement, so nothing is automated."
            if threshold is None
            else f"The uncalibrated confidence, {decision.confidence}, is below the threshold of {threshold}."
        )
        reasons.append(Reason(code="below_threshold", text=text))
    fitted = {"confidence": calibration.confidence(decision.confidence), "calibrated": bool(calibration.curve)}
    return decision.model_copy(update=fitted).with_reasons(reasons)


def uncalibrated(record: Record) -> Decision:
    """The record's decision as it would be with no calibration."""
    decision = record.decision
    if decision.calibrated:
        # The oldest records have no odds, and keep the confidence that they were given.
        job, odds = JOBS[record.subject.job], decision.odds
        confidence = confidence_in(job, record.answer, odds) if odds else decision.confidence
        decision = decision.model_copy(update={"confidence": confidence, "calibrated": False})
    added = ("below_threshold", "calibration_outdated")
    return decision.with_reasons([reason for reason in decision.needs_human_reasons if reason.code not in added])
