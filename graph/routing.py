"""Where a debate goes next."""

from typing import Literal

from langgraph.types import Send

from ..debate.state import Debate, State
from ..prompts.summaries import needs_summary


def to_speakers(state: State) -> list[Send]:
    """Everybody whose turn it is, in parallel."""
    seats = [speaker for speaker in state.get("seats", []) if speaker["role"] in state.get("speaking", [])]
    return [Send(speaker["role"], {**state, "speaker": speaker["name"]}) for speaker in seats]


def after_convergence(state: State) -> list[Send] | Literal["arbitrator", "summarize"]:
    if state.get("stop_reason"):
        return "arbitrator"
    return "summarize" if needs_summary(Debate.model_validate(state)) else to_speakers(state)


def after_arbitrator(state: State) -> Literal["record", "synthesizer"]:
    return "record" if state.get("conclusion") else "synthesizer"


def after_record(state: State) -> Literal["human_review", "__end__"]:
    return "human_review" if state.get("waiting") else "__end__"
