"""The settings as Studio shows them."""

from typing import Any

from pydantic import ConfigDict

from ..debate.settings import Settings
from ..prompts.texts import TEXTS


def _show_briefs(schema: dict[str, Any]) -> None:
    """Puts each built-in brief in the editor, as the text to start from."""
    for name, field in schema["properties"].items():
        if name.endswith("_prompt"):
            del field["anyOf"]
            field.update(type="string", default=TEXTS[name.removesuffix("_prompt")])


class Context(Settings, frozen=True):
    """What is left out comes from the environment, counterpoint.toml or the preset."""

    model_config = ConfigDict(json_schema_extra=_show_briefs)
