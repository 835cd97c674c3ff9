"""Filling in what an attempt used, and how it ended."""

from typing import Any

from langchain_core.messages import AIMessage

from ..debate.tokens import estimate_tokens
from ..debate.usage import Call, CallOutcome, Price
from .faults import Fault, Kind
from .prices import price_at

_OUTCOMES: dict[Kind, CallOutcome] = {
    "timed_out": "timed_out",
    "invalid": "invalid",
    "cut_off": "cut_off",
    "overflow": "overflow",
    "doubtful": "overflow",
    "unsupported": "unsupported",
}


def count(call: Call, price: Price | None, prompt: int, completion: int, estimated: bool) -> None:
    call.prompt_tokens, call.completion_tokens, call.estimated = prompt, completion, estimated
    call.cost = price and price_at(price, prompt).of(prompt, completion, call.cached_tokens)


def meter(call: Call, price: Price | None, message: AIMessage, visible: str) -> None:
    usage = message.usage_metadata
    if usage and usage["input_tokens"] > 0:
        raw: dict[str, Any] = message.response_metadata.get("token_usage") or {}
        prompt, completion = usage["input_tokens"], usage["output_tokens"]
        cached = usage.get("input_token_details", {}).get("cache_read") or raw.get("prompt_cache_hit_tokens") or 0
        # Some relays leave the cached tokens out of the prompt's count.
        prompt += cached if cached > prompt else 0
        # Gemini leaves thinking out of the completion's count, but not out of the total.
        unlisted = max(usage["total_tokens"] - prompt - completion, 0)
        call.cached_tokens = cached
        call.reasoning_tokens = usage.get("output_token_details", {}).get("reasoning") or unlisted
        count(call, price, prompt, completion + unlisted, estimated=False)
    else:
        count(call, price, call.prompt_tokens, estimate_tokens(str(message.text)) or 1, estimated=True)
    if not visible:
        call.reasoning_tokens = call.reasoning_tokens or call.completion_tokens


def note_fault(call: Call, fault: Fault, tokens_asked_for: int, window: int) -> None:
    call.outcome, call.fault = _OUTCOMES.get(fault.kind, "failed"), fault.cause
    if call.estimated and not call.completion_tokens and not fault.may_be_billed:
        count(call, Price(input=0, output=0), 0, 0, estimated=False)
    if fault.kind == "overflow":
        # A window that the server names counts only if it explains the overflow. Otherwise our estimate was low.
        explained = fault.window and fault.window < min(tokens_asked_for, window)
        call.window = fault.window if explained else int(0.7 * min(tokens_asked_for, window))
