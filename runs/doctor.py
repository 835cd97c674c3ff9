"""A check of the set-up: the settings in force, the store, and one small call to each model."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..debate.errors import CounterpointError, InputError, ModelError
from ..debate.request import Request
from ..debate.state import Speaker
from ..debate.subject import DebateInput
from ..graph.bindings import as_settings
from ..models.budget import Budget
from ..models.caller import Overflow, Voice, ask
from ..models.config.folders import data_folder
from ..models.config.load import is_embedded
from ..models.loop import wait_for
from ..models.roster import Roster, name_of
from ..nodes.intake import draft
from ..nodes.run import Bindings, Run
from ..nodes.services import too_small
from .protocols import Context
from .runner import roster_for
from .store import Store

_PROPOSAL = DebateInput(proposal="A check.")
_REPLY_TOKENS = 500
_USEFUL_WINDOW = 2048


class _Reply(BaseModel):
    summary: str


# The prompt does not name the key, so a server that ignores schemas gives itself away.
_REQUEST = Request(
    name="check",
    system="Reply in JSON.",
    user="Say in one word that you are ready.\n\n",
    schema={
        "type": "object",
        "properties": {"summary": {"type": "string"}},
        "required": ["summary"],
        "additionalProperties": False,
    },
    read=_Reply.model_validate,
)


class Setting(BaseModel):
    value: Any
    source: str


class Check(BaseModel):
    name: str
    ok: bool
    detail: str
    """What was found, or what is wrong and how to fix it."""
    exit_code: int = 0
    warnings: list[str] = []
    """What works today, but needs attention."""


class Diagnosis(BaseModel):
    settings: dict[str, Setting]
    checks: list[Check]


def diagnose(context: Context) -> Diagnosis:
    roster = roster_for(context, None)
    layers = roster.config.layers(as_settings(context))
    settings = {
        name: Setting(
            value=to_jsonable_python(value),
            source=next((source for source, layer in layers.items() if name in layer.given()), "default"),
        )
        for name, value in roster.settings
    }
    users: dict[str, list[str]] = {}
    with suppress(InputError):  # no model is named, which the check of the settings reports
        for name, choice in {**roster.choices(), "fallback": roster.fallback}.items():
            if choice:
                users.setdefault(name_of(choice), []).append(name)
    checks = {"store": _open_store, "settings": partial(_draft_debate, roster)}
    for model, names in users.items():
        checks[f"{model} ({', '.join(names)})"] = partial(_call_model, roster, model, names[0])
    return Diagnosis(settings=settings, checks=[_checked(name, work) for name, work in checks.items()])


def _checked(name: str, work: Callable[[], list[str]]) -> Check:
    """`work` returns what it found and then any warnings, or raises."""
    try:
        detail, *warnings = work()
    except CounterpointError as error:
        return Check(name=name, ok=False, detail=str(error), exit_code=3 if isinstance(error, ModelError) else 2)
    return Check(name=name, ok=True, detail=detail, warnings=warnings)


def _open_store() -> list[str]:
    with Store() as store:
        return [f"{len(store.list())} debates in {data_folder()}"]


def _draft_debate(roster: Roster) -> list[str]:
    """Raises whatever would refuse even a one-line proposal, such as a limit on cost without a price."""
    draft(_PROPOSAL, Run(Bindings(settings=roster.settings, config=roster.config)))
    return ["they allow a debate"]


def _call_model(roster: Roster, model: str, user: str) -> list[str]:
    voice = _voice_for(roster, model, user)
    try:
        wait_for(ask(voice, _REQUEST, Budget()))
    except Overflow:
        raise InputError("Even a one-line prompt did not fit. Raise its window.") from None
    return [_findings(voice), *_warnings(voice)]


def _voice_for(roster: Roster, model: str, user: str) -> Voice:
    """For this model alone, so that one that cannot be reached hides nothing about the others."""
    role = roster.roles.get(user, "critic")
    own, endpoint = roster.settings.for_speaker(user, role), roster.endpoint(model)
    speaker = Speaker(name=user, role=role, label=user, model=model)
    speaker.window = own.context_window or roster.settings.context_window or endpoint.window
    speaker.reply_tokens = own.max_tokens or _REPLY_TOKENS
    # The one retry is for a server that has to be shown the schema.
    return Voice(speaker, [(endpoint, roster.price(model))], roster.settings.model_copy(update={"retries": 1}))


def _findings(voice: Voice) -> str:
    speaker, (endpoint, price) = voice.speaker, voice.models[0]
    if (served := endpoint.listing.window) and speaker.window > served:
        raise InputError(
            f"`context_window` is {speaker.window:,}, but the server's is {served:,}. Lower the setting, or raise the "
            "server's (for Ollama, OLLAMA_CONTEXT_LENGTH)."
        )
    if speaker.window < _USEFUL_WINDOW:
        raise InputError(too_small(speaker, speaker.window))
    where = "in this process" if is_embedded(endpoint.name) else f"at {endpoint.provider.address}"
    found = [
        f"answered {where} in {voice.calls[-1].seconds:.1f} s by {endpoint.mode}",
        f"window {'reported' if served == speaker.window else 'taken'} as {speaker.window:,} tokens",
        f"${price.input:g} in and ${price.output:g} out per million tokens" if price else "price unknown",
    ]
    if endpoint.thinks:
        found.append("it thinks before it answers")
    if voice.calls[-1].estimated:
        found.append("it reports no usage, so tokens are estimated")
    return "; ".join(found)


def _warnings(voice: Voice) -> list[str]:
    endpoint, warnings = voice.models[0][0], [notice.text for notice in voice.notices]
    if date := endpoint.listing.shutdown_date:
        warnings.append(f"Its provider will shut it down on {date}. Choose another model before then.")
    elif endpoint.traits.is_deprecated:
        warnings.append("Its maker has announced that it will be shut down. Choose another model.")
    if voice.calls[0].outcome == "invalid":
        warnings.append(
            "The server accepts a schema and ignores it, so each request takes two calls. "
            'To save the first, set reply_mode = "json_object" for the provider.'
        )
    return warnings
