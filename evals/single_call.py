"""The baseline that a debate has to beat: one judge reviews the proposal alone."""

import asyncio
import hashlib
import json
import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ..config.folders import data_folder
from ..debate.budget import Allowance
from ..debate.errors import StoreError
from ..debate.ledger import GRAVITY
from ..debate.passages import Passage
from ..debate.record import Verdict
from ..debate.replies import CriterionReply, InvalidReply, NewPoint, check_each_once, check_passages
from ..debate.request import Request
from ..debate.rulings import VERDICTS
from ..debate.state import Debate, Speaker
from ..debate.subject import DebateInput
from ..debate.usage import Call
from ..graph.builder import Models
from ..models.caller import Caller
from ..models.loop import in_thread
from ..nodes.intake import prepare
from ..nodes.step import ask_in_pieces
from ..prompts.debaters import MAX_POINTS
from ..prompts.document import HEADINGS_ROOM, pack, shared_context, show, size_of
from ..prompts.lines import section
from ..prompts.schemas import ReplySchemas
from ..prompts.texts import DIGEST, brief, rules, text
from ..runs.database import explained
from ..runs.runner import Context, roster_for

SAMPLING_TEMPERATURE = 0.7

# Not in prompts/, whose digest keys the stored debates.
_ALONE = "There is no debate this time: you are the only reviewer, and you decide. Weigh the proposal's merits too."
_FINDINGS = (
    f'"findings" holds at most {MAX_POINTS} separate problems, weightiest first, each with its remedy; it is empty if '
    "there are none. Ordinary business uncertainty is at most a note. The gravest remedy sets the verdict: none or "
    "note approves, condition approves with conditions, rework sends it back, fatal rejects."
)


class _Reply(BaseModel):
    findings: list[NewPoint]
    criteria: list[CriterionReply] = []


class Review(BaseModel):
    """What one judge found alone."""

    findings: list[NewPoint]
    """A criterion that is not met is among them, as in a debate."""
    calls: list[Call]
    seconds: float
    warnings: list[str]
    passages: list[Passage] = []
    """Those that the findings cite, as they were numbered then."""

    @property
    def verdict(self) -> Verdict:
        gravest = max((GRAVITY[finding.remedy or "note"] for finding in self.findings), default=0)
        return VERDICTS[max(gravest - GRAVITY["note"], 0)]


def _request(debate: Debate, speaker: Speaker, part: Sequence[Passage]) -> Request[list[NewPoint]]:
    criteria, is_whole = debate.settings.criteria, len(part) == len(debate.passages)
    shapes = ReplySchemas(speaker, [passage.number for passage in part], debate.settings.turn_words)
    judges = shapes.judgement([], motion=False, criteria=len(criteria), writes=False)
    fields = {name: judges["properties"][name] for name in _Reply.model_fields if name in judges["properties"]}
    fields["findings"] = shapes.many(fields["findings"]["items"], shapes.items)
    task = [
        _ALONE,
        brief(debate, "critic"),
        debate.settings.arbitrator_prompt or "",
        "" if is_whole else text("part"),
        _FINDINGS,
        text("rule_criteria", count=len(criteria)) if criteria else "",
        text("calculation"),
    ]

    def read(decoded: Any) -> list[NewPoint]:
        reply = _Reply.model_validate(decoded)
        found = reply.criteria if criteria else []
        check_each_once("criterion", [one.criterion for one in found], list(range(1, len(criteria) + 1)))
        if any(finding.remedy is None for finding in reply.findings):
            raise InvalidReply("every finding needs a remedy: note, condition, rework or fatal")
        check_passages((number for item in (*reply.findings, *found) for number in item.passages), debate.texts)
        return reply.findings + [
            NewPoint(claim=f"{criteria[one.criterion - 1]}: {one.reason}", passages=one.passages, remedy="rework")
            for one in found
            if one.status == "not_met"
        ]

    return Request(
        name="review" if is_whole else f"passages {part[0].number}-{part[-1].number}",
        system=rules(debate),
        user=show(part, "" if is_whole else " (part)") + shared_context(debate) + section("Your task", task),
        schema=judges | {"properties": fields, "required": list(fields)},
        read=read,
        narrow=speaker.narrow,
    )


class SingleCall:
    """Asks the first judge's model, with the debate's rubric and retries. Every review is stored, and made once."""

    def __init__(self, context: Context = None, models: Models = None, home: Path | None = None) -> None:
        self._roster = roster_for(context, models)
        self._setup = self._roster.setup(DIGEST)
        self._folder = (home or data_folder()) / "single-calls"
        self._making = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def review(self, given: Mapping[str, Any], sample: int = 0, spent: list[Call] | None = None) -> Review:
        """Sample 0 is at the judge's own temperature. The others are drawn warmer, so that a vote has variety.

        The calls are added to `spent`, even if the review fails.
        """
        spent = [] if spent is None else spent
        checked = DebateInput(**given)
        subject = checked.subject(self._roster.settings.language)
        described = [self._setup, _ALONE, _FINDINGS, subject.model_dump(), sample]
        key = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:32]
        file = self._folder / f"{key}.json"
        async with self._making[key]:
            if review := await in_thread(_stored, file):
                spent += review.calls
                return review
            caller = await in_thread(self._caller, checked, key, sample)
            try:
                review = await self._ask(caller)
            finally:
                spent += caller.calls
            await in_thread(_store, file, review)
            return review

    def _caller(self, given: DebateInput, key: str, sample: int) -> Caller:
        roster, settings = self._roster, self._roster.settings
        debate = prepare(given, roster, f"single-{key[:12]}", connect=True)
        speaker = debate.in_role("arbitrator")[0]
        if sample:
            speaker.temperature = max(speaker.temperature, SAMPLING_TEMPERATURE)
        choices = [roster.choice(speaker.name), *filter(None, [roster.fallback])]
        models = [(roster.endpoint(choice), roster.price(choice)) for choice in choices]
        ends = time.monotonic() + (settings.deadline or math.inf)
        allowance = Allowance(settings.max_tokens or math.inf, settings.max_cost or math.inf, ends)
        return Caller(debate, speaker, models, allowance, None, lambda *_, **__: None)

    async def _ask(self, caller: Caller) -> Review:
        debate, speaker, started = caller.debate, caller.speaker, time.monotonic()

        def split(passages: Sequence[Passage]) -> list[list[Passage]]:
            if _request(debate, speaker, passages).size <= caller.room:
                return [list(passages)]
            return pack(passages, size_of, caller.room - _request(debate, speaker, passages[:1]).size - HEADINGS_ROOM)

        async def request(part: Sequence[Passage]) -> Request[list[NewPoint]]:
            return _request(debate, speaker, part)

        parts = await ask_in_pieces(caller, debate.passages, split, request)
        in_parts = [f"The text is too long for the model's window, so it was read in {len(parts)} parts."]
        findings = [finding for part in parts for finding in part]
        return Review(
            findings=findings,
            passages=[p for p in debate.passages if any(p.number in finding.passages for finding in findings)],
            calls=caller.calls,
            seconds=round(time.monotonic() - started, 3),
            warnings=caller.warnings + (in_parts if len(parts) > 1 else []),
        )


def _stored(file: Path) -> Review | None:
    with explained(file):
        try:
            return Review.model_validate_json(file.read_bytes()) if file.exists() else None
        except ValidationError:
            raise StoreError(f"The stored review {file} is damaged. Delete it, and it will be made again.") from None


def _store(file: Path, review: Review) -> None:
    with explained(file):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(f".{time.time_ns()}.part")
        draft.write_text(review.model_dump_json(), "utf-8")
        draft.replace(file)
