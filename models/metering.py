"""Filling in what an attempt used, and how it ended."""

from langchain_core.messages import AIMessage

from ..debate.tokens import estimate_tokens
from ..debate.usage import Call, Price
from .faults import Fault


def count(call: Call, price: Price | None, prompt: int, completion: int, estimated: bool) -> None:
    call.prompt_tokens, call.completion_tokens, call.estimated = prompt, completion, estimated
    call.cost = price and price.of(prompt, completion, call.cached_tokens)


def meter(call: Call, price: Price | None, message: AIMessage, visible: str) -> None:
    usage = message.usage_metadata
    if usage and usage["input_tokens"]:
        call.cached_tokens = usage.get("input_token_details", {}).get("cache_read", 0)
        call.reasoning_tokens = usage.get("output_token_details", {}).get("reasoning", 0)
        # Some servers leave thinking out of the completion count, but not out of the total.
        completion = max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])
        count(call, price, usage["input_tokens"], completion, estimated=False)
    else:
        count(call, price, call.prompt_tokens, estimate_tokens(str(message.text)) or 1, estimated=True)
    if not visible:
        call.reasoning_tokens = call.reasoning_tokens or call.completion_tokens


def note_fault(call: Call, fault: Fault, tokens_asked_for: int, window: int) -> None:
    call.outcome = "failed" if fault.kind in ("passing", "access", "refused") else fault.kind
    call.fault = fault.cause
    if call.estimated and not call.completion_tokens and not fault.may_be_billed:
        count(call, Price(input=0, output=0), 0, 0, estimated=False)
    if fault.kind == "overflow":
        # A window that the server names counts only if it explains the overflow. Otherwise our estimate was low.
        explained = fault.window and fault.window < min(tokens_asked_for, window)
        call.window = fault.window if explained else int(0.7 * min(tokens_asked_for, window))
