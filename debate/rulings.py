"""From the judges' replies to one ruling on each point."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import TypeVar, get_args

from .jobs import standing
from .ledger import GRAVITY, Opinion, Point, Ruling
from .record import Check, Criterion, CriterionStatus, Resolution
from .replies import CriterionReply, Finding, InvalidReply, Judgement, SideScores, check_each_once, check_passages
from .state import Debate
from .turns import make_claim

T = TypeVar("T")
Judgements = Mapping[str, Judgement]
"""By the judge's name."""


def check_judgement(debate: Debate, reply: Judgement, batch: Sequence[Point], criteria: int) -> Judgement:
    """The reply as it counts, or `InvalidReply`. The judge was asked about `batch` and this many criteria."""
    job = debate.job
    check_each_once("a ruling", [ruling.point for ruling in reply.rulings], [point.id for point in batch])
    if criteria:
        check_each_once("criterion", [found.criterion for found in reply.criteria], list(range(1, criteria + 1)))
    carried = {point.id for point in batch if point.carried_from}
    for ruling in reply.rulings:
        if ruling.ruling not in job.rulings:
            raise InvalidReply(f"{ruling.ruling!r} is not a ruling that you may give on {ruling.point}")
        if ruling.point in carried and GRAVITY[ruling.ruling] <= GRAVITY["note"] and not ruling.passages:
            raise InvalidReply(f"cite the passage that resolves {ruling.point}, or rule that it still stands")
    findings, found = reply.findings if job.remedies else [], reply.criteria if criteria else []
    if job.remedies and any(one.status == "met" and not one.passages for one in found):
        raise InvalidReply("a criterion is met only if a passage shows it; cite that passage, or say not_stated")
    if any(finding.remedy is None for finding in findings):
        raise InvalidReply("every finding needs a remedy: note, condition, rework or fatal")
    cited = (*reply.checks, *reply.rulings, *findings, *found, *reply.commitments)
    check_passages((number for item in cited for number in item.passages), debate.numbers)
    if job.scores_sides and not (reply.advocate and reply.critic):
        raise InvalidReply('score both sides, under "advocate" and "critic"')
    odds = _normalised(reply.odds, job.answers)
    scores = {} if job.scores_sides else {"advocate": None, "critic": None}
    return reply.model_copy(update={"findings": findings, "criteria": found, "odds": odds, "lookups": None, **scores})


def _normalised(odds: Mapping[str, float], answers: Sequence[str]) -> dict[str, float]:
    total = sum(odds.values())
    # Scaling a lone share of 40 up to 100 would turn doubt into certainty.
    is_partial = len(odds) == 1 and total not in (1, 100)
    if not total or is_partial or set(odds) - set(answers):
        raise InvalidReply(f"the odds must share 100 among {', '.join(answers)}, and nothing else")
    return {answer: 100 * odds.get(answer, 0) / total for answer in answers}


def gravest_written(judgement: Judgement) -> int:
    """The gravity that the judge believed it was deciding, before code adds unmet criteria."""
    ruled = [GRAVITY[ruling.ruling] for ruling in judgement.rulings]
    found = [GRAVITY[finding.remedy] for finding in judgement.findings if finding.remedy]
    return max(ruled + found, default=0)


def join_batches(batches: Sequence[Judgement]) -> Judgement:
    """One judge's replies as one. Prose written for a single batch does not speak for the whole."""
    findings = {(finding.claim, finding.remedy): finding for batch in batches for finding in batch.findings}
    gravest = max(map(gravest_written, batches))
    return Judgement(
        checks=[check for batch in batches for check in batch.checks],
        commitments=[commitment for batch in batches for commitment in batch.commitments],
        rulings=[ruling for batch in batches for ruling in batch.rulings],
        findings=list(findings.values()),
        criteria=[found for batch in batches for found in batch.criteria],
        advocate=mean_scores([batch.advocate for batch in batches]),
        critic=mean_scores([batch.critic for batch in batches]),
        # A batch that held only mild points gave its odds without seeing what decides the case.
        odds=mean_odds(batch for batch in batches if gravest_written(batch) == gravest),
        conclusion=batches[0].conclusion if len(batches) == 1 else None,
    )


def mean_scores(scores: Sequence[SideScores | None]) -> SideScores | None:
    if not all(scores):
        return None
    return SideScores(**{name: fmean(getattr(one, name) for one in scores) for name in SideScores.model_fields})


def mean_odds(judgements: Iterable[Judgement]) -> dict[str, float]:
    given = [judgement.odds for judgement in judgements]
    return {answer: fmean(odds[answer] for odds in given) for answer in given[0]}


def median(items: Sequence[T], gravity: Callable[[T], int]) -> T:
    """The middle item: the graver one on a tie, and among equals the first."""
    middle = sorted(map(gravity, items))[len(items) // 2]
    return next(item for item in items if gravity(item) == middle)


def rule(debate: Debate, judgements: Judgements) -> tuple[list[Point], list[Criterion]]:
    """The ledger with these judges' rulings merged and their findings added, and the criteria as they found them."""
    points, criteria = _merge(debate, judgements)
    if debate.job.verdict(points) is None:
        return points, criteria
    # Judges who each uphold a different objection or criterion outvote each other on every one.
    # So the median judge's own gravest ruling stands, if the merged ones are all milder.
    alone = [_merge(debate, {judge: judgement}) for judge, judgement in judgements.items()]
    own_points, own_criteria = median(alone, lambda own: _gravest(own[0]))
    if _gravest(own_points) <= _gravest(points):
        return points, criteria
    upheld = deciding_points(own_points)[0]
    assert upheld.ruling
    if upheld.kind == "objection":
        upheld = _ruled(upheld, upheld.ruling, _opinions(judgements, upheld.id))
        return [upheld if point.id == upheld.id else point for point in points], criteria
    both = zip(criteria, own_criteria, strict=True)
    return [*points, upheld], [own if own.finding == upheld.id else merged for merged, own in both]


def checks_of(judgements: Sequence[Judgement]) -> list[Check]:
    """The first judge's checks, and whatever another judge did not find met."""
    others = [check for judgement in judgements[1:] for check in judgement.checks if check.status != "met"]
    return [Check(**dict(check)) for check in [*judgements[0].checks, *others]]


def deciding_points(ruled: Sequence[Point]) -> list[Point]:
    """The points whose ruling is the gravest, if that is above a note."""
    gravest = _gravest(ruled)
    return [point for point in standing(ruled) if point.gravity == gravest]


def _gravest(ruled: Sequence[Point]) -> int:
    return max((point.gravity for point in standing(ruled)), default=0)


def _merge(debate: Debate, judgements: Judgements) -> tuple[list[Point], list[Criterion]]:
    """Each point and criterion by the judges' median, and every judge's findings."""
    points: list[Point] = []
    for point in debate.points:
        opinions = _opinions(judgements, point.id)
        points.append(_ruled(point, median(opinions, lambda o: GRAVITY[o.ruling]), opinions) if opinions else point)

    found = [(judge, finding) for judge, judgement in judgements.items() for finding in judgement.findings]
    findings = [_finding(debate, f"F{n}", judge, new, new.claim) for n, (judge, new) in enumerate(found, 1)]
    for index, finding in enumerate(findings):
        finding.repeats = next((f.id for f in findings[:index] if _same_finding(f, finding)), None)

    criteria: list[Criterion] = []
    for number, text in enumerate(debate.settings.criteria, 1):
        replies = [(judge, c) for judge, one in judgements.items() for c in one.criteria if c.criterion == number]
        judge, reply = median(replies, lambda pair: _criterion_gravity(pair[1]))
        criteria.append(Criterion(criterion=text, status=reply.status, reason=reply.reason, passages=reply.passages))
        if reply.status == "not_met" and debate.job.remedies:
            criteria[-1].finding = finding_id = f"C{number}"
            unmet = Finding(claim=f"{text}: {reply.reason}", passages=reply.passages, remedy="rework")
            findings.append(_finding(debate, finding_id, judge, unmet, reply.reason))
    return points + findings, criteria


def _criterion_gravity(reply: CriterionReply) -> int:
    return get_args(CriterionStatus).index(reply.status)


def _opinions(judgements: Judgements, point_id: str) -> list[Opinion]:
    return [
        Opinion(judge=judge, **ruling.model_dump(exclude={"point"}))
        for judge, judgement in judgements.items()
        for ruling in judgement.rulings
        if ruling.point == point_id
    ]


def _ruled(point: Point, chosen: Opinion, opinions: list[Opinion]) -> Point:
    dissent = [opinion for opinion in opinions if opinion.ruling != chosen.ruling]
    return point.model_copy(update={"ruling": Ruling(**chosen.model_dump(exclude={"dissent"}), dissent=dissent)})


def _finding(debate: Debate, point_id: str, judge: str, new: Finding, reason: str) -> Point:
    assert new.remedy, "check_judgement refuses a finding without one"
    ruling = Ruling(judge=judge, ruling=new.remedy, reason=reason, passages=new.passages, action=new.action)
    claim = make_claim(debate, point_id, new, with_remedy=True)
    return Point(**dict(claim), kind="finding", author=judge, round=debate.rounds, ruling=ruling)


def _same_finding(one: Point, other: Point) -> bool:
    cite_alike = bool(one.quotes) and {q.passage for q in one.quotes} == {q.passage for q in other.quotes}
    return one.author != other.author and one.remedy == other.remedy and (cite_alike or one.claim == other.claim)


def resolutions(points: Sequence[Point]) -> list[Resolution]:
    """What became of each objection that was carried over from an earlier review."""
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
