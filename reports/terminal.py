"""A turn, a decision and a transcript, for the terminal. Labels are in English, like the rest of the command line."""

from collections.abc import Sequence

from rich.console import Group, RenderableType

from ..debate.ledger import Turn
from ..debate.record import Record
from ..debate.revisions import FROM_PERSON
from .lines import Line
from .outline import Outline, Part
from .text import count_words, counted, duration, local_day, money, plain
from .threads import Thread, quotes_of
from .view import Report

__all__ = ["decision_view", "plain", "transcript_view", "turn_view"]

_COLOURS = {
    code: colour
    for colour, codes in {
        "green": "APPROVED PROPONENT_WINS advocate met resolved",
        "cyan": "APPROVED_WITH_CONDITIONS CONSENSUS condition upheld",
        "yellow": "NEEDS_REVISION rework not_stated",
        "red": "REJECTED OPPONENT_WINS fatal not_met",
        "magenta": "critic",
    }.items()
    for code in codes.split()
}
_MOVES = {
    "rebut": "rebuts",
    "offer": "offers a condition on",
    "concede": "concedes",
    "maintain": "maintains",
    "withdraw": "withdraws",
    "accept": "accepts the answer to",
}
_CONFIDENCE = {
    "approve": "the odds of approval",
    "refuse": "the odds against approval",
    "outcome": "the odds of this outcome",
    "calibrated": "calibrated to your team's decisions",
    "ranking": "uncalibrated: a rank, not a probability",
}


def turn_view(turn: Turn) -> RenderableType:
    """A finished turn: its moves, then its new points, then an empty line."""
    out = Outline()
    side = "" if turn.speaker == turn.side else f" ({turn.side})"
    out.add((f"Round {turn.round}: ", "bold"), (turn.speaker + side, f"bold {_COLOURS[turn.side]}"))
    for move in turn.moves:
        remedy = f" ({'at most' if move.move == 'rebut' else 'as'} {move.remedy})" if move.remedy else ""
        out.bullet((f"{_MOVES[move.move]} {move.point}{remedy}: ", "bold"), move.reason, _cites(move.passages))
    for claim in turn.points:
        remedy = [" (", _coded(claim.remedy), ")"] if claim.remedy else []
        cites = _cites([quote.passage for quote in claim.quotes])
        out.bullet((claim.id, "bold"), *remedy, ": ", claim.claim, cites)
        if claim.figure:
            out.add(("Figure: ", "dim"), claim.figure.describe(), indent=4)
    if not turn.moves and not turn.points:
        out.add(("No objection." if turn.side == "critic" and turn.round == 1 else "Nothing to add.", "dim"), indent=2)
    out.gap()
    return out


def decision_view(record: Record, flags: str = "") -> RenderableType:
    """The decision in brief, with each deciding ruling beside its passage. `flags` end its suggested commands."""
    out, report = Outline(), Report(record, "en")
    for warning in record.warnings:
        out.add(("Warning: ", "bold yellow"), warning)
    out.gap()
    _verdict(out, report, flags)
    left_out = _grounds_and_advice(out, report)
    _checks(out, record)
    usage = record.usage
    calls = counted(usage.calls, "call") + (f" ({usage.failed_calls} failed)" if usage.failed_calls else "")
    tokens = ("~" if usage.estimated else "") + counted(usage.tokens, "token")
    out.gap()
    out.add((f"{calls}, {tokens}, {duration(usage.seconds)}, cost {money(usage.cost)}", "dim"))
    more = f"{', '.join(left_out) or 'More'}: "
    out.add((more, "dim"), "counterpoint show ", (record.id, "bold"), f" --transcript{flags}")
    return out


def transcript_view(record: Record) -> RenderableType:
    """All that the decision leaves out: every turn and search, every ruling, the judge's conclusion and the scores."""
    out, report, decision = Outline(), Report(record, "en"), record.decision
    searches = [
        f"{one.speaker}, round {one.round}: {one.query} ({'failed' if one.failed else f'{len(one.passages)} found'})"
        for one in record.searches
    ]
    out.bullets("Searches", searches)
    out.heading("Rulings")
    ruled = [thread for thread in (*report.objections, *report.strengths) if thread.point.ruling]
    for thread in ruled:
        _ruling(out, report, thread, indent=2)
        out.gap()
    if not ruled:
        out.add("No objection was raised.", indent=2)
    out.heading("Summary")
    _paragraphs(out, decision.summary, indent=2)
    out.bullets("Conditions", list(report.conditions))
    out.bullets("Recommendations", report.recommendations)
    out.bullets("Agreements", decision.agreements)
    out.bullets("Disagreements", decision.disagreements)
    _scorecard(out, record)
    why = report.words["stop"][record.stop_reason]
    out.add(f"Stopped after {counted(record.rounds, 'round')} ({record.stop_reason}). {why}", indent=2)
    if record.usage.cached_tokens:
        out.add(f"The provider had cached {counted(record.usage.cached_tokens, 'token')}.", indent=2)
    out.gap()
    return Group(*map(turn_view, record.transcript), out)


def _coded(code: str) -> Part:
    return code, f"bold {_COLOURS.get(code, '')}"


def _cites(passages: Sequence[int]) -> Part:
    return f" [{','.join(map(str, passages))}]" if passages else "", "dim"


def _paragraphs(out: Outline, text: str, indent: int = 0) -> None:
    for paragraph in filter(str.strip, plain(text).split("\n")):
        out.add(paragraph, indent=indent)


def _quote(out: Outline, line: Line, text: str, indent: int) -> None:
    place = (f"[{line.passage.number}{f', {line.place}' if line.place else ''}] ", "dim")
    if line.shape == "code":
        out.add(place, indent=indent, marker="> ")
        for code in plain(text).expandtabs(4).split("\n"):
            out.add(code, indent=indent, marker="> ")
    else:
        out.add(place, (text, "italic"), indent=indent, marker="> ")


def _verdict(out: Outline, report: Report, flags: str) -> None:
    record, decision = report.record, report.record.decision
    out.add((record.subject.title, "bold"))
    out.add("Verdict: " if decision.verdict else "Outcome: ", _coded(report.answer))
    if person := report.person:
        out.add(
            f"Decided by {person.by or 'a person'} on {local_day(person.at)}", f": {person.note}" if person.note else ""
        )
        for one in report.earlier_persons:
            said = ", ".join(filter(None, [one.verdict, one.by, local_day(one.at), one.note]))
            out.add((f"Earlier: {said}", "dim"))
        out.gap()
        out.add("The debate's own result: ", _coded(report.own_answer))
    if decision.headline:
        out.add((decision.headline, "bold"))
    odds = ", ".join(f"{answer} {share}" for answer, share in report.odds.items())
    explained = _CONFIDENCE[report.confidence_kind] + (f" ({odds})" if odds else "")
    out.add(f"Confidence: {decision.confidence}/100", (f", {explained}", "dim"))
    if report.needs_person:
        reasons = (
            one.text + (f" ({', '.join(one.points)})" if one.points else "") for one in decision.needs_human_reasons
        )
        out.add(("Needs a person: yes. ", "bold yellow"), " ".join(reasons))
        if record.waiting:
            out.add(f"It is paused until one decides: counterpoint decide {record.id} VERDICT{flags}")
    elif not person:
        out.add(("Needs a person: no", "dim"))


def _grounds_and_advice(out: Outline, report: Report) -> list[str]:
    """Print the brief, and then what else its spare words allow. Return what had to be left out."""
    brief, summary = report.brief, report.record.decision.summary
    spare, left_out = brief.spare_words, list[str]()
    lists = {"condition": [] if brief.conditions else list(report.conditions), "recommendation": report.recommendations}
    for noun, items in lists.items():
        needed = sum(count_words(f"- {item}") for item in items) + 1
        if items and needed > spare:
            left_out.append(counted(len(items), noun))
            lists[noun] = []
        elif items:
            spare -= needed
    out.gap()
    if brief.summary or count_words(summary) <= spare:
        _paragraphs(out, summary)
        spare -= 0 if brief.summary else count_words(summary)
    for ground in brief.grounds:
        point = ground.point
        out.gap()
        ruled = _coded(report.ruled(point)) if point.ruling else ""
        cites = "" if ground.excerpts else _cites([line.passage.number for line in quotes_of(point, report.lines)])
        out.add((f"{point.id} ", "bold"), ruled, f": {ground.reason}" if ground.reason else "", cites)
        for excerpt in ground.excerpts:
            _quote(out, excerpt.line, excerpt.text, indent=2)
        if point.figure and (needed := count_words(figure := f"Figure: {point.figure.describe()}")) <= spare:
            out.add(figure, indent=2)
            spare -= needed
    out.bullets("Conditions", brief.conditions or lists["condition"])
    out.bullets("Recommendations", lists["recommendation"])
    return left_out


def _ruling(out: Outline, report: Report, thread: Thread, indent: int) -> None:
    point, inner = thread.point, indent + 2
    author = "a person's reason" if point.carried_from == FROM_PERSON else point.author
    history = list(filter(None, [author, "a judge's finding" if point.kind == "finding" else report.status(point)]))
    history += [f"repeats {point.repeats}"] if point.repeats else []
    ruled = report.ruled(point) or "not ruled on"
    out.add((f"{point.id} ", "bold"), _coded(ruled), (f" ({', '.join(history)})", "dim"), indent=indent)
    out.add(point.claim, indent=inner)
    in_moves = report.evidence_in([number for move in point.moves for number in move.passages], thread)
    for line in (*thread.quotes, *in_moves):
        _quote(out, line, line.text, inner)
    if not thread.quotes and report.record.subject.job == "review":
        out.add(("It cites no passage.", "dim"), indent=inner)
    if point.figure:
        out.add(("Figure: ", "bold"), point.figure.describe(), indent=inner)
    if point.ruling and point.ruling.reason != point.claim:
        out.add(("Ruling: ", "bold"), point.ruling.reason, indent=inner)
    for opinion in point.ruling.dissent if point.ruling else []:
        said = f"Dissent ({opinion.judge}: {report.dissented(point, opinion.ruling)}): "
        action = f" {opinion.action}" if opinion.action else ""
        out.add((said, "bold"), opinion.reason, action, _cites(opinion.passages), indent=inner)
    for repeat in thread.repeats:
        _ruling(out, report, repeat, inner)


def _checks(out: Outline, record: Record) -> None:
    if record.criteria:
        out.heading("Criteria")
    for found in record.criteria:
        status = (found.status.replace("_", " "), f"bold {_COLOURS[found.status]}")
        out.bullet(status, f": {found.criterion}")
        out.add(found.reason, _cites(found.passages), indent=4)
    if not record.revision:
        return
    out.heading(f"Since the earlier review, {record.revision.of}")
    claims = {point.id: point.claim for point in record.points}
    for one in record.revision.resolutions:
        status = ("resolved", "bold green") if one.resolved else ("still stands", "bold yellow")
        was = "a person's reason" if one.earlier_point == FROM_PERSON else f"was {one.earlier_point}"
        out.bullet(status, f": {one.point} ({was}) {claims[one.point]}", _cites(one.passages))
    for claim in record.revision.overruled:
        out.bullet(("overruled by a person", "bold"), f": {claim}")
    if not record.revision.resolutions:
        out.add("It had left no objection standing.", indent=2)


def _scorecard(out: Outline, record: Record) -> None:
    card = record.scorecard
    out.heading("Scorecard")
    if card.proponent and card.opponent:
        sides = {"advocate": card.proponent, "critic": card.opponent}
        out.table(
            ["0-10", *card.proponent.model_dump()],
            [[side, *(f"{score:.1f}" for score in scores.model_dump().values())] for side, scores in sides.items()],
        )
    out.add("Outcome: ", _coded(card.outcome), f"; consensus score {card.consensus_score:.1f}/10", indent=2)
    votes = ", ".join(f"{name} {count}" for name, count in card.votes.items())
    out.add(f"Votes: {votes}; " + (f"winner: {card.winner}" if card.winner else "no winner"), indent=2)
    if len(card.judges) > 1:
        out.add("Each judge alone: " + ", ".join(f"{name} {own}" for name, own in card.judges.items()), indent=2)
