"""Filling in what an attempt used, and how it ended."""

import time
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage

from ..debate.tokens import estimate_tokens
from ..debate.usage import Call, CallOutcome, Price
from .faults import Fault, Kind

_OUTCOMES: dict[Kind, CallOutcome] = {
    "timed_out": "timed_out",
    "invalid": "invalid",
    "cut_off": "cut_off",
    "overflow": "overflow",
    "doubtful": "overflow",
    "unsupported": "unsupported",
}
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
_USUAL_TOKENS_A_SECOND = 50
_SHARE_AFTER_OVERFLOW = 0.7
"""Of what was asked for, the share to try next when a server does not name its window."""


def count(call: Call, price: Price | None, prompt: int, completion: int, estimated: bool) -> None:
    call.prompt_tokens, call.completion_tokens, call.estimated = prompt, completion, estimated
    call.cost = price and price.at(prompt).of(prompt, completion, call.cached_tokens, call.cache_write_tokens)
    if not estimated:
        call.held_tokens = call.held_cost = 0


def meter(call: Call, price: Price | None, message: AIMessage, visible: str, thinks: bool | None) -> None:
    """Counts an answered call as the server reports it, or by estimate if its counts are missing."""
    usage: Mapping[str, Any] = message.usage_metadata or {}
    if usage.get("input_tokens", 0) > 0 and usage.get("output_tokens", 0) >= (1 if visible else 0):
        _count_reported(call, price, usage, message.response_metadata.get("token_usage") or {})
    else:
        count(call, price, call.prompt_tokens, estimate_tokens(str(message.text)) or 1, estimated=True)
        if not thinks:  # thinking is billed unseen, so caps go on counting the whole reservation
            call.held_tokens = call.held_cost = 0
    if not visible:
        call.reasoning_tokens = call.reasoning_tokens or call.completion_tokens


def _count_reported(call: Call, price: Price | None, usage: Mapping[str, Any], raw: Mapping[str, Any]) -> None:
    prompt, completion = int(usage["input_tokens"]), int(usage.get("output_tokens") or 0)
    read, written = usage.get("input_token_details"), usage.get("output_token_details")
    call.cached_tokens = _detail(read, "cache_read") or _detail(raw, "prompt_cache_hit_tokens")  # DeepSeek's name
    call.cache_write_tokens = _detail(read, *_CACHE_WRITES)
    # Some relays leave the cache's tokens out of the prompt's count.
    in_cache = call.cached_tokens + call.cache_write_tokens
    prompt += in_cache if in_cache > prompt else 0
    # Gemini leaves thinking out of the completion's count, but not out of the total.
    unlisted = max(int(usage.get("total_tokens") or 0) - prompt - completion, 0)
    call.reasoning_tokens = _detail(written, "reasoning") or unlisted
    count(call, price, prompt, completion + unlisted, estimated=False)


def _detail(details: Mapping[str, Any] | None, *names: str) -> int:
    """The sum of these counts. LangChain puts the service tier before a name, as in `flex_cache_read`."""
    return sum(max(int(tokens or 0), 0) for name, tokens in (details or {}).items() if name.endswith(names))


def note_fault(call: Call, price: Price | None, fault: Fault, prompt: int, limit: int, window: float) -> None:
    """Counts a failed call. `window` is the one that its prompt was sized for."""
    call.outcome, call.fault = _OUTCOMES.get(fault.kind, "failed"), fault.cause
    if call.estimated and not call.completion_tokens:  # no reply came
        if fault.kind == "cut_off":
            count(call, price, prompt, limit, estimated=True)
            call.reasoning_tokens = limit
        elif fault.may_be_billed:
            written = int((time.time() - call.started) * _USUAL_TOKENS_A_SECOND)
            count(call, price, prompt, min(written, limit), estimated=True)
        else:
            count(call, Price(input=0, output=0), 0, 0, estimated=False)
    if fault.kind == "overflow":
        # A window that the server names counts only if it explains the overflow. Otherwise our estimate was low.
        asked = min(prompt + limit, window)
        call.window = fault.window if fault.window and fault.window < asked else int(_SHARE_AFTER_OVERFLOW * asked)
