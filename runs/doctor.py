"""A check of the set-up: the settings in force, the store, and one small call to each model."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..debate.budget import Allowance
from ..debate.errors import CounterpointError, InputError
from ..debate.replies import Summary
from ..debate.request import Request
from ..debate.state import Terms
from ..debate.subject import DebateInput
from ..models.caller import Caller, Overflow
from ..models.home import data_folder
from ..models.loop import in_thread
from ..models.seating import Choice, Seating, name_of
from ..nodes.intake import prepare
from ..nodes.step import too_small
from ..prompts.schemas import Shapes
from .runner import Context, as_settings, seating_for
from .store import Store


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
    seating = seating_for(context, None)
    layers = seating.config.layers(as_settings(context))
    settings = {
        name: Setting(
            value=to_jsonable_python(value),
            source=next((source for source, layer in layers.items() if name in layer.given()), "default"),
        )
        for name, value in seating.terms
    }
    users: dict[str, list[str]] = {}
    for name, choice in {**seating.choices(), "fallback": seating.fallback}.items():
        if choice:
            users.setdefault(name_of(choice), []).append(name)
    return Diagnosis(
        settings=settings,
        checks=[_check_store(), *[await _check_model(seating, model, names) for model, names in users.items()]],
    )


def _check_store() -> Check:
    try:
        with Store() as store:
            return Check(name="store", ok=True, detail=f"{len(store.list())} debates in {data_folder()}")
    except CounterpointError as error:
        return Check(name="store", ok=False, detail=str(error), exit_code=2)


async def _check_model(seating: Seating, model: Choice, users: list[str]) -> Check:
    name = f"{model} ({', '.join(users)})"
    terms = seating.terms.model_dump(include={"timeout", "context_window", "temperature"})
    alone = Seating(seating.config, Terms(model=name_of(model), retries=0, judges=1, **terms), {})
    try:
        debate = await in_thread(prepare, DebateInput(proposal="A check."), alone, "doctor", True)
        seat, endpoint = debate.seat("critic"), alone.endpoint(alone.choice("critic"))
        seat.name, seat.role = users[0], seating.roles.get(users[0], "critic")
        caller = Caller(debate, seat, [(endpoint, seat.price)], Allowance(), None, lambda *_, **__: None)
        schema = (Shapes([]) if seat.embedded else Shapes()).summary()
        try:
            await caller.ask(
                Request("check", "Reply in JSON.", 'Set "summary" to "ready".\n\n', schema, Summary.model_validate)
            )
        except Overflow:
            raise InputError(too_small(seat, caller.window)) from None
    except CounterpointError as error:
        return Check(name=name, ok=False, detail=str(error), exit_code=2 if isinstance(error, InputError) else 3)
    price = (
        f"${seat.price.input:g} in and ${seat.price.output:g} out per million tokens" if seat.price else "price unknown"
    )
    where = "in this process" if seat.embedded else f"at {endpoint.provider.address}"
    found = f"answered {where} in {caller.calls[-1].seconds:.1f} s by {endpoint.dialect.mode}"
    return Check(name=name, ok=True, detail=f"{found}; window taken as {seat.window:,} tokens; {price}")
