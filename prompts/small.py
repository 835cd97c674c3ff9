"""What a small embedded model is asked in place of a whole task, and how its short reply becomes a full one."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..debate.jobs.job import winner
from ..debate.ledger import GRAVITY, MoveName, Point
from ..debate.passages import Passage, headings
from ..debate.replies import InvalidReply
from ..debate.state import Debate, Json, Speaker
from .grammar import schemas_for
from .lines import section, thread_lines
from .schemas import Schema, object_of, one_of
from .texts import SMALL_TEXTS, filled, own_brief, text

_SENTENCE_WORDS, _NOTES_LENGTH = 80, 4
"""As a turn's length, which leaves each text one sentence; and how many of those make room for notes."""
_TOPIC = {"type": "string", "maxLength": 40}
_LABEL = re.compile(r"\b[BL]\d+\b")
_SURE = {"enum": list(range(50, 101, 10))}


@dataclass(frozen=True)
class Form:
    """The end of a prompt, the schema of its reply, and what turns that reply into a full one."""

    text: str
    schema: Schema
    expand: Callable[[Any], Any] = lambda reply: reply


@dataclass
class _Answer:
    passages: list[Passage] = field(default_factory=list[Passage])
    reason: str = ""
    stands: bool = True
    """Whether the point in question is right."""

    @property
    def cited(self) -> list[int]:
        return [passage.number for passage in self.passages]


class _Question:
    """One of the forms in small.toml, for this speaker and this part of the text."""

    def __init__(self, debate: Debate, speaker: Speaker, name: str, part: Sequence[Passage], about: str = "") -> None:
        rules = [passage for passage in debate.passages if passage.source in ("library", "background")]
        read = list(part or debate.document)
        uncitable = [*rules, *headings(read)]
        lines = [passage for passage in read if passage not in uncitable] or read
        topic = ("rules" if rules else "text") if debate.job.has_verdict else "motion"
        form = (SMALL_TEXTS["text"] | SMALL_TEXTS[topic])[name]
        self._debate = debate
        self.task, self._fields = filled(debate, form["task"], id=about), form["reply"]
        self._passages = {
            kind: {str(debate.labels.get(passage.number, passage.number)): passage for passage in passages}
            for kind, passages in (("rule", rules), ("line", lines))
        }
        written = schemas_for(debate, speaker, words=min(_SENTENCE_WORDS, debate.settings.turn_words)).text
        kinds = {"reason": written(), "notes": written(_NOTES_LENGTH), "topic": _TOPIC}
        kinds |= {kind: one_of(list(labels)) for kind, labels in self._passages.items()}
        self.schema = object_of(
            **{key: kinds[kind] if isinstance(kind, str) else one_of(kind) for key, kind in self._fields.items()}
        )

    def read(self, reply: Json) -> _Answer:
        answer = _Answer()
        for key, kind in self._fields.items():
            if not isinstance(kind, str):
                answer.stands = kind[reply[key]]
            elif kind in self._passages:
                answer.passages.append(self._passages[kind][reply[key]])
            elif kind == "reason":
                answer.reason = _for_readers(self._debate, reply[key])
        return answer


def _for_readers(debate: Debate, words: str) -> str:
    """A small model names a passage by its label, which only prompts show. Reports show its number."""
    users_own = {name for passage in debate.passages for name in _LABEL.findall(passage.text)}
    numbers = {label: f"¶ {number}" for number, label in debate.labels.items() if label not in users_own}
    return _LABEL.sub(lambda found: numbers.get(found[0], found[0]), words)


def turn(
    debate: Debate, speaker: Speaker, moves: Mapping[str, Sequence[MoveName]], steps: int, part: Sequence[Passage]
) -> Form:
    """One point in the opening, and then one move on the most pressing point."""
    is_critic = speaker.role == "critic"
    if debate.rounds > 1:
        return _answer(debate, speaker, moves)
    if is_critic and (search := _search(debate, speaker, steps)):
        return search
    question = _Question(debate, speaker, "check" if is_critic else "case", part)
    return _form(debate, speaker, [question.task], question.schema, lambda r: {"points": _raised(question.read(r))})


def _raised(answer: _Answer) -> list[Json]:
    return [{"passages": answer.cited, "claim": answer.reason, "remedy": "rework"}] if answer.stands else []


def _answer(debate: Debate, speaker: Speaker, moves: Mapping[str, Sequence[MoveName]]) -> Form:
    ruled_on = {point.id: point for point in debate.to_rule_on()}
    point = next((point for point, names in moves.items() if point in ruled_on and names != ["concede"]), None)
    if not point:
        return _form(debate, speaker, [], object_of(), lambda _: {"points": []})
    question = _Question(debate, speaker, "answer", (), point)
    if_right, if_wrong = ("maintain", "withdraw") if "maintain" in moves[point] else ("concede", "rebut")

    def expand(reply: Json) -> Json:
        answer = question.read(reply)
        move = if_right if answer.stands else if_wrong
        return {
            "points": [],
            "moves": [{"point": point, "passages": answer.cited, "reason": answer.reason, "move": move}],
        }

    return _form(debate, speaker, [question.task], question.schema, expand, [ruled_on[point]])


def judgement(
    debate: Debate, judge: Speaker, batch: Sequence[Point], criteria: int, steps: int, part: Sequence[Passage] = ()
) -> Form:
    """A question on each point, and the critic's own question if there is no point or was no critic."""
    if search := _search(debate, judge, steps):
        return search
    questions = {point.id: _Question(debate, judge, "ruling", part, point.id) for point in batch}
    if debate.job.has_verdict and (debate.settings.is_solo or not batch):
        questions["check"] = _Question(debate, judge, "check", part)
    schemas = schemas_for(debate, judge, part, min(_SENTENCE_WORDS, debate.settings.turn_words))
    usual = schemas.judgement(batch, criteria, writes=False, may_look=False)["properties"]
    as_usual = {key: usual[key] for key in ("criteria", "advocate", "critic") if key in usual}

    def expand(reply: Json) -> Json:
        answers = {key: question.read(reply[key]) for key, question in questions.items()}
        rulings = [_ruling(point, answers[point.id]) for point in batch]
        findings = _raised(answers["check"]) if "check" in answers else []
        summary = _for_readers(debate, reply["summary"])
        return {key: reply[key] for key in as_usual} | {
            "checks": [check for answer in answers.values() for check in _checks(debate, answer)],
            "rulings": rulings,
            "findings": findings,
            "odds": _odds(debate, batch, rulings, findings, reply["sure"]),
            "conclusion": {"summary": summary, "agreements": [], "disagreements": [], "recommendations": []},
        }

    task = [
        *(question.task for question in questions.values()),
        text(debate, "rule_criteria", count=criteria) if criteria else "",
        text(debate, "scores") if debate.job.scores_sides else "",
        SMALL_TEXTS["close"],
    ]
    fields = {key: question.schema for key, question in questions.items()}
    return _form(
        debate, judge, task, object_of(**fields, **as_usual, sure=_SURE, summary=schemas.text()), expand, batch
    )


def _ruling(point: Point, answer: _Answer) -> Json:
    """A point that stands is as grave as its author said: left to choose, a small judge calls everything fatal."""
    ruling = (point.remedy or "upheld") if answer.stands else "dismissed"
    return {"point": point.id, "passages": answer.cited, "reason": answer.reason, "ruling": ruling}


def _checks(debate: Debate, answer: _Answer) -> list[Json]:
    """An answer that cites a rule is a check of the whole proposal: asked which line, a small model names any."""
    status = "not_met" if answer.stands else "met"
    return [
        {"commitment": debate.subject.title, "rule": rule.text, "passages": [rule.number], "status": status}
        for rule in answer.passages
        if rule.source == "library"
    ]


def _odds(debate: Debate, batch: Sequence[Point], rulings: list[Json], findings: list[Json], sure: int) -> Json:
    """How sure the judge is, on the answer that its rulings lead to, and the rest on the other side."""
    job, ruled = debate.job, [one["ruling"] for one in rulings] + [one["remedy"] for one in findings]
    lead = sum(1 if p.side == "advocate" else -1 for p, one in zip(batch, ruled, strict=False) if one == "upheld")
    own = job.verdict_for(max((GRAVITY[one] for one in ruled), default=0)) or winner(lead) or "DRAW"
    return {own: sure, next(other for other in job.answers if other not in job.same_side(own)): 100 - sure}


def _search(debate: Debate, speaker: Speaker, steps: int) -> Form | None:
    """One search for the whole debate, where the library is too large to show."""
    if not steps or debate.searches or "search" not in debate.tools:
        return None
    task, schema = filled(debate, SMALL_TEXTS["search"]), object_of(search=schemas_for(debate, speaker).text())
    return _form(debate, speaker, [task], schema, lambda reply: {"lookups": [{"input": reply["search"]}]})


def _form(
    debate: Debate,
    speaker: Speaker,
    task: list[str],
    schema: Schema,
    expand: Callable[[Json], Json],
    points: Sequence[Point] = (),
) -> Form:
    """Of the debate it shows only these points, each with its last move: a small model copies what it has read."""

    def checked(reply: Json) -> Json:
        try:
            return expand(reply)
        except (KeyError, TypeError) as error:  # from a fallback model, which no grammar holds
            raise InvalidReply(f"{error} is missing or unknown; follow the schema") from None

    role = "judge" if speaker.role == "arbitrator" else speaker.role
    lines = [f"You are the {role}.", own_brief(debate, speaker.role), speaker.lens, speaker.persona, *task]
    shown = section("In dispute", (thread_lines(debate, point, 1) for point in points))
    return Form(shown + section("Your task", filter(None, lines)), schema, checked)
