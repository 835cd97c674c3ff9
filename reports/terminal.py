"""A turn and a decision, for the terminal. Labels are in English, like the rest of the command line."""

from collections.abc import Sequence

from rich.console import RenderableType

from ..debate.ledger import Turn
from ..debate.record import Record
from .outline import Outline, Part
from .text import counted, duration, money, plain
from .threads import Thread, answer_of, needs_person, threads_of
from .words import Words

__all__ = ["decision_view", "plain", "turn_view"]

_COLOURS = {
    code: colour
    for colour, codes in {
        "green": "APPROVED PROPONENT_WINS advocate met",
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
    "accept": "accepts the condition on",
}


def turn_view(turn: Turn) -> RenderableType:
    """A finished turn: its moves, then its new points, then an empty line."""
    out = Outline()
    side = "" if turn.speaker == turn.side else f" ({turn.side})"
    out.add((f"Round {turn.round}: ", "bold"), (turn.speaker + side, f"bold {_COLOURS[turn.side]}"))
    for move in turn.moves:
        out.bullet((f"{_MOVES[move.move]} {move.point}: ", "bold"), move.reason, _cites(move.passages))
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


def decision_view(record: Record) -> RenderableType:
    """The whole decision, with each ruling beside the passages that it rests on."""
    out, decision = Outline(), record.decision
    for warning in record.warnings:
        out.add(("Warning: ", "bold yellow"), warning)
    out.gap()
    _verdict(out, record)
    out.gap()
    for paragraph in filter(str.strip, plain(decision.summary).split("\n")):
        out.add(paragraph, indent=2)
    out.heading("Rulings")
    ruled = [thread for thread in threads_of(record) if thread.point.ruling]
    for number, thread in enumerate(ruled):
        if number:
            out.gap()
        _ruling(out, thread, indent=2)
    if not ruled:
        out.add("No objection was raised.", indent=2)
    out.bullets("Conditions", decision.conditions)
    _checks(out, record)
    out.bullets("Recommendations", decision.recommendations)
    out.bullets("Agreements", decision.agreements)
    out.bullets("Disagreements", decision.disagreements)
    _scorecard(out, record)
    _footer(out, record)
    return out


def _coded(code: str) -> Part:
    return code, f"bold {_COLOURS.get(code, '')}"


def _cites(passages: Sequence[int]) -> Part:
    return f" [{', '.join(map(str, passages))}]" if passages else "", "dim"


def _verdict(out: Outline, record: Record) -> None:
    decision = record.decision
    out.add((record.subject.title, "bold"))
    grounds = (
        f" (set by {', '.join(decision.deciding_points)})" if decision.verdict and decision.deciding_points else ""
    )
    out.add("Verdict: " if decision.verdict else "Outcome: ", _coded(answer_of(record)), grounds)
    out.add(
        f"Confidence: {decision.confidence}/100 ", ("(calibrated)" if decision.calibrated else "(uncalibrated)", "dim")
    )
    out.add("Needs a person: ", ("yes", "bold yellow") if needs_person(record) else "no")
    if record.waiting:
        out.bullet(f"It is paused until one decides: counterpoint decide {record.id} VERDICT")
    for reason in decision.needs_human_reasons:
        out.bullet(reason.text, f" ({', '.join(reason.points)})" if reason.points else "")
    for number, human in enumerate(reversed(record.human_decisions)):
        label = "Earlier decision" if number else "Decided"
        by = f"{label} by {human.by or 'a person'} ({human.at}): "
        out.add(by, _coded(human.verdict), f". {human.note}" if human.note else "")


def _ruling(out: Outline, thread: Thread, indent: int) -> None:
    point, inner = thread.point, indent + 2
    history = [point.author, "a judge's finding" if point.kind == "finding" else point.status]
    history += [f"repeats {point.repeats}"] if point.repeats else []
    ruled = point.ruling.ruling if point.ruling else "not ruled on"
    out.add((f"{point.id} ", "bold"), _coded(ruled), (f" ({', '.join(history)})", "dim"), indent=indent)
    out.add(point.claim, indent=inner)
    for passage in thread.passages:
        place = f"[{passage.number}{f', page {passage.page}' if passage.page else ''}] "
        source = f"({passage.source}) " if passage.source in ("background", "reply") else ""
        out.add((place + source, "dim"), (passage.text, "italic"), indent=inner, marker="> ")
    if not thread.passages:
        out.add(("It cites no passage.", "dim"), indent=inner)
    if point.figure:
        out.add(("Figure: ", "bold"), point.figure.describe(), indent=inner)
    if point.offer:
        out.add(("Agreed: " if point.status == "agreed" else "Offered: ", "bold"), point.offer, indent=inner)
    if point.ruling and point.ruling.reason not in (point.claim, point.offer):
        out.add(("Ruling: ", "bold"), point.ruling.reason, indent=inner)
    for opinion in point.ruling.dissent if point.ruling else []:
        said = f"Dissent ({opinion.judge}: {opinion.ruling}): "
        out.add((said, "bold"), opinion.reason, _cites(opinion.passages), indent=inner)
    for repeat in thread.repeats:
        _ruling(out, repeat, inner)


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
        out.bullet(status, f": {one.point} (was {one.earlier_point}) {claims[one.point]}", _cites(one.passages))
    if not record.revision.resolutions:
        out.add("It had left no objection standing.", indent=2)


def _scorecard(out: Outline, record: Record) -> None:
    card = record.scorecard
    out.heading("Scorecard")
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


def _footer(out: Outline, record: Record) -> None:
    usage = record.usage
    out.gap()
    why = Words("en")["stop"][record.stop_reason]
    out.add(f"Stopped after {counted(record.rounds, 'round')} ({record.stop_reason}). {why}")
    calls = counted(usage.calls, "call") + (f" ({usage.failed_calls} failed)" if usage.failed_calls else "")
    tokens = ("about " if usage.estimated else "") + counted(usage.tokens, "token")
    tokens += f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    out.add(f"Usage: {calls}, {tokens}, {duration(usage.seconds)}, cost {money(usage.cost)}")
    out.add("Debate: ", (record.id, "bold"))
