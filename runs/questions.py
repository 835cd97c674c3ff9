"""A reader's questions about a report. Each is answered in one call, and kept with the debate."""

from pydantic import BaseModel

from ..debate.errors import InputError, ModelError
from ..debate.human import now
from ..debate.passages import Passage
from ..debate.provenance import text_id
from ..debate.record import Record
from ..debate.usage import Totals, add_up
from ..evidence import Found
from ..graph.bindings import Models, bind
from ..models.budget import Budget
from ..models.caller import Overflow, ask
from ..models.loop import in_thread, wait_for
from ..nodes.adapter import new_id
from ..nodes.run import Run
from ..nodes.tools import as_passage
from ..prompts.question import question_request
from .protocols import Context
from .store import Store

LONGEST_QUESTION = 1000
_PASSAGES_FOUND = 8
_KEY = "question "
"""The start of a question's key among the debate's memos, which are deleted with it."""


class Question(BaseModel):
    question: str
    answer: str
    passages: list[Passage]
    """What the answer cites, of the record or of the library as it was then."""
    by: str | None
    at: str
    """As ISO 8601."""
    usage: Totals


def questions_on(store: Store, debate_id: str) -> list[Question]:
    """Oldest first."""
    return [Question.model_validate_json(kept) for kept in store.journal.memos(store.entry(debate_id).id, _KEY)]


def ask_about(
    store: Store,
    debate_id: str,
    question: str,
    context: Context = None,
    *,
    by: str | None = None,
    models: Models = None,
) -> Question:
    """Answer from the record and the library, within a debate's caps and any budget that is applied. Blocks."""
    if not 0 < len(question := question.strip()) <= LONGEST_QUESTION:
        raise InputError(f"Ask a question of 1 to {LONGEST_QUESTION:,} characters.")
    record, run = Record.model_validate(store.get(debate_id)), Run(bind(models, context))
    answered = wait_for(_answer(record, question, by, run))
    store.journal.remember(record.id, _KEY + new_id(), answered.model_dump_json())
    if failure := store.journal.failures.pop(record.id, None):
        raise failure
    return answered


async def _answer(record: Record, question: str, by: str | None, run: Run) -> Question:
    voice = await in_thread(run.roster.lone_judge, record.subject.language)
    cited, first = record.cited_evidence, max(passage.number for passage in record.passages) + 1
    new = [one for one in await in_thread(_search, record, question, run) if all(one.text != p.text for p in cited)]
    own = [passage for passage in record.passages if passage.source != "library"]
    passages = [*cited, *(as_passage(found, number) for number, found in enumerate(new, first)), *own]
    try:
        reply = await ask(voice, question_request(record, question, passages, voice.room), Budget.of(run.settings))
    except Overflow:
        raise ModelError(
            "The question did not fit the model's window. Set `context_window` to its true size."
        ) from None
    return Question(
        question=question,
        answer=reply.answer,
        passages=[passage for passage in passages if passage.number in reply.passages],
        by=by,
        at=now(),
        usage=add_up(voice.calls),
    )


def _search(record: Record, question: str, run: Run) -> list[Found]:
    """By wording, which needs no embedder. The title says what a short question is about."""
    if not run.settings.library:
        return []
    library = run.library([text_id(record.subject.text), *filter(None, [record.subject.provenance.whole_text_id])])
    return library.search(f"{question} {record.subject.title}", _PASSAGES_FOUND)
