"""Errors become one message and an exit code."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import typer

from ...debate.errors import CounterpointError, InputError, ModelError
from .output import say

FAIL_ON_MET, BAD_INPUT, MODEL_FAILED, CRASHED, INTERRUPTED = 1, 2, 3, 70, 130

_UNDECODED = re.compile("[\ud800-\udfff]")  # What Python puts in place of a byte that is not UTF-8.
_FILE_NAMES = ("source", "file")
"""Arguments that may name a file, though they are not typed as a `Path`."""


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            _check_text([value for name, value in options.items() if name not in _FILE_NAMES])
            command(**options)
        except CounterpointError as error:
            say(f"Error: {error}", "red")
            raise typer.Exit(MODEL_FAILED if isinstance(error, ModelError) else BAD_INPUT) from None
        except KeyboardInterrupt:
            typer.echo("Interrupted. The same command resumes, and repeats no finished call.", err=True)
            raise typer.Exit(INTERRUPTED) from None

    return run


def _check_text(values: list[Any]) -> None:
    """Refuse an argument with bytes that are not UTF-8. A file's name may have them."""
    for value in values:
        if isinstance(value, list):
            _check_text(cast(list[Any], value))
        elif isinstance(value, str) and _UNDECODED.search(value):
            shown = _UNDECODED.sub("\ufffd", value)[:80]
            raise InputError(f"The argument {shown!r} is not UTF-8. Set the terminal or the script to UTF-8.")
