"""A choice among options: each is reviewed against the brief, and then they are compared."""

import os
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..debate.errors import InputError
from ..debate.notices import about_background
from ..debate.provenance import DocumentText
from ..debate.record import Record
from ..debate.together import Question
from ..graph.bindings import Models, bind
from ..graph.together import compile_together
from ..models.budget import Budget
from ..models.config.folders import data_folder
from ..models.loop import all_of, blocking, in_thread
from ..prompts.texts import TOGETHER_TEXTS
from .protocols import Context, OnEvent, Withheld
from .runner import LocalRunner, Sources, bound_to
from .store import Store
from .together import findings

FOLDER = "choices"
"""Under the data folder, where the options' own reviews are stored."""
_STOPPED = "The choice's cap stopped it. Run it again to resume it."


async def achoose(
    options: Mapping[str, str],
    *,
    brief: str | None = None,
    context: Context = None,
    models: Models = None,
    as_of: str | None = None,
    max_cost: float | None = None,
    fresh: bool = False,
    home: str | os.PathLike[str] | None = None,
    on_event: OnEvent | None = None,
    sources: Sources = (),
    withheld: Withheld | None = None,
) -> dict[str, Any]:
    """Pick one of the options, given as texts by their names, or none. It is stored, and resumes, as `run` does.

    `max_cost` caps the whole choice.
    """
    if len(options) < 2:
        raise InputError("A choice needs two options or more. Name each one: a folder counts as a single option.")
    if max_cost is not None and not max_cost > 0:
        raise InputError("A choice's cost cap must be above 0.")
    shared = {
        "background": "\n\n".join(filter(None, [TOGETHER_TEXTS["option"], brief])),
        "notices": about_background(brief.notices) if isinstance(brief, DocumentText) else [],
        "as_of": as_of,
    }
    # In the team's store, the options that lose would stand in the queue as approvals, and clash with the pick.
    with (
        await in_thread(Store, home) as teams,
        await in_thread(Store, Path(home or data_folder()) / FOLDER) as store,
        Budget(cost=max_cost, held_back=_STOPPED).applied() if max_cost else nullcontext(),
    ):
        bindings = await in_thread(bound_to, teams, bind(models, context, None, sources), withheld or Withheld())
        runner = await in_thread(lambda: LocalRunner(store, fresh=fresh, bindings=bindings))
        debates = (runner.run({"proposal": text, **shared}, on_event) for text in options.values())
        reviews = dict(zip(options, map(Record.model_validate, await all_of(debates, runner.concurrency)), strict=True))
        # The journal keeps the comparison's replies, and the day that they were given on, as long as the reviews.
        day = max(review.today or "" for review in reviews.values())
        question = Question.model_validate({"options": reviews, "brief": brief, "as_of": day})
        graph = compile_together(replace(bindings, journal=store.journal))
        found = await findings(graph, question, min(one.id for one in reviews.values()), on_event or (lambda _: None))
    assert found.choice
    return found.choice.model_dump(mode="json") | {"warnings": found.warnings}


choose = blocking(achoose)


def delete_options(choice: Mapping[str, Any], home: Path) -> None:
    """Remove the stored reviews of a choice's options, and with them the comparison's replies."""
    with Store(home / FOLDER) as store:
        for review in choice["reviews"].values():
            with suppress(InputError):  # It has gone already, with another choice that had the same option.
                store.delete(review["id"])
