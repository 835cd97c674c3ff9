"""The prompt of a judge who reviews with no debate."""

from collections.abc import Sequence
from typing import Any

from ..debate.evidence import steps_taken
from ..debate.passages import Passage
from ..debate.replies import InvalidReply, Judgement
from ..debate.request import Request
from ..debate.state import Debate, Speaker
from . import small
from .debaters import MAX_POINTS, carried_objections, persons_reason
from .document import part_of_text, request, with_pool
from .evidence import checks_task, lookup_task
from .fit import Room
from .grammar import schemas_for
from .judges import commitments_task, read_judgement, writes_conclusion
from .lines import section
from .schemas import object_of
from .texts import brief, text


def solo_review(
    debate: Debate, judge: Speaker, room: Room, part: Sequence[Passage], steps: int = 0
) -> Request[Judgement]:
    """Asks for findings on the text or a part of it. The judge may use the tools `steps` more times."""
    criteria, is_whole = len(debate.settings.criteria), len(part) == len(debate.document)
    carried, writes = debate.to_rule_on(), is_whole and writes_conclusion(debate, judge)

    def read(decoded: Any) -> Judgement:
        if "findings" not in decoded and not decoded.get("lookups"):
            raise InvalidReply('"findings" is missing; give an empty list if nothing is wrong')
        return read_judgement(debate, judge, carried, criteria, writes, steps, {"rulings": [], **decoded})

    task = [
        text(debate, "alone"),
        brief(debate, "critic"),
        debate.settings.arbitrator_prompt or "",
        "" if is_whole else text(debate, "part"),
        lookup_task(debate, judge, steps),
        checks_task(debate),
        text(debate, "rule", ids=", ".join(point.id for point in carried)) if carried else "",
        text(debate, "rule_carried") if carried else "",
        persons_reason(debate, carried),
        text(debate, "alone_findings", points=MAX_POINTS),
        text(debate, "action"),
        text(debate, "rule_criteria", count=criteria) if criteria else "",
        text(debate, "calculation"),
        text(debate, "odds"),
        commitments_task(debate, judge),
        text(debate, "conclusion") if writes else "",
        text(debate, "alone_conclusion") if writes else "",
    ]
    schemas = schemas_for(debate, judge, () if is_whole else part)
    fields = schemas.judgement(carried, criteria, writes, steps > 0)["properties"]
    if not carried:
        del fields["rulings"]
    name = f"review of passages {part[0].number}-{part[-1].number} after lookup {steps_taken(debate, judge)}"
    form = small.Form(carried_objections(debate) + section("Your task", task), object_of(**fields))
    if judge.is_small:
        form = small.judgement(debate, judge, carried, criteria, steps, part)
    start = with_pool(debate, part_of_text(debate, part, room), [], room)
    return request(debate, judge, name, start, form.text, form.schema, lambda reply: read(form.expand(reply)))
