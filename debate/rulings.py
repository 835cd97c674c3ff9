"""From the judges' replies to one ruling on each point, and from those to the verdict."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import TypeVar, get_args

from .ledger import GRAVITY, Opinion, Point, Ruling
from .record import Criterion, CriterionStatus, Resolution, Verdict
from .replies import InvalidReply, Judgement, NewPoint, SideScores, check_each_once, check_passages
from .state import Debate
from .turns import make_claim

T = TypeVar("T")

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""From the mildest to the gravest."""
BY_AGREEMENT = "agreement"
"""Stands in for the judge of a ruling that only the sides' agreement makes a condition."""


def verdict_of(points: Sequence[Point]) -> Verdict:
    return _verdict([point.gravity for point in points if point.ruling])


def verdict_as_written(judgement: Judgement) -> Verdict:
    """What the judge believed that it was deciding, before code adds agreed conditions and unmet criteria."""
    given = [GRAVITY[r.ruling] for r in judgement.rulings] + [GRAVITY[f.remedy or "note"] for f in judgement.findings]
    return _verdict(given)


def _verdict(gravities: list[int]) -> Verdict:
    return VERDICTS[max([GRAVITY["note"], *gravities]) - GRAVITY["note"]]


def check_judgement(debate: Debate, batch: Sequence[Point], criteria: int, writes: bool, reply: Judgement) -> Judgement:
    check_each_once("a ruling", [ruling.point for ruling in reply.rulings], [point.id for point in batch])
    if criteria:
        check_each_once("criterion", [found.criterion for found in reply.criteria], list(range(1, criteria + 1)))
    carried = {point.id for point in batch if point.carried_from}
    for ruling in reply.rulings:
        if ruling.ruling != "dismissed" and (ruling.ruling == "upheld") != debate.is_motion:
            raise InvalidReply(f"{ruling.ruling!r} is not a ruling that you may give on {ruling.point}")
        if ruling.point in carried and GRAVITY[ruling.ruling] <= GRAVITY["note"] and not ruling.passages:
            raise InvalidReply(f"cite the passage that resolves {ruling.point}, or rule that it still stands")
    findings, found = [] if debate.is_motion else reply.findings, reply.criteria if criteria else []
    if any(finding.remedy is None for finding in findings):
        raise InvalidReply("every finding needs a remedy: note, condition, rework or fatal")
    if not debate.is_motion and any(one.status == "met" and not one.passages for one in found):
        raise InvalidReply("a criterion is met only if a passage shows it; cite that passage, or say not_stated")
    if writes and reply.conclusion is None:
        raise InvalidReply("the conclusion is missing")
    check_passages((n for item in (*reply.rulings, *findings, *found) for n in item.passages), debate.texts)
    return reply.model_copy(
        update={"findings": findings, "criteria": found, "conclusion": reply.conclusion if writes else None}
    )


def join_batches(batches: Sequence[Judgement]) -> Judgement:
    """One judge's replies as one. Prose written for a single batch does not speak for the whole."""
    return Judgement(
        rulings=[ruling for batch in batches for ruling in batch.rulings],
        findings=list({finding.claim: finding for batch in batches for finding in batch.findings}.values()),
        criteria=[found for batch in batches for found in batch.criteria],
        advocate=mean_scores([batch.advocate for batch in batches]),
        critic=mean_scores([batch.critic for batch in batches]),
        conclusion=batches[0].conclusion if len(batches) == 1 else None,
    )


def mean_scores(scores: Sequence[SideScores]) -> SideScores:
    return SideScores(**{name: fmean(getattr(one, name) for one in scores) for name in SideScores.model_fields})


def _median(items: Sequence[T], gravity: Callable[[T], int]) -> T:
    """The graver one on a tie; among equals, the first judge's."""
    middle = sorted(map(gravity, items))[len(items) // 2]
    return next(item for item in items if gravity(item) == middle)


def rule(debate: Debate, judgements: Mapping[str, Judgement]) -> tuple[list[Point], list[Criterion]]:
    """The ledger with these judges' rulings merged and their findings added, and the criteria as they found them."""
    opinions: dict[str, list[Opinion]] = {}
    for judge, judgement in judgements.items():
        for ruling in judgement.rulings:
            opinions.setdefault(ruling.point, []).append(Opinion(judge=judge, **ruling.model_dump(exclude={"point"})))
    chosen = {point_id: _median(given, _gravity) for point_id, given in opinions.items()}
    if opinions and not debate.is_motion:
        # Judges who each uphold a different copy of one objection outvote each other on every copy.
        said = [(point_id, opinion) for point_id, given in opinions.items() for opinion in given]
        gravest = [max((s for s in said if s[1].judge == judge), key=lambda s: _gravity(s[1])) for judge in judgements]
        point_id, opinion = _median(gravest, lambda s: _gravity(s[1]))
        if _gravity(opinion) > max(GRAVITY["note"], *map(_gravity, chosen.values())):
            chosen[point_id] = opinion
    points = [_ruled(p, chosen[p.id], opinions[p.id]) if p.id in chosen else p for p in debate.points]

    found = [(judge, finding) for judge, judgement in judgements.items() for finding in judgement.findings]
    findings = [_finding(debate, f"F{n}", judge, new, new.claim) for n, (judge, new) in enumerate(found, 1)]
    for index, finding in enumerate(findings):
        finding.repeats = next((f.id for f in findings[:index] if _same_finding(f, finding)), None)

    criteria: list[Criterion] = []
    for number, text in enumerate(debate.settings.criteria, 1):
        replies = [(judge, c) for judge, one in judgements.items() for c in one.criteria if c.criterion == number]
        judge, reply = _median(replies, lambda pair: get_args(CriterionStatus).index(pair[1].status))
        criteria.append(Criterion(criterion=text, status=reply.status, reason=reply.reason, passages=reply.passages))
        if reply.status == "not_met" and not debate.is_motion:
            criteria[-1].finding = finding_id = f"C{number}"
            unmet = NewPoint(claim=f"{text}: {reply.reason}", passages=reply.passages, remedy="rework")
            findings.append(_finding(debate, finding_id, judge, unmet, reply.reason))
    return points + findings, criteria


def _gravity(opinion: Opinion) -> int:
    return GRAVITY[opinion.ruling]


def _ruled(point: Point, chosen: Opinion, opinions: list[Opinion]) -> Point:
    if point.status == "agreed" and point.remedy and GRAVITY[chosen.ruling] < GRAVITY["condition"]:
        chosen = Opinion(judge=BY_AGREEMENT, ruling="condition", reason=point.offer or point.claim)
    ruling = Ruling(**dict(chosen), dissent=[opinion for opinion in opinions if opinion.ruling != chosen.ruling])
    return point.model_copy(update={"ruling": ruling})


def _finding(debate: Debate, point_id: str, judge: str, new: NewPoint, reason: str) -> Point:
    assert new.remedy, "check_judgement refuses a finding without one"
    ruling = Ruling(judge=judge, ruling=new.remedy, reason=reason, passages=new.passages)
    claim = make_claim(debate, point_id, new, with_remedy=True)
    return Point(**dict(claim), kind="finding", author=judge, round=debate.rounds, ruling=ruling)


def _same_finding(one: Point, other: Point) -> bool:
    cite_alike = bool(one.quotes) and {q.passage for q in one.quotes} == {q.passage for q in other.quotes}
    return one.author != other.author and one.remedy == other.remedy and (cite_alike or one.claim == other.claim)


def resolutions(points: Sequence[Point]) -> list[Resolution]:
    return [
        Resolution(
            point=point.id,
            earlier_point=point.carried_from,
            resolved=point.gravity <= GRAVITY["note"],
            passages=point.ruling.passages,
        )
        for point in points
        if point.carried_from and point.ruling
    ]
