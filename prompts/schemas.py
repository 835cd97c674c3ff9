"""JSON schemas for replies, in the strict form that providers enforce.

A schema is part of a provider's cached prefix, so these do not change from turn to turn. The checks in `debate/`
refuse what they let through. For local models, `grammar.py` narrows them.
"""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from ..debate.jobs import Job
from ..debate.ledger import REMEDIES, MoveName, Point
from ..debate.record import CheckStatus, CommitmentKind, CriterionStatus
from ..debate.replies import SideScores

Schema = dict[str, Any]

NULL: Schema = {"type": "null"}
STRING: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}


def object_of(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def one_of(values: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(values)}


def optional(schema: Schema) -> Schema:
    return {"anyOf": [schema, NULL]}


class ReplySchemas:
    """The schemas of one job. Reasons come before rulings, so that a model decides after it has reasoned."""

    def __init__(self, job: Job, has_labels: bool = False, has_tools: bool = False, is_checked: bool = False) -> None:
        self.job, self.has_labels, self.has_tools, self.is_checked = job, has_labels, has_tools, is_checked

    def turn(self, moves: Mapping[str, Sequence[MoveName]], may_look: bool) -> Schema:
        return object_of(**self.lookups(may_look), moves=self.moves(moves), points=self.points(moves))

    def judgement(self, batch: Sequence[Point], criteria: int, writes: bool, may_look: bool) -> Schema:
        scores = object_of(**dict.fromkeys(SideScores.model_fields, self.score()))
        return object_of(
            **self.lookups(may_look),
            **({"checks": self.checks()} if self.is_checked else {}),
            rulings=self.rulings(batch),
            **({"findings": self.findings()} if self.job.remedies else {}),
            **({"criteria": self.criteria(criteria)} if criteria else {}),
            **({"advocate": scores, "critic": scores} if self.job.scores_sides else {}),
            **self.odds(),
            **(self.commitments() if self.job.has_verdict else {}),
            **({"conclusion": self.conclusion()} if writes else {}),
        )

    def turn_or_judgement(self, criteria: int) -> Schema:
        """One schema for the debaters and the judges, so that all can read the same cached prefix."""
        judgement = self.judgement([], criteria, writes=False, may_look=True)["properties"]
        either = [self.turn({}, True), object_of(**judgement, conclusion=optional(self.conclusion()))]
        return object_of(reply={"anyOf": either})

    def checks(self) -> Schema:
        status, material = one_of(get_args(CheckStatus)), {"type": "boolean"}
        check = object_of(
            commitment=self.text(), passages=self.cited(), rule=self.text(), status=status, material=material
        )
        return self.few(check)

    def conclusion(self) -> Schema:
        items = self.few(self.text())
        return object_of(
            headline=self.text(), summary=self.text(2), agreements=items, disagreements=items, recommendations=items
        )

    def summary(self) -> Schema:
        return object_of(summary=self.text(4))

    # The parts below are the ones that a grammar narrows.

    def text(self, length: float = 1) -> Schema:
        """Free text, about `length` times as long as one claim."""
        return STRING

    def few(self, item: Schema) -> Schema:
        return array_of(item)

    def cited(self, least: int = 0) -> Schema:
        return array_of(STRING if self.has_labels else INTEGER)  # not a union, of which Anthropic allows only 16

    def score(self) -> Schema:
        return INTEGER

    def odds(self) -> dict[str, Schema]:
        return {"odds": object_of(**dict.fromkeys(self.job.answers, INTEGER))}

    def lookups(self, may_look: bool) -> dict[str, Schema]:
        return {"lookups": self.few(object_of(about=STRING, tool=STRING, input=STRING))} if self.has_tools else {}

    def commitments(self) -> dict[str, Schema]:
        texts = dict.fromkeys(["text", "amount", "start", "end"], STRING)
        return {
            "commitments": self.few(object_of(kind=one_of(get_args(CommitmentKind)), **texts, passages=self.cited()))
        }

    def calculation(self) -> Schema:
        return object_of(expression=STRING, claimed=optional(STRING))

    def point(self, remedy: Schema, **more: Schema) -> Schema:
        calculation = optional(self.calculation())
        return object_of(passages=self.cited(), claim=self.text(), calculation=calculation, remedy=remedy, **more)

    def points(self, moves: Mapping[str, Sequence[MoveName]]) -> Schema:
        return array_of(self.point(optional(one_of(REMEDIES))))

    def findings(self) -> Schema:
        return self.few(self.point(one_of(REMEDIES), action=optional(self.text())))

    def move(self, point: Schema, names: Sequence[str], remedy: Schema) -> Schema:
        return object_of(point=point, passages=self.cited(), reason=self.text(), move=one_of(names), remedy=remedy)

    def moves(self, moves: Mapping[str, Sequence[MoveName]]) -> Schema:
        return array_of(self.move(STRING, get_args(MoveName), optional(one_of(REMEDIES))))

    def ruling(self, point: Schema, least_cited: int = 0) -> Schema:
        action = {"action": optional(self.text())} if self.job.remedies else {}
        ruling = one_of(self.job.rulings)
        return object_of(point=point, passages=self.cited(least_cited), reason=self.text(), ruling=ruling, **action)

    def rulings(self, batch: Sequence[Point]) -> Schema:
        return array_of(self.ruling(STRING))

    def criterion(self, number: Schema) -> Schema:
        status = one_of(get_args(CriterionStatus))
        return object_of(criterion=number, passages=self.cited(1), reason=self.text(), status=status)

    def criteria(self, count: int) -> Schema:
        return array_of(self.criterion(INTEGER))
