"""Derives the decision and completes the record. It calls no chat model."""

from ..debate.decision import decide
from ..debate.errors import StoreError
from ..debate.evidence import cited_evidence
from ..debate.human import contradicts, reopening
from ..debate.notices import degraded
from ..debate.passages import Passage
from ..debate.rulings import checks_of, resolutions, rule
from ..debate.scorecard import scorecard_of
from ..debate.state import Debate, Update
from ..debate.usage import usage_of
from ..models.config.calibrations import with_calibration
from ..models.loop import in_thread
from .convergence import measure_novelty
from .services import Services, log

_NO_CALIBRATION = degraded("The calibration could not be read, so it was not applied. Run `counterpoint calibrate`.")


async def record(debate: Debate, services: Services) -> Update:
    """Merge the rulings, derive the verdict and its confidence, and see whether to wait for a person."""
    # A panel's like objections are shown together, which is worth loading the embedder for.
    objectors = {point.author for point in debate.points if point.kind == "objection"}
    update = await measure_novelty(debate, services, compare=len(objectors) > 1)
    debate = debate.model_copy(update={**update, "notices": debate.notices + services.accounts()["notices"]})
    ruled, criteria = rule(debate, debate.judgements)
    scorecard = scorecard_of(debate, ruled)
    try:
        decision = await in_thread(with_calibration, decide(debate, ruled, criteria, scorecard), debate.setup)
    except StoreError as error:
        log.warning("%s", error)  # it names the file, which is the operator's to know and not every reader's
        debate.notices.append(_NO_CALIBRATION)
        decision = decide(debate, ruled, criteria, scorecard)
    checks = checks_of(debate.bench)
    cited = {
        *cited_evidence(debate, ruled),
        *(n for one in (*checks, *criteria, *decision.commitments) for n in one.passages),
    }
    is_reopened = contradicts(decision.verdict, debate.human_decisions)
    is_needed = is_reopened or (decision.needs_human and not debate.human_decisions)
    return update | Update(
        warnings=list(dict.fromkeys(notice.text for notice in debate.notices)),
        points=ruled,
        passages=_passages_to_keep(debate, cited),
        criteria=criteria,
        checks=checks,
        scorecard=scorecard,
        decision=reopening(decision) if is_reopened else decision,
        reopens=len(debate.human_decisions) if is_reopened else 0,
        waiting={"never": False, "when_needed": is_needed, "always": True}[debate.settings.human_review],
        revision=debate.revision and debate.revision.model_copy(update={"resolutions": resolutions(ruled)}),
        usage=usage_of(debate.calls, debate.clock + services.seconds),
    )


def _passages_to_keep(debate: Debate, cited: set[int]) -> list[Passage]:
    """The passages for the record: of a whole library only what is cited, and neighbours only for what is cited."""
    whole, kept = set(debate.whole_library), list[Passage]()
    for passage in debate.passages:
        if passage.source == "library" and not passage.query and passage.file not in debate.library_files:
            passage = passage.model_copy(update={"outside": True})
        if passage.number in cited & whole:
            before, after = (_neighbour(debate, passage, passage.number + step) for step in (-1, 1))
            kept.append(passage.model_copy(update={"before": before, "after": after}))
        elif passage.number not in whole:
            kept.append(
                passage if passage.number in cited else passage.model_copy(update={"before": None, "after": None})
            )
    return kept


def _neighbour(debate: Debate, passage: Passage, number: int) -> str | None:
    other = debate.passage(number) if number in debate.whole_library else None
    return other.text if other and (other.file, other.heading) == (passage.file, passage.heading) else None
