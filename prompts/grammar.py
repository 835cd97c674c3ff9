"""Schemas for local models, narrowed each turn until only a legal reply of a fitting length can be decoded."""

from collections.abc import Mapping, Sequence

from ..debate.evidence import has_tools
from ..debate.jobs import Job
from ..debate.ledger import REMEDIES, MoveName, Point
from ..debate.passages import Passage
from ..debate.state import Debate, Speaker
from .schemas import NULL, STRING, ReplySchemas, Schema, array_of, object_of, one_of, optional

_DECIMAL = r"[0-9]\.[0-9]"
_SENTENCE = rf'([\p{{L}}\p{{N}}$]|{_DECIMAL})([^."{{}}\\\x00-\x1f]|{_DECIMAL})*'
_NUMBER = r"[0-9]{1,12}(\.[0-9]{1,4})?"
_WORDS_PER_SENTENCE, _WORDS_PER_ITEM = 28, 40
_CLAIM_SHARE = 0.4
"""Of a turn's words, for one claim or reason."""
_CHARACTERS_PER_WORD = 8
_SHORTEST_TEXT, _LEAST_ROOM_FOR_TEXT, _LONGEST_EXPRESSION = 8, 80, 60


def schemas_for(debate: Debate, speaker: Speaker, part: Sequence[Passage] = (), words: int = 0) -> ReplySchemas:
    """The speaker's schemas. Narrowed ones allow about `words` words, and no passage of the text outside `part`."""
    if not speaker.narrow:
        return ReplySchemas(debate.job, bool(debate.labels), has_tools(debate), debate.is_checked)
    unread = {p.number for p in debate.document} - {p.number for p in part or debate.document}
    labels = [
        debate.labels.get(number, number) for number in range(1, len(debate.passages) + 1) if number not in unread
    ]
    ruled_on = [point.id for point in debate.to_rule_on()]
    grammar = Grammar(debate.job, speaker, labels, ruled_on, words or debate.settings.turn_words)
    grammar.tools, grammar.is_checked = list(debate.tools) if has_tools(debate) else [], debate.is_checked
    return grammar


class Grammar(ReplySchemas):
    tools: Sequence[str] = ()

    def __init__(
        self, job: Job, speaker: Speaker, labels: Sequence[int | str], ruled_on: Sequence[str], words: int
    ) -> None:
        super().__init__(job)
        self.labels, self.ruled_on, self.words = labels, ruled_on, words
        self.items = max(words // _WORDS_PER_ITEM, 2)
        self.needs_remedy = speaker.role == "critic" and bool(job.remedies)
        # Ollama's grammar engine crashes on our patterns, and refuses `"items": false`.
        self.has_patterns = speaker.embedded

    def _exactly(self, items: Sequence[Schema]) -> Schema:
        closed: Schema = {"items": False} if self.has_patterns else {}
        shape: Schema = {"prefixItems": list(items), **closed} if items else {"items": NULL}
        return {"type": "array", **shape, "minItems": len(items), "maxItems": len(items)}

    def _at_most(self, most: int, item: Schema, least: int = 0) -> Schema:
        return array_of(item) | {"minItems": least, "maxItems": most}

    def _matching(self, pattern: str) -> Schema:
        return STRING | ({"pattern": f"^{pattern}$"} if self.has_patterns else {"maxLength": _LONGEST_EXPRESSION})

    def text(self, length: float = 1) -> Schema:
        # Whole sentences, so that the length limit seldom cuts one, and no JSON begun again inside the string.
        words = length * _CLAIM_SHARE * self.words
        more = max(round(words / _WORDS_PER_SENTENCE) - 1, 0)
        longest = max(int(_CHARACTERS_PER_WORD * words), _LEAST_ROOM_FOR_TEXT)
        shape = self._matching(rf"{_SENTENCE}(\. {_SENTENCE}){{0,{more}}}\.?")
        return shape | {"minLength": _SHORTEST_TEXT, "maxLength": longest}

    def few(self, item: Schema) -> Schema:
        return self._at_most(self.items // 2, item)

    def cited(self, least: int = 0) -> Schema:
        return self._at_most(self.items + 1, {"enum": list(self.labels)}, least)

    def score(self) -> Schema:
        return {"enum": list(range(11))}

    def odds(self) -> dict[str, Schema]:
        return {"odds": object_of(**{answer: {"enum": list(range(0, 101, 5))} for answer in self.job.answers})}

    def lookups(self, may_look: bool) -> dict[str, Schema]:
        lookup = object_of(about=self.text(), tool=one_of(self.tools), input=self.text())
        return {"lookups": self._at_most(self.items, lookup)} if self.tools and may_look else {}

    def calculation(self) -> Schema:
        expression = self._matching(rf"\(?{_NUMBER}( ?[-+*/] ?\(?{_NUMBER}\)?){{1,5}}")
        return object_of(expression=expression, claimed=optional(self._matching(_NUMBER)))

    def points(self, moves: Mapping[str, Sequence[MoveName]]) -> Schema:
        remedy = one_of(REMEDIES) if self.needs_remedy else NULL
        return self._at_most(self.items // 2 if moves else self.items, self.point(remedy))

    def moves(self, moves: Mapping[str, Sequence[MoveName]]) -> Schema:
        pressing = [(point, names) for point, names in moves.items() if point in self.ruled_on and names != ["concede"]]
        return self._exactly([self.move(one_of([point]), names, NULL) for point, names in pressing[: self.items]])

    def rulings(self, batch: Sequence[Point]) -> Schema:
        return self._exactly([self.ruling(one_of([point.id]), int(bool(point.carried_from))) for point in batch])

    def criteria(self, count: int) -> Schema:
        return self._exactly([self.criterion({"enum": [number]}) for number in range(1, count + 1)])
