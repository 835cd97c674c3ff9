"""AutoGen: a round-robin team of two, whose whole conversation then goes to a judge."""

import asyncio
import atexit
from functools import cache
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from briefs import BRIEFS, ROUNDS

_runner = asyncio.Runner()  # One loop for all debates, so that the connection is kept.
atexit.register(_runner.close)


@cache
def _client(model: str) -> Any:
    abilities = dict.fromkeys(["vision", "function_calling", "json_output", "structured_output"], False)
    return OpenAIChatCompletionClient(model=model, model_info={**abilities, "family": "unknown"})


async def _debate(job: dict[str, Any]) -> str:
    *debaters, judge = (AssistantAgent(n, _client(job["model"]), system_message=brief) for n, brief in BRIEFS.items())
    held = await RoundRobinGroupChat(debaters, max_turns=2 * ROUNDS).run(task=job["proposal"])
    return (await judge.run(task=held.messages)).messages[-1].to_text()


def debate(job: dict[str, Any]) -> str:
    return _runner.run(_debate(job))
