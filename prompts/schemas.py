"""JSON schemas for replies, in the strict form that providers enforce.

Hosted debaters all share one schema, because it is part of the cached prefix. For the embedded model and Ollama
it is not, so there the schema is narrowed until only legal replies of a fitting length can be decoded.
"""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from ..debate.ledger import MoveName, Point, Remedy
from ..debate.record import CriterionStatus
from ..debate.replies import SideScores
from ..debate.state import Speaker

Schema = dict[str, Any]

_REMEDIES: list[str] = list(get_args(Remedy))
_NULL: Schema = {"type": "null"}
_SENTENCE = r'[\p{L}\p{N}$]([^."{}\\\x00-\x1f]|\.[0-9])*'
_WORDS_PER_SENTENCE, _WORDS_PER_ITEM = 28, 40


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _one_of(values: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(values)}


def _optional(schema: Schema) -> Schema:
    return {"anyOf": [schema, _NULL]}


class ReplySchemas:
    """The schemas for one speaker. A narrowed one allows only `passages` to be cited, and about `words` words."""

    def __init__(self, speaker: Speaker, passages: Sequence[int] = (), words: int = 0) -> None:
        self.passages, self.words, self.narrow = passages, words, speaker.narrow
        self.items = max(words // _WORDS_PER_ITEM, 2)
        # Ollama's grammar engine crashes on our patterns, and refuses `"items": false`.
        self.full_grammar = speaker.embedded

    def _exactly(self, items: Sequence[Schema]) -> Schema:
        closed: Schema = {"items": False} if self.full_grammar else {}
        shape: Schema = {"prefixItems": list(items), **closed} if items else {"items": _NULL}
        return {"type": "array", **shape, "minItems": len(items), "maxItems": len(items)}

    def text(self, share: float = 0.4) -> Schema:
        if not self.narrow:
            return {"type": "string"}
        # Whole sentences, so that the length limit seldom cuts one, and no JSON begun again inside the string.
        more = max(round(share * self.words / _WORDS_PER_SENTENCE) - 1, 0)
        shape = self._string(rf"{_SENTENCE}(\. {_SENTENCE}){{0,{more}}}\.?")
        return shape | {"minLength": 8, "maxLength": max(int(8 * share * self.words), 80)}

    def _string(self, pattern: str) -> Schema:
        return {
            "type": "string",
            **({"pattern": f"^{pattern}$"} if self.full_grammar else {"maxLength": 60} if self.narrow else {}),
        }

    def many(self, item: Schema, most: int, least: int = 0) -> Schema:
        return {"type": "array", "items": item, **({"minItems": least, "maxItems": most} if self.narrow else {})}

    def cited(self, least: int = 0) -> Schema:
        return self.many({"enum": list(self.passages)} if self.narrow else {"type": "integer"}, self.items + 1, least)

    def point(self, remedy: Schema) -> Schema:
        number = r"[0-9]{1,12}(\.[0-9]{1,4})?"
        expression = self._string(rf"\(?{number}( ?[-+*/] ?\(?{number}\)?){{1,5}}")
        calculation = _optional(_object(expression=expression, claimed=_optional(self._string(number))))
        return _object(passages=self.cited(), claim=self.text(), calculation=calculation, remedy=remedy)

    def _move(self, point: Schema, moves: Sequence[str]) -> Schema:
        return _object(point=point, passages=self.cited(), reason=self.text(), move=_one_of(moves))

    def turn(self, legal: Mapping[str, Sequence[MoveName]], needs_remedy: bool) -> Schema:
        if not self.narrow:
            moves = self.many(self._move({"type": "string"}, get_args(MoveName)), 0)
            return _object(moves=moves, points=self.many(self.point(_optional(_one_of(_REMEDIES))), 0))
        pressing = [(point, moves) for point, moves in legal.items() if moves != ["concede"]][: self.items]
        return _object(
            moves=self._exactly([self._move(_one_of([point]), moves) for point, moves in pressing]),
            points=self.many(
                self.point(_one_of(_REMEDIES) if needs_remedy else _NULL), self.items // 2 if legal else self.items
            ),
        )

    def judgement(self, batch: Sequence[Point], motion: bool, criteria: int, writes: bool) -> Schema:
        choices = _one_of(["upheld", "dismissed"] if motion else ["dismissed", *_REMEDIES])

        def ruling(ids: list[str], least_cited: int = 0) -> Schema:
            point = _one_of(ids) if ids else {"type": "string"}
            return _object(point=point, passages=self.cited(least_cited), reason=self.text(), ruling=choices)

        def criterion(number: Schema) -> Schema:
            status = _one_of(get_args(CriterionStatus))
            return _object(criterion=number, passages=self.cited(1), reason=self.text(), status=status)

        if self.narrow:
            fields = {"rulings": self._exactly([ruling([point.id], int(bool(point.carried_from))) for point in batch])}
            found = self._exactly([criterion({"enum": [number]}) for number in range(1, criteria + 1)])
        else:
            fields = {"rulings": self.many(ruling([point.id for point in batch]), 0)}
            found = self.many(criterion({"type": "integer", "enum": list(range(1, criteria + 1))}), 0)
        if not motion:
            fields["findings"] = self.many(self.point(_one_of(_REMEDIES)), self.items // 2)
        if criteria:
            fields["criteria"] = found
        score: Schema = {"enum": list(range(11))} if self.narrow else {"type": "integer"}
        fields["advocate"] = fields["critic"] = _object(**dict.fromkeys(SideScores.model_fields, score))
        return _object(**fields, **({"conclusion": self.conclusion()} if writes else {}))

    def conclusion(self) -> Schema:
        items = self.many(self.text(0.3), self.items // 2)
        return _object(summary=self.text(0.8), agreements=items, disagreements=items, recommendations=items)

    def summary(self) -> Schema:
        return _object(summary=self.text(1.5))
