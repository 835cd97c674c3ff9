"""The graph in a chat: the last human message is the proposal, and the decision is added as one message."""

import base64
import json
from contextlib import suppress
from typing import Annotated, Any, cast

from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from pydantic.json_schema import SkipJsonSchema

from ..debate.errors import InputError
from ..debate.provenance import DocumentText
from ..debate.record import Record
from ..debate.state import Json
from ..debate.subject import DebateInput
from ..documents.omissions import Omissions, digest

# Optional, so that the channel stays empty, and out of the result, until a chat writes to it.
Messages = Annotated[list[AnyMessage] | SkipJsonSchema[None], add_messages]


class Input(DebateInput, frozen=True):
    """Give a proposal, a motion, or messages."""

    messages: Messages = None
    """A chat, in place of a proposal. Its last human message is reviewed."""
    in_chat: SkipJsonSchema[bool] = False


class Output(Record):
    """The record of a debate."""

    messages: Messages = None
    """If the proposal came as a message: the chat, with the decision added."""


def graph_input(given: Json) -> Json:
    """The checked input, with every key in it. `messages` count only if nothing else is there to debate."""
    own = {key: value for key, value in given.items() if key != "messages"}
    if not given.get("messages") or any(own.get(key) for key in ("proposal", "motion", "reply")):
        return DebateInput(**own).model_dump() | {"in_chat": False}
    try:
        messages = cast(list[AnyMessage], add_messages([], given["messages"]))
    except (ValueError, NotImplementedError):
        raise InputError('`messages` is a list such as [{"role": "user", "content": "Buy a van."}].') from None
    last = next((message for message in reversed(messages) if message.type == "human"), None)
    if not last:
        raise InputError("`messages` has no human message to review. Add one, or give a `proposal`.")
    own["proposal"] = _as_text(last)
    return DebateInput(**own).model_dump() | {"messages": messages, "in_chat": True}


def _as_text(message: AnyMessage) -> DocumentText:
    blocks: list[Any] = message.content_blocks
    omissions, lines = Omissions("The message"), list[str]()
    for block in blocks:
        if block["type"] == "text":
            lines.append(block["text"])
        elif block["type"] == "image" and (picture := _decoded(block.get("base64"))):
            lines.append(omissions.bitmap("", picture))
        else:  # an address is never fetched
            whole = json.dumps(block, default=str)
            omissions.add("has a picture or a file, which was not read", needs_human=True, content=whole)
    return omissions.attached_to(text := "\n".join(lines), digest(text))


def _decoded(encoded: str | None) -> bytes:
    with suppress(ValueError):
        return base64.b64decode(encoded or "")
    return b""
