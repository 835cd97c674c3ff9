"""Pauses for a person's decision."""

from datetime import UTC, datetime

from langgraph.types import interrupt

from ..debate.errors import InputError
from ..debate.human import human_decision
from ..debate.settings import Checked
from ..debate.state import Json, State


class Answer(Checked, frozen=True):
    verdict: str
    note: str | None = None
    by: str | None = None


def human_review(state: State) -> Json:
    values = dict(state)
    question: Json = {
        "id": values["id"],
        "decision": values["decision"],
        "resume_with": {"verdict": "a verdict code, or for a motion an outcome", "note": "optional", "by": "optional"},
    }
    while True:
        given = interrupt(question)
        fields: Json = given if hasattr(given, "keys") else {"verdict": given}
        try:
            answer = Answer(**fields)
            job = state.get("subject", {})["job"]
            decision = human_decision(job, answer.verdict, answer.note, answer.by, datetime.now(UTC))
            return {"human_decisions": [decision.model_dump(mode="json")], "waiting": False}
        except InputError as error:
            # Raising would leave the bad answer in the checkpoint, to fail every later resume.
            question = question | {"error": str(error)}
