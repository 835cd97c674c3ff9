"""From a model's message to the JSON that it meant. Nothing is scraped from prose, and nothing is repaired."""

import json
import re
from contextlib import suppress
from typing import Any, TypeVar, cast

from langchain_core.messages import BaseMessage
from pydantic import ValidationError

from ..debate.replies import InvalidReply
from ..debate.request import Request
from ..debate.tokens import may_be_cut, was_cut
from ..debate.usage import Call
from .endpoint import Endpoint
from .faults import RAISE_LIMIT, REWORD, TRY_LATER, Fault

T = TypeVar("T")

_OBJECT_START = re.compile(r'\{\s*["}]')
_TAG_OR_OBJECT = re.compile(
    rf"(?:<|\[(?=/?THINK\]))(?P<closing>/?)(?i:think|thinking|thought|reasoning)[>\]]|{_OBJECT_START.pattern}"
)
_FINISH_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")
_DECODER = json.JSONDecoder(strict=False)


def visible_text(message: BaseMessage) -> str:
    """Without any thinking, which may hold a draft answer, and whose opening tag may be missing."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    # In the Responses API, what a model says on the way to its answer may be JSON too.
    final = [block for block in blocks if isinstance(block, str) or block.get("phase") != "commentary"]
    text = str(message.model_copy(update={"content": final}).text)
    start, position, thinking = 0, 0, False
    while found := _TAG_OR_OBJECT.search(text, position):
        position = found.end()
        if found["closing"] is None:
            # A tag inside a JSON object is something that the answer quotes.
            with suppress(ValueError, RecursionError):
                position = _DECODER.raw_decode(text, found.start())[1]
        else:
            start, thinking = position, not found["closing"]
    return "" if thinking else text[start:].strip()


def check_read_whole(request: Request[Any], call: Call, endpoint: Endpoint, doubted: bool) -> None:
    """Raises if the server's count shows that it cut the prompt without saying so."""
    if call.estimated:
        return
    read, served = call.prompt_tokens, endpoint.listing.window
    cause = f"the server read only {read} tokens of the prompt"
    if served and read + call.completion_tokens > served:
        # Ollama also makes room for a reply by dropping the start of the prompt.
        raise Fault("overflow", f"the prompt and reply did not fit the server's {served} tokens", window=served)
    if was_cut(request.system + request.user, read):
        raise Fault("overflow", cause, window=served if served and may_be_cut(read, served) else read)
    if may_be_cut(read, served) and not endpoint.provider.is_hosted and endpoint.mode != "grammar":
        if doubted:
            raise Fault("overflow", cause, window=served or read)
        raise Fault("doubtful", f"the server may have cut the prompt to {read} tokens")


def check_finished(message: BaseMessage) -> None:
    details: dict[str, Any] = message.response_metadata
    incomplete: dict[str, Any] = details.get("incomplete_details") or {}  # from the Responses API
    reason = str(incomplete.get("reason") or next(filter(None, map(details.get, _FINISH_FIELDS)), "")).lower()
    blocks = [] if isinstance(message.content, str) else [b for b in message.content if isinstance(b, dict)]
    refusal = message.additional_kwargs.get("refusal") or next((b["refusal"] for b in blocks if "refusal" in b), None)
    if refusal:
        raise Fault("refused", f"the model refused: {refusal}", REWORD)
    if reason.startswith(("content_filter", "refusal", "safety", "recitation", "prohibited")):
        raise Fault("refused", "a content filter stopped the reply", REWORD)
    if reason in _CUT_OFF:
        raise Fault("cut_off", "the reply was cut off at its token limit", RAISE_LIMIT)
    if reason == "schema_enforcement_failed":  # Anthropic says to discard it, though it may well parse
        raise Fault("invalid", "the reply did not match the schema")
    if reason in ("error", "abort", "aborted", "insufficient_system_resource"):
        raise Fault("transient", f"the server broke off the reply ({reason})", TRY_LATER)


def read_answer(request: Request[T], text: str) -> T:
    reply = decode(text)
    if list(reply) == ["reply"] and isinstance(reply["reply"], dict):  # under the shared schema
        reply = cast(dict[str, Any], reply["reply"])
    try:
        return request.read(reply)
    except InvalidReply as error:
        cause = str(error)
    except ValidationError as error:
        cause = "; ".join(
            f"{'.'.join(map(str, problem['loc'])) or 'the reply'}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()[:3]
        )
    raise Fault("invalid", cause)


def decode(text: str) -> Any:
    """The one JSON object in the text, which may stand in a fence or after a sentence."""
    found: list[Any] = []
    decoder, end = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats), 0
    while start := _OBJECT_START.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
            # A lone surrogate is legal JSON, but can be neither stored nor printed.
            found.append(json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))
        except (ValueError, RecursionError):
            raise Fault("invalid", "the JSON is broken or incomplete") from None
    if not found:
        raise Fault("invalid", "the reply is prose, not JSON" if text else "the reply is empty")
    if any(other != found[0] for other in found):
        raise Fault("invalid", "the reply holds several JSON objects; give one")
    return found[0]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object's fields. Python would keep the last of a repeated key, and so choose between two rulings."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise Fault("invalid", f"the key {json.dumps(key)} is repeated; give each key once")
        fields[key] = value
    return fields
