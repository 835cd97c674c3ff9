"""When old rounds are folded into a summary, and the prompt that does it."""

from collections.abc import Sequence

from ..debate.language import tokens_per_word
from ..debate.ledger import Turn
from ..debate.order import due_debaters
from ..debate.replies import InvalidReply, Summary
from ..debate.request import Request
from ..debate.state import Debate, Speaker
from ..debate.tokens import estimate_tokens
from .debaters import history, unfolded_turns, whole_turn
from .document import Preamble, no_text, request, whole_text
from .fit import HISTORY_SHARE, TEXT_SHARE, Room, room_of, take
from .grammar import schemas_for
from .lines import section, turn_lines
from .texts import text

_ROUNDS_BEFORE_RETRY = 4
_ROUNDS_WORTH_FOLDING_FOR = 3
"""A summary pays if it lets the whole text fit again for this many rounds."""
_SUMMARY_SHARE, _LONGEST_SUMMARY = 1 / 8, 1500
_OVERRUN = 1.5
"""How much longer than asked a summary may be."""


def foldable_turns(debate: Debate) -> list[Turn]:
    """All but the latest whole round. Folding the most that may be folded is what keeps summaries rare."""
    return [turn for turn in unfolded_turns(debate) if turn.round < debate.rounds - 1]


def needs_summary(debate: Debate) -> bool:
    """Whether a coming prompt would not fit, and the history is the reason."""
    latest_try = [call for call in debate.calls if call.role == "summarizer"][-1:]
    resting = any(call.outcome != "ok" and debate.rounds < call.round + _ROUNDS_BEFORE_RETRY for call in latest_try)
    if resting or not (old := foldable_turns(debate)):
        return False
    turns = unfolded_turns(debate)
    spoken, latest = (estimate_tokens(history(debate, some)) for some in (turns, turns[len(old) :]))
    text_size = whole_text(debate).size - no_text(debate).size
    for speaker in (speaker for speaker in due_debaters(debate) if speaker.model):
        room = room_of(speaker, debate.calls)
        size = whole_turn(debate, speaker, room).size
        free = room.prompt - (size - spoken - text_size)
        text_would_fit = text_size + _ROUNDS_WORTH_FOLDING_FOR * latest <= free
        history_is_cut = spoken > HISTORY_SHARE * (free - min(text_size, TEXT_SHARE * free))
        if size > room.prompt and (text_would_fit or history_is_cut):
            return True
    return False


def summary(debate: Debate, speaker: Speaker, room: Room, turns: Sequence[Turn]) -> Request[tuple[str, int]]:
    """Asks to fold in the leading turns that fit. The answer is the new summary, and how many turns it dealt with."""
    readers = [one for one in debate.in_role("advocate", "critic") if one.model]
    length = min(_SUMMARY_SHARE * min(room_of(one, debate.calls).prompt for one in readers), _LONGEST_SUMMARY)
    words = int(min(length, speaker.reply_tokens)) // (tokens_per_word(debate.subject.language) + 1)
    task = section("Your task", ["You are the summarizer.", text(debate, "summarize", words=words)])
    schema = schemas_for(debate, speaker, words=min(words, debate.settings.turn_words)).summary()

    def folding(some: Sequence[Turn], dealt_with: int) -> Request[tuple[str, int]]:
        def read(reply: object) -> tuple[str, int]:
            written = Summary.model_validate(reply).summary
            if estimate_tokens(written) > _OVERRUN * length:
                raise InvalidReply(f"the summary is too long; use at most {words} words")
            return written, dealt_with

        name = f"summary up to {len(turns) - dealt_with} turns before round {debate.rounds - 1}"
        return request(debate, speaker, name, Preamble(()), history(debate, some) + task, schema, read)

    def size(turn: Turn) -> int:
        return estimate_tokens(turn_lines(debate, turn)) + 1

    free = room.prompt - folding([], 0).size - estimate_tokens(section("Debate", ["-"]))
    # A turn that is larger than the window, such as the opening on a long text, lives on in the ledger.
    fitting = take(turns, lambda turn: size(turn) if size(turn) <= free else 0, free)
    return folding([turn for turn in fitting if size(turn) <= free], len(fitting))
