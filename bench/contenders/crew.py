"""CrewAI: a sequential crew. A debater's task has the last turn as its context, and the judge's has every turn."""

import logging
import os
from functools import cache
from typing import Any

from briefs import BRIEFS, SPEAKERS
from crewai import LLM, Agent, Crew, Task

logging.getLogger("crewai").setLevel(logging.ERROR)  # It warns at each call that it only estimates tokens.


@cache
def _llm(model: str) -> Any:
    return LLM(model=model, provider="openai", base_url=os.environ["OPENAI_BASE_URL"])


def debate(job: dict[str, Any]) -> str:
    llm = _llm(job["model"])
    agents = {name: Agent(role=name, goal=brief, backstory="A reviewer.", llm=llm) for name, brief in BRIEFS.items()}
    tasks: list[Any] = []
    for speaker in SPEAKERS:
        seen = tasks[:] if speaker == "judge" else tasks[-1:]
        tasks.append(
            Task(description=job["proposal"], expected_output="Your turn.", agent=agents[speaker], context=seen)
        )
    return Crew(agents=list(agents.values()), tasks=tasks, tracing=False).kickoff().raw
