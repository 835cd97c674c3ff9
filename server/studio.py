"""What langgraph.json loads. Servers load it by path, outside the package, so the imports are absolute."""
# pyright: basic, reportMissingImports=false

from counterpoint.config.load import load_config
from counterpoint.server.estimate import estimate_graph as estimate
from counterpoint.server.form import operators_form
from counterpoint.server.graph import graph_for as graph

__all__ = ["estimate", "graph"]

operators_form(load_config())  # so that a server with faulty settings does not start
