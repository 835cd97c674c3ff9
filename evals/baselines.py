"""What the debate is compared with. Each baseline is a set of settings on the same graph."""

from dataclasses import replace
from typing import Any, Literal

from ..debate.settings import PRESETS, RoleSettings, Settings
from ..nodes.run import Bindings, Run

System = Literal["debate", "solo", "single", "nearest", "search", "vote", "full", "title"]

_NEAREST_PASSAGES = 40
_SAMPLING_TEMPERATURE = 0.7
_SOLO = PRESETS["solo"].given() | {"preset": "solo", "participants": None}
_SINGLE: dict[str, Any] = _SOLO | {"library": [], "precedents": None, "nearest_passages": None}

CHANGES: dict[System, dict[str, Any]] = {
    "debate": {},
    "solo": _SOLO,
    "single": _SINGLE,
    "nearest": _SOLO | {"search_steps": 0, "whole_library_tokens": 0, "nearest_passages": _NEAREST_PASSAGES},
    "search": _SOLO | {"whole_library_tokens": 0, "nearest_passages": None},
    "vote": _SINGLE,
    "full": {"stop_early": False},
    "title": _SINGLE | {"background": []},
}
"""For each system, what replaces the user's own settings."""


def bindings_for(system: System, run: Run, draw: int = 0) -> Bindings:
    """The user's graph as this system. A vote's draws after the first are warmer, so that it has variety."""
    changes, bindings = CHANGES[system], run.bindings
    settings = run.settings.model_copy(update=changes | {"human_review": "never"})
    if draw:
        temperature = max(settings.for_speaker("arbitrator", "arbitrator").temperature or 0, _SAMPLING_TEMPERATURE)
        settings = Settings(roles={"arbitrator": RoleSettings(temperature=temperature)}).over(settings)
    if "participants" in changes:  # The first judge sits alone.
        own = bindings.models
        seats = {"arbitrator": own.get("arbitrator 1") or own.get("arbitrator")}
        seats |= {name: own.get(name) for name in ("default", "fallback")}
        bindings = replace(bindings, models={name: model for name, model in seats.items() if model})
    # The settings are resolved already, so the operator's must not fill in again what was just taken out.
    config = replace(run.config, from_file=Settings(), from_environment=Settings())
    return replace(bindings, settings=settings, config=config, sources=() if "library" in changes else bindings.sources)
