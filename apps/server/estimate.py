"""The server's second graph: what a debate would take in calls, tokens and cost. It calls no model."""
# pyright: reportUnknownMemberType=false

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from ...debate.settings import Settings
from ...debate.state import Json
from ...debate.subject import DebateInput
from ...graph.context import Context
from ...models import forecast
from ...models.loop import in_thread
from ...nodes.intake import estimate
from ...nodes.run import Bindings, Run
from .admission import admit
from .errors import for_the_caller, operators_config, operators_paths
from .names import ESTIMATE_GRAPH


def _estimate(given: DebateInput, asked: Settings) -> Json:
    config = operators_config()
    run = Run(Bindings(config=config), admit(config, asked, given))
    with for_the_caller(operators_paths(config)):
        return estimate(given, run).model_dump(mode="json")


async def _node(state: DebateInput, runtime: Runtime[Context]) -> Json:
    return await in_thread(_estimate, state, runtime.context or Context())


estimate_graph = (
    StateGraph(DebateInput, Context, output_schema=forecast.Estimate)
    .add_node("estimate", _node)
    .add_edge(START, "estimate")
    .compile(name=ESTIMATE_GRAPH)
)
