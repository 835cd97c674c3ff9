"""Applies the turns just made to the ledger, and decides whether the debate goes on."""

from ..debate.ledger import apply_turns
from ..debate.record import Novelty, Pair, StopReason
from ..debate.state import Debate, Json
from ..debate.stop import Remark, could_stall, has_consensus, has_stalled, mark_repeats, novelty_of, pair_up, remarks
from ..prompts.forecast import limit_reached
from ..similarity.embedder import Embedder, embedder
from ..similarity.repeats import find_repeats
from .step import Step
from .wiring import NodeRun


async def convergence(state: Json, run: NodeRun) -> Json:
    step = Step(state, run)
    debate = step.debate
    debate.points = apply_turns(debate.points, [turn for turn in debate.transcript if turn.step == debate.step])
    round_is_over = "critic" in debate.speaking
    stop = debate.limits_hit[0] if debate.limits_hit else await _natural_end(step) if round_is_over else None
    if not stop:
        debate.step += 1
        debate.rounds += round_is_over
        if debate.settings.turn_order == "alternating":
            debate.speaking = ["advocate"] if round_is_over else ["critic"]
        stop = limit_reached(debate)
    if stop:
        debate.rounds = debate.transcript[-1].round
        step.emit("stop", reason=stop)
        if stop in ("budget", "deadline"):
            step.warn(f"The {stop} ended the debate early, after round {debate.rounds}.")
        if has_objections_to_group(debate):
            embedder(debate.settings.embedder)  # loads while the judges rule, to group like objections afterwards
    changed = {name: getattr(debate, name) for name in ("points", "novelty", "step", "rounds", "speaking")}
    return step.update(**changed, stop_reason=stop)


async def _natural_end(step: Step) -> StopReason | None:
    debate = step.debate
    is_last = debate.rounds >= debate.settings.max_rounds
    if not (is_last or debate.settings.stop_early):
        return None
    if has_consensus(debate):
        return "consensus"
    if is_last:
        return "max_rounds"
    if could_stall(debate):
        await measure_novelty(step)
    return "stalled" if has_stalled(debate) else None


def unmeasured(debate: Debate) -> dict[int, list[tuple[list[Remark], list[Remark]]]]:
    """For each round not yet measured, each critic's words beside the earlier ones that they might repeat."""
    made, measured = remarks(debate), {novelty.round for novelty in debate.novelty}
    rounds: dict[int, list[tuple[list[Remark], list[Remark]]]] = {}
    for turn in (t for t in debate.transcript if t.side == "critic" and t.round not in measured):
        own = [remark for remark in made if (remark.round, remark.speaker) == (turn.round, turn.speaker)]
        earlier = made[: made.index(own[0])] if own else []
        rounds.setdefault(turn.round, []).extend([(own, earlier)] if own else [])
    return rounds


def has_words_to_compare(debate: Debate) -> bool:
    return any(earlier for turns in unmeasured(debate).values() for _, earlier in turns)


def has_objections_to_group(debate: Debate) -> bool:
    """The one reason to wait for the embedder after the debate has stopped."""
    compared = [own for turns in unmeasured(debate).values() for own, earlier in turns if earlier]
    return debate.has_embedder and any(remark.raises_point for own in compared for remark in own)


async def measure_novelty(step: Step) -> None:
    debate = step.debate
    rounds = unmeasured(debate)

    def measure(model: Embedder | None) -> list[Novelty]:
        return [
            novelty_of(number, _pairs(debate, model, turns), sum(len(own) for own, _ in turns))
            for number, turns in rounds.items()
        ]

    debate.novelty += (await step.embedding(measure) or []) if has_words_to_compare(debate) else measure(None)
    debate.points = mark_repeats(debate)


def _pairs(debate: Debate, model: Embedder | None, turns: list[tuple[list[Remark], list[Remark]]]) -> list[Pair]:
    pairs: list[Pair] = []
    for own, earlier in turns:
        if earlier and model:
            matches = find_repeats(model, debate.subject.title, [r.text for r in earlier], [r.text for r in own])
            threshold = debate.settings.repeat_threshold
            pairs += [pair_up(r, earlier[m.earlier], m, threshold) for r, m in zip(own, matches, strict=True)]
    return pairs
