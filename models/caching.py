"""Fitting a request to a provider that caches only what is marked, and charges more for writing it."""

from dataclasses import replace
from typing import TypeVar

from ..debate.request import Request
from ..debate.state import Speaker
from .endpoint import Endpoint

T = TypeVar("T")


def for_cache(request: Request[T], speaker: Speaker, endpoint: Endpoint, room: int) -> Request[T]:
    """The request as it is sent: marked only where a later call can read it, and under the debate's shared schema."""
    if endpoint.traits.cache_marks in ("none", "key"):
        return request
    if speaker.role in ("summarizer", "synthesizer"):
        return replace(request, stable=())
    # The schema comes before the prompt, so a judge can read the debaters' prefix only under the same schema.
    sends_schema = endpoint.mode == "json_schema"
    shared = _under_shared_schema(request) if endpoint.shares_schema and sends_schema else None
    if shared and shared.size <= room:
        request = shared
    reads_alone = speaker.role == "arbitrator" and request is not shared and sends_schema
    if reads_alone:
        return replace(request, stable=request.stable[:1])
    return request


def _under_shared_schema(request: Request[T]) -> Request[T] | None:
    if not request.shared_schema:
        return None
    own_key = "points" if "points" in request.schema["properties"] else "rulings"
    which = f'Put your JSON under "reply", in the form that has "{own_key}".\n\n'
    return replace(request, schema=request.shared_schema, user=request.user + which)
