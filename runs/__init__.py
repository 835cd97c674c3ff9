"""Stored, resumed, batched and remote runs."""
