"""Applies the turns just made to the ledger, and decides whether the debate goes on. Its rules are `debate/stop.py`."""

from functools import partial

from ..debate.ledger import apply_turns
from ..debate.notices import degraded
from ..debate.order import due_debaters, next_step
from ..debate.record import Novelty, Pair, StopReason
from ..debate.state import Debate, Update
from ..debate.stop import (
    Comparison,
    could_stall,
    has_consensus,
    has_stalled,
    mark_repeats,
    novelty_of,
    pair_up,
    unmeasured,
)
from ..evidence.embedder import Embedder
from ..evidence.repeats import find_repeats
from ..models.forecast import limit_reached
from .services import Services


async def convergence(debate: Debate, services: Services) -> Update:
    """Stop on consensus, a stall or a limit. Otherwise move on to the next step in which somebody has to speak."""
    if due_debaters(debate) and not debate.limits_hit:
        return {}  # somebody is waiting for the tools, or has failed
    spoken = [turn for turn in debate.transcript if turn.step == debate.step]
    update = Update(points=apply_turns(debate.points, spoken))
    while True:
        now = debate.model_copy(update=update)
        if _may_stall(now):
            update |= await measure_novelty(now, services)
            now = debate.model_copy(update=update)
        if reason := _stop_reason(now):
            break
        update |= next_step(now)
        coming = debate.model_copy(update=update)
        if due_debaters(coming):
            if reason := limit_reached(coming):
                break
            return update

    last_round = debate.transcript[-1].round
    services.emit("stop", reason=reason)
    if reason in ("budget", "deadline"):
        update["notices"] = [degraded(f"The {reason} ended the debate early, after round {last_round}.")]
    return update | Update(stop_reason=reason, rounds=last_round)


def _stop_reason(debate: Debate) -> StopReason | None:
    if debate.limits_hit:
        return debate.limits_hit[0]
    round_is_over = "critic" in debate.speaking
    is_last = round_is_over and debate.rounds >= debate.settings.max_rounds
    may_stop = debate.settings.stop_early and (round_is_over or debate.job.may_end_mid_round)
    if has_consensus(debate) and (is_last or may_stop):
        return "consensus"
    if is_last:
        return "max_rounds"
    return "stalled" if may_stop and round_is_over and has_stalled(debate) else None


def _may_stall(debate: Debate) -> bool:
    """Whether the debate goes on unless the critics repeated themselves. Only then is the embedder loaded."""
    return (
        debate.settings.stop_early and "critic" in debate.speaking and could_stall(debate) and not _stop_reason(debate)
    )


async def measure_novelty(debate: Debate, services: Services, compare: bool = True) -> Update:
    """Measure the new rounds, and link repeated objections. Without `compare`, skip those that need the embedder."""
    has_words = any(one.earlier for comparisons in unmeasured(debate).values() for one in comparisons)
    measure = partial(_novelty, debate)
    novelty = debate.novelty + (await services.with_embedder(measure) if compare and has_words else measure(None))
    novelty.sort(key=lambda measured: measured.round)
    return {"novelty": novelty, "points": mark_repeats(debate, novelty)}


def _novelty(debate: Debate, embedder: Embedder | None) -> list[Novelty]:
    measured: list[Novelty] = []
    for number, comparisons in unmeasured(debate).items():
        with_earlier = [one for one in comparisons if one.earlier]
        if embedder or not with_earlier:
            pairs = [pair for one in with_earlier if embedder for pair in _pairs(debate, embedder, one)]
            measured.append(novelty_of(number, pairs, sum(len(one.latest) for one in comparisons)))
    return measured


def _pairs(debate: Debate, embedder: Embedder, comparison: Comparison) -> list[Pair]:
    earlier, latest = ([remark.text for remark in remarks] for remarks in (comparison.earlier, comparison.latest))
    matches = find_repeats(embedder, debate.subject.title, earlier, latest)
    return [
        pair_up(remark, comparison.earlier, match, debate.settings.repeat_threshold)
        for remark, match in zip(comparison.latest, matches, strict=True)
    ]
