"""The prompt that answers a reader's question about a finished debate."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from ..debate.passages import Passage
from ..debate.record import Record
from ..debate.replies import check_passages
from ..debate.request import Request
from ..debate.settings import Text
from .fit import HEADINGS_ROOM, line_size, take
from .lines import quoted, section
from .schemas import INTEGER, STRING, array_of, object_of
from .texts import QUESTION_TEXT

_SCHEMA = object_of(passages=array_of(INTEGER), answer=STRING)


class AnswerReply(BaseModel):
    passages: list[int]
    answer: Text


def question_request(record: Record, question: str, passages: Sequence[Passage], room: int) -> Request[AnswerReply]:
    """Asks about the record, with as many of the passages as fit, in the order given."""
    decision = record.decision
    said = [f"The review's answer: {record.answer}. {quoted(decision.summary)}"]
    said += [f"A person decided {one.verdict}: {quoted(one.note or '')}" for one in record.human_decisions]
    said += [
        f"{p.ruling.ruling} {p.ruling.passages}: {quoted(p.claim)} {quoted(p.ruling.reason)}"
        for p in record.points
        if p.ruling
    ]
    said += [
        f"Checked, {one.status} {one.passages}: {quoted(one.commitment)} {quoted(one.rule)}" for one in record.checks
    ]
    said += [f"Condition: {quoted(condition)}" for condition in decision.conditions]
    rest = section("The review", said) + section(
        "Your task", ["You are the clerk. Answer this question:", quoted(question)]
    )
    free = room - line_size(QUESTION_TEXT + rest + str(_SCHEMA)) - HEADINGS_ROOM
    shown = sorted(take(passages, lambda passage: line_size(_line(passage)), free), key=lambda passage: passage.number)

    def read(decoded: Any) -> AnswerReply:
        reply = AnswerReply.model_validate(decoded)
        check_passages(reply.passages, {passage.number for passage in shown})
        return reply

    note = "" if len(shown) == len(passages) else "Only some of them fit here."
    return Request("question", QUESTION_TEXT, section("Passages", map(_line, shown), note) + rest, _SCHEMA, read)


def _line(passage: Passage) -> str:
    place = ", ".join(filter(None, [passage.source, passage.file, passage.heading, passage.query]))
    return f"[{passage.number}] {quoted(passage.text)} in {quoted(place)}"
