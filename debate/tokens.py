"""Sizing prompts without a tokenizer."""

import math
import re
import string
from collections.abc import Sequence

from .state import Speaker
from .usage import Call

_NON_ASCII = bytes(range(128, 256))
_PIECES = re.compile(r"[\u0e00-\u0e7f]{1,6}|[\u3040-\ud7a3]{1,3}|[^\W\d]+|\d{1,3}|[^\w\s]+")

RETRY_ROOM = 150
"""Kept free for the chat template and for the note that asks again."""
_LIKE_SIZE = 0.7
_SMALL_WINDOW = 16_000
"""In a window up to this size the text comes first, and thinking gets only what the text leaves."""


def estimate_tokens(text: str) -> int:
    """On the high side for common tokenizers, which spend far more on digits, Thai, Vietnamese and Chinese."""
    data = text.encode(errors="replace")

    def count(kind: bytes) -> int:
        return len(data) - len(data.translate(None, kind))

    wide, digits, marks = count(_NON_ASCII), count(string.digits.encode()), count(string.punctuation.encode() + b"\n")
    return math.ceil(0.55 * wide + digits + 0.7 * marks + (len(data) - wide - digits - marks) / 3.8)


def was_cut(prompt: str, reported: int) -> bool:
    """Whether a server that reports this many prompt tokens cannot have read the whole prompt."""
    if reported >= len(prompt) / 4.5:
        return False
    fewest = min(len(_PIECES.findall(prompt)), len(prompt) / 4.5)
    at_round_size = min(reported % 512, -reported % 512) <= 4
    return reported < fewest * (1 if at_round_size else 0.7)


def may_be_cut(reported: int, window: int | None) -> bool:
    """Whether this is a size that Ollama cuts prompts to: its window, or in later versions half of it and two more."""
    if window:
        return reported in (window, window // 2 + 2)
    return any(reported in (1 << power, (1 << power) + 2) for power in range(11, 21))


def correction(speaker: Speaker, calls: Sequence[Call], size: float = math.inf) -> float:
    """Real tokens per estimated token, from what this debate's calls to the speaker's model reported."""
    seen = [c for c in calls if c.model == speaker.model and c.outcome == "ok" and not c.estimated]
    seen = [call for call in seen if call.role != "transcriber"]  # a picture says nothing of how text is counted
    # A short prompt is mostly our English rules, so only earlier ones of about this size or more have a like mix.
    like = _LIKE_SIZE * min(size, max((call.sized_at for call in seen), default=0))
    ratios = [call.prompt_tokens / call.sized_at for call in seen if call.sized_at >= like]
    return max(1.08 * max(ratios), 0.5) if ratios else 1


def window_of(speaker: Speaker, calls: Sequence[Call]) -> int:
    learned = [c.window for c in calls if c.window and (c.model == speaker.model or c.participant == speaker.name)]
    return min([speaker.window, *learned])


def reply_room(speaker: Speaker, calls: Sequence[Call]) -> int:
    return min(speaker.reply_tokens, window_of(speaker, calls) // 3)


def prompt_room(speaker: Speaker, calls: Sequence[Call]) -> int:
    """The largest prompt that the speaker may send, in estimated tokens."""
    window = window_of(speaker, calls)
    thinking = min(speaker.thinking_tokens, max(window - _SMALL_WINDOW, 0) // 2)
    return int((window - reply_room(speaker, calls) - thinking - RETRY_ROOM) / correction(speaker, calls))
