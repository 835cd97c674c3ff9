"""The prompt texts, read once at import: servers forbid file access inside a node."""

import hashlib
import tomllib
from importlib.resources import files
from string import Template

from ..debate.language import language_name
from ..debate.state import Debate
from ..debate.usage import Role

_FOLDER = files(__package__ or "")
TEXTS: dict[str, str] = {
    file.name.removesuffix(".md"): file.read_text("utf-8").strip()
    for file in _FOLDER.iterdir()
    if file.name.endswith(".md")
} | tomllib.loads((_FOLDER / "tasks.toml").read_text("utf-8"))

DIGEST = hashlib.sha256(repr(sorted(TEXTS.items())).encode()).hexdigest()


def text(name: str, /, **values: object) -> str:
    return Template(TEXTS[name]).safe_substitute(values)


def rules(debate: Debate) -> str:
    """The system message. Every role gets the same one, so it is cached once and has one language rule."""
    code, subject = debate.subject.language, "motion" if debate.is_motion else "proposal"
    language = language_name(code) if code else f"the language of the {subject}"
    return f"{text('motion_rules' if debate.is_motion else 'rules')}\n\n{text('conduct', language=language)}"


def brief(debate: Debate, role: Role) -> str:
    name = f"motion_{role}" if debate.is_motion else role
    return getattr(debate.settings, f"{name}_prompt") or TEXTS[name]
