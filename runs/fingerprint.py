"""What makes two debates the same, so that one can be answered by the other."""

import hashlib
import json
from typing import NamedTuple

from ..debate.jobs import JOBS
from ..debate.subject import DebateInput
from ..nodes.adapter import new_id
from ..nodes.material import with_background
from ..nodes.run import Run
from ..prompts.digest import LIMITS


class Identity(NamedTuple):
    fingerprint: str
    """A digest of all that shapes the debate, a dash, and a digest of its limits."""
    proposal: str
    title: str


class Fingerprints:
    """Identifies debates under one run's settings."""

    def __init__(self, run: Run) -> None:
        self._run, self.setups = run, {job: run.setup(job) for job in JOBS}

    def identify(self, given: DebateInput) -> Identity:
        """Blocks, since it reads the background and looks through the library."""
        run, settings = self._run, self._run.settings
        given = with_background(given, run)
        subject, earlier = given.subject(settings.language), given.revises or {}
        shaping = {
            "setup": self.setups[subject.job],
            "as_of": given.as_of,  # Never today's date: a new day must not make a finished debate run again.
            "subject": subject.model_dump(),
            "notices": [notice.model_dump() for notice in dict.fromkeys(given.notices)],
            "revises": [earlier.get("id"), earlier.get("human_decisions")],
            "library": run.library_digest(given),
            "sources": [[source.get_name(), getattr(source, "description", None)] for source in run.bindings.sources],
            # Never which past decisions are shown: a new one must not make a finished debate run again.
            "precedents": [settings.precedents, given.precedents is not None],
            # Nobody can tell whether a function has changed.
            "functions": any(participant.function for participant in settings.participants or []) and new_id(),
        }
        limits = _digest(settings.model_dump(include=LIMITS))
        return Identity(f"{_digest(shaping)}-{limits[:8]}", subject.proposal_id, subject.title)


def _digest(described: object) -> str:
    return hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode()).hexdigest()[:32]
