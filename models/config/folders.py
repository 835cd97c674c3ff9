"""Where Counterpoint keeps things on this machine."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """Stored debates and calibrations."""
    return Path(os.environ.get("COUNTERPOINT_HOME") or platformdirs.user_data_path("counterpoint")).expanduser()


def cache_folder() -> Path:
    """Prepared models, which can always be made again."""
    return Path(os.environ.get("COUNTERPOINT_CACHE") or platformdirs.user_cache_path("counterpoint")).expanduser()
