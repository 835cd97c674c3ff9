"""Checks the input, numbers the passages, and fixes the settings of the debate."""

import secrets
import time
from datetime import UTC, datetime

from langgraph.config import get_config
from langgraph.types import Overwrite

from ..config.load import load_config
from ..debate.decision import TRIAL_WARNING
from ..debate.errors import InputError
from ..debate.language import detect_language, language_name
from ..debate.record import FORMAT_VERSION, Revision
from ..debate.state import Debate, Json
from ..debate.subject import DebateInput, carry_over, passages_of
from ..debate.tokens import prompt_room
from ..models.loop import in_thread
from ..models.roster import Roster, name_of
from ..prompts import debaters, judges
from ..prompts.forecast import refuse_hopeless_limits
from ..prompts.texts import DIGEST
from ..similarity.embedder import embedder
from .step import too_small
from .wiring import NodeRun

_ROOM_TO_WORK = 300
_ADDED_TO = ("transcript", "calls", "warnings", "limits_hit", "clock")


def new_id() -> str:
    # Starts with a letter, so that a spreadsheet never takes it for a number.
    return "d" + secrets.token_hex(6)[1:]


def prepare(given: DebateInput, roster: Roster, debate_id: str, connect: bool) -> Debate:
    subject, earlier = given.subject(roster.settings.language), given.earlier()
    debate = Debate(
        id=debate_id,
        setup=roster.setup(DIGEST),
        subject=subject,
        settings=roster.settings,
        seats=roster.seats(subject.language, connect),
        passages=passages_of(subject),
    )
    if earlier:
        critics = sorted(debate.in_role("critic"), key=lambda speaker: not speaker.model)
        debate.revision, debate.points = Revision(of=earlier.id), carry_over(earlier, critics[0].name)
    debate.warnings = _embedded_warnings(debate)
    _refuse_small_windows(debate)
    if roster.settings.max_cost:
        for choice in filter(None, [*roster.choices().values(), roster.fallback]):
            if not roster.price(choice):
                name = name_of(choice)
                raise InputError(
                    f"`max_cost` cannot be kept: the price of {name} is unknown. Use `max_tokens`, or add "
                    f'[prices."{name}"] with `input` and `output` to counterpoint.toml.'
                )
    refuse_hopeless_limits(debate)
    return debate


def _embedded_warnings(debate: Debate) -> list[str]:
    if not any(speaker.embedded and "SmolLM2" in (speaker.model or "") for speaker in debate.seats):
        return []
    foreign = {debate.subject.language, detect_language(debate.subject.text)} - {"en", None}
    return [TRIAL_WARNING] + [
        f"The embedded model is English-only: expect it to misread {language_name(code)}."
        for code in sorted(filter(None, foreign))
    ]


def _refuse_small_windows(debate: Debate) -> None:
    for speaker in (speaker for speaker in debate.in_role("advocate", "critic", "arbitrator") if speaker.model):
        room = prompt_room(speaker, [])
        if speaker.role == "arbitrator":
            free = judges.free_room(debate, speaker, [], room)
        else:
            free = room - debaters.opening(debate, speaker, debate.passages[:1], room).size
        if free < _ROOM_TO_WORK:
            raise InputError(too_small(speaker, speaker.window))


async def intake(given: DebateInput, run: NodeRun) -> Json:
    configurable = get_config().get("configurable", {})
    debate_id = configurable.get("debate_id") or new_id()

    def notify(text: str) -> None:
        run.emit("notice", debate=debate_id, round=0, text=text)

    def begin() -> Debate:
        config = load_config()
        if admit := configurable.get("__admit"):
            admit(config, run.context, given)  # the input and the settings may have come with different runs
        roster = Roster(config, config.resolve(run.context, bool(run.wiring.models)), run.wiring.models, notify)
        debate = prepare(given, roster, str(debate_id), connect=True)
        if debate.may_need_embedder:
            embedder(debate.settings.embedder)  # loads while the openings run
        return debate

    debate = await in_thread(begin)
    debate.clock = time.monotonic() - run.started
    for warning in debate.warnings:
        run.emit("warning", debate=debate.id, round=0, text=warning)
    state = debate.model_dump(mode="json")
    # A thread may be used again, so nothing of its last debate may remain.
    return {
        **dict.fromkeys([*DebateInput.model_fields, "decision", "scorecard", "usage"]),
        **state,
        **{channel: Overwrite(state[channel]) for channel in _ADDED_TO},
        "format_version": FORMAT_VERSION,
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "participants": [speaker.model_dump(include={"name", "role", "model", "lens"}) for speaker in debate.seats],
        "human_decisions": [],
        "from_store": False,
    }
