"""A check of the set-up: the settings in force, the store, and one small call to each model."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..config.folders import data_folder
from ..debate.budget import Allowance
from ..debate.errors import CounterpointError, InputError
from ..debate.replies import Summary
from ..debate.request import Request
from ..debate.settings import Settings
from ..debate.state import ResolvedSettings
from ..debate.subject import DebateInput
from ..graph.bindings import as_settings
from ..models.caller import Caller, Overflow
from ..models.loop import in_thread
from ..models.roster import Roster, name_of
from ..nodes.intake import draft, prepare
from ..nodes.material import Material
from ..nodes.run import Bindings, Run
from ..prompts.grammar import schemas_for
from .protocols import Context
from .runner import roster_for
from .store import Store

_PROPOSAL = DebateInput(proposal="A check.")


class Setting(BaseModel):
    value: Any
    source: str


class Check(BaseModel):
    name: str
    ok: bool
    detail: str
    """What was found, or what is wrong and how to fix it."""
    exit_code: int = 0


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
    users: dict[str, list[str]] = {}
    for name, choice in {**roster.choices(), "fallback": roster.fallback}.items():
        if choice:
            users.setdefault(name_of(choice), []).append(name)
    models = [await _check_model(roster, model, names) for model, names in users.items()]
    return Diagnosis(settings=settings, checks=[_check_store(), await in_thread(_check_terms, roster), *models])


def _check_store() -> Check:
    try:
        with Store() as store:
            return Check(name="store", ok=True, detail=f"{len(store.list())} debates in {data_folder()}")
    except CounterpointError as error:
        return Check(name="store", ok=False, detail=str(error), exit_code=2)


def _check_terms(roster: Roster) -> Check:
    """Whatever would refuse even a one-line proposal, such as a limit on cost without a price."""
    try:
        draft(_PROPOSAL, Run(Bindings(settings=roster.settings, config=roster.config)))
    except InputError as error:
        return Check(name="settings", ok=False, detail=str(error), exit_code=2)
    return Check(name="settings", ok=True, detail="they allow a debate")


async def _check_model(roster: Roster, model: str, users: list[str]) -> Check:
    name = f"{model} ({', '.join(users)})"
    try:
        caller = await in_thread(_caller_for, roster, model, users[0])
        schema = schemas_for(caller.debate, caller.speaker).summary()
        task = 'Set "summary" to "ready".\n\n'
        await caller.ask(Request("check", "Reply in JSON.", task, schema, Summary.model_validate))
    except Overflow:
        return Check(name=name, ok=False, detail="Even a one-line prompt did not fit. Raise its window.", exit_code=2)
    except CounterpointError as error:
        return Check(name=name, ok=False, detail=str(error), exit_code=2 if isinstance(error, InputError) else 3)
    return _findings(name, caller)


def _caller_for(roster: Roster, model: str, user: str) -> Caller:
    """For this model alone, so that one that cannot be reached hides nothing about the others."""
    shared = roster.settings.model_dump(include={"timeout", "context_window", "temperature"})
    if user in roster.roles:
        speaker = next(speaker for speaker in roster.seats(None, connect=False) if speaker.name == user)
        own = [roster.settings.roles.get(speaker.role), roster.debaters.get(user)]
        shared["temperature"] = speaker.temperature
        for settings in filter(None, own):
            shared["context_window"] = settings.context_window or shared["context_window"]
    alone = Roster(roster.config, ResolvedSettings(model=model, retries=0, judges=1, **shared), {})
    bare = replace(roster.config, from_file=Settings(), from_environment=Settings())
    debate = prepare(
        _PROPOSAL, Run(Bindings(settings=alone.settings, config=bare)), Material([], [], []), lambda _: None
    )
    speaker = debate.named("critic").model_copy(update={"name": user, "role": roster.roles.get(user, "critic")})
    return Caller(debate, speaker, [(alone.endpoint(model), speaker.price)], Allowance(), None, lambda *_, **__: None)


def _findings(name: str, caller: Caller) -> Check:
    speaker, (endpoint, price) = caller.speaker, caller.models[0]
    if (served := endpoint.listing.window) and speaker.window > served:
        detail = (
            f"`context_window` is {speaker.window:,}, but the server's is {served:,}. Lower the setting, or raise the "
            "server's (for Ollama, OLLAMA_CONTEXT_LENGTH)."
        )
        return Check(name=name, ok=False, detail=detail, exit_code=2)
    where = "in this process" if speaker.embedded else f"at {endpoint.provider.address}"
    found = [
        f"answered {where} in {caller.calls[-1].seconds:.1f} s by {endpoint.dialect.mode}",
        f"window {'reported' if served == speaker.window else 'taken'} as {speaker.window:,} tokens",
        f"${price.input:g} in and ${price.output:g} out per million tokens" if price else "price unknown",
    ]
    if caller.calls[-1].estimated:
        found.append("it reports no usage, so tokens are estimated and a cut prompt would go unnoticed")
    return Check(name=name, ok=True, detail="; ".join(found))
