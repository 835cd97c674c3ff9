"""What shapes a job's decision on the prompts' side. A change to it makes a new setup."""

from ..debate.jobs import JOBS, Job
from ..debate.state import Json, ResolvedSettings, Speaker
from .grammar import Grammar
from .schemas import ReplySchemas
from .texts import LIBRARY_TEXTS, PRECEDENT_TEXTS, SMALL_TEXTS, TEXTS

LIMITS = {"human_review", "max_cost", "max_tokens", "deadline"}
"""Settings that bound a run, without shaping how it decides."""
_NOT_SHAPING = LIMITS | {"preset", "timeout", "retries"}
_ROLES = ("advocate", "critic", "arbitrator")


def shaping(job: Job, settings: ResolvedSettings, has_library: bool, is_narrow: bool) -> Json:
    """The job's settings, texts and schemas. What a library or the past decisions hold is no part of it."""
    others_briefs = {other.brief_setting.format(role=r) for other in JOBS.values() if other is not job for r in _ROLES}
    unused = _NOT_SHAPING | others_briefs | (set[str]() if has_library else {"search_steps"})
    # A setting that is not set is left out, so that adding one to the product changes no setup.
    chosen = settings.model_dump(mode="json", exclude=unused, exclude_none=True)
    schemas = ReplySchemas(job, has_tools=has_library, is_checked=has_library)
    if is_narrow:
        critic = Speaker(name="", role="critic", label="", model=None, embedded=True)
        schemas = Grammar(job, critic, [], [], settings.turn_words)
    return {
        "settings": {name: value for name, value in chosen.items() if value not in ([], {})},
        "texts": TEXTS[job.name]
        | (LIBRARY_TEXTS if has_library else {})
        | (SMALL_TEXTS if is_narrow else {})
        | (PRECEDENT_TEXTS if settings.precedents else {}),
        "schemas": [schemas.turn({}, True), schemas.judgement([], len(settings.criteria), True, True)],
    }
