"""Whose turn it is. Nobody is called who has nothing to do."""

from .confidence import is_close
from .scorecard import answer_of
from .state import Debate, Speaker, Update
from .turns import moves_to_offer


def due_debaters(debate: Debate) -> list[Speaker]:
    """The debaters who have yet to speak in this step."""
    spoken = {turn.speaker for turn in debate.transcript if turn.step == debate.step}
    waiting = [speaker for speaker in debate.in_role(*debate.speaking) if speaker.name not in spoken]
    if debate.rounds == 1 or not debate.settings.stop_early:
        return waiting
    # A participant that is a function costs nothing, and only it knows whether it has something to say.
    return [speaker for speaker in waiting if not speaker.model or _must_answer(debate, speaker)]


def _must_answer(debate: Debate, speaker: Speaker) -> bool:
    offered = moves_to_offer(debate, speaker)
    movable = [point for point in debate.to_rule_on() if offered.get(point.id, ["concede"]) != ["concede"]]
    return any(point.remedy != "note" and not debate.job.is_left_to_judge(point) for point in movable)


def next_step(debate: Debate) -> Update:
    """The step that follows this one, whether or not anybody is due in it."""
    round_is_over = "critic" in debate.speaking
    update = Update(step=debate.step + 1, rounds=debate.rounds + round_is_over)
    if debate.settings.turn_order == "alternating":
        update["speaking"] = ["advocate"] if round_is_over else ["critic"]
    return update


def due_judges(debate: Debate) -> list[Speaker]:
    """The judges to ask now. Unless `judges` fixes their number, the second is asked only when the first is unsure."""
    waiting = [judge for judge in debate.in_role("arbitrator") if judge.name not in debate.judgements]
    if debate.settings.judges:
        return waiting
    if not debate.judgements:
        return waiting[:1]
    return waiting if not debate.limits_hit and is_close(debate, answer_of(debate, debate.judgements)) else []


def due_speakers(debate: Debate) -> list[Speaker]:
    """The debaters who are due, or once the debate has stopped, the judges."""
    return due_judges(debate) if debate.stop_reason else due_debaters(debate)


def is_second_opinion(debate: Debate) -> bool:
    """Whether the judge who is due is one that the decision can do without."""
    return not debate.settings.judges and bool(debate.judgements)
