"""The settings as a form, such as Studio's, shows and sends them."""

from typing import Any

from pydantic import ConfigDict, model_validator

from ..debate.settings import Settings


def _as_form(schema: dict[str, Any]) -> None:
    """Shows no defaults: a form saves them as choices, which would override the operator's own settings."""
    for name, field in schema["properties"].items():
        field.pop("default", None)
        if name.endswith("_prompt"):
            del field["anyOf"]
            field["type"] = "string"  # Studio's prompt editor takes nothing else


class Context(Settings, frozen=True):
    """What is left out comes from the environment, counterpoint.toml or the preset."""

    model_config = ConfigDict(json_schema_extra=_as_form)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A field that was cleared in a form is left out."""
        return {
            name: value for name, value in values.items() if value not in ("", None) or name not in cls.model_fields
        }
