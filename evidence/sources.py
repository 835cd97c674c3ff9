"""Evidence from outside the library: a LangChain retriever or tool."""

import asyncio
import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any, cast

from langchain_core.documents import Document
from langchain_core.messages import ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, Tool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..debate.errors import CounterpointError, InputError
from .contents import Found
from .ranking import nearest

_TIMEOUT_SECONDS = 60
_MAX_RESULT_CHARACTERS = 2_000
_TEXT_KEYS = ("page_content", "content", "text", "snippet")
_SOURCE_KEYS = ("source", "url", "link", "title")
# Some tools answer with their error: SQL tools as "Error: ...", and search tools as the exception's repr.
_ERROR_TEXT = re.compile(r"\s*(?:Error:|\w*(?:Error|Exception|Timeout)\()")
# How the common search tools say that they found nothing. Tavily raises it, and the others answer with it.
_NOTHING_FOUND = re.compile(r"\s*No (?:good [\w ]+ found\W*$|search results found for )", re.IGNORECASE)
_FIRST_CSV_LINE = 2


class SourceError(CounterpointError):
    """A source failed, so nothing is known of what it holds."""


class Mistake(Exception):
    """A request that a tool cannot carry out as it was written. The message tells the speaker how to mend it."""


def arguments_of(tool: BaseTool) -> dict[str, Any]:
    """The JSON schema of what a model passes to a tool. Raises `InputError` if that is not enough to call it."""
    try:
        schema: dict[str, Any] = convert_to_openai_tool(tool)["function"].get("parameters", {})
        fields: dict[str, Any] = getattr(tool.args_schema, "model_fields", {})
    except Exception as error:
        raise InputError(f"The tool {tool.name} has arguments that JSON cannot hold. Give it plain ones.") from error
    if isinstance(tool, Tool) and not tool.args_schema:  # It takes one text, under a name that varies.
        return {"properties": {"tool_input": {"type": "string"}}, "required": ["tool_input"]}
    if hidden := [name for name, one in fields.items() if one.is_required() and name not in schema["properties"]]:
        raise InputError(
            f"The tool {tool.name} needs {', '.join(hidden)} to be injected, which no debate does. Wrap it in a tool "
            "that supplies that itself."
        )
    return schema


def query_argument(tool: BaseTool) -> str | None:
    """The argument that takes a query, if one text is enough to call the tool."""
    schema = arguments_of(tool)
    texts = [name for name, one in schema.get("properties", {}).items() if one.get("type", "string") == "string"]
    candidates = schema.get("required") or (["query"] if "query" in texts else texts[:1])
    return candidates[0] if len(candidates) == 1 and candidates[0] in texts else None


async def search_source(
    source: Runnable[Any, Any], query: str, top: int = 5, arguments: dict[str, Any] | None = None
) -> list[Found]:
    """At most `top` results, in the source's order. Raises `SourceError` if it fails, or reports a failure.

    A tool is called with `arguments`, if they are given, and otherwise with the query.
    """
    name = source.get_name()
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            if isinstance(source, BaseTool):
                given = {query_argument(source) or "query": query} if arguments is None else arguments
                answer = await _call_tool(source, given)
            else:
                answer = await source.ainvoke(query)
        results = [result for result in _results(answer, name) if result.text.strip()][:top]
    except Exception as error:
        if isinstance(error, ToolException) and _NOTHING_FOUND.match(str(error)):
            return []
        # Only the error's kind is told, since its message may quote a key or an address.
        cause = str(error) if isinstance(error, SourceError) else type(error).__name__
        raise SourceError(f"The source {name} failed ({cause}), so its evidence is missing.") from error
    return [part for result in results for part in _nearest_parts(result, query, top // len(results))]


async def _call_tool(tool: BaseTool, arguments: dict[str, Any]) -> Any:
    # A tool that handles its own errors would answer with their text.
    tool = tool.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})
    if tool.response_format == "content":
        return await tool.ainvoke(arguments)
    # Only a tool call gets the artifact, in which a retriever's tool keeps each document with its source.
    return await tool.ainvoke({"type": "tool_call", "id": "search", "name": tool.name, "args": arguments})


def _results(answer: Any, name: str) -> Iterator[Found]:
    match answer:
        case ToolMessage(status="error"):
            raise SourceError("it answered with an error")
        case ToolMessage(artifact=[Document(), *_]):
            yield from _results(answer.artifact, name)
        case ToolMessage():
            yield from _results(cast(Any, answer).content, name)
        case Document():
            yield _found(answer.page_content, cast(Any, answer).metadata, name)
        case str() if _ERROR_TEXT.match(answer):
            raise SourceError("it answered with an error")
        case str() if _NOTHING_FOUND.match(answer):
            pass
        case str():
            parsed = _as_json(answer)
            yield from [Found(name, answer)] if parsed is None else _results(parsed, name)
        case list():
            for item in cast(list[Any], answer):
                yield from [Found(name, item)] if isinstance(item, str) else _results(item, name)
        case dict():
            yield from _record_results(cast(dict[str, Any], answer), name)
        case None:
            pass
        case _:
            yield Found(name, str(answer))


def _record_results(record: dict[str, Any], name: str) -> Iterator[Found]:
    if record.get("error") or record.get("status") == "error" or (record.get("errors") and not record.get("results")):
        raise SourceError("it answered with an error")
    if isinstance(record.get("results"), list):
        yield from _results(record["results"], name)
    elif record.get("type") == "text" and not _first_text(record, _SOURCE_KEYS):  # One block of a tool's message.
        yield from _results(record.get("text"), name)
    elif record.get("type") == "search_result":
        yield _found("\n".join(block["text"] for block in record["content"]), record, name)
    else:
        row = "; ".join(f"{key}: {value}" for key, value in record.items())
        if not any(_NOTHING_FOUND.match(str(value)) for value in record.values()):
            yield _found(_first_text(record, _TEXT_KEYS) or row, record, name)


def _as_json(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith(("[", "{")) else None
    except ValueError:
        return None


def _found(text: str, details: Mapping[str, Any], name: str) -> Found:
    source = _first_text(details, _SOURCE_KEYS) or name
    if (path := PureWindowsPath(source)).root:  # A loader's own path, of either system, is the operator's to know.
        source = path.name
    page, row = _first_number(details, ("page", "page_number")), _first_number(details, ("row",))
    # LangChain's PDF and CSV loaders count from 0. The PDF loaders are known by their `total_pages`.
    if (label := str(details.get("page_label", ""))).isdecimal():
        page = int(label)
    elif page is not None and {"page", "total_pages"} <= details.keys():
        page += 1
    if row is not None and source.lower().endswith(".csv"):
        row += _FIRST_CSV_LINE
    addresses = (str(details.get(key)) for key in ("url", "link", "source"))
    url = next((address for address in addresses if address.startswith(("https://", "http://"))), None)
    line = _first_number(details, ("line", "start_line", "line_number"))
    return Found(source, text, _first_text(details, ("heading", "title")), page or None, row, line=line, url=url)


def _first_number(record: Mapping[str, Any], keys: tuple[str, ...]) -> int | None:
    return next((record[key] for key in keys if type(record.get(key)) is int), None)


def _first_text(record: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((record[key] for key in keys if isinstance(record.get(key), str) and record[key]), None)


def _nearest_parts(result: Found, query: str, count: int) -> list[Found]:
    """A result that would fill a prompt, such as a whole web page, is cut to the parts nearest to the query."""
    if len(result.text) <= _MAX_RESULT_CHARACTERS:
        return [result]
    parts = textwrap.wrap(result.text, _MAX_RESULT_CHARACTERS, replace_whitespace=False, break_on_hyphens=False)
    chosen = list(dict.fromkeys([*nearest(parts, query, None, count), *range(len(parts))]))[:count]
    return [_part(result, parts[index]) for index in chosen]


def _part(result: Found, text: str) -> Found:
    lines_above = result.text.count("\n", 0, max(result.text.find(text), 0))
    return replace(result, text=text, line=result.line and result.line + lines_above)
