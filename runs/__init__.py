"""Stored, resumed, batched and remote runs."""

from .batches import BatchResult, BatchTotals, batch
from .runner import arun, estimate, run
from .store import Store

__all__ = ["BatchResult", "BatchTotals", "Store", "arun", "batch", "estimate", "run"]
