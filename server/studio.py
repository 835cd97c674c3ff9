"""What langgraph.json loads. Servers load it by path, outside the package, so the import is absolute."""
# pyright: basic, reportMissingImports=false

from counterpoint.server.graph import served_graph

graph = served_graph()
