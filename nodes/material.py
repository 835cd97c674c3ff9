"""What a debate is given besides its input: the team's background, the library's titles and past decisions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from ..debate.notices import Notice, about_background, degraded
from ..debate.passages import Passage, Precedent
from ..debate.state import Debate
from ..debate.subject import DebateInput
from ..documents import read_text
from ..evidence.embedder import Embedder
from ..evidence.library import identities_under_review
from ..evidence.precedents import FROM_THE_STORE, pick_precedents, read_precedents
from ..prompts.document import size_of
from ..prompts.fit import PRECEDENTS_SHARE, TITLES_SHARE, line_size, room_of, take
from .run import Run

_LONGEST_PRECEDENT, _LONGEST_NOTE, _LONGEST_TITLE = 700, 1000, 200
"""In characters."""
_MOST_TITLE_TOKENS = 3000
_NO_DECISIONS = "No past decisions were shown: their table has no verdict by a person. Fill in its verdict column."
_NO_STORE = degraded(
    'No past decisions were shown: `precedents = "store"` needs a store, and a graph alone has none. Use '
    "`counterpoint.runs.run`, name a table of past decisions, or pass them as `precedents` in the input."
)


@dataclass(frozen=True)
class Material:
    titles: list[str]
    precedents: list[Precedent]
    """The nearest first."""
    notices: list[Notice]
    files: list[str] = field(default_factory=list[str])
    under_review: list[str] = field(default_factory=list[str])


def with_background(given: DebateInput, run: Run) -> DebateInput:
    """The input, with the files of the setting `background` before its own background."""
    if not run.settings.background:
        return given
    given, texts = given.with_inherited(), [read_text(path) for path in run.settings.background]
    own = given.background or ""
    # A revision inherits the earlier background, which may have these files in it already.
    shared = "".join(f"{text}\n" for text in texts if text not in own)
    starts = [(line + shared.count("\n"), name) for line, name in given.provenance.background_starts]
    return given.model_copy(
        update={
            "background": shared + own,
            "notices": given.notices + about_background(notice for text in texts for notice in text.notices),
            "provenance": given.provenance.model_copy(update={"background_starts": starts}),
        }
    )


def gather_material(given: DebateInput, run: Run, embedder: Embedder | None, notify: Callable[[str], None]) -> Material:
    """Open the library, bringing its index up to date, and pick the past decisions. Blocks."""
    subject = given.subject(None)  # bad input is refused before a library is indexed for it
    titles = [f"{s.get_name()}: {getattr(s, 'description', 'a searchable source')}" for s in run.bindings.sources]
    material = Material(titles, [], [])
    if run.settings.library:
        under_review = identities_under_review(given)
        library = run.library(under_review, embedder, notify)
        titles = [f"{name}: {title}" for name, title in library.titles.items()] + titles
        material = Material(titles, [], library.notices(), list(library.titles), under_review)
    if given.precedents is not None or not run.settings.precedents or not given.job.has_verdict:
        return replace(material, precedents=given.precedents or [])
    if run.settings.precedents != FROM_THE_STORE:
        if not (candidates := read_precedents(run.settings.precedents)):
            return replace(material, notices=[*material.notices, degraded(_NO_DECISIONS)])
    elif run.bindings.past_decisions:
        candidates = run.bindings.past_decisions(given)
    else:
        return replace(material, notices=[*material.notices, _NO_STORE])
    return replace(material, precedents=pick_precedents(candidates, subject, given.as_of, embedder))


def with_material(debate: Debate, material: Material) -> Debate:
    """The debate with as many of the titles and past decisions as the smallest window has room for."""
    room = min(room_of(speaker, []).prompt for speaker in debate.seats if speaker.model)
    titles = [_shortened(title, _LONGEST_TITLE) for title in material.titles]
    shown = take(titles, line_size, min(TITLES_SHARE * room, _MOST_TITLE_TOKENS))
    if len(shown) < len(titles):
        shown.append(f"and {len(titles) - len(shown)} more, which are searched too")
    first = len(debate.passages) + 1
    precedents = [_as_passage(precedent, number) for number, precedent in enumerate(material.precedents, first)]
    fitting = take(precedents, partial(size_of, debate), PRECEDENTS_SHARE * room)
    notices = debate.notices + material.notices
    if len(fitting) < len(precedents):
        notices.append(degraded(f"The model's window had room for {len(fitting)} of {len(precedents)} past decisions."))
    library = {"library_titles": shown, "library_files": material.files, "under_review": material.under_review}
    return debate.model_copy(update={**library, "passages": debate.passages + fitting, "notices": notices})


def _as_passage(precedent: Precedent, number: int) -> Passage:
    proposal = _shortened(precedent.proposal, _LONGEST_PRECEDENT)
    decided = " on ".join(filter(None, [precedent.verdict, (precedent.date or "")[: len("2000-01-01")]]))
    reason = f" Reason: {_shortened(precedent.note, _LONGEST_NOTE)}" if precedent.note else ""
    return Passage(
        number=number,
        source="precedent",
        text=f"{decided}.{reason} The proposal: {proposal}",
        file=precedent.id,
        precedent=precedent.model_copy(update={"proposal": proposal}),
    )


def _shortened(text: str, longest: int) -> str:
    text = "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
    return text if len(text) <= longest else f"{text[:longest].rsplit(' ', 1)[0]} …"
