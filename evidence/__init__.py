"""What a debate can draw on besides the proposal: a library, other sources and past decisions."""

from .contents import Found
from .library import Library, library_digest, open_library
from .sources import SourceError, search_source

__all__ = ["Found", "Library", "SourceError", "library_digest", "open_library", "search_source"]
