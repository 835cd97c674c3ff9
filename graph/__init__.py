"""The public API: the graph, what it takes and what it returns."""

from ..debate.errors import AccessError, CounterpointError, InputError, ModelError, StoreError
from ..debate.record import Record
from ..debate.settings import Participant, Settings
from ..debate.turns import History
from ..models.scripted import ScriptedModel
from .builder import build_graph

graph = build_graph()

__all__ = [
    "AccessError",
    "CounterpointError",
    "History",
    "InputError",
    "ModelError",
    "Participant",
    "Record",
    "ScriptedModel",
    "Settings",
    "StoreError",
    "build_graph",
    "graph",
]
