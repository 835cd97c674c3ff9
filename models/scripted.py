"""A chat model that follows a script, for testing code around the graph. It judges nothing."""

import json
import re
from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

_CONCLUSION: dict[str, Any] = {
    "summary": "A scripted summary.",
    "agreements": [],
    "disagreements": [],
    "recommendations": [],
}
_SCORES = {"logic": 5, "evidence": 5, "rebuttal": 5, "persuasiveness": 5}


def _criteria(task: str) -> dict[str, Any]:
    count = sum(map(int, re.findall(r"each of the (\d+) criteria", task)))
    return {"criteria": [{"criterion": n + 1, "reason": "Scripted.", "status": "not_stated"} for n in range(count)]}


def _searches(turn: dict[str, Any], prompt: str) -> dict[str, Any] | None:
    """The turn's queries that the prompt does not show as searched already."""
    queries = [
        query for query in turn.get("searches", []) if f"\n{json.dumps(query, ensure_ascii=False)}:" not in prompt
    ]
    return {"searches": queries} if queries and "\nYou may search" in prompt else None


class ScriptedModel(BaseChatModel):
    """Whoever has nothing scripted says nothing, and a point with no scripted ruling is dismissed.

    As an evaluation's single call, it finds what `critic` opens with.

    ScriptedModel(
        turns={"critic": [{"points": [{"claim": "No budget.", "remedy": "rework"}]}]},
        rulings={"O1": "rework"},
    )
    """

    turns: dict[str, list[dict[str, Any] | str]] = {}
    """By participant's name, a reply for each round: its `points` and `moves`, or raw text to send as it is.

    With `searches` in it, the participant first asks for those, if it may search.
    """
    rulings: dict[str, str | list[str]] = {}
    """By point id, the ruling of every judge, or a list with one for each."""
    judgements: list[dict[str, Any]] = []
    """For each judge, fields that replace those of its reply, such as `odds`, `findings` or `criteria`."""
    prompts: list[str] = []
    """Every prompt received, to assert on."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    @property
    def _identifying_params(self) -> Mapping[str, Any]:
        return {"turns": self.turns, "rulings": self.rulings, "judgements": self.judgements}

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        self.prompts.append(prompt := "\n\n".join(message.text for message in messages))
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self.reply_to(prompt)))])

    def reply_to(self, prompt: str) -> str:
        """The scripted reply to one of the graph's prompts."""
        task = prompt.rpartition("\n## Your task\n")[2]
        reply: dict[str, Any] | str = _CONCLUSION
        if speaker := re.match(r'You are the [\w ]+, named (".*")\. This is round (\d+)', task):
            scripted = self.turns.get(json.loads(speaker[1]), [])[int(speaker[2]) - 1 :]
            reply = scripted[0] if scripted else {}
            reply = (
                reply if isinstance(reply, str) else _searches(reply, prompt) or {"points": [], **reply, "searches": []}
            )
        elif judge := re.match(r"You are judge (\d+)", task):
            reply = self._judgement(int(judge[1]) - 1, task)
        elif task.startswith("There is no debate"):
            opening = [*self.turns.get("critic", []), {}][0]
            reply = opening
            if not isinstance(opening, str):
                reply = _searches(opening, prompt) or {"findings": opening.get("points", []), **_criteria(task)}
        return reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)

    def _judgement(self, judge: int, task: str) -> dict[str, Any]:
        def ruling(point: str) -> dict[str, Any]:
            scripted = self.rulings.get(point, "dismissed")
            ruled = scripted if isinstance(scripted, str) else scripted[judge]
            return {"point": point, "passages": [1], "reason": f"Scripted as {ruled}.", "ruling": ruled}

        ids = re.findall(r"[A-Z][\d.]+", re.findall(r"^Rule on: (.*)", task, re.MULTILINE)[-1])
        return {
            "rulings": [ruling(point) for point in ids],
            **_criteria(task),
            "advocate": _SCORES,
            "critic": _SCORES,
            "conclusion": _CONCLUSION,
            **(self.judgements[judge] if self.judgements[judge:] else {}),
        }
