"""The `openai` client alone. A debater sees the proposal and the last turn, and the judge sees every turn.

The proposal comes first and is marked for the cache, so that it is written once and read six times.
"""

from typing import Any

from briefs import BRIEFS, SPEAKERS
from openai import OpenAI

_client = OpenAI()


def debate(job: dict[str, Any]) -> str:
    turns: list[str] = []
    proposal = {"type": "text", "text": job["proposal"], "prompt_cache_breakpoint": {"mode": "explicit"}}
    for speaker in SPEAKERS:
        rest = "\n\n".join(["", *(turns if speaker == "judge" else turns[-1:]), BRIEFS[speaker]])
        messages: Any = [{"role": "user", "content": [proposal, {"type": "text", "text": rest}]}]
        explicit = {"prompt_cache_options": {"mode": "explicit"}}
        answer = _client.chat.completions.create(model=job["model"], messages=messages, extra_body=explicit)
        turns.append(f"{speaker}: {answer.choices[0].message.content}")
    return turns[-1]
