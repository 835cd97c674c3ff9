"""A compiled graph that checks its whole input."""
# pyright: reportUnknownMemberType=false

from collections.abc import AsyncIterator, Iterator
from typing import Any, cast

from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from ..debate.errors import InputError
from ..debate.subject import DebateInput


class CheckedGraph(CompiledStateGraph[Any, Any, Any, Any]):
    """LangGraph itself drops a misspelt key in silence, and fills a missing one from the thread's last input."""

    def stream(self, input: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        return super().stream(_whole(input), *args, **kwargs)

    def astream(self, input: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        return super().astream(_whole(input), *args, **kwargs)


def _whole(given: Any) -> Any:
    if given is None or isinstance(given, Command):
        return cast(Any, given)
    if not hasattr(given, "keys"):
        raise InputError('The input is a dict, such as {"proposal": "..."} or {"motion": "..."}.')
    return DebateInput(**given).model_dump()
