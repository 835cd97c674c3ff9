"""What langgraph.json loads. Servers load it by path, outside the package, so the imports are absolute."""
# pyright: basic, reportMissingImports=false

from counterpoint.apps.server.estimate import estimate_graph as estimate
from counterpoint.apps.server.form import operators_form
from counterpoint.apps.server.graph import graph_for as graph
from counterpoint.apps.server.together import served_together as together
from counterpoint.models.config.load import load_config

__all__ = ["estimate", "graph", "together"]

operators_form(load_config())  # so that a server with faulty settings does not start
