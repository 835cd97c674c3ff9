"""The prompt of a judge who reviews with no debate."""

from collections.abc import Sequence
from typing import Any

from ..debate.evidence import can_search, steps_taken
from ..debate.passages import Passage
from ..debate.replies import InvalidReply, Judgement
from ..debate.request import Request
from ..debate.state import Debate, Speaker
from ..debate.turns import queries_in
from .debaters import MAX_POINTS, carried_objections, persons_reason
from .document import part_of_text, request
from .evidence import search_task, speakers_evidence
from .fit import Room
from .grammar import schemas_for
from .judges import read_judgement, writes_conclusion
from .lines import section
from .schemas import object_of
from .texts import brief, text
from .working import working_task


def solo_review(
    debate: Debate, judge: Speaker, room: Room, part: Sequence[Passage], steps: int = 0
) -> Request[Judgement]:
    """Asks for findings on the text or a part of it. The judge may search `steps` more times."""
    criteria, is_whole = len(debate.settings.criteria), len(part) == len(debate.document)
    carried, writes = debate.to_rule_on(), is_whole and writes_conclusion(debate, judge)

    def read(decoded: Any) -> Judgement:
        if queries := queries_in(decoded, may_search=steps > 0):
            return Judgement(rulings=[], odds={}, searches=queries)
        if "findings" not in decoded:
            raise InvalidReply('"findings" is missing; give an empty list if nothing is wrong')
        return read_judgement(debate, judge, carried, criteria, writes, {"rulings": [], **decoded})

    task = [
        text(debate, "alone"),
        brief(debate, "critic"),
        debate.settings.arbitrator_prompt or "",
        "" if is_whole else text(debate, "part"),
        search_task(debate, judge, steps),
        text(debate, "rule", ids=", ".join(point.id for point in carried)) if carried else "",
        text(debate, "rule_carried") if carried else "",
        persons_reason(debate, carried),
        text(debate, "alone_findings", points=MAX_POINTS),
        text(debate, "action"),
        text(debate, "rule_criteria", count=criteria) if criteria else "",
        text(debate, "calculation"),
        text(debate, "odds"),
        text(debate, "conclusion") if writes else "",
        text(debate, "alone_conclusion") if writes else "",
        working_task(debate, judge, "critic"),
    ]
    schemas = schemas_for(debate, judge, () if is_whole else part)
    fields = (
        schemas.searches(can_search(debate), steps > 0) | schemas.judgement(carried, criteria, writes)["properties"]
    )
    if not carried:
        del fields["rulings"]
    name = f"review of passages {part[0].number}-{part[-1].number} after search {steps_taken(debate, judge)}"
    rest = carried_objections(debate) + speakers_evidence(debate, judge, [], room) + section("Your task", task)
    return request(debate, judge, name, part_of_text(debate, part, room), rest, object_of(**fields), read)
