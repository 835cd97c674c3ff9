"""Bounds far above real use."""

MAX_INPUT_BYTES = 2_000_000
"""Proposal and background together, as UTF-8."""
