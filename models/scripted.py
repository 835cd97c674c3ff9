"""A chat model that follows a script, for testing code around the graph. It judges nothing."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from ..debate.jobs.job import winner
from ..debate.ledger import GRAVITY
from ..debate.record import VERDICTS
from ..debate.scorecard import CLEAR_LEAD

_TASK = "\n## Your task\n"
_SURE, _DOUBT = 90, 10
_CONCLUSION: dict[str, Any] = {
    "summary": "A scripted summary.",
    "agreements": [],
    "disagreements": [],
    "recommendations": [],
}
_CHECK = {"commitment": "Scripted.", "rule": "Scripted.", "status": "met"}
_SCORES = {"logic": 5, "evidence": 5, "rebuttal": 5, "persuasiveness": 5}


def _criteria(task: str) -> dict[str, Any]:
    count = sum(map(int, re.findall(r"each of the (\d+) criteria", task)))
    return {"criteria": [{"criterion": n + 1, "reason": "Scripted.", "status": "not_stated"} for n in range(count)]}


def _lookups(script: dict[str, Any], prompt: str) -> dict[str, Any] | None:
    """The script's lookups that the prompt does not show as made already, if its speaker may make any."""
    wanted = [{"tool": "search", "input": query} for query in script.get("searches", [])] + script.get("lookups", [])
    tools = prompt.rpartition("\n## Tools\n")[2].partition("\n\n")[0]
    new = [
        one
        for one in wanted
        if f"{one['tool']}: " in tools
        and f"\n{one['tool']} {json.dumps(one['input'], ensure_ascii=False)}" not in prompt
    ]
    return {"lookups": new} if new and "\nYou may use the tools" in prompt else None


def _without_lookups(script: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in script.items() if key not in ("searches", "lookups")}


def _verdict_odds(reply: dict[str, Any]) -> dict[str, int]:
    """Most on the verdict that the reply's rulings lead to, and the rest on the other side of approve-or-not."""
    ruled = [one.get("ruling") for one in reply["rulings"]] + [one.get("remedy") for one in reply["findings"]]
    ruled += ["rework" for one in reply.get("criteria", []) if one.get("status") == "not_met"]
    own = max(gravity for name, gravity in GRAVITY.items() if name in ["note", *ruled]) - GRAVITY["note"]
    return {VERDICTS[own]: _SURE, VERDICTS[(own + 2) % len(VERDICTS)]: _DOUBT}


def _outcome_odds(reply: dict[str, Any], prompt: str) -> dict[str, int]:
    """Most on the outcome that the reply's rulings and scores lead to."""
    margin = sum(1 if one["point"].startswith("S") else -1 for one in reply["rulings"] if one["ruling"] == "upheld")
    lead = (sum(reply["advocate"].values()) - sum(reply["critic"].values())) / len(_SCORES)
    case = prompt.partition("## The critic's case\n")[2].partition("\n\n")[0]
    is_settled = len(re.findall(r"(?m)^O", case)) == len(
        re.findall(r"(?m)^  status: (conceded|withdrawn|agreed)", case)
    )
    own = winner((margin > 0) - (margin < 0) + (lead >= CLEAR_LEAD) - (lead <= -CLEAR_LEAD))
    return (
        {own: _SURE, "DRAW": _DOUBT} if own else {"CONSENSUS" if is_settled else "DRAW": _SURE, "OPPONENT_WINS": _DOUBT}
    )


def _together(clerk: str, labels: list[str]) -> dict[str, Any]:
    """Nothing clashes, every proposal gains the same, and the option that is shown first is picked."""
    odds = [{"option": label, "odds": _SURE if label == labels[0] else 0} for label in labels]
    estimates = [{"proposal": label, "reason": "Scripted.", "gain": 1, "sure": _SURE} for label in labels]
    columns: list[dict[str, Any]] = [{"option": label, "values": [], "costs": []} for label in labels]
    replies: dict[str, dict[str, Any]] = {
        "clash checker": {"clashes": []},
        "budget analyst": {"estimates": estimates},
        "tabulator": {"terms": [], "total": "Total cost", "options": columns},
        "chooser": {"reason": "Scripted.", "would_change": "Scripted.", "options": odds, "none": _DOUBT},
    }
    return replies[clerk]


class ScriptedModel(BaseChatModel):
    """Whoever has nothing scripted says nothing, and a point with no scripted ruling is dismissed.

    A judge's odds fit its rulings, unless `judgements` gives others. Reviewing solo, it finds what `critic` opens with.

    ScriptedModel(
        turns={"critic": [{"points": [{"claim": "No budget.", "remedy": "rework"}]}]},
        rulings={"O1": "rework"},
    )
    """

    turns: dict[str, list[dict[str, Any] | str]] = {}
    """By participant's name, a reply for each round: its `points` and `moves`, or raw text to send as it is.

    With `searches`, or `lookups` that each have a `tool` and an `input`, it first asks for those, if it may.
    """
    rulings: dict[str, str | list[str]] = {}
    """By point id, the ruling of every judge, or a list with one for each."""
    judgements: list[dict[str, Any]] = []
    """For each judge, fields that replace those of its reply, such as `odds`, `findings`, `checks` or `lookups`."""
    together: dict[str, dict[str, Any]] = {}
    """The reply of the "clash checker", "budget analyst", "tabulator" or "chooser", in place of the plainest one."""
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
        task = prompt.rpartition(_TASK)[2]
        reply: dict[str, Any] | str = _CONCLUSION
        if speaker := re.match(r'You are the [\w ]+, named (".*")\. This is round (\d+)', task):
            scripted = self.turns.get(json.loads(speaker[1]), [])[int(speaker[2]) - 1 :]
            reply = scripted[0] if scripted else {}
            reply = (
                reply
                if isinstance(reply, str)
                else _lookups(reply, prompt) or {"points": [], **_without_lookups(reply)}
            )
        elif judge := re.match(r"You are judge (\d+)", task):
            reply = self._judgement(int(judge[1]) - 1, prompt)
        elif task.startswith("You are the clerk"):
            reply = {"passages": [1], "answer": "A scripted answer."}
        elif clerk := re.match(r"You are the (clash checker|budget analyst|tabulator|chooser)\.", task):
            reply = self.together.get(clerk[1]) or _together(clerk[1], re.findall(r"(?m)^([A-Z]\d+) ", prompt))
        elif task.startswith("There is no debate"):
            reply = opening = [*self.turns.get("critic", []), {}][0]
            if not isinstance(opening, str):
                reply = _lookups(opening, prompt) or self._judgement(0, prompt, opening.get("points", []))
        return reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)

    def _judgement(self, judge: int, prompt: str, findings: Sequence[Any] = ()) -> dict[str, Any]:
        def ruling(point: str) -> dict[str, Any]:
            scripted = self.rulings.get(point, "dismissed")
            ruled = scripted if isinstance(scripted, str) else scripted[judge]
            return {"point": point, "passages": [1], "reason": f"Scripted as {ruled}.", "ruling": ruled}

        task, script = prompt.rpartition(_TASK)[2], self.judgements[judge] if self.judgements[judge:] else {}
        if lookups := _lookups(script, prompt):
            return lookups
        ids = re.findall(r"[A-Z][\d.]+", "".join(re.findall(r"^Rule on: (.*)", task, re.MULTILINE)[-1:]))
        has_scores = "\nScore the advocate" in task
        reply: dict[str, Any] = {
            "checks": [_CHECK] if 'In "checks"' in task else [],
            "rulings": [ruling(point) for point in ids],
            "findings": list(findings),
            **_criteria(task),
            **({"advocate": _SCORES, "critic": _SCORES} if has_scores else {}),
            "conclusion": _CONCLUSION,
            **_without_lookups(script),
        }
        return {"odds": _outcome_odds(reply, prompt) if has_scores else _verdict_odds(reply)} | reply
