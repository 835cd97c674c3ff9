"""What the review of a new version inherits from the earlier review, and from a person's decision on it."""

from typing import cast

from .jobs import standing
from .ledger import GRAVITY, REMEDIES, Point, Remedy
from .notices import Notice, degraded
from .record import APPROVALS, VERDICTS, Record, Revision

FROM_PERSON = "person"
"""In `carried_from`: the objection is the reason that a person gave."""


def _persons_remedy(earlier: Record) -> Remedy:
    """The remedy that matches the last word on the earlier version. No objection comes back graver."""
    return REMEDIES[VERDICTS.index(earlier.final_verdict)]


def _is_overruled(earlier: Record, point: Point) -> bool:
    """Whether a person approved the proposal in spite of this point."""
    return earlier.final_verdict in APPROVALS and point.gravity > GRAVITY[_persons_remedy(earlier)]


def unexplained_refusal(earlier: Record) -> list[Notice]:
    """A notice, if a person refused what the debate approved and gave no reason for the new version to resolve."""
    if earlier.final_verdict in APPROVALS or earlier.decision.verdict not in APPROVALS:
        return []
    if earlier.human_decisions[-1].note:
        return []
    return [degraded("A person refused the earlier version and gave no reason, so a person must judge this one too.")]


def revision_of(earlier: Record) -> Revision:
    overruled = [point.claim for point in standing(earlier.points) if _is_overruled(earlier, point)]
    return Revision(of=earlier.id, overruled=(earlier.revision.overruled if earlier.revision else []) + overruled)


def carry_over(earlier: Record, adopter: str) -> list[Point]:
    """The earlier review's standing objections and a person's reason, reopened without their old passage numbers."""
    gravest = _persons_remedy(earlier)
    carried: list[tuple[str, str, Remedy]] = []
    for point in standing(earlier.points):
        if point.ruling and not _is_overruled(earlier, point):
            claim = " ".join(dict.fromkeys([point.claim, point.ruling.action or point.ruling.reason]))
            carried.append((point.id, claim, min(cast(Remedy, point.ruling.ruling), gravest, key=GRAVITY.__getitem__)))
    if (
        earlier.human_decisions
        and earlier.human_decisions[-1].verdict == earlier.final_verdict != "APPROVED"
        and (note := earlier.human_decisions[-1].note)
    ):
        carried.append((FROM_PERSON, note, gravest))
    known = [*earlier.decision.conditions, *(claim for _, claim, _ in carried)]
    for own in earlier.conditions:
        if own not in known:
            carried.append((FROM_PERSON, own, gravest))
    return [
        Point(id=f"P{n}", claim=claim, remedy=remedy, kind="objection", author=adopter, round=0, carried_from=origin)
        for n, (origin, claim, remedy) in enumerate(carried, 1)
    ]
