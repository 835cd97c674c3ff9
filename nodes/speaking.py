"""What debaters and judges have in common: reading a whole text, and using the tools before they answer."""

from collections.abc import Callable, Sequence
from functools import partial

from ..debate.evidence import steps_left
from ..debate.notices import Notice, degraded
from ..debate.passages import Passage
from ..debate.replies import Judgement, TurnReply
from ..debate.request import Request
from ..debate.state import Debate, Part, Speaker, Update
from ..models.forecast import limit_reached
from ..prompts.document import text_parts
from ..prompts.fit import Room
from .services import Services

Reading = Callable[[Debate, Speaker, Room, Sequence[Passage], int], Request[TurnReply | Judgement]]
"""The prompt for a part of the text, whose speaker may use the tools so many more times."""


def lookups_allowed(debate: Debate, speaker: Speaker) -> tuple[int, list[Notice]]:
    """How many more times the speaker may use the tools in this turn, and a notice if a limit took that away."""
    steps = steps_left(debate, speaker)
    if steps and (limit := limit_reached(debate, searches=1)):
        return 0, [degraded(f"The {limit} left {speaker.name} no room to search in round {debate.rounds}.")]
    return steps, []


def _is_answer(reply: TurnReply | Judgement) -> bool:
    """Whether the speaker has said its piece, and is not only waiting for the tools."""
    return not reply.lookups or bool(getattr(reply, "points", None))


async def read_the_text(
    debate: Debate, speaker: Speaker, services: Services, reading: Reading
) -> tuple[list[TurnReply | Judgement], Update]:
    """The speaker's replies on the whole text, in parts if need be, or none while it waits for the tools.

    A part that has been answered is kept in the state, so that only those that asked for a lookup are read again.
    """
    steps, notices = lookups_allowed(debate, speaker)
    parts = debate.parts.get(speaker.name, [])
    answered = {number for part in parts for number in part.passages}
    unread = [passage for passage in debate.document if passage.number not in answered]

    def prompt(room: Room, part: Sequence[Passage]) -> Request[TurnReply | Judgement]:
        return reading(debate, speaker, room, part, steps)

    answers = await services.ask_in_pieces(speaker, unread, partial(text_parts, debate, prompt), prompt)
    parts = parts + [Part(passages=[p.number for p in part], reply=r) for part, r in answers if _is_answer(r)]
    update = Update(notices=notices)
    if lookups := [lookup for _, reply in answers for lookup in reply.lookups or []]:
        update["lookups"] = {speaker.name: lookups}
    if not all(_is_answer(reply) for _, reply in answers):
        return [], update | Update(parts={speaker.name: parts})
    if len(parts) > 1:
        in_parts = (
            f"The text is too long for the model's window, so {speaker.name} read it in {len(parts)} parts. "
            "A contradiction between distant parts may have been missed."
        )
        update["notices"] = [*notices, degraded(in_parts)]
    in_order = sorted(parts, key=lambda part: part.passages)
    return [part.reply for part in in_order], update | Update(parts={speaker.name: []})
