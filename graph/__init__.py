"""The public API: the graph, what it takes and what it returns."""

from ..debate.errors import AccessError, CounterpointError, InputError, ModelError, StoreError
from ..debate.ledger import Point
from ..debate.record import Decision, Record, Verdict
from ..debate.settings import Participant, Settings
from ..debate.subject import DebateInput
from ..debate.turns import History
from ..models.scripted import ScriptedModel
from .builder import build_graph
from .together import build_together
from .tool import review_tool

graph = build_graph()
together_graph = build_together()

__all__ = [
    "AccessError",
    "CounterpointError",
    "DebateInput",
    "Decision",
    "History",
    "InputError",
    "ModelError",
    "Participant",
    "Point",
    "Record",
    "ScriptedModel",
    "Settings",
    "StoreError",
    "Verdict",
    "build_graph",
    "build_together",
    "graph",
    "review_tool",
    "together_graph",
]
