"""One debate's progress on stderr: turns as they finish, and a status line on a terminal."""

import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import Any

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from ...debate.ledger import Turn
from ...reports.terminal import plain, turn_view
from .output import err, say

_FAULTS = {
    "rate_limited": "the account's rate limit was reached",
    "transient": "the server is busy or out of reach",
    "timed_out": "no reply in time",
    "invalid": "the reply was not valid",
    "cut_off": "the reply was cut off",
}


@contextmanager
def debate_progress() -> Generator[Callable[[dict[str, Any]], None]]:
    busy: dict[str, tuple[str, float]] = {}
    spinner = Spinner("dots")

    def status() -> Spinner:
        doing = (f"{who} {state} {time.monotonic() - since:.0f} s" for who, (state, since) in busy.copy().items())
        spinner.text = Text(plain(", ".join(doing) or "preparing"), "dim")
        return spinner

    def on_event(event: dict[str, Any]) -> None:
        match event:
            case {"event": "turn", "turn": turn}:
                err.print(turn_view(Turn.model_validate(turn)))
            case {"event": "search", "speaker": who, "query": query, "found": found}:
                say(f"{who} searched for “{query}”: {found} found", "dim")
            case {"event": "notice" | "warning" as kind, "text": text}:
                say(text, "yellow" if kind == "warning" else "dim")
            case {"event": "state", "participant": who, "state": "done" | "failed"}:
                busy.pop(who, None)
            case {"event": "state", "participant": who, "state": state}:
                busy[who] = (state.replace("_", " "), time.monotonic())
                if state == "retrying":
                    say(f"{who}: retrying ({_FAULTS.get(event['fault'], event['fault'])})", "dim")
            case _:
                pass

    if not err.is_terminal:
        yield on_event
        return
    with Live(console=err, get_renderable=status, transient=True, refresh_per_second=4, redirect_stdout=False):
        yield on_event
