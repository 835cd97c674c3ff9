"""Evaluation on LangSmith datasets, baselines and calibration."""
