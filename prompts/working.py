"""The working: a small model redoes a proposal's sums in plain text, which it cannot do while it fills in a schema."""

import re

from ..debate.request import Request
from ..debate.state import Debate, Speaker
from .fit import TEXT_SHARE, room_of
from .lines import quoted, section
from .texts import WORKING_TEXTS

_NUMBER = re.compile(r"\d[\d.,]*")
_FEWEST_NUMBERS = 3
"""Two inputs and a result. Asked to check a text with fewer, a model makes up a sum."""


def working_request(debate: Debate) -> Request[str]:
    """Shows the proposal alone, since rules and roles only distract a small model from the sums."""
    lines = (quoted(passage.text) for passage in debate.document if passage.source == "proposal")
    return Request(
        name="working",
        system=WORKING_TEXTS["ask"],
        user=section("Proposal", lines),
        schema={},
        read=str,
        narrow=True,
        pattern=WORKING_TEXTS["shape"],
    )


def needs_working(debate: Debate, speaker: Speaker) -> bool:
    """Whether the speaker is a small model that has yet to check a proposal with sums, short enough to read whole."""
    if not speaker.is_small or speaker.role == "advocate" or not debate.job.remedies or speaker.name in debate.workings:
        return False
    request = working_request(debate)
    has_sums = len(_NUMBER.findall(request.user)) >= _FEWEST_NUMBERS
    return has_sums and request.size <= TEXT_SHARE * room_of(speaker, debate.calls).prompt


def working_section(debate: Debate, speaker: Speaker) -> str:
    """For a small model, its own working or else the first one made. No other model is shown any."""
    if not speaker.is_small:
        return ""
    working = debate.workings.get(speaker.name) or next(filter(None, debate.workings.values()), "")
    return section("Working", map(quoted, working.splitlines()))


def working_task(debate: Debate, speaker: Speaker, reader: str) -> str:
    """What a `critic` or a `judge` is to do with the working, if it is shown one."""
    return WORKING_TEXTS[reader] if working_section(debate, speaker) else ""
