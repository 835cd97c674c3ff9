"""The tools that a speaker may ask for by name. To add one, write its function and give it a line in `tools_for`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from langchain_core.runnables import Runnable

from ..debate.record import Subject
from ..models.loop import all_of
from .contents import Found
from .library import Library
from .sources import SourceError, search_source

T = TypeVar("T")

Results = list[Found | SourceError]
"""A failure stands in the place of what its source would have given."""


class Mistake(Exception):
    """A request that a tool cannot carry out as it was written. The message tells the speaker how to mend it."""


class WithLibrary(Protocol):
    """Does blocking work on the library, in a thread. Raises `SourceError` if the library has gone away."""

    def __call__(self, work: Callable[[Library], T], /) -> Awaitable[T]: ...


@dataclass(frozen=True)
class Tool:
    description: str
    """For the models: what it gives, and what its input is."""
    run: Callable[[WithLibrary, str, int], Awaitable[Results]]
    """Takes the input, and how many passages are wanted."""


def tools_for(
    library: Library | None, is_whole: bool, sources: Sequence[Runnable[Any, Any]], subject: Subject
) -> dict[str, Tool]:
    """The tools that have something to work on, by name. A library that is given whole needs no search."""
    tools: dict[str, Tool] = {}
    searches_library = bool(library) and not is_whole
    if searches_library or sources:
        description = "The nearest passages. Its input is a short query on one matter, worded as the document would."
        tools["search"] = Tool(description, partial(_search, searches_library, sources))
    return tools


async def _search(
    searches_library: bool, sources: Sequence[Runnable[Any, Any]], with_library: WithLibrary, query: str, top: int
) -> Results:
    async def or_failure(work: Awaitable[list[Found]]) -> Results:
        try:
            return [*await work]
        except SourceError as error:
            return [error]

    inside = [with_library(lambda library: library.search(query, top))] if searches_library else []
    searches = [*inside, *(search_source(source, query, top) for source in sources)]
    return [result for results in await all_of(map(or_failure, searches)) for result in results]
