"""Pauses for a person's decision."""

from langgraph.types import interrupt

from ..debate.errors import InputError
from ..debate.human import human_decision
from ..debate.jobs import JOBS
from ..debate.settings import Checked
from ..debate.state import Json
from .reply import Finished, reply


class Answer(Checked, frozen=True):
    """A person's decision."""

    verdict: str
    """The last word on it."""
    note: str | None = None
    """The reason, which later debates can learn from."""
    by: str | None = None
    """Who decided."""


def human_review(state: Finished) -> Json:
    """Interrupt with the decision and a form, until a valid answer comes."""
    question: Json = state.model_dump(mode="json", include={"id", "decision"})
    form = Answer.model_json_schema()
    form["properties"]["verdict"]["enum"] = list(JOBS[state.subject.job].answers)
    while True:
        # As a dict, the schema only describes the form. So a bare "reject" is taken too, and a typo is asked again.
        given = interrupt(question, response_schema=form)
        fields: Json = given if hasattr(given, "keys") else {"verdict": given}
        try:
            answer = Answer(**fields)
            decision = human_decision(state, answer.verdict, answer.note, answer.by)
        except InputError as error:
            question = question | {"error": str(error)}
        else:
            state = state.model_copy(update={"human_decisions": [*state.human_decisions, decision], "waiting": False})
            return state.model_dump(mode="json", include={"human_decisions", "waiting"}) | reply(state)
