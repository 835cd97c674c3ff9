"""The server's auth hook: a token names a user, and a user reaches only what they made.

If this file fails to load, Aegra runs with no authentication. So it imports little, and worker.py checks for that.
"""
# pyright: basic, reportMissingImports=false

import hmac
import os
from collections.abc import Mapping
from typing import Any

from langgraph_sdk import Auth

from counterpoint.models.config.tokens import TOKENS_HELP, users_by_token

auth = Auth()


def _is_open_studio() -> bool:
    """`langgraph dev` sets these two, and serves its developer alone."""
    marks = (os.environ.get("LANGSMITH_LANGGRAPH_API_VARIANT"), os.environ.get("LANGGRAPH_RUNTIME_EDITION"))
    return marks == ("local_dev", "inmem") and not os.environ.get("COUNTERPOINT_TOKENS")


@auth.authenticate
async def authenticate(headers: Mapping[Any, Any]) -> Auth.types.MinimalUserDict:
    if _is_open_studio():
        return {"identity": "developer"}
    if not (users := users_by_token()):
        raise Auth.exceptions.HTTPException(401, f"This server has no valid tokens, so it admits nobody. {TOKENS_HELP}")
    # The Agent Server passes bytes, and Aegra passes text.
    header = headers.get(b"authorization") or headers.get("authorization", "").encode()
    scheme, _, given = header.partition(b" ")
    for token, user in users.items():
        if scheme.lower() == b"bearer" and hmac.compare_digest(given, token.encode()):
            return {"identity": user}
    raise Auth.exceptions.HTTPException(401, "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`.")


@auth.on
async def own_things_only(ctx: Auth.types.AuthContext, value: Any) -> Any:
    """Threads with their runs, assistants, crons and the store."""
    owner = {"owner": ctx.user.identity}
    if ctx.resource == "store":
        namespace = tuple(value.get("namespace") or ())
        if namespace[:1] != (ctx.user.identity,):
            value["namespace"] = (ctx.user.identity, *namespace)
        return None
    parts: list[Any] = [value, value.get("kwargs"), value.get("payload")]
    if any(part and part.get("webhook") for part in parts):
        raise Auth.exceptions.HTTPException(403, "This server calls no webhooks. Wait for the run, or poll it.")
    if ctx.action in ("create", "create_run", "update"):
        if value.get("metadata") is None:
            value["metadata"] = {}
        if ctx.resource == "assistants" and value["metadata"].get("created_by") == "system":
            raise Auth.exceptions.HTTPException(403, "Only the server's own assistants are `created_by` the system.")
        value["metadata"].update(owner)
    if ctx.resource == "assistants" and ctx.action in ("read", "search"):
        return {"$or": [owner, {"created_by": "system"}]}
    return owner
