"""Writes the conclusion from the merged rulings, when no single judge's prose speaks for them."""

from functools import partial

from ..debate.errors import AccessError, ModelError, OverLimit
from ..debate.notices import degraded
from ..debate.replies import Conclusion
from ..debate.rulings import deciding_points, rule
from ..debate.scorecard import answer_of
from ..debate.state import Debate, Update
from ..prompts.judges import synthesis
from .services import Services

_REASONS_QUOTED = 3


async def synthesizer(debate: Debate, services: Services) -> Update:
    """Explain the decision. If that fails, the verdict stands and the summary quotes the rulings."""
    writer = debate.named("synthesizer")
    ruled, answer = rule(debate, debate.judgements)[0], answer_of(debate, debate.judgements)
    try:
        prompt = partial(synthesis, debate, writer, ruled=ruled, answer=answer)
        return {"conclusion": await services.ask(writer, prompt)}
    except AccessError:
        raise
    except ModelError as error:
        cause = f"The {error.limit} left no room for one." if isinstance(error, OverLimit) else error
        reasons = [point.ruling.reason for point in deciding_points(ruled)[:_REASONS_QUOTED] if point.ruling]
        summary = " ".join([f"{answer}.", *reasons])
        return {
            "conclusion": Conclusion(summary=summary, agreements=[], disagreements=[], recommendations=[]),
            "notices": [degraded(f"No conclusion was written, so the summary quotes the rulings. {cause}")],
        }
