"""One request in the form that each kind of API takes: the messages, and the fields beside them."""

import hashlib
import json
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable

from ..debate.request import Request
from .dialect import Dialect
from .local.engine import compact_grammar, text_grammar

Json = dict[str, Any]

_SCHEMA_NAME = "reply"
_CACHE_MARKS: dict[str, Json] = {
    "openai": {"prompt_cache_breakpoint": {"mode": "explicit"}},
    "anthropic": {"cache_control": {"type": "ephemeral"}},
}


@dataclass(frozen=True)
class Options:
    """How one attempt asks."""

    dialect: Dialect
    limit: int
    note: str
    temperature: float | None
    reasoning_effort: str | None


def messages(request: Request[Any], options: Options) -> list[BaseMessage]:
    """The prompt, with a mark for the provider's cache at the end of each stable part."""
    dialect, text = options.dialect, request.user
    if dialect.shows_schema:
        text += f"Your JSON must match this schema:\n{request.schema_text}\n\n"
    text = (text + options.note).rstrip()
    if not request.stable:
        return [SystemMessage(request.system), HumanMessage(text)]
    mark, ends = _CACHE_MARKS[dialect.cache_marks], sorted({0, *request.stable})
    rules: Json = {"type": "text", "text": request.system, **(mark if 0 in request.stable else {})}
    blocks: list[str | Json] = [{"type": "text", "text": text[start:end], **mark} for start, end in pairwise(ends)]
    return [SystemMessage([rules]), HumanMessage([*blocks, {"type": "text", "text": text[ends[-1] :]}])]


def chat_fields(request: Request[Any], options: Options) -> Json:
    """For OpenAI's chat completions API, and the servers that copy it."""
    dialect, fields = options.dialect, _openai_fields(request, options)
    if options.reasoning_effort:
        fields["reasoning_effort"] = options.reasoning_effort
    if request.pattern:
        fields["grammar"] = text_grammar(request.pattern)
    elif dialect.mode == "grammar":
        # The same constraint as `response_format`, without the indentation that doubles a reply's tokens.
        fields["grammar"] = compact_grammar(request.schema)
    elif dialect.mode == "json_schema":
        fields["response_format"] = {"type": "json_schema", "json_schema": _strict(request)}
    elif dialect.mode == "json_object":
        fields["response_format"] = {"type": "json_object"}
    return fields


def responses_fields(request: Request[Any], options: Options) -> Json:
    """For OpenAI's Responses API, which would keep each reply unless told not to."""
    dialect, fields = options.dialect, _openai_fields(request, options) | {"store": False}
    if options.reasoning_effort:
        fields["reasoning"] = {"effort": options.reasoning_effort}
    if dialect.mode == "json_schema":
        fields["text"] = {"format": {"type": "json_schema", **_strict(request)}}
    elif dialect.mode == "json_object":
        fields["text"] = {"format": {"type": "json_object"}}
    return fields


def anthropic_fields(request: Request[Any], options: Options) -> Json:
    """For Anthropic's Messages API, under the names that `ChatAnthropic` translates."""
    fields: Json = {"max_tokens": options.limit}
    if options.reasoning_effort == "none":
        fields["thinking"] = {"type": "disabled"}
    elif options.reasoning_effort:
        fields["reasoning_effort"] = options.reasoning_effort
    if options.dialect.mode == "json_schema":
        fields["response_format"] = {"type": "json_schema", "json_schema": _strict(request)}
    return fields


def structured(chat: BaseChatModel, request: Request[Any], options: Options) -> Runnable[LanguageModelInput, Any]:
    """A LangChain model of any other class, with the reply's limit and with its own way of following a schema."""
    if limit_field := options.dialect.limit_field:
        chat = chat.model_copy(update={limit_field: options.limit})
    if options.dialect.mode != "json_schema":
        return chat
    schema = {"title": _SCHEMA_NAME, "description": "Your whole reply.", **request.schema}
    return chat.with_structured_output(schema, include_raw=True)  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]


def unparsed(result: Any) -> AIMessage:
    """The model's own message, with any tool call as its text. LangChain's parser would close cut-off JSON."""
    message: AIMessage = result if isinstance(result, AIMessage) else result["raw"]
    raw_calls: list[Json] = message.additional_kwargs.get("tool_calls") or []
    written = [call["function"]["arguments"] for call in raw_calls]
    arguments = written or [json.dumps(call["args"], ensure_ascii=False) for call in message.tool_calls]
    return message.model_copy(update={"content": "\n".join(arguments)}) if arguments else message


def _openai_fields(request: Request[Any], options: Options) -> Json:
    dialect = options.dialect
    fields: Json = {dialect.limit_field: options.limit} if dialect.limit_field else {}
    if dialect.cache_marks == "openai":
        # Left to itself, the provider charges for writing each whole prompt, which no later call can read.
        shared_start = request.system + request.user[: min(request.stable, default=0)]
        fields["prompt_cache_options"] = {"mode": "explicit"}
        fields["prompt_cache_key"] = hashlib.sha256(shared_start.encode(errors="replace")).hexdigest()[:32]
    return fields


def _strict(request: Request[Any]) -> Json:
    return {"name": _SCHEMA_NAME, "strict": True, "schema": request.schema}
