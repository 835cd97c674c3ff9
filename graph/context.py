"""The settings as Studio shows them."""

from itertools import product
from typing import Any

from pydantic import ConfigDict, model_validator

from ..debate.jobs import JOBS
from ..debate.settings import Settings
from ..prompts.texts import TEXTS


def _show_briefs(schema: dict[str, Any]) -> None:
    """Puts each built-in brief in the editor, as the text to start from."""
    for job, role in product(JOBS.values(), ("advocate", "critic", "arbitrator")):
        field = schema["properties"][job.brief_setting.format(role=role)]
        del field["anyOf"]
        field.update(type="string", default=TEXTS[job.name][role])
    # Studio saves a form's defaults as choices, and this one may not be the operator's.
    del schema["properties"]["embedder"]["default"]


class Context(Settings, frozen=True):
    """What is left out comes from the environment, counterpoint.toml or the preset."""

    model_config = ConfigDict(json_schema_extra=_show_briefs)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A field that was cleared in a form is left out."""
        return {
            name: value for name, value in values.items() if value not in ("", None) or name not in cls.model_fields
        }
