"""The `counterpoint` command. Command modules import the engine only when they run, so `--help` is quick."""

import gc
import sys
import traceback
from typing import Annotated

import typer

from . import batch, calibrate, choose, conditions, decide, desk, doctor, evaluate, follow_up, review, search, stored
from .exits import BAD_INPUT, CRASHED, guarded
from .options import Command
from .streams import make_forgiving

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's own 700, looking for garbage takes an eighth of a batch's CPU time, and stalls every debate."""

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
    "choose": choose.choose,
    "desk": desk.desk,
    "list": stored.list_debates,
    "show": stored.show,
    "decide": decide.decide,
    "conditions": conditions.conditions,
    "delete": stored.delete,
    "ask": follow_up.ask,
    "recheck": follow_up.recheck,
    "search": search.search,
    "doctor": doctor.doctor,
    "trust": doctor.trust,
    "calibrate": calibrate.calibrate,
}.items():
    app.command(name, cls=Command)(guarded(command))

evals = typer.Typer(help="Measure the product on labelled data.", no_args_is_help=True, rich_markup_mode=None)
for command in (evaluate.decisions, evaluate.convergence, evaluate.push):
    evals.command(cls=Command)(guarded(command))
app.add_typer(evals, name="eval")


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
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    stdout, _ = make_forgiving("stdout"), make_forgiving("stderr")
    try:
        app()
    except SystemExit:
        # A reader that had seen enough, as `head` does, is no failure.
        if not (error := stdout and stdout.error) or isinstance(error, BrokenPipeError):
            raise
        typer.echo(
            f"Error: Cannot write to standard output: {error.strerror}. Send it elsewhere, and run again.", err=True
        )
        sys.exit(BAD_INPUT)
    except Exception:
        # Python's own exit code for this is 1, which would read as "--fail-on was met".
        traceback.print_exc()
        sys.exit(CRASHED)
