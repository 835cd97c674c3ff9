"""The first step of a small model's review: it works the figures out, before it is asked for its points."""

from ..debate.errors import ModelError
from ..debate.notices import Notice, degraded
from ..debate.state import Debate, Speaker
from ..prompts.working import finding_request, needs_working, working_request
from .services import Services


async def with_working(debate: Debate, speaker: Speaker, services: Services) -> tuple[Debate, list[Notice]]:
    """The debate with the speaker's working, if it needs one. If that fails, the turn goes on, with a warning."""
    if not needs_working(debate, speaker):
        return debate, []
    try:
        steps = await services.ask(speaker, lambda _: working_request(debate))
        working, notices = await services.ask(speaker, lambda _: finding_request(debate, speaker, steps)), []
    except ModelError as error:
        working, notices = None, [degraded(f"The figures were not worked out first. {error}")]
    return debate.model_copy(update={"workings": debate.workings | {speaker.name: working}}), notices
