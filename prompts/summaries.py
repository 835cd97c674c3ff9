"""When old rounds are folded into a summary, and the prompt that does it."""

from collections.abc import Sequence

from ..debate.language import tokens_per_word
from ..debate.ledger import Turn
from ..debate.replies import InvalidReply, Summary
from ..debate.request import Request
from ..debate.state import Debate, Speaker
from ..debate.tokens import estimate_tokens, prompt_room
from .debaters import history, unfolded_turns, whole_turn
from .document import show
from .lines import section
from .schemas import ReplySchemas
from .texts import rules, text

_ROUNDS_BEFORE_RETRY = 4


def foldable_turns(debate: Debate) -> list[Turn]:
    """All but the latest whole round. Folding the most that may be folded is what keeps summaries rare."""
    return [turn for turn in unfolded_turns(debate) if turn.round < debate.rounds - 1]


def _debaters(debate: Debate) -> list[Speaker]:
    return [speaker for speaker in debate.in_role("advocate", "critic") if speaker.model]


def summary_room(debate: Debate) -> int:
    return min(min(prompt_room(speaker, debate.calls) for speaker in _debaters(debate)) // 8, 1500)


def needs_summary(debate: Debate) -> bool:
    """Only when a coming prompt would not fit, and the history is the reason."""
    latest_try = [call for call in debate.calls if call.role == "summarizer"][-1:]
    resting = any(call.outcome != "ok" and debate.rounds < call.round + _ROUNDS_BEFORE_RETRY for call in latest_try)
    if resting or not (old := foldable_turns(debate)):
        return False
    turns = unfolded_turns(debate)
    spoken, latest = (estimate_tokens(history(debate, some)) for some in (turns, turns[len(old) :]))
    document = estimate_tokens(show(debate.passages))
    for speaker in (speaker for speaker in _debaters(debate) if speaker.role in debate.speaking):
        room, size = prompt_room(speaker, debate.calls), whole_turn(debate, speaker).size
        free = room - (size - spoken - document)
        whole_text_would_fit_for_a_while = document + 3 * latest <= free
        if size > room and (whole_text_would_fit_for_a_while or spoken > 0.7 * (free - min(document, 0.4 * free))):
            return True
    return False


def summary(debate: Debate, speaker: Speaker, turns: Sequence[Turn]) -> Request[Summary]:
    room = summary_room(debate)
    words = min(room, speaker.reply_tokens) // (tokens_per_word(debate.subject.language) + 1)

    def read(reply: object) -> Summary:
        written = Summary.model_validate(reply)
        if estimate_tokens(written.summary) > 1.5 * room:
            raise InvalidReply(f"the summary is too long; use at most {words} words")
        return written

    task = section("Your task", ["You are the summarizer.", text("summarize", words=words)])
    schema = ReplySchemas(speaker, words=min(words, debate.settings.turn_words)).summary()
    name = f"summary of steps {turns[0].step}-{turns[-1].step}" if turns else "summary"
    return Request(name, rules(debate), history(debate, turns) + task, schema, read, speaker.narrow)
