"""Errors become one message and an exit code."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from ..debate.errors import CounterpointError, ModelError

FAIL_ON_MET, BAD_INPUT, MODEL_FAILED, CRASHED, INTERRUPTED = 1, 2, 3, 70, 130


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except CounterpointError as error:
            from .output import say

            say(f"Error: {error}", "red")
            raise typer.Exit(MODEL_FAILED if isinstance(error, ModelError) else BAD_INPUT) from None
        except KeyboardInterrupt:
            typer.echo("Interrupted. The same command resumes, and repeats no finished call.", err=True)
            raise typer.Exit(INTERRUPTED) from None

    return run
