"""Evaluation on LangSmith datasets, baselines and calibration."""

from ..debate.calibration import Calibration
from .calibration import calibrate
from .cases import Case, read_cases, recorded_cases
from .datasets import push
from .decisions import Evaluation, aevaluate_decisions, evaluate_decisions
from .evaluators import EVALUATORS
from .targets import Target

__all__ = [
    "EVALUATORS",
    "Calibration",
    "Case",
    "Evaluation",
    "Target",
    "aevaluate_decisions",
    "calibrate",
    "evaluate_decisions",
    "push",
    "read_cases",
    "recorded_cases",
]
