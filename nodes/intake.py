"""Checks the input, numbers the passages, and fixes who takes part and under which settings."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from ..debate.errors import InputError
from ..debate.language import detect_language, language_name
from ..debate.notices import Notice
from ..debate.record import FORMAT_VERSION, Member
from ..debate.revisions import carry_over, revision_of, unexplained_refusal
from ..debate.state import Debate, Json
from ..debate.subject import DebateInput, passages_of
from ..models.loop import in_thread
from ..models.roster import Roster, name_of
from ..prompts import debaters, forecast, judges
from ..prompts.fit import room_of
from .material import Material, gather_material, with_background, with_material
from .run import Run
from .services import Services, too_small

_ROOM_TO_WORK = 300
_TRIAL_WARNING = (
    "The embedded model is for trying Counterpoint out: it is too small to judge a proposal. Choose a capable model "
    "with --model NAME (or `model` in the context), such as gpt-6.2-sol or ollama:qwen3:8b."
)


async def intake(given: DebateInput, services: Services) -> Json:
    """Begin a debate, or refuse it before anything is spent. Returns the whole state."""
    run = services.run
    given = await in_thread(_admitted, given, run)
    material = await services.with_embedder(lambda embedder: gather_material(given, run, embedder, services.notify))
    debate = await in_thread(prepare, given, run, material, services.notify)
    for warning in debate.warnings:
        services.emit("warning", text=warning)
    return {
        **dict.fromkeys([*DebateInput.model_fields, "scorecard", "usage"]),
        **debate.model_dump(mode="json"),
        "id": services.debate_id,
        "format_version": FORMAT_VERSION,
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "participants": [speaker.model_dump(include=set(Member.model_fields)) for speaker in debate.seats],
        "human_decisions": [],
        "from_store": False,
        "reopens": 0,
    }


def _admitted(given: DebateInput, run: Run) -> DebateInput:
    if run.bindings.admit:
        run.bindings.admit(run.config, run.context, given)
    if run.settings.human_review != "never" and not run.can_pause:
        raise InputError(
            "`human_review` pauses the graph, which needs a checkpointer to resume. Use "
            '`build_graph(checkpointer=...)` or `counterpoint.runs.run`, or set `human_review` to "never".'
        )
    return with_background(given, run)


def draft(given: DebateInput, run: Run) -> Debate:
    """The debate as it would begin, for estimates. No model is started or asked."""
    given = with_background(given, run)
    return prepare(given, run, gather_material(given, run, None, lambda _: None), None)


def estimate(given: DebateInput, run: Run) -> forecast.Estimate:
    return forecast.estimate(draft(given, run))


def prepare(given: DebateInput, run: Run, material: Material, notify: Callable[[str], None] | None) -> Debate:
    """The debate before its first turn. With `notify`, models are started and servers are asked for their windows."""
    roster = replace(run.roster, notify=notify) if notify else run.roster
    subject, earlier = given.subject(run.settings.language), given.earlier()
    debate = Debate(
        id="",
        setup=run.setup(subject.job),
        subject=subject,
        settings=run.settings,
        seats=roster.seats(subject.language, connect=bool(notify)),
        passages=passages_of(subject),
    )
    if earlier:
        critics = sorted(debate.in_role("critic"), key=lambda speaker: not speaker.model)
        debate.revision, debate.points = revision_of(earlier), carry_over(earlier, critics[0].name)
    debate.notices = list(
        dict.fromkeys([*_embedded_notices(debate), *given.notices, *(subject.unread or []), *material.notices])
    )
    debate.warnings = [notice.text for notice in debate.notices] + (unexplained_refusal(earlier) if earlier else [])
    debate = with_material(debate, material)
    _refuse_small_windows(debate)
    _refuse_unknown_prices(roster)
    forecast.refuse_hopeless_limits(debate)
    return debate


def _embedded_notices(debate: Debate) -> list[Notice]:
    if not any(speaker.is_small for speaker in debate.seats):
        return []
    foreign = {debate.subject.language, detect_language(debate.subject.text)} - {"en", None}
    return [Notice(text=_TRIAL_WARNING)] + [
        Notice(text=f"The embedded model is best at English: expect it to misread {language_name(code)}.")
        for code in sorted(filter(None, foreign))
    ]


def _refuse_small_windows(debate: Debate) -> None:
    for speaker in (speaker for speaker in debate.in_role("advocate", "critic", "arbitrator") if speaker.model):
        room = room_of(speaker, [])
        if speaker.role == "arbitrator":
            free = judges.free_room(debate, speaker, room, [])
        else:
            free = room.prompt - debaters.opening(debate, speaker, room, debate.document[:1]).size
        if free < _ROOM_TO_WORK:
            raise InputError(too_small(speaker, speaker.window))


def _refuse_unknown_prices(roster: Roster) -> None:
    for choice in filter(None, [*roster.choices().values(), roster.fallback]):
        if roster.settings.max_cost and not roster.price(choice):
            name = name_of(choice)
            raise InputError(
                f"`max_cost` cannot be kept: the price of {name} is unknown. Use `max_tokens`, or add "
                f'[prices."{name}"] with `input` and `output` to counterpoint.toml.'
            )
