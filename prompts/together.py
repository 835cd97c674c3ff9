"""The requests that set several reviews against each other, and the checks that read their replies."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import Template
from typing import Any, TypeVar, get_args

from pydantic import BaseModel

from ..debate.choice import Choice, Table, choose, column_of
from ..debate.funding import Worth
from ..debate.language import language_name
from ..debate.record import Clash, ClashKind, Party, Record
from ..debate.replies import InvalidReply, Share
from ..debate.request import Request
from ..debate.settings import Text
from ..debate.together import Review, Together, summed
from .lines import quoted, section
from .schemas import INTEGER, STRING, Schema, array_of, object_of, one_of, optional
from .texts import TOGETHER_TEXTS

T = TypeVar("T")

_CASE_CHARACTERS = 5000
_NUMBER: Schema = {"type": "number"}


class _Part(BaseModel, allow_inf_nan=False):
    """A reply, or a part of one."""


class _Member(_Part):
    proposal: str
    amount: float | None = None


class _Clash(_Part):
    reason: Text
    kind: ClashKind
    members: list[_Member]
    limit: float | None = None
    passage: str | None = None


class _Clashes(_Part):
    clashes: list[_Clash]


class _Estimate(Worth):
    proposal: str


class _Estimates(_Part):
    estimates: list[_Estimate]


class _Cost(_Part):
    what: Text
    expression: Text


class _Column(_Part):
    option: str
    values: list[str]
    costs: list[_Cost]


class _Table(_Part):
    terms: list[Text]
    total: Text
    options: list[_Column]


class _Odds(_Part):
    option: str
    odds: Share


class _Pick(_Part):
    reason: Text
    would_change: Text
    options: list[_Odds]
    none: Share


@dataclass(frozen=True)
class Prompts:
    """The requests of one run."""

    state: Together
    language: str | None

    def clashes(self, new: Sequence[Review], earlier: Sequence[Review]) -> Request[list[Clash]]:
        reviews, new_ids = _labelled("A", [*new, *earlier]), {one.id for one in new}
        passages = _labelled("E", {one.text: one for review in reviews.values() for one in review.passages}.values())
        labels = {passage.text: label for label, passage in passages.items()}
        lines = [
            f"{label} {'(new) ' if one.id in new_ids else ''}{commitment_lines(one, labels)}"
            for label, one in reviews.items()
        ]
        shown = section("Evidence", (f"[{label}] {quoted(one.text)}" for label, one in passages.items()))

        def clash_of(said: _Clash) -> Clash | None:
            amounts = {member.proposal: member.amount for member in said.members}
            if len(amounts) < 2 or amounts.keys() - reviews.keys():
                raise InvalidReply("A clash has two or more members, each with the label of an approval above.")
            members = [
                Party(id=one.id, title=one.title, is_signed=one.is_signed, amount=amounts[label])
                for label, one in reviews.items()
                if label in amounts
            ]
            passage = passages.get((said.passage or "").strip("[]"))
            clash = Clash(kind=said.kind, text=said.reason, members=members, limit=said.limit, passage=passage)
            return summed(clash) if any(one.id in new_ids for one in members) else None

        def read(reply: Any) -> list[Clash]:
            return list(filter(None, map(clash_of, _Clashes.model_validate(reply).clashes)))

        clash = object_of(
            reason=STRING,
            kind=one_of(get_args(ClashKind)),
            members=array_of(object_of(proposal=STRING, amount=optional(_NUMBER))),
            limit=optional(_NUMBER),
            passage=optional(STRING),
        )
        return self._request("clashes", shown + section("Approvals", lines), object_of(clashes=array_of(clash)), read)

    def worth(self, group: Sequence[Review]) -> Request[dict[str, Worth]]:
        reviews = _labelled("A", group)
        lines = [
            f"{label} asks for {quoted(self.state.amounts[one.id])}: {case_line(one)}" for label, one in reviews.items()
        ]

        def read(reply: Any) -> dict[str, Worth]:
            said = _Estimates.model_validate(reply).estimates
            _check_each_once([one.proposal for one in said], reviews)
            return {reviews[one.proposal].id: Worth(**dict(one)) for one in said}

        schema = object_of(estimates=array_of(object_of(proposal=STRING, reason=STRING, gain=_NUMBER, sure=INTEGER)))
        return self._request("worth", section("Proposals", lines), schema, read)

    def table(self) -> Request[Table]:
        def read(reply: Any) -> Table:
            said = _Table.model_validate(reply)
            _check_each_once([one.option for one in said.options], self._names)
            if any(len(one.values) != len(said.terms) for one in said.options):
                raise InvalidReply(f'Give each option {len(said.terms)} "values", one for each term.')
            columns = [
                column_of(self._names[one.option], one.values, [(cost.what, cost.expression) for cost in one.costs])
                for one in said.options
            ]
            return Table(terms=said.terms, total=said.total, columns=sorted(columns, key=lambda one: one.name))

        costs = array_of(object_of(what=STRING, expression=STRING))
        options = array_of(object_of(option=STRING, values=array_of(STRING), costs=costs))
        schema = object_of(terms=array_of(STRING), total=STRING, options=options)
        return self._request("table", self._options(), schema, read)

    def pick(self, table: Table, close_call: int) -> Request[Choice]:
        def read(reply: Any) -> Choice:
            said = _Pick.model_validate(reply)
            _check_each_once([one.option for one in said.options], self._names)
            odds = {None: said.none} | {self._names[one.option]: one.odds for one in said.options}
            if not any(odds.values()):
                raise InvalidReply("The odds must add up to 100.")
            return choose(odds, said.reason, said.would_change, table, self.state.options, close_call)

        options = array_of(object_of(option=STRING, odds=INTEGER))
        schema = object_of(reason=STRING, would_change=STRING, options=options, none=INTEGER)
        shown = self._options() + section("The table", [quoted(table.model_dump_json())])
        return self._request("choose", shown, schema, read)

    @property
    def _names(self) -> dict[str, str]:
        """The options' names by label, in an order that only their own words decide."""
        options = self.state.options
        return _labelled("B", sorted(options, key=lambda name: (options[name].subject.proposal_id, name)))

    def _options(self) -> str:
        reviews = [self.state.options[name] for name in self._names.values()]
        evidence = dict.fromkeys(one.text for review in reviews for one in review.passages if one.source == "library")
        lines = [
            f"{label} {quoted(name)}: {_option_lines(self.state.options[name])}" for label, name in self._names.items()
        ]
        return (
            section("The brief", [quoted(self.state.brief)] if self.state.brief else [])
            + section("Evidence from the team's own documents", map(quoted, evidence))
            + section("Options", lines)
        )

    def _request(self, task: str, shown: str, schema: Schema, read: Callable[[Any], T]) -> Request[T]:
        used = [one.language for one in self.state.approvals if one.is_new or one.id in self.state.amounts]
        used += [review.subject.language for review in self.state.options.values()]
        [(commonest, _)] = Counter(sorted(code or "en" for code in used)).most_common(1)
        language = self.language or language_name(commonest)
        rules = Template(TOGETHER_TEXTS["rules"]).substitute(date=self.state.day, language=language)
        request = Request(task, rules, f"{shown}## Your task\n{TOGETHER_TEXTS[task]}", schema, read)
        return replace(request, name=f"{task} {request.digest}")


def commitment_lines(review: Review, labels: Mapping[str, str]) -> str:
    """Its title and commitments. `labels` are the passages' labels, by their text."""
    lines = [quoted(review.title)]
    for one in review.commitments:
        texts = [passage.text for passage in review.passages if passage.number in one.passages]
        cited = [f"[{labels[text]}]" for text in texts if text in labels]
        period = (one.start and f"from {one.start}", one.end and f"until {one.end}")
        parts = [f"  {one.kind}:", quoted(one.text), one.amount and quoted(one.amount), *period, *cited]
        lines.append(" ".join(filter(None, parts)))
    return "\n".join(lines)


def case_line(review: Review) -> str:
    return quoted(review.case[:_CASE_CHARACTERS])


def _option_lines(review: Record) -> str:
    decision = review.decision
    found = [point.claim for point in review.points if point.id in decision.deciding_points]
    found += [f"{check.commitment} ({check.status}) {check.rule}" for check in review.checks]
    lines = [quoted(review.subject.text), f"  its own review: {review.final_verdict} {quoted(decision.summary)}"]
    return "\n".join([*lines, *(f"  noted: {quoted(one)}" for one in [*found, *decision.conditions])])


def _labelled(letter: str, items: Iterable[T]) -> dict[str, T]:
    return {f"{letter}{number}": item for number, item in enumerate(items, 1)}


def _check_each_once(said: Sequence[str], labels: Iterable[str]) -> None:
    if sorted(said) != sorted(labels):
        raise InvalidReply(f"Give exactly one entry for each of: {', '.join(labels)}.")
