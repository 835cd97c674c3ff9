"""What a debate is given besides its input: the team's background, the library, the tools and past decisions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..debate.notices import Notice, about_background, degraded
from ..debate.passages import Passage, Precedent
from ..debate.state import Debate
from ..debate.subject import DebateInput
from ..documents import read_text
from ..evidence.embedder import Embedder
from ..evidence.library import Library, identities_under_review
from ..evidence.precedents import FROM_THE_STORE, pick_precedents, read_precedents
from ..evidence.tools import tools_for
from ..models.forecast import whole_library_tokens
from ..prompts.document import size_of, whole_text
from ..prompts.evidence import library_section
from ..prompts.fit import PRECEDENTS_SHARE, TITLES_SHARE, WHOLE_LIBRARY_SHARE, line_size, room_of, take
from .run import Run
from .tools import as_passage

_LONGEST_PRECEDENT, _LONGEST_NOTE, _LONGEST_TITLE = 700, 1000, 200
"""In characters."""
_MOST_TITLE_TOKENS = 3000
_MOST_BYTES_A_TOKEN = 4
_NO_DECISIONS = "No past decisions were shown: their table has no verdict by a person. Fill in its verdict column."
_NO_STORE = degraded(
    'No past decisions were shown: `precedents = "store"` needs a store, and a graph alone has none. Use '
    "`counterpoint.runs.run`, name a table of past decisions, or pass them as `precedents` in the input."
)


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


def past_decisions(given: DebateInput, run: Run, embedder: Embedder | None) -> tuple[list[Precedent], list[Notice]]:
    """The past decisions to show, the nearest first. Blocks."""
    if given.precedents is not None or not run.settings.precedents or not given.job.has_verdict:
        return given.precedents or [], []
    if run.settings.precedents != FROM_THE_STORE:
        if not (candidates := read_precedents(run.settings.precedents)):
            return [], [degraded(_NO_DECISIONS)]
    elif run.bindings.past_decisions:
        candidates = run.bindings.past_decisions()
    else:
        return [], [_NO_STORE]
    return pick_precedents(candidates, given.subject(None), given.as_of, embedder), []


def with_precedents(debate: Debate, precedents: list[Precedent], notices: list[Notice]) -> Debate:
    """The debate with as many of the past decisions as the smallest window has room for."""
    passages = [_as_passage(precedent, number) for number, precedent in enumerate(precedents, len(debate.passages) + 1)]
    fitting = take(passages, partial(size_of, debate), PRECEDENTS_SHARE * _smallest_room(debate))
    if len(fitting) < len(passages):
        notices = [
            *notices,
            degraded(f"The model's window had room for {len(fitting)} of {len(passages)} past decisions."),
        ]
    return debate.model_copy(update={"passages": debate.passages + fitting, "notices": debate.notices + notices})


def with_evidence(debate: Debate, given: DebateInput, run: Run, notify: Callable[[str], None]) -> Debate:
    """The debate with its tools, and with its library: all of it if it is small, or else its titles. Blocks."""
    titles = [f"{s.get_name()}: {getattr(s, 'description', 'a searchable source')}" for s in run.bindings.sources]
    library = None
    if run.settings.library:
        debate.under_review = identities_under_review(given)
        library = run.library(debate.under_review, None, notify)
        debate.library_files, debate.notices = list(library.titles), debate.notices + library.notices()
        debate = _with_whole_library(debate, library)
        if not debate.whole_library:
            titles = [f"{name}: {title}" for name, title in library.titles.items()] + titles
    free = min(TITLES_SHARE * _smallest_room(debate), _MOST_TITLE_TOKENS)
    debate.library_titles = take((_shortened(title, _LONGEST_TITLE) for title in titles), line_size, free)
    if more := len(titles) - len(debate.library_titles):
        debate.library_titles.append(f"and {more} more, which are searched too")
    tools = tools_for(library, bool(debate.whole_library), run.bindings.sources, debate.subject)
    debate.tools = {name: tool.description for name, tool in tools.items()}
    return debate


def _with_whole_library(debate: Debate, library: Library) -> Debate:
    beside_text = WHOLE_LIBRARY_SHARE * _smallest_room(debate) - whole_text(debate).size
    most = min(whole_library_tokens(debate), beside_text)
    if not (found := library.whole(int(most * _MOST_BYTES_A_TOKEN), not debate.settings.search_steps)):
        return debate
    # Their neighbours are beside them already.
    passages = [
        as_passage(replace(one, before=None, after=None), n) for n, one in enumerate(found, len(debate.passages) + 1)
    ]
    update = {"passages": debate.passages + passages, "whole_library": [passage.number for passage in passages]}
    whole = Debate.model_validate(dict(debate) | update)  # anew, since its labels have changed
    return whole if line_size(library_section(whole)) <= most else debate


def _smallest_room(debate: Debate) -> int:
    return min(room_of(speaker, []).prompt for speaker in debate.seats if speaker.model)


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
