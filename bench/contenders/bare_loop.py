"""The `openai` client alone. A debater sees the proposal and the last turn, and the judge sees every turn."""

from typing import Any

from briefs import BRIEFS, SPEAKERS
from openai import OpenAI

_client = OpenAI()


def debate(job: dict[str, Any]) -> str:
    turns: list[str] = []
    for speaker in SPEAKERS:
        seen = "\n\n".join([job["proposal"], *(turns if speaker == "judge" else turns[-1:])])
        messages: Any = [{"role": "system", "content": BRIEFS[speaker]}, {"role": "user", "content": seen}]
        answer = _client.chat.completions.create(model=job["model"], messages=messages)
        turns.append(f"{speaker}: {answer.choices[0].message.content}")
    return turns[-1]
