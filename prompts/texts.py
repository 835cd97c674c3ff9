"""The prompt texts, read once at import: servers forbid file access inside a node."""

import tomllib
from importlib.resources import files
from string import Template
from typing import Any

from ..debate.jobs import JOBS
from ..debate.language import language_name
from ..debate.record import JobName
from ..debate.state import Debate, Speaker
from ..debate.usage import Role

_FOLDER = files(__package__ or "")
_PAGES = ("rules", "advocate", "critic", "arbitrator")


def _table(*path: str) -> dict[str, Any]:
    return tomllib.loads(_FOLDER.joinpath(*path).read_text("utf-8"))


def _texts_of(job: JobName) -> dict[str, str]:
    pages = {name: _FOLDER.joinpath(job, f"{name}.md").read_text("utf-8").strip() for name in _PAGES}
    return _table("tasks.toml") | _table(job, "tasks.toml") | pages


TEXTS: dict[JobName, dict[str, str]] = {job: _texts_of(job) for job in JOBS}
LIBRARY_TEXTS: dict[str, str] = _table("evidence.toml")["library"]
PRECEDENT_TEXTS: dict[str, str] = _table("evidence.toml")["precedents"]
TOGETHER_TEXTS: dict[str, str] = _table("together.toml")
QUESTION_TEXT = _FOLDER.joinpath("question.md").read_text("utf-8").strip()
SMALL_TEXTS: dict[str, Any] = _table("small.toml")
_ALL = {job: texts | LIBRARY_TEXTS | PRECEDENT_TEXTS for job, texts in TEXTS.items()}


def text(debate: Debate, name: str, /, **values: object) -> str:
    """The job's text of that name, with `$subject` and the values filled in."""
    if name in SMALL_TEXTS["left_out"] and debate.has_only_small_models:
        return ""
    return filled(debate, _ALL[debate.job.name][name], **values)


def filled(debate: Debate, template: str, /, **values: object) -> str:
    return Template(template).safe_substitute(values, subject=debate.job.subject)


def rules(debate: Debate, speaker: Speaker) -> str:
    """The system message. Every role gets the same one, so it is cached once and has one language rule."""
    code = debate.subject.language
    language = language_name(code) if code else f"the language of the {debate.job.subject}"
    if speaker.is_small:
        return filled(debate, SMALL_TEXTS["system"], language=language)
    return f"{text(debate, 'rules')}\n\n{text(debate, 'conduct', language=language)}"


def brief(debate: Debate, role: Role) -> str:
    """The role's brief: the user's own, or the job's."""
    return own_brief(debate, role) or text(debate, role)


def own_brief(debate: Debate, role: Role) -> str | None:
    return getattr(debate.settings, debate.job.brief_setting.format(role=role))
