"""Stored, resumed, batched and remote runs."""

from .batches import BatchResult, BatchTotals, batch
from .choices import achoose, choose
from .runner import arun, estimate, run
from .store import Store

__all__ = ["BatchResult", "BatchTotals", "Store", "achoose", "arun", "batch", "choose", "estimate", "run"]
