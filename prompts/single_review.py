"""The prompt of a judge who reviews with no debate: the baseline that a debate has to beat."""

from collections.abc import Sequence
from typing import Any

from ..debate.evidence import can_search, citable, steps_taken
from ..debate.passages import Passage
from ..debate.replies import Judgement, LoneReview, SideScores, read_reply
from ..debate.request import Request
from ..debate.rulings import check_judgement
from ..debate.state import Debate, Speaker
from ..debate.turns import queries_in
from .debaters import MAX_POINTS
from .document import part_of_text, request
from .evidence import search_task, speakers_evidence
from .fit import Room
from .grammar import schemas_for
from .lines import section
from .texts import brief, text
from .working import working_task

_NO_SIDE = SideScores(logic=0, evidence=0, rebuttal=0, persuasiveness=0)


def lone_review(
    debate: Debate, speaker: Speaker, room: Room, part: Sequence[Passage], steps: int
) -> Request[Judgement | list[str]]:
    """Asks for findings on the text or a part of it, under the debate's rules. The reply may be queries instead."""
    criteria, is_whole = len(debate.settings.criteria), len(part) == len(debate.document)

    def read(decoded: Any) -> Judgement | list[str]:
        if queries := queries_in(decoded, may_search=steps > 0):
            return queries
        own = read_reply(LoneReview, decoded, debate.labels)
        reply = Judgement(
            rulings=[], findings=own.findings, criteria=own.criteria, odds=own.odds, advocate=_NO_SIDE, critic=_NO_SIDE
        )
        return check_judgement(debate, reply, [], criteria, citable(debate, speaker))

    task = [
        text(debate, "alone"),
        brief(debate, "critic"),
        debate.settings.arbitrator_prompt or "",
        "" if is_whole else text(debate, "part"),
        search_task(debate, speaker, steps),
        text(debate, "alone_findings", points=MAX_POINTS),
        text(debate, "action"),
        text(debate, "rule_criteria", count=criteria) if criteria else "",
        text(debate, "calculation"),
        text(debate, "odds"),
        working_task(debate, speaker, "critic"),
    ]
    name = f"review of passages {part[0].number}-{part[-1].number}, search {steps_taken(debate, speaker)}"
    rest = speakers_evidence(debate, speaker, [], room) + section("Your task", task)
    schema = schemas_for(debate, speaker, () if is_whole else part).lone_review(criteria, can_search(debate), steps > 0)
    return request(debate, speaker, name, part_of_text(debate, part, room), rest, schema, read)
