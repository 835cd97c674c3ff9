"""A person's last word."""

import re
from datetime import datetime
from typing import get_args

from .errors import InputError
from .record import HumanDecision, JobName, Outcome, Verdict

_SHORT = {
    "APPROVE": "APPROVED",
    "CONDITIONS": "APPROVED_WITH_CONDITIONS",
    "REVISE": "NEEDS_REVISION",
    "REJECT": "REJECTED",
}


def read_verdict(text: str, job: JobName = "review") -> Verdict | Outcome:
    """A verdict's code, such as "needs revision" or "reject".

    Looser words are refused: to a paused debate, "yes" may mean "approve" or "I agree with the rejection".
    """
    code = re.sub(r"[\s_-]+", "_", text.strip()).upper()
    choices = get_args(Verdict if job == "review" else Outcome)
    for choice in choices:
        if choice == _SHORT.get(code, code):
            return choice
    raise InputError(
        f"{text!r} is not a verdict on a {'proposal' if job == 'review' else job}. Use one of: {', '.join(choices)}."
    )


def human_decision(job: JobName, verdict: str, note: str | None, by: str | None, at: datetime) -> HumanDecision:
    return HumanDecision(
        verdict=read_verdict(verdict, job), note=note or None, by=by, at=at.isoformat(timespec="seconds")
    )
