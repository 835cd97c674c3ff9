"""Checks the input, numbers the passages, and fixes who takes part and under which settings."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial

from pydantic import TypeAdapter

from ..debate.errors import InputError
from ..debate.language import detect_language, language_name
from ..debate.notices import Notice
from ..debate.order import due_speakers
from ..debate.passages import Precedent
from ..debate.record import FORMAT_VERSION, Member
from ..debate.replies import Lookup
from ..debate.revisions import carry_over, revision_of, unexplained_refusal
from ..debate.state import Debate, Json
from ..debate.subject import DebateInput, passages_of
from ..models import forecast
from ..models.budget import Budget
from ..models.loop import in_thread
from ..models.roster import Roster, name_of
from ..prompts import debaters, judges
from ..prompts.fit import room_of
from .material import past_decisions, with_background, with_evidence, with_precedents
from .pictures import as_if_read, read_pictures, refuse_only_pictures, unread_pictures, with_pictures_read
from .run import Run
from .services import Services, too_small
from .tools import look_up

_ROOM_TO_WORK = 300
_TRIAL_WARNING = (
    "The embedded model is for trying Counterpoint out: it is too small to judge a proposal. Choose a capable model "
    "with --model NAME (or `model` in the context), such as gpt-6.2-sol or ollama:qwen3:8b."
)
_OUTSET = TypeAdapter(tuple[str, tuple[list[Precedent], list[Notice]]])


async def intake(given: DebateInput, services: Services) -> Json:
    """Begin a debate, or refuse it before anything is spent. Returns the whole state."""
    run = services.run
    given = await in_thread(_admitted, given, run)
    given, failures = await _transcribed(given, services)
    debate = await in_thread(_seated, given, run, services.notify)
    refuse_only_pictures(debate, failures)
    debate.notices += failures

    async def outset() -> tuple[str, tuple[list[Precedent], list[Notice]]]:
        return _day_of(given), await services.with_embedder(partial(past_decisions, given, run))

    # A new day or a new decision would change every prompt, and a resumed debate would pay for its replies again.
    today, precedents = await services.once("outset", _OUTSET, outset)
    debate.id, debate.today = services.debate_id, today
    debate = await in_thread(_equipped, with_precedents(debate, *precedents), given, run, services.notify)
    if run.settings.library and not debate.whole_library:
        # The library is embedded now, so that a deadline is not spent on it.
        await services.with_embedder(lambda embedder: run.library(debate.under_review, embedder, services.notify))
    if debate.settings.nearest_passages and "search" in debate.tools:
        lookups = {speaker.name: [Lookup(input=debate.subject.text_as_read)] for speaker in due_speakers(debate)}
        found = await look_up(debate, services, lookups, debate.settings.nearest_passages)
        debate = debate.model_copy(update={**found, "notices": debate.notices + found.get("notices", [])})
    for notice in debate.notices:
        services.emit("warning", text=notice.text)
    return {
        **dict.fromkeys([*DebateInput.model_fields, "scorecard", "usage"]),
        **debate.model_dump(mode="json"),
        "format_version": FORMAT_VERSION,
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "participants": [speaker.model_dump(include=set(Member.model_fields)) for speaker in debate.seats],
        "warnings": [],
        "reopens": 0,
        "from_store": False,
    }


async def _transcribed(given: DebateInput, services: Services) -> tuple[DebateInput, list[Notice]]:
    """The input with its pictures read, and the library's in the cache, by a model that can see."""
    run, failures = services.run, list[Notice]()
    given = await in_thread(with_pictures_read, given)
    if speaker := await in_thread(run.roster.transcriber):
        keys = await in_thread(unread_pictures, given, run, services.notify)
        # The draft refuses hopeless limits before anything is spent.
        budget = forecast.budget_for_pictures(await in_thread(draft, as_if_read(given), run)) if keys else Budget()
        failures = await read_pictures(given, keys, speaker, budget, services)
    return await in_thread(with_pictures_read, given), failures


def _day_of(given: DebateInput) -> str:
    return (datetime.fromisoformat(given.as_of).date() if given.as_of else date.today()).isoformat()


def _admitted(given: DebateInput, run: Run) -> DebateInput:
    if run.bindings.admit:
        run.bindings.admit(run.config, run.context, given)
    run.roster.choices()  # with no model named, nothing is indexed or downloaded
    if run.settings.is_solo and not given.job.has_verdict:
        raise InputError(f"A {given.job.subject} needs two sides. Choose another preset than solo, or 1 round or more.")
    if run.settings.human_review != "never" and not run.can_pause:
        raise InputError(
            "`human_review` pauses the graph, which needs a checkpointer to resume. Use "
            '`build_graph(checkpointer=...)` or `counterpoint.runs.run`, or set `human_review` to "never".'
        )
    return with_background(given, run)


def draft(given: DebateInput, run: Run) -> Debate:
    """The debate as it would begin, for estimates. No model is started or asked."""
    given = with_background(given, run)
    debate = with_precedents(_seated(given, run, None), *past_decisions(given, run, None))
    return _equipped(debate, given, run, lambda _: None)


def estimate(given: DebateInput, run: Run) -> forecast.Estimate:
    given, transcriber = with_pictures_read(with_background(given, run)), run.roster.transcriber()
    if not transcriber:
        return forecast.estimate(draft(given, run))
    pictures = unread_pictures(given, run, lambda _: None)
    return forecast.estimate(draft(as_if_read(given), run), [transcriber] * len(pictures))


def _seated(given: DebateInput, run: Run, notify: Callable[[str], None] | None) -> Debate:
    """The debate with its text and its seats. With `notify`, models are started and asked for their windows."""
    roster = replace(run.roster, notify=notify) if notify else run.roster
    subject, earlier = given.subject(run.settings.language), given.earlier()
    debate = Debate(
        id="",
        setup=run.setup(subject.job),
        subject=subject,
        settings=run.settings,
        seats=roster.seats(subject.language, bool(notify), run.has_library),
        passages=passages_of(subject),
    )
    if run.settings.is_solo:
        debate.rounds, debate.speaking, debate.stop_reason = 0, [], "solo"
    from_readers = [*map(Notice.without_pictures, given.notices), *(subject.unread or [])]
    debate.notices = list(dict.fromkeys(_embedded_notices(debate) + from_readers))
    if earlier:
        adopter = min(debate.in_role("critic") or debate.in_role("arbitrator"), key=lambda speaker: not speaker.model)
        debate.revision, debate.points = revision_of(earlier), carry_over(earlier, adopter.name)
        debate.notices += unexplained_refusal(earlier)
    _refuse_unknown_prices(roster)
    return debate


def _equipped(debate: Debate, given: DebateInput, run: Run, notify: Callable[[str], None]) -> Debate:
    """The debate before its first turn, unless its windows or its limits leave no room for a decision."""
    debate = with_evidence(debate, given, run, notify)
    _refuse_small_windows(debate)
    forecast.refuse_hopeless_limits(debate)
    return debate


def _embedded_notices(debate: Debate) -> list[Notice]:
    if not any(speaker.is_small for speaker in debate.seats):
        return []
    foreign = {debate.subject.language, detect_language(debate.subject.text_as_read)} - {"en", None}
    return [Notice(text=_TRIAL_WARNING, kind="embedded_model")] + [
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
