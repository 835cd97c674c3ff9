"""The `counterpoint` command. Command modules import the engine only when they run, so `--help` is quick."""

import io
import sys
import traceback
from typing import Annotated

import typer

from . import batch, decide, doctor, evaluate, review, search, stored
from .exits import CRASHED, guarded

app = typer.Typer(
    help="Review a proposal by debate, and get a decision that a person can check.",
    epilog="Exit codes: 0 a decision, 1 --fail-on was met, 2 bad input or settings, 3 a model or provider failed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, command in {
    "review": review.review,
    "debate": review.debate,
    "batch": batch.batch,
    "list": stored.list_debates,
    "show": stored.show,
    "decide": decide.decide,
    "delete": stored.delete,
    "search": search.search,
    "doctor": doctor.doctor,
}.items():
    app.command(name)(guarded(command))
evaluate.register(app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("counterpoint"))
        raise typer.Exit


@app.callback()
def _before(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # pyright: ignore[reportUnknownMemberType]
    try:
        app()
    except Exception:
        # Python's own exit code for this is 1, which would read as "--fail-on was met".
        traceback.print_exc()
        sys.exit(CRASHED)
