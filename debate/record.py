"""The record of a debate: what the graph returns and what is stored."""

from typing import Literal, get_args

from pydantic import BaseModel, Field

from .ledger import Point, Turn
from .notices import Notice
from .passages import Passage, rarely_set
from .pictures import with_readings
from .provenance import Provenance, proposal_id
from .usage import Call, Role, Usage

FORMAT_VERSION = 1

JobName = Literal["review", "motion"]
Verdict = Literal["APPROVED", "APPROVED_WITH_CONDITIONS", "NEEDS_REVISION", "REJECTED"]
Outcome = Literal["PROPONENT_WINS", "OPPONENT_WINS", "DRAW", "CONSENSUS"]
StopReason = Literal["consensus", "stalled", "max_rounds", "budget", "deadline", "solo"]
CriterionStatus = Literal["met", "not_stated", "not_met"]
ReasonCode = Literal[
    "embedded_model",
    "degraded",
    "judges_split",
    "lone_finding",
    "unanswered",
    "conceded_dismissed",
    "criterion_not_stated",
    "below_threshold",
    "close_call",
    "unread",
    "calibration_outdated",
    "unavailable",
    "contradicts_person",
    "unchecked",
    "unsettled",
    "not_compared",
    "clash",
    "approval_lost",
]
CheckStatus = Literal["met", "not_met", "unsettled"]
CommitmentKind = Literal["spends", "uses", "promises", "ends", "relies_on"]
ClashKind = Literal["limit", "undoes", "twice", "split"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""From the mildest to the gravest."""
APPROVALS, REFUSALS = VERDICTS[:2], VERDICTS[2:]


class Subject(BaseModel):
    job: JobName
    """`review` for a proposal, `motion` for a motion."""
    title: str
    """Its first line, shortened."""
    text: str
    """The proposal or the motion."""
    background: str | None = None
    """The background that came with it."""
    reply: str | None = None
    """The author's reply to an earlier review."""
    language: str | None = None
    """The language that the debate was held in: `en`, `vi`, `th` and so on, or None if it was not recognised."""
    provenance: Provenance = Provenance()
    """What the reader knew of its files."""
    unread: list[Notice] | None = None
    """What the reader left out of these texts. None in a record that did not keep it."""

    @property
    def text_as_read(self) -> str:
        """With what a model read in its pictures."""
        return with_readings(self.text, self.provenance.readings)

    @property
    def proposal_id(self) -> str:
        """The one identity of a proposal: people's decisions, versions and precedents all go by it."""
        return proposal_id(self.text, self.provenance, self.job, self.reply)


class Member(BaseModel):
    name: str
    """Unique within the debate."""
    role: Role
    """What it does."""
    model: str | None
    """None for a participant that is a Python function."""
    lens: str | None = None
    """The stance or angle that it argues from."""


class Reason(BaseModel):
    code: ReasonCode
    """Stable, for programs."""
    text: str
    """In English, for people."""
    points: list[str] = []
    """The ids of the points concerned."""


class Check(BaseModel):
    """One thing that the proposal commits to, set against the evidence."""

    commitment: str
    """What the proposal would do, or assumes."""
    rule: str
    """What governs it, or that nothing does."""
    passages: list[int]
    """The proposal's passages, and the rule's."""
    status: CheckStatus
    """`unsettled` if the evidence does not show whether the rule is met."""
    material: bool = True
    """Whether it could change the decision, and no condition covers it."""


class Commitment(BaseModel):
    """One thing that going ahead would take or bind, which another proposal could clash with."""

    kind: CommitmentKind
    """What it does: spends money, uses up something else, makes a promise, ends something or relies on it."""
    text: str
    """One line, with the place, budget or counterparty, and any limit that a document sets."""
    amount: str | None = None
    """How much, with its unit."""
    start: str | None = None
    """Its first day, as ISO 8601."""
    end: str | None = None
    """Its last day. None if it has no end."""
    passages: list[int] = []
    """The proposal's passages, and those of any limit."""


class Party(BaseModel):
    id: str
    """Its debate's id."""
    title: str
    """Its title."""
    is_signed: bool = False
    """A person had approved it, so it was left standing."""
    amount: float | None = None
    """How much of the clash's `limit` it takes."""


class Clash(BaseModel):
    """Approvals that cannot all go ahead."""

    kind: ClashKind
    """They pass a limit, one undoes what another needs, or they are one purchase made twice or split."""
    text: str
    """Why, in the debates' language."""
    members: list[Party]
    """Every approval in it."""
    limit: float | None = None
    """The limit or threshold, if it is a number."""
    sum: str | None = None
    """Code's own sum, such as `4 + 4 = 8 > 5`."""
    passage: Passage | None = None
    """The passage that sets the limit. Its number is from one member's record."""


class Decision(BaseModel):
    verdict: Verdict | None
    """Derived by code from the gravest ruling. None for a motion."""
    deciding_points: list[str]
    """The ids of the points whose ruling set the verdict; for a motion, the upheld ones."""
    confidence: int
    """0-100: the judges' odds on the verdict's side of approve-or-not; for a motion, on its outcome."""
    odds: dict[str, float] | None = None
    """Of 100 careful decision-makers, how many would reach each verdict or outcome. None in the oldest records."""
    calibrated: bool = False
    """Whether `confidence` was fitted to a team's own decisions. Otherwise it only ranks debates."""
    needs_human: bool
    """A person should look before anyone acts on this."""
    needs_human_reasons: list[Reason]
    """Why."""
    headline: str = ""
    """The decision and its cause, in one sentence. Empty if the judge wrote none."""
    summary: str
    """The conclusion, in the debate's language."""
    strengths: list[str]
    """The advocates' claims, word for word, that were left standing."""
    conditions: list[str]
    """What must be met first: one action for each `condition` ruling."""
    agreements: list[str]
    """Where the sides agree."""
    disagreements: list[str]
    """Where they still differ."""
    recommendations: list[str]
    """What to do next."""
    commitments: list[Commitment] = []
    """What going ahead would take or bind, whatever the verdict."""
    clashes: list[Clash] = []
    """The clashes with other approvals that it was found to be in."""

    def with_reasons(self, reasons: list[Reason]) -> "Decision":
        """The decision with just these reasons to ask a person."""
        return self.model_copy(update={"needs_human": bool(reasons), "needs_human_reasons": reasons})


class Scores(BaseModel):
    logic: float
    """0-10, averaged over the judges, as are the others."""
    evidence: float
    """How well its points rest on the text."""
    rebuttal: float
    """How well it answered the other side."""
    persuasiveness: float
    """How convincing it was as a whole."""
    overall: float
    """The mean of the four."""


class Influence(BaseModel):
    mover: str
    """Who gets the vote."""
    moved: str
    """Who gave way."""
    point: str
    """On which point."""
    move: Literal["concede", "withdraw"]
    """How."""
    round: int
    """When."""


class Scorecard(BaseModel):
    outcome: Outcome
    """Derived by code from the ledger, and for a motion the scores."""
    proponent: Scores | None = None
    """The advocates' scores. Only a motion's judges score the sides."""
    opponent: Scores | None = None
    """The critics' scores."""
    consensus: bool
    """No objection that could have changed the answer was left contested."""
    consensus_score: float
    """0-10: the share of objections above a note that the debaters settled themselves."""
    winner: str | None
    """The participant with the most votes. None on a tie, or with no votes."""
    votes: dict[str, int]
    """A count for every debater."""
    influence: list[Influence]
    """Who moved whom, with which point."""
    judges: dict[str, Verdict | Outcome]
    """What each judge would have decided alone."""


class Pair(BaseModel):
    point: str
    """The id of the new point, or of the one that was maintained."""
    text: str
    """What was said in this round."""
    earlier_point: str
    """The id of the point that the nearest earlier words belong to."""
    earlier_text: str
    """Those words."""
    score: float
    """0-1. Higher is more surely a repeat."""
    repeat: bool
    """Whether it counted as one."""


class Novelty(BaseModel):
    round: int
    """The round that was measured."""
    novelty: float
    """1 minus the lowest score: how new the critics' newest words were. 0 if they said nothing."""
    pairs: list[Pair]
    """Everything that they said, beside its nearest match."""


class Criterion(BaseModel):
    criterion: str
    """As the team wrote it."""
    status: CriterionStatus
    """The judges' median."""
    reason: str
    """Why."""
    passages: list[int]
    """The passages that show it."""
    finding: str | None = None
    """The id of its finding on the ledger, if it is not met."""


class Resolution(BaseModel):
    point: str
    """The objection's id in this debate."""
    earlier_point: str
    """Its id in the earlier one."""
    resolved: bool
    """False if it still stands."""
    passages: list[int]
    """The passages that resolve it, or that the ruling cites."""


class Revision(BaseModel):
    of: str
    """The id of the earlier debate."""
    resolutions: list[Resolution] = []
    """What became of each of its standing objections and conditions."""
    overruled: list[str] = Field(default=[], exclude_if=lambda claims: not claims)
    """Objections to earlier versions that a person approved in spite of. They are not raised again."""


class Search(BaseModel):
    speaker: str
    """Who asked."""
    round: int
    """In which round."""
    step: int
    """The speaking step of the turn that it came before."""
    number: int
    """Counted from 1 within that turn. Queries that were asked together share it."""
    tool: str = "search"
    """The tool that was asked: `search`, `open`, `query`, or one of your own."""
    query: str
    """What it was given."""
    about: str | None = rarely_set()
    """The commitment that it was meant to check."""
    passages: list[int]
    """The numbers of the passages found."""
    failed: bool = False
    """A source could not be searched, so something may be missing."""
    mistake: str | None = rarely_set()
    """What was wrong with the request, such as an unknown column."""


class Memory(BaseModel):
    summary: str | None = None
    """What the debaters saw in place of the oldest rounds, when those no longer fitted."""
    through_round: int = 0
    """The last round that it covers."""


class HumanDecision(BaseModel):
    verdict: Verdict | Outcome
    """The person's verdict, or for a motion their outcome."""
    note: str | None = None
    """Their reason."""
    by: str | None = None
    """Who decided."""
    at: str
    """When, as ISO 8601."""
    saw: Verdict | Outcome | None = None
    """The answer of the debate that they decided on."""
    conditions: list[str] = Field(default=[], exclude_if=lambda conditions: not conditions)
    """What an approval with conditions depends on: the judge's that they saw, and their own."""


class Record(BaseModel):
    """Read the graph's result with `Record.model_validate(result)`."""

    format_version: int
    """The version of this format."""
    id: str
    """The debate's id."""
    created_at: str
    """When it began, as ISO 8601."""
    today: str = ""
    """The day that it was judged on: its `as_of`, or else the day that it began."""
    setup: str
    """A digest of the models, prompts and settings that shape a decision."""
    from_store: bool = False
    """This debate had been held before, so no model was called this time."""
    subject: Subject
    """What was debated."""
    warnings: list[str]
    """Whatever was degraded. Show these first."""
    decision: Decision
    """The arbitrator's decision."""
    human_decisions: list[HumanDecision]
    """People's own decisions, oldest first. The last one is the last word."""
    handed_in_by: str | None = rarely_set()
    """Who handed the proposal in, at a desk where people sign in."""
    reopens: int = 0
    """If this debate came after a person's decision and contradicts it, that decision's number, counted from 1."""
    waiting: bool = False
    """It is paused for a person, by `human_review`."""
    scorecard: Scorecard
    """Scores, votes and influence."""
    criteria: list[Criterion]
    """The team's criteria, each as the judges found it."""
    checks: list[Check] = []
    """With a library or sources: what the judge checked the proposal against."""
    revision: Revision | None
    """Set when this debate revises an earlier one."""
    passages: list[Passage]
    """The text, the past decisions that were shown, what was looked up, and what was cited of a library given whole."""
    points: list[Point]
    """The whole ledger."""
    transcript: list[Turn]
    """Every turn."""
    searches: list[Search] = []
    """Every use of a tool."""
    rounds: int
    """Rounds held, the openings included. 0 if one reviewer decided alone."""
    stop_reason: StopReason
    """Why the debate ended."""
    novelty: list[Novelty]
    """For each round that was measured. A round is left out if nothing depends on it, so that no embedder is loaded."""
    memory: Memory
    """The running summary, if one was needed."""
    participants: list[Member]
    """Debaters, judges and writers."""
    usage: Usage
    """Calls, tokens, time and money."""
    calls: list[Call]
    """Every attempt, for the timeline."""

    def passage(self, number: int) -> Passage:
        """By its number, which is not always its place in `passages`."""
        return next(passage for passage in self.passages if passage.number == number)

    @property
    def cited_evidence(self) -> list[Passage]:
        """The passages of the library and the sources that a point, a check, a criterion or a commitment cites."""
        cited = {number for point in self.points for number in point.cited}
        cited.update(n for one in (*self.checks, *self.criteria, *self.decision.commitments) for n in one.passages)
        return [passage for passage in self.passages if passage.source == "library" and passage.number in cited]

    @property
    def answer(self) -> Verdict | Outcome:
        """The debate's own: the arbitrator's verdict, or for a motion its outcome."""
        return self.decision.verdict or self.scorecard.outcome

    @property
    def is_reopened(self) -> bool:
        """Whether this debate contradicts the last word, and nobody has decided since."""
        return 0 < self.reopens == len(self.human_decisions)

    @property
    def pending(self) -> bool:
        """Whether it needs a person now."""
        return self.is_reopened or self.waiting or (self.decision.needs_human and not self.human_decisions)

    @property
    def final_verdict(self) -> Verdict | Outcome:
        """A person's last word, or else the debate's answer. While the two are at odds, whichever does not approve."""
        if not self.human_decisions or (self.is_reopened and self.answer in REFUSALS):
            return self.answer
        return self.human_decisions[-1].verdict

    @property
    def conditions(self) -> list[str]:
        """What the approval depends on, if `final_verdict` is one with conditions."""
        if self.final_verdict != "APPROVED_WITH_CONDITIONS":
            return []
        if not self.human_decisions:
            return self.decision.conditions
        last = self.human_decisions[-1]
        return last.conditions or self.decision.conditions or ([last.note] if last.note else [])
