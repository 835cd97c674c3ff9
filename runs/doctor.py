"""A check of the set-up: the settings in force, the store, and one small call to each model."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..debate.errors import CounterpointError, InputError
from ..debate.request import Request
from ..debate.state import Speaker
from ..debate.subject import DebateInput
from ..graph.bindings import as_settings
from ..models.budget import Budget
from ..models.caller import Overflow, Voice, ask
from ..models.config.folders import data_folder
from ..models.config.load import is_embedded
from ..models.loop import in_thread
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


async def diagnose(context: Context) -> Diagnosis:
    roster = roster_for(context, None)
    layers = roster.config.layers(as_settings(context))
    settings = {
        name: Setting(
            value=to_jsonable_python(value),
            source=next((source for source, layer in layers.items() if name in layer.given()), "default"),
        )
        for name, value in roster.settings
    }
    try:
        choices = roster.choices()
    except InputError as error:  # no model is named
        unnamed = Check(name="model", ok=False, detail=str(error), exit_code=2)
        return Diagnosis(settings=settings, checks=[_check_store(), unnamed])
    users: dict[str, list[str]] = {}
    for name, choice in {**choices, "fallback": roster.fallback}.items():
        if choice:
            users.setdefault(name_of(choice), []).append(name)
    models = [await _check_model(roster, model, names) for model, names in users.items()]
    return Diagnosis(settings=settings, checks=[_check_store(), await in_thread(_check_settings, roster), *models])


def _check_store() -> Check:
    try:
        with Store() as store:
            return Check(name="store", ok=True, detail=f"{len(store.list())} debates in {data_folder()}")
    except CounterpointError as error:
        return Check(name="store", ok=False, detail=str(error), exit_code=2)


def _check_settings(roster: Roster) -> Check:
    """Whatever would refuse even a one-line proposal, such as a limit on cost without a price."""
    try:
        draft(_PROPOSAL, Run(Bindings(settings=roster.settings, config=roster.config)))
    except InputError as error:
        return Check(name="settings", ok=False, detail=str(error), exit_code=2)
    return Check(name="settings", ok=True, detail="they allow a debate")


async def _check_model(roster: Roster, model: str, users: list[str]) -> Check:
    name = f"{model} ({', '.join(users)})"
    try:
        voice = await in_thread(_voice_for, roster, model, users[0])
        await ask(voice, _REQUEST, Budget())
    except Overflow:
        return Check(name=name, ok=False, detail="Even a one-line prompt did not fit. Raise its window.", exit_code=2)
    except CounterpointError as error:
        return Check(name=name, ok=False, detail=str(error), exit_code=2 if isinstance(error, InputError) else 3)
    return _findings(name, voice)


def _voice_for(roster: Roster, model: str, user: str) -> Voice:
    """For this model alone, so that one that cannot be reached hides nothing about the others."""
    role = roster.roles.get(user, "critic")
    own, endpoint = roster.settings.for_speaker(user, role), roster.endpoint(model)
    speaker = Speaker(name=user, role=role, label=user, model=model)
    speaker.window = own.context_window or roster.settings.context_window or endpoint.window
    speaker.reply_tokens = own.max_tokens or _REPLY_TOKENS
    # The one retry is for a server that has to be shown the schema.
    return Voice(speaker, [(endpoint, roster.price(model))], roster.settings.model_copy(update={"retries": 1}))


def _findings(name: str, voice: Voice) -> Check:
    speaker, (endpoint, price) = voice.speaker, voice.models[0]
    if (served := endpoint.listing.window) and speaker.window > served:
        detail = (
            f"`context_window` is {speaker.window:,}, but the server's is {served:,}. Lower the setting, or raise the "
            "server's (for Ollama, OLLAMA_CONTEXT_LENGTH)."
        )
        return Check(name=name, ok=False, detail=detail, exit_code=2)
    if speaker.window < _USEFUL_WINDOW:
        return Check(name=name, ok=False, detail=too_small(speaker, speaker.window), exit_code=2)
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
    return Check(name=name, ok=True, detail="; ".join(found), warnings=_warnings(voice))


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
