"""One request in the form that each kind of API takes: the messages, and the fields beside them."""

import hashlib
import json
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable

from ..debate.request import Request
from .config.providers import ReplyMode
from .local.engine import compact_grammar
from .traits import Traits

Json = dict[str, Any]
Mode = ReplyMode | Literal["grammar"]
"""`grammar` is the embedded model's."""

_SCHEMA_NAME = "reply"


@dataclass(frozen=True)
class Options:
    """How one attempt asks."""

    mode: Mode
    traits: Traits
    limit_field: str | None
    limit: int
    shows_schema: bool
    note: str
    temperature: float | None
    reasoning_effort: str | None


def messages(request: Request[Any], options: Options) -> list[BaseMessage]:
    """The prompt, with a mark for the provider's cache at the end of each stable part."""
    text, mark = request.user, _cache_mark(options.traits)
    if options.shows_schema:
        text += f"Your JSON must match this schema:\n{request.schema_text}\n\n"
    text = (text + options.note).rstrip()
    if request.picture:
        picture = {"type": "image", "base64": request.picture, "mime_type": "image/jpeg"}
        return [SystemMessage(request.system), HumanMessage([picture, {"type": "text", "text": text}])]
    if not (mark and request.stable):
        return [SystemMessage(request.system), HumanMessage(text)]
    ends = sorted({0, *request.stable})
    rules: Json = {"type": "text", "text": request.system, **(mark if 0 in request.stable else {})}
    blocks: list[str | Json] = [{"type": "text", "text": text[start:end], **mark} for start, end in pairwise(ends)]
    return [SystemMessage([rules]), HumanMessage([*blocks, {"type": "text", "text": text[ends[-1] :]}])]


def chat_fields(request: Request[Any], options: Options) -> Json:
    """For OpenAI's chat completions API, and the servers that copy it."""
    fields = _openai_fields(request, options)
    if options.reasoning_effort:
        fields["reasoning_effort"] = options.reasoning_effort
    if options.mode == "grammar":
        # The same constraint as `response_format`, without the indentation that doubles a reply's tokens.
        fields["grammar"] = compact_grammar(request.schema)
    elif options.mode == "json_schema":
        fields["response_format"] = {"type": "json_schema", "json_schema": _strict(request)}
    elif options.mode == "json_object":
        fields["response_format"] = {"type": "json_object"}
    return fields


def responses_fields(request: Request[Any], options: Options) -> Json:
    """For OpenAI's Responses API, which would keep each reply unless told not to."""
    fields = _openai_fields(request, options) | {"store": False}
    if options.reasoning_effort:
        fields["reasoning"] = {"effort": options.reasoning_effort}
    if options.mode == "json_schema":
        fields["text"] = {"format": {"type": "json_schema", **_strict(request)}}
    elif options.mode == "json_object":
        fields["text"] = {"format": {"type": "json_object"}}
    return fields


def anthropic_fields(request: Request[Any], options: Options) -> Json:
    """For Anthropic's Messages API, under the names that `ChatAnthropic` translates."""
    fields: Json = {"max_tokens": options.limit}
    if options.reasoning_effort == "none":
        fields["thinking"] = {"type": "disabled"}
    elif options.reasoning_effort:
        fields["reasoning_effort"] = options.reasoning_effort
    if options.mode == "json_schema":
        fields["response_format"] = {"type": "json_schema", "json_schema": _strict(request)}
    return fields


def structured(chat: BaseChatModel, request: Request[Any], options: Options) -> Runnable[LanguageModelInput, Any]:
    """A LangChain model of any other class, with the reply's limit and with its own way of following a schema."""
    if limit_field := options.limit_field:
        chat = chat.model_copy(update={limit_field: options.limit})
    if options.mode != "json_schema":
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


def _cache_mark(traits: Traits) -> Json:
    if traits.cache_marks == "anthropic":
        return {"cache_control": {"type": "ephemeral", **_lifetime(traits)}}
    return {"prompt_cache_breakpoint": {"mode": "explicit"}} if traits.cache_marks == "openai" else {}


def _lifetime(traits: Traits) -> Json:
    return {"ttl": traits.cache_lifetime} if traits.cache_lifetime else {}


def _openai_fields(request: Request[Any], options: Options) -> Json:
    fields: Json = {options.limit_field: options.limit} if options.limit_field else {}
    if options.traits.cache_marks == "openai":
        # Left to itself, the provider charges for writing each whole prompt, which no later call can read.
        fields["prompt_cache_options"] = {"mode": "explicit", **_lifetime(options.traits)}
    if options.traits.cache_marks in ("openai", "key"):
        shared_start = request.system + request.user[: min(request.stable, default=0)]
        fields["prompt_cache_key"] = hashlib.sha256(shared_start.encode(errors="replace")).hexdigest()[:32]
    return fields


def _strict(request: Request[Any]) -> Json:
    return {"name": _SCHEMA_NAME, "strict": True, "schema": request.schema}
