"""Runs the tools that speakers asked for, and adds what they give to the pool, as passages that anybody can cite."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter

from ..debate.errors import InputError
from ..debate.evidence import passages_each, steps_taken
from ..debate.notices import Notice, degraded
from ..debate.passages import Passage
from ..debate.record import Search
from ..debate.replies import Lookup
from ..debate.state import Debate, Update
from ..evidence import Found, Library, SourceError
from ..evidence.embedder import Embedder
from ..evidence.sources import Mistake
from ..evidence.tools import tools_for
from ..models.loop import all_of, in_thread
from .services import Services

T = TypeVar("T")

_LIBRARY_AWAY = Notice(text="The library could not be opened, so its evidence is missing.", kind="unavailable")


class _Result(BaseModel):
    """What one lookup gave."""

    found: list[Found] = []
    failures: list[str] = []
    mistake: str | None = None


_STEP = TypeAdapter(tuple[list[_Result], list[Notice]])


async def tools(debate: Debate, services: Services) -> Update:
    """Run the lookups of every speaker who is waiting."""
    return await look_up(debate, services, debate.lookups)


async def look_up(
    debate: Debate, services: Services, lookups: Mapping[str, Sequence[Lookup]], top: int | None = None
) -> Update:
    """The update that adds these speakers' lookups and their passages. What has been looked up is not run again."""
    asked = [(speaker, lookup) for speaker in debate.seats for lookup in lookups.get(speaker.name, ())]
    done = {_key(one.tool, one.query): one for one in debate.searches if not one.failed}
    new = {
        key: (lookup, top or passages_each(len(lookups[speaker.name])))
        for speaker, lookup in reversed(asked)
        if (key := _key(lookup.tool, lookup.input)) not in done
    }
    results, notices = await services.once(
        f"after {len(debate.searches)} lookups: {list(new)}", _STEP, lambda: _run(debate, services, [*new.values()])
    )
    by_key = dict(zip(new, results, strict=True))
    passages, searches = list(debate.passages), list(debate.searches)
    for speaker, lookup in asked:
        if (key := _key(lookup.tool, lookup.input)) not in done:
            result = by_key[key]
            numbers = list(dict.fromkeys(_number(passages, one) for one in result.found))
            outcome = {"passages": numbers, "failed": bool(result.failures), "mistake": result.mistake}
            notices += [degraded(failure) for failure in result.failures if failure != _LIBRARY_AWAY.text]
        else:
            outcome = done[key].model_dump(include={"passages", "mistake"})
        when = {"round": debate.rounds, "step": debate.step, "number": steps_taken(debate, speaker) + 1}
        asking = {"speaker": speaker.name, "tool": lookup.tool, "query": lookup.input, "about": lookup.about}
        searches.append(search := Search.model_validate(asking | when | outcome))
        services.emit("search", speaker=speaker.name, tool=search.tool, query=search.query, found=len(search.passages))
    return {"passages": passages, "searches": searches, "lookups": {name: [] for name in lookups}, "notices": notices}


def _key(tool: str, given: str) -> str:
    """Case counts for nothing in a search, but may in another tool's input."""
    return " ".join([tool, *(given.casefold() if tool == "search" else given).split()])


def _number(passages: list[Passage], found: Found) -> int:
    """The number of a passage, which is added unless it is there already."""
    new = as_passage(found, len(passages) + 1)
    same = (
        p
        for p in passages
        if (p.source, p.file, p.heading, p.text, p.query) == ("library", new.file, new.heading, new.text, new.query)
    )
    if known := next(same, None):
        return known.number
    passages.append(new)
    return new.number


def as_passage(found: Found, number: int) -> Passage:
    return Passage.model_validate(asdict(found) | {"number": number, "source": "library", "file": found.source})


async def _run(
    debate: Debate, services: Services, lookups: Sequence[tuple[Lookup, int]]
) -> tuple[list[_Result], list[Notice]]:
    run, notices, one_at_a_time = services.run, list[Notice](), asyncio.Lock()

    @cache
    def opened(embedder: Embedder | None) -> Library | None:
        try:
            library = run.library(debate.under_review, embedder, services.notify) if run.settings.library else None
        except InputError:  # It opened at intake, so it has gone away since.
            notices.append(_LIBRARY_AWAY)
            return None
        notices.extend(library.notices(debate.library_files) if library else [])
        return library

    async def with_library(work: Callable[[Library], T]) -> T:
        def on(embedder: Embedder | None) -> T:
            if library := opened(None if debate.whole_library else embedder):
                return work(library)
            raise SourceError(_LIBRARY_AWAY.text)

        async with one_at_a_time:
            return await services.with_embedder(on)

    library = await in_thread(opened, None)
    offered = await in_thread(tools_for, library, bool(debate.whole_library), run.bindings.sources, debate.subject)
    if not debate.tools.keys() <= offered.keys() and not run.settings.library:
        raise InputError("This debate began with other tools. Resume it with the same `library` and `sources`.")

    async def one(lookup: Lookup, top: int) -> _Result:
        try:
            if lookup.tool not in offered:
                raise SourceError(f"What the tool {lookup.tool} works on has gone, so its evidence is missing.")
            results = await offered[lookup.tool].run(with_library, lookup.input, top)
        except Mistake as mistake:
            return _Result(mistake=str(mistake))
        except SourceError as error:
            results = [error]
        found = [result for result in results if isinstance(result, Found)]
        return _Result(found=found, failures=[str(result) for result in results if isinstance(result, SourceError)])

    return await all_of(one(*lookup) for lookup in lookups), notices
