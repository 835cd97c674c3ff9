"""What langgraph.json loads. Servers load it by path, outside the package, so the import is absolute."""

from counterpoint.graph import graph  # pyright: ignore[reportMissingImports, reportUnknownVariableType]

__all__ = ["graph"]
