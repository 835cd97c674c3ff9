"""A company's own documents, and other sources of evidence, searched for the debaters."""

from .files import library_digest
from .found import Found
from .search import Library, open_library
from .sources import SourceError, search_source

__all__ = ["Found", "Library", "SourceError", "library_digest", "open_library", "search_source"]
