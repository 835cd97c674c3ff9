"""The prompt texts, read once at import: servers forbid file access inside a node."""

import tomllib
from importlib.resources import files
from string import Template
from typing import Any

from ..debate.jobs import JOBS
from ..debate.language import language_name
from ..debate.record import JobName
from ..debate.state import Debate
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
WORKING_TEXTS: dict[str, Any] = _table("working.toml")
QUESTION_TEXT = _FOLDER.joinpath("question.md").read_text("utf-8").strip()
_ALL = {job: texts | LIBRARY_TEXTS | PRECEDENT_TEXTS for job, texts in TEXTS.items()}


def text(debate: Debate, name: str, /, **values: object) -> str:
    """The job's text of that name, with `$subject` and the values filled in."""
    return Template(_ALL[debate.job.name][name]).safe_substitute(values, subject=debate.job.subject)


def rules(debate: Debate) -> str:
    """The system message. Every role gets the same one, so it is cached once and has one language rule."""
    code = debate.subject.language
    language = language_name(code) if code else f"the language of the {debate.job.subject}"
    return f"{text(debate, 'rules')}\n\n{text(debate, 'conduct', language=language)}"


def brief(debate: Debate, role: Role) -> str:
    """The role's brief: the user's own, or the job's."""
    return getattr(debate.settings, debate.job.brief_setting.format(role=role)) or text(debate, role)
