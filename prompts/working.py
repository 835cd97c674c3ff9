"""The working: a small model redoes a proposal's sums in plain text, which it cannot do while it fills in a schema."""

import re
from string import Template

from ..debate.replies import Working
from ..debate.request import Request
from ..debate.state import Debate, Speaker
from .fit import TEXT_SHARE, room_of
from .grammar import schemas_for
from .lines import quoted, section
from .schemas import object_of, one_of
from .texts import WORKING_TEXTS

_NUMBER = re.compile(r"\d[\d.,]*")
_FEWEST_NUMBERS = 3
"""Two inputs and a result. Asked to check a text with fewer, a model makes up a sum."""
_ANY_SHORT_TEXT = r"(.|\n){1,1300}"
"""Ends a working that runs on, before its token limit would have it asked for again."""
_SENTENCE_WORDS = 70
"""As a turn's length, which leaves each text one sentence."""


def needs_working(debate: Debate, speaker: Speaker) -> bool:
    """Whether the speaker is a small model that has yet to check a proposal with sums, short enough to read whole."""
    if not speaker.is_small or speaker.role == "advocate" or not debate.job.remedies or speaker.name in debate.workings:
        return False
    request = working_request(debate)
    has_sums = len(_NUMBER.findall(request.user)) >= _FEWEST_NUMBERS
    return has_sums and request.size <= TEXT_SHARE * room_of(speaker, debate.calls).prompt


def working_request(debate: Debate) -> Request[str]:
    """Shows the proposal alone, since rules and roles only distract a small model from the sums."""
    system, user = WORKING_TEXTS["ask"], _proposal(debate)
    return Request("working", system, user, {}, str, debate.rounds, narrow=True, pattern=_ANY_SHORT_TEXT)


def finding_request(debate: Debate, speaker: Speaker, steps: str) -> Request[Working]:
    """Asks what these steps came to."""
    working = section("Working", (quoted(line) for line in steps.splitlines() if line.strip()))
    user = _proposal(debate) + working + section("Your task", [WORKING_TEXTS["sum_up"]])
    sentence = schemas_for(debate, speaker, words=_SENTENCE_WORDS).text()
    # Given one field for both, a small model often leaves the amounts out.
    schema = object_of(result=sentence, comparison=sentence, claim=one_of(["correct", "incorrect"]))
    return Request("finding", WORKING_TEXTS["ask"], user, schema, Working.model_validate, debate.rounds, narrow=True)


def working_task(debate: Debate, speaker: Speaker, reader: str) -> str:
    """What a small `critic` or `judge` is told of its own working, or else of the first. No other model is told."""
    working = debate.workings.get(speaker.name) or next(filter(None, debate.workings.values()), None)
    if not (working and speaker.is_small):
        return ""
    return Template(WORKING_TEXTS[working.claim][reader]).substitute(finding=quoted(working.finding))


def _proposal(debate: Debate) -> str:
    return section("Proposal", (quoted(passage.text) for passage in debate.document if passage.source == "proposal"))
