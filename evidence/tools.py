"""The tools that a speaker may ask for by name. To add one, write its function and give it a line in `tools_for`."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from pydantic import BaseModel, TypeAdapter, ValidationError

from ..debate.record import Subject
from ..documents.rows import free_key
from ..models.loop import all_of, in_thread
from .contents import Found
from .library import Library
from .sections import open_section
from .sources import Mistake, SourceError, arguments_of, query_argument, search_source
from .sql import Database
from .tables import Table, tables_in_proposal

T = TypeVar("T")

Results = list[Found | SourceError]
"""A failure stands in the place of what its source would have given."""

_BUILT_IN = ("search", "open", "query")
_OBJECT = TypeAdapter(dict[str, Any])
_FEWEST_RESULTS = 20  # A tool's own answer is not ranked, so it is not cut to a search's few passages.
_SEARCH = "The nearest passages. Its input is a short query on one matter, worded as the document would."
_OPEN = (
    "A section of the library with its neighbours. Its input is a file's name, then # and a heading or a clause's "
    "number, as in lease.md#4(g). Use it to follow a reference. A file's name alone gives its outline."
)
_QUERY = (
    "Runs one SQLite SELECT, which is its input. Use it to check any total, average or count that these tables could "
    "confirm, and do not add up rows by eye. Dates are ISO 8601. "
)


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
    searched = [source for source in sources if not isinstance(source, BaseTool) or query_argument(source)]
    if searches_library or searched:
        tools["search"] = Tool(_SEARCH, partial(_search, searches_library, searched))
    if searches_library:
        tools["open"] = Tool(_OPEN, _open)
    if tables := [*(library.tables if library else []), *tables_in_proposal(subject)]:
        tools["query"] = Tool(_QUERY + Database(tables).description(), partial(_query, tables))
    for tool in (source for source in sources if isinstance(source, BaseTool)):
        arguments = json.dumps(arguments_of(tool), ensure_ascii=False)
        description = f"{tool.description} Its input is a JSON object of this schema: {arguments}"
        tools[free_key(tool.name, [*_BUILT_IN, *tools])] = Tool(description, partial(_call, tool))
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


async def _open(with_library: WithLibrary, place: str, top: int) -> Results:
    return [*await with_library(lambda library: open_section(library, place))]


async def _query(tables: list[tuple[str, Table]], with_library: WithLibrary, sql: str, top: int) -> Results:
    files, result = await in_thread(Database(tables).run, sql)
    return [Found(", ".join(files), result, query=sql)]


async def _call(tool: BaseTool, with_library: WithLibrary, given: str, top: int) -> Results:
    """A user's own tool. The input is kept beside each result, which may be a bare figure."""
    found = await search_source(tool, given, max(top, _FEWEST_RESULTS), _arguments(tool, given))
    return [replace(one, query=f"{tool.name} {given}") if one.source == tool.name else one for one in found]


def _arguments(tool: BaseTool, given: str) -> dict[str, Any]:
    if not given.lstrip().startswith("{") and (name := query_argument(tool)):
        return {name: given}
    try:
        arguments = _OBJECT.validate_json(given)
        if isinstance(schema := tool.tool_call_schema, type) and issubclass(schema, BaseModel) and tool.args_schema:
            schema.model_validate(arguments)
    except ValidationError as error:
        faults = "; ".join(" ".join([*map(str, one["loc"]), one["msg"]]) for one in error.errors())
        raise Mistake(f"The input must be a JSON object of the tool's arguments. {faults}.") from None
    known = arguments_of(tool)
    # A tool would pass over a misspelt argument, and so answer another question.
    if odd := (arguments.keys() - known["properties"].keys()) | ({*known.get("required", [])} - arguments.keys()):
        raise Mistake(f"These arguments are unknown or missing: {', '.join(sorted(odd))}.")
    return arguments
