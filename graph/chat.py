"""The graph in a chat: the last human message is the proposal, and the decision is added as one message."""

import json
from hashlib import sha256
from typing import Annotated, Any, cast

from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from pydantic.json_schema import SkipJsonSchema

from ..debate.errors import InputError
from ..debate.notices import Notice
from ..debate.provenance import DocumentText, Provenance
from ..debate.record import Record
from ..debate.state import Json
from ..debate.subject import DebateInput

# Optional, so that the channel stays empty, and out of the result, until a chat writes to it.
Messages = Annotated[list[AnyMessage] | SkipJsonSchema[None], add_messages]

_ATTACHMENT = Notice(text="The message has a picture or a file, which was not read.", kind="unread")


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
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    unread = [
        sha256(json.dumps(block, default=str).encode()).hexdigest() for block in blocks if block["type"] != "text"
    ]
    return DocumentText(text, [_ATTACHMENT] if unread else [], Provenance(unread_digests=unread))
