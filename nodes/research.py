"""Runs the searches that speakers asked for, and numbers what they find so that it can be cited."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

from pydantic import TypeAdapter

from ..debate.errors import InputError
from ..debate.evidence import PASSAGES_PER_QUERY, steps_taken
from ..debate.notices import Notice, degraded
from ..debate.passages import Passage
from ..debate.record import Search
from ..debate.state import Debate, Update
from ..evidence import Found, SourceError, search_source
from ..evidence.embedder import Embedder
from ..models.loop import all_of, in_thread
from .services import Services

_FOUND = TypeAdapter(list[Found])
_Results = dict[str, list[Found | SourceError]]
_LIBRARY_AWAY = "The library could not be opened, so its evidence is missing."


async def research(debate: Debate, services: Services) -> Update:
    """Search the library and the sources for every speaker who is waiting."""
    return await look_up(debate, services, debate.queries, PASSAGES_PER_QUERY)


async def look_up(debate: Debate, services: Services, queries: Mapping[str, Sequence[str]], top: int) -> Update:
    """The update that adds these speakers' searches, and the `top` passages of each from each source."""
    asked = [(speaker, query) for speaker in debate.seats for query in dict.fromkeys(queries.get(speaker.name, ()))]
    results, notices = await _search(debate, services, list(dict.fromkeys(query for _, query in asked)), top)
    passages, searches = list(debate.passages), list(debate.searches)
    known = {(p.file, p.heading, p.text): p.number for p in passages if p.source == "library"}
    for speaker, query in asked:
        found = [result for result in results[query] if isinstance(result, Found)]
        failures = [str(result) for result in results[query] if isinstance(result, SourceError)]
        for one in found:
            if (one.source, one.heading, one.text) not in known:
                passages.append(_as_passage(one, len(passages) + 1))
                known[one.source, one.heading, one.text] = len(passages)
        numbers = list(dict.fromkeys(known[one.source, one.heading, one.text] for one in found))
        when = {"round": debate.rounds, "step": debate.step, "number": steps_taken(debate, speaker) + 1}
        searches.append(Search(speaker=speaker.name, **when, query=query, passages=numbers, failed=bool(failures)))
        notices += map(degraded, failures)
        services.emit("search", speaker=speaker.name, query=query, found=len(numbers))
    return {
        "passages": passages,
        "searches": searches,
        "queries": {name: [] for name in queries},
        "notices": notices,
    }


async def _search(
    debate: Debate, services: Services, queries: Sequence[str], top: int
) -> tuple[_Results, list[Notice]]:
    """What the library and each source has for each query. A failure stands in the place of its results."""
    run = services.run
    if not await in_thread(lambda: run.has_library):
        raise InputError("This debate began with a library. Resume it with the same `library` and `sources`.")

    def search_library(embedder: Embedder | None) -> tuple[_Results, list[Notice]]:
        try:
            library = run.library(debate.under_review, embedder, services.notify)
        except InputError:  # It opened at intake, so it has gone away since.
            failure = SourceError(_LIBRARY_AWAY)
            return {query: [failure] for query in queries}, [Notice(text=_LIBRARY_AWAY, kind="unavailable")]
        return {query: [*library.search(query, top)] for query in queries}, library.notices(debate.library_files)

    async def search_outside(source: int, query: str) -> Sequence[Found | SourceError]:
        try:
            work = partial(search_source, run.bindings.sources[source], query, top)
            return await services.once(f"source {source}: {query}", _FOUND, work)
        except SourceError as error:
            return [error]

    results: _Results = {query: [] for query in queries}
    notices: list[Notice] = []
    if run.settings.library:
        results, notices = await services.with_embedder(search_library)
    pairs = list(product(range(len(run.bindings.sources)), queries))
    for (_, query), found in zip(pairs, await all_of(search_outside(*pair) for pair in pairs), strict=True):
        results[query] += found
    return results, notices


def _as_passage(found: Found, number: int) -> Passage:
    place = {name: getattr(found, name) for name in ("heading", "page", "row", "line", "url", "before", "after")}
    return Passage(number=number, source="library", text=found.text, file=found.source, **place)
