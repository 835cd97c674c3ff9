"""From a model's message to the JSON that it meant. Nothing is scraped from prose, and nothing is repaired."""

import json
import re
from typing import Any

from langchain_core.messages import BaseMessage

from .faults import Fault

_TAGS = "think|thinking|thought|reasoning"
_OBJECT_START = re.compile(r'\{\s*["}]')
_DECODER = json.JSONDecoder(strict=False)


def visible_text(message: BaseMessage) -> str:
    """Without any thinking, which may hold a draft answer."""
    text = str(message.text).strip()
    try:
        # Whole JSON has no thinking around it: a tag inside is something that it quotes.
        _DECODER.decode(text)
    except (ValueError, RecursionError):
        text = re.split(rf"</(?:{_TAGS})>", text, flags=re.IGNORECASE)[-1].strip()
        return "" if re.match(rf"<(?:{_TAGS})>", text, re.IGNORECASE) else text
    return text


def check_finished(message: BaseMessage) -> None:
    details: dict[str, Any] = message.response_metadata
    reason = str(details.get("finish_reason") or details.get("stop_reason") or details.get("done_reason")).lower()
    refusal = message.additional_kwargs.get("refusal")
    if refusal or reason in ("content_filter", "refusal", "safety"):
        cause = f"the model refused: {refusal}" if refusal else "a content filter stopped the reply"
        raise Fault("refused", cause, "Reword the text, or choose another model.")
    if reason in ("length", "max_tokens"):
        raise Fault("cut_off", "the reply was cut off at its token limit", "Raise `max_tokens` for this role.")


def decode(text: str) -> Any:
    """The one JSON object in the text, which may stand in a fence or after a sentence."""
    found: list[Any] = []
    end = 0
    while start := _OBJECT_START.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
            # A lone surrogate is legal JSON, but can be neither stored nor printed.
            found.append(json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))
        except (ValueError, RecursionError):
            raise Fault("invalid", "the JSON is broken or incomplete") from None
    if not found:
        raise Fault("invalid", "the reply is prose, not JSON" if text else "the reply is empty")
    if any(other != found[0] for other in found):
        raise Fault("invalid", "the reply holds several JSON objects; give one")
    return found[0]
